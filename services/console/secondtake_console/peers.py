"""The console's calls to the router and the judge."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import grpc

from secondtake import Unavailable
from secondtake.channel import OPTIONS, shared_token, token_metadata
from secondtake.errors import from_rpc_error
from secondtake.v1.judge_pb2 import ClassifyRequest, ClassifyResponse, ScoreRequest, ScoreResponse
from secondtake.v1.judge_pb2_grpc import JudgeServiceStub
from secondtake.v1.trial_pb2 import GetVersionsRequest, GetVersionsResponse, RunTrialRequest, RunTrialResponse
from secondtake.v1.trial_pb2_grpc import TrialServiceStub
from secondtake_core.rpc.retries import retried

_JUDGE_SECONDS = 120
_LOOKUP_SECONDS = 10


class Peers:
    """Each call raises the `SecondtakeError` that names its cause."""

    def __init__(self) -> None:
        self._stubs: dict[str, Any] = {}

    @asynccontextmanager
    async def connected(self, router: str, judge: str) -> AsyncIterator[None]:
        async with (
            grpc.aio.insecure_channel(router, OPTIONS) as one,
            grpc.aio.insecure_channel(judge, OPTIONS) as other,
        ):
            self._stubs = {"router": TrialServiceStub(one), "judge": JudgeServiceStub(other)}
            try:
                yield
            finally:
                self._stubs = {}

    async def versions(self, task: str) -> GetVersionsResponse:
        reply: GetVersionsResponse = await self._call(
            "router", "GetVersions", GetVersionsRequest(task=task), _LOOKUP_SECONDS
        )
        return reply

    async def trial(self, request: RunTrialRequest) -> RunTrialResponse:
        # The task's own deadline bounds it.
        reply: RunTrialResponse = await self._call("router", "RunTrial", request, None)
        return reply

    async def score(self, request: ScoreRequest) -> ScoreResponse:
        reply: ScoreResponse = await self._call("judge", "Score", request, _JUDGE_SECONDS)
        return reply

    async def classify(self, request: ClassifyRequest) -> ClassifyResponse:
        reply: ClassifyResponse = await self._call("judge", "Classify", request, _JUDGE_SECONDS)
        return reply

    async def _call(self, peer: str, method: str, request: object, seconds: float | None) -> Any:
        if peer not in self._stubs:
            raise Unavailable(f"the console is not connected to the {peer}")
        call, metadata = getattr(self._stubs[peer], method), token_metadata(shared_token())
        try:
            return await retried(lambda: call(request, timeout=seconds, metadata=metadata))
        except grpc.aio.AioRpcError as error:
            raise from_rpc_error(error, f"the {peer}") from None
