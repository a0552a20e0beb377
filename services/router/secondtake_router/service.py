"""RouterService."""

import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from functools import partial
from pathlib import Path

import structlog

from secondtake.v1 import router_pb2, router_pb2_grpc, trial_pb2, trial_pb2_grpc
from secondtake.v1.router_pb2 import (
    AnswerRequest,
    AnswerResponse,
    AnswerStreamRequest,
    DropCacheRequest,
    DropCacheResponse,
    GetAnswerRequest,
    GetAnswerResponse,
    SubmitFeedbackRequest,
    SubmitFeedbackResponse,
)
from secondtake.v1.take_pb2 import Verdict
from secondtake_core.config import Config
from secondtake_core.rpc.calls import Context, handling
from secondtake_core.rpc.server import Service, serving
from secondtake_core.rpc.streams import relay
from secondtake_core.store.database import Database
from secondtake_core.store.keyed_hash import KeyedHash, keyed_hash_for
from secondtake_router.audience import Audience
from secondtake_router.cache import Cache
from secondtake_router.cache_drops import drop_cache
from secondtake_router.feedback import submit_feedback
from secondtake_router.peers import Peers
from secondtake_router.records import Records
from secondtake_router.reports import Reports
from secondtake_router.requests import Requests
from secondtake_router.rollouts import Rollouts
from secondtake_router.rubrics import Rubrics
from secondtake_router.run import Call
from secondtake_router.search.retrieval import Retrieval
from secondtake_router.takes import Takes
from secondtake_router.trace_ids import TraceIds
from secondtake_router.traffic import Traffic
from secondtake_router.trials import Trials
from secondtake_router.upkeep import Upkeep
from secondtake_router.versions import Versions

log = structlog.get_logger()


class Router(router_pb2_grpc.RouterServiceServicer):
    def __init__(
        self, requests: Requests, traffic: Traffic, database: Database, keyed_hash: KeyedHash, exports: bool
    ) -> None:
        self._traffic = traffic
        self._requests = requests
        self._database = database
        self._keyed_hash = keyed_hash
        self._exports = exports

    async def Answer(self, request: AnswerRequest, context: Context) -> AnswerResponse:
        async with handling(context, "router", request.request_id):
            return await self._answer(request, context, Audience())

    # The stubs know only handlers that yield, which gRPC does not close when their caller leaves.
    async def AnswerStream(self, request: AnswerStreamRequest, context: Context) -> None:  # type: ignore[override]
        async with handling(context, "router", request.request.request_id):
            audience = Audience(is_watching=True)
            answer = await relay(
                self._answer(request.request, context, audience), audience.changed, audience.news, context
            )
            for event in audience.news(answer):
                await context.write(event)

    async def _answer(self, request: AnswerRequest, context: Context, audience: Audience) -> AnswerResponse:
        trace_ids = TraceIds.under(dict(context.invocation_metadata() or ()), self._exports)
        call = Call(context.time_remaining(), bool(request.request_id), audience, trace_ids)
        request.request_id = request.request_id or str(uuid.uuid4())
        response = await self._traffic.answer(request, call)
        log.info("answered", task=request.task, verdict=Verdict.Name(response.verdict), takes=len(response.takes))
        return response

    async def SubmitFeedback(self, request: SubmitFeedbackRequest, context: Context) -> SubmitFeedbackResponse:
        async with handling(context, "router", request.request_id):
            await submit_feedback(self._database, self._keyed_hash, request)
            return SubmitFeedbackResponse()

    async def DropCache(self, request: DropCacheRequest, context: Context) -> DropCacheResponse:
        async with handling(context, "router", request.request_id):
            return DropCacheResponse(dropped=await drop_cache(self._database, self._keyed_hash, request))

    async def GetAnswer(self, request: GetAnswerRequest, context: Context) -> GetAnswerResponse:
        async with handling(context, "router", request.request_id):
            return GetAnswerResponse(answer=await self._requests.stored(request.request_id))


@asynccontextmanager
async def serve_router(
    config: Config,
    config_path: Path,
    host: str,
    port: int,
    generator: str,
    judge: str,
    beside: Sequence[Service] = (),
    lasting: bool = True,
) -> AsyncIterator[str]:
    """`generator` and `judge` are addresses. The services `beside` share the router's port.

    A router is not `lasting` when it serves one command.
    """
    written = Versions(config, config_path)
    keyed_hash = keyed_hash_for(config.database)
    async with (
        aclosing(Database(config.database)) as database,
        aclosing(Reports(config)) as reports,
        aclosing(Records(database, reports.stored)) as records,
        aclosing(Peers(generator, judge)) as peers,
        aclosing(Retrieval(config, database, peers, keyed_hash)) as retrieval,
        aclosing(Cache(config, database, peers, retrieval)) as cache,
        aclosing(Upkeep(config, database)),
        aclosing(Rollouts(written, database, lasting)) as rollouts,
    ):
        await retrieval.start()
        await rollouts.look()
        requests = Requests(retrieval, Takes(peers, Rubrics(database, peers)), cache, records, keyed_hash)
        traffic = Traffic(requests, rollouts)
        router = Router(requests, traffic, database, keyed_hash, reports.exports)
        trials = Trials(requests, written, rollouts, database)
        services = [
            Service(router_pb2.DESCRIPTOR, partial(router_pb2_grpc.add_RouterServiceServicer_to_server, router)),
            Service(trial_pb2.DESCRIPTOR, partial(trial_pb2_grpc.add_TrialServiceServicer_to_server, trials)),
        ]
        async with aclosing(traffic), serving([*services, *beside], host, port) as address:
            yield address
