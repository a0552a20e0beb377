"""The console's calls to the router and the judge."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import grpc

from secondtake import Unavailable
from secondtake.errors import from_rpc_error
from secondtake.v1.judge_pb2 import ClassifyRequest, ClassifyResponse, ScoreRequest, ScoreResponse
from secondtake.v1.judge_pb2_grpc import JudgeServiceStub
from secondtake.v1.trial_pb2 import GetVersionsRequest, GetVersionsResponse, RunTrialRequest, RunTrialResponse
from secondtake.v1.trial_pb2_grpc import TrialServiceStub
from secondtake_core.rpc.retries import retried
from secondtake_core.security import Security

_JUDGE_SECONDS = 120
_LOOKUP_SECONDS = 10


class Peers:
    """Each call raises the `SecondtakeError` that names its cause."""

    def __init__(self) -> None:
        self._stubs: dict[str, Any] = {}
        self._metadata: tuple[tuple[str, str], ...] = ()

    @asynccontextmanager
    async def connected(self, router: str, judge: str, security: Security) -> AsyncIterator[None]:
        (to_router, self._metadata), (to_judge, _) = security.link(router), security.link(judge)
        async with to_router, to_judge:
            self._stubs = {"router": TrialServiceStub(to_router), "judge": JudgeServiceStub(to_judge)}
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
        call = getattr(self._stubs[peer], method)
        try:
            return await retried(lambda: call(request, timeout=seconds, metadata=self._metadata))
        except grpc.aio.AioRpcError as error:
            raise from_rpc_error(error, f"the {peer}") from None
