"""The router's calls to the generator and the judge."""

from collections.abc import Awaitable, Callable

import grpc
import structlog

from secondtake import InvalidRequest, Unavailable
from secondtake.errors import from_rpc_error
from secondtake.v1.generator_pb2 import (
    EmbedRequest,
    EmbedResponse,
    PrepareRequest,
    PrepareResponse,
    RerankRequest,
    RerankResponse,
    WriteRequest,
)
from secondtake.v1.generator_pb2_grpc import GeneratorServiceStub
from secondtake.v1.judge_pb2 import ScoreRequest, ScoreResponse, WriteRubricRequest, WriteRubricResponse
from secondtake.v1.judge_pb2_grpc import JudgeServiceStub
from secondtake.v1.take_pb2 import Take
from secondtake_core.deadline import Deadline
from secondtake_core.rpc.retries import retried
from secondtake_core.security import Security

log = structlog.get_logger()


class Peers:
    """Each call raises `InvalidRequest` for the caller's mistake, and `Unavailable` for anything else."""

    def __init__(self, generator: str, judge: str, security: Security) -> None:
        (to_generator, self._metadata), (to_judge, _) = security.link(generator), security.link(judge)
        self._channels = [to_generator, to_judge]
        self._generator = GeneratorServiceStub(to_generator)
        self._judge = JudgeServiceStub(to_judge)

    async def generate(self, asked: WriteRequest, deadline: Deadline, show: Callable[[str], None]) -> Take:
        """`show` gets the whole of a live request's text so far, each time that it changes."""

        async def whole() -> Take:
            return (await self._generator.Write(asked, timeout=deadline.left, metadata=self._metadata)).take

        async def live() -> Take:
            events = self._generator.Generate(asked.request, timeout=deadline.left, metadata=self._metadata)
            takes, text = [], ""
            try:
                async for event in events:
                    if event.HasField("take"):
                        takes.append(event.take)
                    else:
                        text = "" if event.HasField("restart") else text + event.delta.text
                        show(text)
            except grpc.aio.AioRpcError:
                # A take that arrived tells of its own failure, and of what it spent.
                if not takes:
                    raise
            return takes[-1]

        return await _retried("generator", live if asked.request.live else whole)

    async def prepare(self, request: PrepareRequest, deadline: Deadline) -> PrepareResponse:
        prepare = self._generator.Prepare
        return await _retried("generator", lambda: prepare(request, timeout=deadline.left, metadata=self._metadata))

    async def rerank(self, request: RerankRequest, seconds: float) -> RerankResponse:
        return await _retried(
            "generator", lambda: self._generator.Rerank(request, timeout=seconds, metadata=self._metadata)
        )

    async def score(self, request: ScoreRequest, deadline: Deadline) -> ScoreResponse:
        return await _retried(
            "judge", lambda: self._judge.Score(request, timeout=deadline.left, metadata=self._metadata)
        )

    async def write_rubric(self, request: WriteRubricRequest, deadline: Deadline) -> WriteRubricResponse:
        write = self._judge.WriteRubric
        return await _retried("judge", lambda: write(request, timeout=deadline.left, metadata=self._metadata))

    async def embed(self, request: EmbedRequest, seconds: float) -> EmbedResponse:
        """Tried once: an embedding is never worth a wait."""
        try:
            return await self._generator.Embed(request, timeout=seconds, metadata=self._metadata)
        except grpc.aio.AioRpcError:
            return EmbedResponse()

    async def aclose(self) -> None:
        for channel in self._channels:
            await channel.close()


async def _retried[Reply](peer: str, call: Callable[[], Awaitable[Reply]]) -> Reply:
    try:
        return await retried(call)
    except grpc.aio.AioRpcError as error:
        named = from_rpc_error(error, f"the {peer}")
        # A model that the peer lacks is a difference between two config files, and not the caller's doing.
        if isinstance(named, InvalidRequest) and named.reason != "UNKNOWN_MODEL":
            raise named from None
        log.warning("call failed", peer=peer, error=str(named))
        raise Unavailable(f"the {peer} service failed ({error.code().name})") from None
