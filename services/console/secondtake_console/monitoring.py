"""`ConsoleService`: figures, answers and traces, and erasing a user."""

import asyncio
from functools import partial

import sqlalchemy as sa

from secondtake import InvalidRequest
from secondtake.v1 import console_pb2 as pb
from secondtake_console import erasure, listing, stats, traces
from secondtake_console.books import Books
from secondtake_console.failures.sorting import drop_empty_groups
from secondtake_core.inputs import check_id
from secondtake_core.store.engine import empty_the_log
from secondtake_core.tally.counting import catch_up


class Monitoring:
    def __init__(self, books: Books) -> None:
        self._books = books

    async def GetStats(self, request: pb.GetStatsRequest) -> pb.GetStatsResponse:
        books = self._books
        return await books.read(partial(stats.stats, window=books.window(request.scope), config=books.config))

    async def ListAnswers(self, request: pb.ListAnswersRequest) -> pb.ListAnswersResponse:
        window, keyed_hash = self._books.window(request.scope), self._books.keyed_hash
        return await self._books.read(
            partial(listing.list_answers, window=window, request=request, keyed_hash=keyed_hash)
        )

    async def GetTrace(self, request: pb.GetTraceRequest) -> pb.GetTraceResponse:
        def trace(connection: sa.Connection) -> pb.GetTraceResponse:
            record = traces.record_of(connection, request, self._books.keyed_hash)
            return pb.GetTraceResponse(trace=traces.trace_of(connection, record))

        return await self._books.read(trace)

    async def Forget(self, request: pb.ForgetRequest) -> pb.ForgetResponse:
        if not request.user_id:
            raise InvalidRequest("user_id", "is required")
        check_id("caller", request.caller)
        database, user_hash = self._books.database, self._books.keyed_hash(request.user_id.encode())
        await catch_up(database, self._books.config)
        named = request.caller if request.HasField("caller") else None
        caller = await database.run(partial(erasure.note_erasure, user_hash=user_hash, caller=named))
        some, total = partial(erasure.forget_some, user_hash=user_hash, caller=caller), 0
        while (erased := await database.run(some)).answers:
            total += erased.answers
            await asyncio.sleep(0.002)
        await database.run(drop_empty_groups)
        await database.run(empty_the_log)
        erased.answers = total
        return erased
