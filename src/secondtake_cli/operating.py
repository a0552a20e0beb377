"""The console, for an operator's command: a running one, or one in this process on the config's database."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, TypeVar, cast

import grpc
import uvloop

from secondtake.channel import OPTIONS, shared_token, token_metadata
from secondtake.errors import SecondtakeError, from_rpc_error
from secondtake.v1.console_pb2_grpc import ConsoleServiceStub

if TYPE_CHECKING:
    from secondtake_console.console import Console

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Target:
    config: Path
    address: str | None

    def run(self, work: Callable[["Console"], Awaitable[_Result]]) -> _Result:
        async def connected() -> _Result:
            async with _running(self.address) if self.address else _here(self.config) as console:
                return await work(console)

        return uvloop.run(connected())


@asynccontextmanager
async def _running(address: str) -> AsyncIterator["Console"]:
    metadata = token_metadata(shared_token())
    async with grpc.aio.insecure_channel(address, OPTIONS) as channel:
        calls = {name: partial(call, metadata=metadata) for name, call in vars(ConsoleServiceStub(channel)).items()}
        try:
            yield cast("Console", SimpleNamespace(**calls))
        except grpc.aio.AioRpcError as error:
            if error.code() == grpc.StatusCode.UNIMPLEMENTED:
                raise SecondtakeError(f"{address} has no console: name that of `up` or of `serve console`") from None
            raise from_rpc_error(error, address) from None


@asynccontextmanager
async def _here(path: Path) -> AsyncIterator["Console"]:
    from secondtake_cli.progress import log_only_errors
    from secondtake_console.console import open_console
    from secondtake_core.config import load_config

    log_only_errors()
    async with open_console(load_config(path, check_tasks=False)) as console:
        yield console
