"""RouterService."""

import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager
from functools import partial
from pathlib import Path

import structlog

from secondtake.v1 import router_pb2, router_pb2_grpc
from secondtake.v1.router_pb2 import (
    AnswerRequest,
    AnswerResponse,
    AnswerStreamRequest,
    DropCacheRequest,
    DropCacheResponse,
    GetAnswerRequest,
    GetAnswerResponse,
)
from secondtake.v1.take_pb2 import Verdict
from secondtake_core.config import Config
from secondtake_core.rpc.calls import Context, handling
from secondtake_core.rpc.server import serving
from secondtake_core.rpc.streams import relay
from secondtake_core.store.keyed_hash import keyed_hash_for
from secondtake_router.audience import Audience
from secondtake_router.cache import Cache
from secondtake_router.cache_drops import drop_cache
from secondtake_router.database import Database
from secondtake_router.peers import Peers
from secondtake_router.records import Records
from secondtake_router.requests import Requests
from secondtake_router.rubrics import Rubrics
from secondtake_router.takes import Takes
from secondtake_router.versions import Versions

log = structlog.get_logger()


class Router(router_pb2_grpc.RouterServiceServicer):
    def __init__(self, requests: Requests, drop: Callable[[DropCacheRequest], Awaitable[int]]) -> None:
        self._requests = requests
        self._drop = drop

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
        may_be_repeat = bool(request.request_id)
        request.request_id = request.request_id or str(uuid.uuid4())
        response = await self._requests.answer(request, context.time_remaining(), may_be_repeat, audience)
        log.info("answered", task=request.task, verdict=Verdict.Name(response.verdict), takes=len(response.takes))
        return response

    async def DropCache(self, request: DropCacheRequest, context: Context) -> DropCacheResponse:
        async with handling(context, "router", request.request_id):
            return DropCacheResponse(dropped=await self._drop(request))

    async def GetAnswer(self, request: GetAnswerRequest, context: Context) -> GetAnswerResponse:
        async with handling(context, "router", request.request_id):
            return GetAnswerResponse(answer=await self._requests.stored(request.request_id))


@asynccontextmanager
async def serve_router(
    config: Config, config_path: Path, host: str, port: int, generator_address: str, judge_address: str
) -> AsyncIterator[str]:
    keyed_hash = keyed_hash_for(config.database)
    async with (
        aclosing(Database(config.database)) as database,
        aclosing(Records(database)) as records,
        aclosing(Peers(generator_address, judge_address)) as peers,
        aclosing(Cache(config, database, peers)) as cache,
    ):
        takes = Takes(peers, Rubrics(database, peers))
        requests = Requests(Versions(config, config_path), takes, cache, records, keyed_hash)
        router = Router(requests, partial(drop_cache, database, keyed_hash))
        add = partial(router_pb2_grpc.add_RouterServiceServicer_to_server, router)
        async with serving(router_pb2.DESCRIPTOR, add, host, port) as address:
            yield address
