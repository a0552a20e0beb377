"""Storing answers and finding them again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import sqlalchemy as sa

from secondtake import Overloaded, Unavailable
from secondtake.v1.router_pb2 import AnswerResponse
from secondtake_core.store.database import Database
from secondtake_core.store.record import Record, find_record
from secondtake_core.versions import Version, stored_version
from secondtake_router import cache_entries
from secondtake_router.answer_rows import Key, insert_runs, key_of, not_erased
from secondtake_router.grouped import Grouped
from secondtake_router.rows import Ending, row_of
from secondtake_router.run import Run
from secondtake_router.spool import Spool
from secondtake_router.trace_ids import TraceIds


@dataclass(frozen=True)
class _Waiting:
    row: dict[str, Any]
    version: Version
    trace_ids: TraceIds
    cache_entry: dict[str, Any] | None

    @classmethod
    def of(
        cls, run: Run, response: AnswerResponse, ending: Ending, cache_entry: dict[str, Any] | None = None
    ) -> _Waiting:
        return cls(row_of(run, response, ending), run.version, run.call.trace_ids, cache_entry)


class Records:
    def __init__(self, database: Database, spool: Spool, stored: Callable[[Record, TraceIds], None]) -> None:
        """`stored` is told of each record once it is committed."""
        self._stored = stored
        self._spool = spool
        self._database = database
        self._stored_versions: set[str] = set()
        self._commits = Grouped(self._commit)

    async def add(self, run: Run, response: AnswerResponse, cache_entry: dict[str, Any] | None) -> bool:
        """Returns once the answer is committed: False when another router had answered this request first."""
        return await self._commits.result(_Waiting.of(run, response, "answered", cache_entry))

    def add_unanswered(self, run: Run, response: AnswerResponse, ending: Ending) -> None:
        """Records what was spent on a request whose caller gets no answer."""
        self._commits.add(_Waiting.of(run, response, ending))

    def check_room(self) -> None:
        """Before a request is worked on. Those in flight are stored even so, a little past the limit."""
        if self._spool.is_full:
            raise Overloaded("the spool is full of records that wait for the database; try again shortly")

    async def find(self, request_ids: Sequence[str], caller: str) -> Record | None:
        """Raises `Unavailable` when only the database could tell, and it is down."""
        spooled = await self._spool.find(request_ids, caller)
        if spooled and (spooled.row["standing"] or self._database.is_down):
            return spooled
        return await self._database.promptly(partial(find_record, request_ids=request_ids, caller=caller)) or spooled

    async def version(self, hash: str) -> Version:
        return await self._spool.version(hash) or await self._database.promptly(partial(stored_version, hash=hash))

    async def aclose(self) -> None:
        await self._commits.aclose()

    async def _commit(self, group: list[_Waiting]) -> list[bool]:
        """Whether each row got its standing."""
        versions = {one.version.hash: one.version for one in group}
        new = [version for hash, version in versions.items() if hash not in self._stored_versions]
        rows = [waiting.row for waiting in group]

        def write(connection: sa.Connection) -> set[Key]:
            kept = not_erased(connection, rows)
            lost, keys = insert_runs(connection, kept, new), set(map(key_of, kept))
            if entries := [one.cache_entry for one in group if one.cache_entry and key_of(one.row) in keys]:
                cache_entries.put(connection, entries)
            return lost

        try:
            lost = await self._database.promptly(write)
            self._stored_versions.update(versions)
        except Unavailable:
            lost = await self._spool.add(rows, versions.values())
        for waiting in group:
            self._stored(Record(waiting.row), waiting.trace_ids)
        return [key_of(row) not in lost for row in rows]
