"""RouterService."""

import uuid
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial
from pathlib import Path

import structlog

from secondtake.v1 import router_pb2, router_pb2_grpc
from secondtake.v1.router_pb2 import AnswerRequest, AnswerResponse, GetAnswerRequest, GetAnswerResponse
from secondtake.v1.take_pb2 import Verdict
from secondtake_core.config import Config
from secondtake_core.rpc.calls import Context, handling
from secondtake_core.rpc.server import serving
from secondtake_core.store.keyed_hash import keyed_hash_for
from secondtake_router.database import Database
from secondtake_router.peers import Peers
from secondtake_router.records import Records
from secondtake_router.requests import Requests
from secondtake_router.rubrics import Rubrics
from secondtake_router.takes import Takes
from secondtake_router.versions import Versions

log = structlog.get_logger()


class Router(router_pb2_grpc.RouterServiceServicer):
    def __init__(self, requests: Requests) -> None:
        self._requests = requests

    async def Answer(self, request: AnswerRequest, context: Context) -> AnswerResponse:
        may_be_repeat = bool(request.request_id)
        request.request_id = request.request_id or str(uuid.uuid4())
        async with handling(context, "router", request.request_id):
            response = await self._requests.answer(request, context.time_remaining(), may_be_repeat)
            log.info("answered", task=request.task, verdict=Verdict.Name(response.verdict), takes=len(response.takes))
            return response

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
    ):
        requests = Requests(Versions(config, config_path), Takes(peers, Rubrics(database, peers)), records, keyed_hash)
        add = partial(router_pb2_grpc.add_RouterServiceServicer_to_server, Router(requests))
        async with serving(router_pb2.DESCRIPTOR, add, host, port) as address:
            yield address
