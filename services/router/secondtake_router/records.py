"""Storing answers and finding them again."""

import asyncio
import time
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from secondtake.v1.router_pb2 import SOURCE_SIMILAR, SOURCE_STALE, AnswerRequest, AnswerResponse, Source
from secondtake.v1.take_pb2 import VERDICT_UNAVAILABLE, VERDICT_UNJUDGED, Verdict
from secondtake_core.store.engine import insert_if_new
from secondtake_core.store.tables import answers, versions
from secondtake_core.usage import total_usage
from secondtake_router import cache_entries
from secondtake_router.database import Database
from secondtake_router.responses import without_text
from secondtake_router.run import Run
from secondtake_router.versions import Version

FINAL = 2
AWAITING_A_JUDGE = 1

_LARGEST_GROUP = 200

Ending = Literal["answered", "cancelled", "rejected"]


@dataclass(frozen=True)
class Record:
    fingerprint: str
    standing: int | None
    ending: Ending
    response: AnswerResponse


@dataclass(frozen=True)
class _Waiting:
    row: dict[str, Any]
    version: Version
    cache_entry: dict[str, Any] | None
    # Resolves to whether the row got its standing, or to the error that kept it from being stored.
    outcome: asyncio.Future[bool | Exception]


class Records:
    """One task does all the writing, and commits together whatever came in during its last commit."""

    def __init__(self, database: Database) -> None:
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

    async def find(self, *ids: str) -> Record | None:
        """The answer stored under any of a request's ids: the one of highest standing, or else the latest."""
        row = await self._database.run(lambda connection: connection.execute(_FIND, {"ids": ids}).first())
        return Record(row[0], row[1], row[2], AnswerResponse.FromString(row[3])) if row else None

    async def version(self, hash: str) -> Version:
        query = sa.select(versions.c.definition).filter_by(hash=hash)
        return Version.defined_by(await self._database.run(lambda connection: connection.execute(query).scalar_one()))

    async def aclose(self) -> None:
        await self._queue.join()
        self._writer.cancel()

    def _enqueue(
        self, run: Run, response: AnswerResponse, ending: Ending, cache_entry: dict[str, Any] | None = None
    ) -> asyncio.Future[bool | Exception]:
        waiting = _Waiting(self._row(run, response, ending), run.version, cache_entry, asyncio.Future())
        self._queue.put_nowait(waiting)
        return waiting.outcome

    def _row(self, run: Run, response: AnswerResponse, ending: Ending) -> dict[str, Any]:
        request = run.request
        if run.task.omit_text:
            request = AnswerRequest(task=request.task, request_id=request.request_id, session_id=request.session_id)
            response = without_text(response)
        spent = total_usage(run.own_attempts())
        return {
            "request_id": request.request_id,
            "standing": _standing(run, response),
            "ending": ending,
            "fingerprint": run.admitted.fingerprint,
            "purpose": "live",
            "task": run.task.name,
            "version": run.version.hash,
            "session_id": request.session_id or None,
            "user_hash": run.admitted.user_hash,
            "start_time": run.start_time,
            "seconds": time.time() - run.start_time,
            "verdict": Verdict.Name(response.verdict),
            "source": Source.Name(response.source),
            "cache_key": run.cache_key,
            "model": response.model or None,
            "input_tokens": spent.input_tokens,
            "output_tokens": spent.output_tokens,
            "cost_usd": spent.cost_usd if spent.HasField("cost_usd") else None,
            "request": request.SerializeToString(),
            "image_hashes": run.admitted.image_hashes,
            "response": response.SerializeToString(),
        }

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
            dialect = connection.dialect.name
            for version in new.values():
                values = {"hash": version.hash, "task": version.task.name, "definition": version.definition}
                connection.execute(insert_if_new(dialect, versions), values)
            insert = insert_if_new(dialect, answers).returning(answers.c.request_id, answers.c.standing)
            stored = {tuple(row) for row in connection.execute(insert, rows)}
            firsts = [(row["request_id"], row["standing"]) in stored for row in rows]
            if losers := [row | {"standing": None} for row, first in zip(rows, firsts, strict=True) if not first]:
                # They were paid for all the same.
                connection.execute(sa.insert(answers), losers)
            if entries := [waiting.cache_entry for waiting in group if waiting.cache_entry]:
                cache_entries.put(connection, entries)
            return firsts

        firsts = await self._database.run(write)
        self._stored_versions.update(new)
        return firsts


_FIND = (
    sa.select(answers.c.fingerprint, answers.c.standing, answers.c.ending, answers.c.response)
    .where(answers.c.request_id.in_(sa.bindparam("ids", expanding=True)), answers.c.ending != "rejected")
    .order_by(answers.c.standing.desc().nulls_last(), answers.c.ending, answers.c.id.desc())
    .limit(1)
)


def _standing(run: Run, response: AnswerResponse) -> int | None:
    # An outage reply is run again when it is repeated. With no text there is nothing to give a repeat.
    if response.verdict == VERDICT_UNAVAILABLE or run.source in (SOURCE_STALE, SOURCE_SIMILAR) or run.task.omit_text:
        return None
    return AWAITING_A_JUDGE if response.verdict == VERDICT_UNJUDGED and run.task.criteria else FINAL
