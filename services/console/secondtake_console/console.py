"""What an operator can ask, apart from how it arrives: over gRPC, from a page, or from the command line."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from functools import partial
from typing import TypeVar

import sqlalchemy as sa

from secondtake import InvalidRequest
from secondtake.v1 import console_pb2 as pb
from secondtake_console import erasure, listing, stats, traces
from secondtake_console.scope import Window
from secondtake_core.config import Config
from secondtake_core.store.database import Database
from secondtake_core.store.keyed_hash import keyed_hash_for
from secondtake_core.tally.counting import catch_up

_Result = TypeVar("_Result")


class Console:
    """Its methods are named as `ConsoleService`'s are, so that it can stand in for a stub."""

    def __init__(self, config: Config, database: Database) -> None:
        self.config = config
        self._database = database
        self._keyed_hash = keyed_hash_for(config.database)

    async def GetStats(self, request: pb.GetStatsRequest) -> pb.GetStatsResponse:
        return await self.read(partial(stats.stats, window=self._window(request.scope), config=self.config))

    async def ListAnswers(self, request: pb.ListAnswersRequest) -> pb.ListAnswersResponse:
        window = self._window(request.scope)
        return await self.read(
            partial(listing.list_answers, window=window, request=request, keyed_hash=self._keyed_hash)
        )

    async def GetTrace(self, request: pb.GetTraceRequest) -> pb.GetTraceResponse:
        def trace(connection: sa.Connection) -> pb.GetTraceResponse:
            record = traces.record_of(connection, request, self._keyed_hash)
            return pb.GetTraceResponse(trace=traces.trace_of(connection, record))

        return await self.read(trace)

    async def Forget(self, request: pb.ForgetRequest) -> pb.ForgetResponse:
        if not request.user_id:
            raise InvalidRequest("user_id", "is required")
        await catch_up(self._database, self.config)
        some, total = partial(erasure.forget_some, user_hash=self._keyed_hash(request.user_id.encode())), 0
        while (erased := await self._database.run(some)).answers:
            total += erased.answers
            await asyncio.sleep(0.002)
        await self._database.run(erasure.empty_the_log)
        return pb.ForgetResponse(answers=total, cache_entries=erased.cache_entries)

    async def read(self, query: Callable[[sa.Connection], _Result]) -> _Result:
        """With every stored answer counted first, so that it does not matter whether a router is running."""
        await catch_up(self._database, self.config)
        return await self._database.run(query)

    def _window(self, scope: pb.Scope) -> Window:
        return Window.of(scope, self.config.timezone)


@asynccontextmanager
async def open_console(config: Config) -> AsyncIterator[Console]:
    async with aclosing(Database(config.database)) as database:
        yield Console(config, database)
