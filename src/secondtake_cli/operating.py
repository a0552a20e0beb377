"""The console, for an operator's command: a running one, or one in this process on the config's database."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import cast

import grpc
import uvloop
from google.protobuf.message import Message
from rich.console import Console as Terminal

from secondtake.channel import OPERATOR_VARIABLE, Tls, async_channel, token_in, token_metadata
from secondtake.errors import SecondtakeError, from_rpc_error
from secondtake.v1.console_pb2_grpc import ConsoleServiceStub
from secondtake.v1.failures_pb2_grpc import FailureServiceStub
from secondtake.v1.golden_pb2_grpc import GoldenServiceStub
from secondtake.v1.rollout_pb2_grpc import RolloutServiceStub
from secondtake_cli.show import message_as_json, plain
lazy from secondtake_cli.progress import log_only_errors
lazy from secondtake_cli.request_file import only_task
lazy from secondtake_cli.stack import own_stack
lazy from secondtake_console.console import Console, open_console
lazy from secondtake_core.config import load_config
lazy from secondtake_core.security import Role


@dataclass(frozen=True)
class Target:
    config: Path
    address: str | None
    as_json: bool = False

    def print(self, message: Message, in_words: Callable[[Terminal], None] | str) -> None:
        if self.as_json:
            print(message_as_json(message))
        elif isinstance(in_words, str):
            Terminal(highlight=False).print(plain(in_words), soft_wrap=True)
        else:
            in_words(Terminal(highlight=False))

    def call[Result](self, work: Callable[[Console], Awaitable[Result]], calls_models: bool = False) -> Result:
        async def connected() -> Result:
            if self.address:
                opened = _running(self.address, token_in(OPERATOR_VARIABLE), Tls.from_environment())
            else:
                opened = (_started if calls_models else _here)(self.config)
            async with opened as console:
                return await work(console)

        return uvloop.run(connected())

    def task(self, given: str) -> str:
        """By default the config's only one."""
        if given or self.address:
            return given
        return only_task(load_config(self.config, check_tasks=False))


@asynccontextmanager
async def _running(address: str, token: str, tls: Tls | None) -> AsyncIterator[Console]:
    metadata = token_metadata(token)

    async def call(method: Callable[..., Awaitable[object]], request: object) -> object:
        try:
            return await method(request, metadata=metadata)
        except grpc.aio.AioRpcError as error:
            if error.code() == grpc.StatusCode.UNIMPLEMENTED:
                raise SecondtakeError(f"{address} has no console: name that of `up` or of `serve console`") from None
            raise from_rpc_error(error, address) from None

    def part(stub: object) -> SimpleNamespace:
        return SimpleNamespace(**{name: partial(call, method) for name, method in vars(stub).items()})

    async with async_channel(address, tls) as channel:
        console = SimpleNamespace(
            monitoring=part(ConsoleServiceStub(channel)),
            failures=part(FailureServiceStub(channel)),
            golden=part(GoldenServiceStub(channel)),
            rollouts=part(RolloutServiceStub(channel)),
        )
        yield cast("Console", console)


@asynccontextmanager
async def _started(path: Path) -> AsyncIterator[Console]:
    log_only_errors()
    async with (
        own_stack(path, load_config(path), Role.operator) as (address, token),
        _running(address, token, None) as console,
    ):
        yield console


@asynccontextmanager
async def _here(path: Path) -> AsyncIterator[Console]:
    log_only_errors()
    async with open_console(load_config(path, check_tasks=False)) as console:
        yield console
