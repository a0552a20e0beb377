"""Storing answers and finding them again."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from secondtake.v1.router_pb2 import AnswerResponse
from secondtake_core.store.database import Database
from secondtake_core.store.engine import insert_if_new
from secondtake_core.store.record import Record, find_record
from secondtake_core.store.tables import answers, uncounted
from secondtake_core.versions import Version, store_version, stored_version
from secondtake_router import cache_entries
from secondtake_router.rows import Ending, row_of
from secondtake_router.run import Run
from secondtake_router.trace_ids import TraceIds

_LARGEST_GROUP = 200
_TO_COUNT = sa.insert(uncounted)


@dataclass(frozen=True)
class _Waiting:
    row: dict[str, Any]
    version: Version
    trace_ids: TraceIds
    cache_entry: dict[str, Any] | None
    # Resolves to whether the row got its standing, or to the error that kept it from being stored.
    outcome: asyncio.Future[bool | Exception]


class Records:
    """One task does all the writing, and commits together whatever came in during its last commit."""

    def __init__(self, database: Database, stored: Callable[[Record, TraceIds], None]) -> None:
        """`stored` is told of each record once it is committed."""
        self._stored = stored
        self._database = database
        self._queue: asyncio.Queue[_Waiting] = asyncio.Queue()
        self._stored_versions: set[str] = set()
        self._writer = asyncio.create_task(self._write_groups())

    async def add(self, run: Run, response: AnswerResponse, cache_entry: dict[str, Any] | None) -> bool:
        """Returns once the answer is committed: False when another router had answered this request first."""
        outcome = await asyncio.shield(self._enqueue(run, response, "answered", cache_entry))
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def add_unanswered(self, run: Run, response: AnswerResponse, ending: Ending) -> None:
        """Records what was spent on a request whose caller gets no answer."""
        self._enqueue(run, response, ending)

    async def find(self, request_ids: Sequence[str]) -> Record | None:
        return await self._database.run(lambda connection: find_record(connection, request_ids))

    async def version(self, hash: str) -> Version:
        return await self._database.run(lambda connection: stored_version(connection, hash))

    async def aclose(self) -> None:
        await self._queue.join()
        self._writer.cancel()

    def _enqueue(
        self, run: Run, response: AnswerResponse, ending: Ending, cache_entry: dict[str, Any] | None = None
    ) -> asyncio.Future[bool | Exception]:
        waiting = _Waiting(
            row_of(run, response, ending), run.version, run.call.trace_ids, cache_entry, asyncio.Future()
        )
        self._queue.put_nowait(waiting)
        return waiting.outcome

    async def _write_groups(self) -> None:
        while True:
            group = [await self._queue.get()]
            while not self._queue.empty() and len(group) < _LARGEST_GROUP:
                group.append(self._queue.get_nowait())
            outcomes: list[bool | Exception]
            try:
                outcomes = [*await self._commit(group)]
            except Exception as error:  # Whatever it is, the callers must hear of it and the writer must go on.
                outcomes = [error] * len(group)
            for waiting, outcome in zip(group, outcomes, strict=True):
                waiting.outcome.set_result(outcome)
                self._queue.task_done()

    async def _commit(self, group: list[_Waiting]) -> list[bool]:
        new = {one.version.hash: one.version for one in group if one.version.hash not in self._stored_versions}
        rows = [waiting.row for waiting in group]

        def write(connection: sa.Connection) -> list[bool]:
            for version in new.values():
                store_version(connection, version)
            firsts = _insert(connection, rows)
            if entries := [waiting.cache_entry for waiting in group if waiting.cache_entry]:
                cache_entries.put(connection, entries)
            return firsts

        firsts = await self._database.run(write)
        self._stored_versions.update(new)
        for waiting in group:
            self._stored(Record(waiting.row), waiting.trace_ids)
        return firsts


def _insert(connection: sa.Connection, rows: list[dict[str, Any]]) -> list[bool]:
    """Whether each row got its standing. One that did not is stored too: it was paid for."""
    columns = (answers.c.id, answers.c.purpose, answers.c.request_id, answers.c.standing)
    stored = [*connection.execute(insert_if_new(connection.dialect.name, answers).returning(*columns), rows)]
    standings = {(row.request_id, row.standing) for row in stored}
    firsts = [(row["request_id"], row["standing"]) in standings for row in rows]
    if losers := [
        row | {"standing": None, "ending": "lost"} for row, first in zip(rows, firsts, strict=True) if not first
    ]:
        stored += connection.execute(sa.insert(answers).returning(*columns), losers)
    if live := sorted(row.id for row in stored if row.purpose == "live"):
        connection.execute(_TO_COUNT, [{"answer_id": answer_id} for answer_id in live])
    return firsts
