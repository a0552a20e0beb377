"""GeneratorService."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial

import structlog

from secondtake.v1 import generator_pb2, generator_pb2_grpc
from secondtake.v1.generator_pb2 import GenerateRequest, GenerateResponse
from secondtake_core.config import Config
from secondtake_core.inputs import raise_if_rejected
from secondtake_core.providers.models import Limiters, Models
from secondtake_core.rpc.calls import Context, deadline_of, handling
from secondtake_core.rpc.server import serving
from secondtake_generator.chain import generate

log = structlog.get_logger()


class Generator(generator_pb2_grpc.GeneratorServiceServicer):
    def __init__(self, models: Models) -> None:
        self._models = models

    async def Generate(self, request: GenerateRequest, context: Context) -> AsyncIterator[GenerateResponse]:
        async with handling(context, "generator", request.request_id):
            take = await generate(request, self._models, deadline_of(context))
            log.info("written", steps=len(take.steps), attempts=len(take.attempts))
            # The take goes first even so: earlier steps were paid for.
            yield GenerateResponse(take=take)
            raise_if_rejected(take)


@asynccontextmanager
async def serve_generator(config: Config, host: str, port: int, limiters: Limiters | None = None) -> AsyncIterator[str]:
    models = Models(config, config.generator, config.generator_order, config.generator_models(), limiters)
    add = partial(generator_pb2_grpc.add_GeneratorServiceServicer_to_server, Generator(models))
    async with aclosing(models), serving(generator_pb2.DESCRIPTOR, add, host, port) as address:
        yield address
