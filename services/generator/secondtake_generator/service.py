"""GeneratorService."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial

import structlog

from secondtake.v1 import generator_pb2, generator_pb2_grpc
from secondtake.v1.generator_pb2 import (
    EmbedRequest,
    EmbedResponse,
    GenerateRequest,
    GenerateResponse,
    PrepareRequest,
    PrepareResponse,
    RerankRequest,
    RerankResponse,
    WriteRequest,
    WriteResponse,
)
from secondtake.v1.guards_pb2 import GuardPolicy
from secondtake.v1.inputs_pb2 import Inputs
from secondtake.v1.take_pb2 import Take
from secondtake_core import metrics
from secondtake_core.capacity import Capacity
from secondtake_core.config import Config
from secondtake_core.guards.entry import enter
from secondtake_core.guards.policy import policy_of
from secondtake_core.inputs import raise_if_rejected
from secondtake_core.providers.models import Limiters, Models
from secondtake_core.rpc.calls import Context, deadline_of, handling
from secondtake_core.rpc.server import Service, serving
from secondtake_core.rpc.streams import Sent, relay
from secondtake_core.security import Role, Security
from secondtake_generator.chain import generate
from secondtake_generator.embedding import Embedder
from secondtake_generator.guards.injection import load_injection_guard
from secondtake_generator.live import LiveText
from secondtake_generator.rerank import Rerankers
from secondtake_generator.rewrite import prepare

log = structlog.get_logger()

# Each message costs a pass of the guards and two hops. A reader does not notice a word that is this late.
_BEAT = 0.035


class Generator(generator_pb2_grpc.GeneratorServiceServicer):
    def __init__(self, models: Models, embedder: Embedder, rerankers: Rerankers, capacity: Capacity) -> None:
        self._capacity = capacity
        self._rerankers = rerankers
        self._models = models
        self._embedder = embedder

    # The stubs know only handlers that yield, which gRPC does not close when their caller leaves.
    async def Generate(self, request: GenerateRequest, context: Context) -> None:  # type: ignore[override]
        live, sent = LiveText(), Sent()

        def news() -> list[GenerateResponse]:
            return [GenerateResponse(**event) for event in sent.catch_up(live.cleared())]

        with handling(context, "generator", request.request_id):
            work = self._take(request, context, live)
            take = await relay(work, live.changed, news, context, _BEAT)
            # The take goes first even so: earlier steps were paid for.
            await context.write(GenerateResponse(take=take))
            raise_if_rejected(take)

    async def Write(self, request: WriteRequest, context: Context) -> WriteResponse:
        with handling(context, "generator", request.request.request_id):
            return WriteResponse(take=await self._take(request.request, context, LiveText()))

    async def _take(self, request: GenerateRequest, context: Context, live: LiveText) -> Take:
        with self._capacity.taken(request.background):
            take = await generate(request, self._models, deadline_of(context), live)
        self._report(take)
        log.info("written", steps=len(take.steps), attempts=len(take.attempts))
        return take

    async def Prepare(self, request: PrepareRequest, context: Context) -> PrepareResponse:
        with handling(context, "generator", request.request.request_id):
            with self._capacity.taken(request.request.background):
                response = await prepare(request, self._models, deadline_of(context))
            self._report(response.take)
            return response

    async def Rerank(self, request: RerankRequest, context: Context) -> RerankResponse:
        with handling(context, "generator", request.request_id), self._capacity.taken(background=False):
            return RerankResponse(scores=await self._rerankers.scores(request))

    def _report(self, take: Take) -> None:
        take.open_breakers.extend(self._models.open_breakers("generator"))
        metrics.count_attempts("generator", take.attempts)

    async def Embed(self, request: EmbedRequest, context: Context) -> EmbedResponse:
        with handling(context, "generator", request.request_id):
            inputs = Inputs(question=request.text)
            enter(inputs, policy_of(GuardPolicy()))
            return EmbedResponse(vector=await self._embedder.vector(inputs.question), model=self._embedder.model)


@asynccontextmanager
async def serve_generator(
    config: Config, host: str, port: int, security: Security, limiters: Limiters | None = None
) -> AsyncIterator[str]:
    load_injection_guard()
    embedder, rerankers = Embedder(config), Rerankers(config)
    models = Models(config, config.generator, config.generator_order, config.generator_models(), limiters)
    metrics.watch_breakers("generator", models.breakers)
    generator = Generator(models, embedder, rerankers, Capacity("generator", config.max_in_flight))
    service = Service(
        generator_pb2.DESCRIPTOR,
        partial(generator_pb2_grpc.add_GeneratorServiceServicer_to_server, generator),
        [Role.service],
    )
    async with (
        aclosing(models),
        aclosing(embedder),
        aclosing(rerankers),
        serving([service], host, port, security) as address,
    ):
        yield address
