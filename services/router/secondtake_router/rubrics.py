"""The rubrics of users' own criteria: written once, then kept, so that nothing else changes the judge."""

import asyncio
import hashlib
from collections.abc import Sequence

import sqlalchemy as sa

from secondtake import SecondtakeError
from secondtake.v1.judge_pb2 import WriteRubricRequest
from secondtake.v1.take_pb2 import Take
from secondtake.v1.task_pb2 import Criterion
from secondtake_core.criteria import needs_rubric
from secondtake_core.store import tables
from secondtake_core.store.database import Database
from secondtake_core.store.engine import insert_if_new
from secondtake_core.usage import SIMULATED
from secondtake_router.peers import Peers
from secondtake_router.run import Run


class Rubrics:
    def __init__(self, database: Database, peers: Peers) -> None:
        self._database = database
        self._peers = peers
        self._lookups: dict[str, asyncio.Task[list[str] | str]] = {}

    async def complete(self, run: Run, criteria: Sequence[Criterion], payer: Take) -> tuple[list[Criterion], list[str]]:
        """The criteria that have a rubric, and why any has none. Writing one adds its attempts to `payer`."""
        lookups = {one.name: self._lookup(run, one, payer) for one in criteria if needs_rubric(one)}
        if lookups:
            # Unlike awaiting them, this leaves them running for other requests when this one ends.
            await asyncio.wait(lookups.values(), timeout=run.deadline.left)
        ready, problems = [], []
        for criterion in criteria:
            lookup = lookups.get(criterion.name)
            found = [] if lookup is None else lookup.result() if lookup.done() else "the deadline passed"
            if isinstance(found, str):
                problems.append(f"no rubric for {criterion.name} ({found})")
            else:
                ready.append(Criterion(rubric=found))
                ready[-1].MergeFrom(criterion)
        return ready, problems

    def _lookup(self, run: Run, criterion: Criterion, payer: Take) -> asyncio.Task[list[str] | str]:
        key = hashlib.sha256(f"{criterion.name}\0{criterion.description}".encode()).hexdigest()[:16]
        known = self._lookups.get(key)
        if known is None or (known.done() and isinstance(known.result(), str)):
            known = self._lookups[key] = asyncio.create_task(self._stored_or_written(key, run, criterion, payer))
        return known

    async def _stored_or_written(self, key: str, run: Run, criterion: Criterion, payer: Take) -> list[str] | str:
        """The rubric, or why there is none."""

        def stored(connection: sa.Connection) -> list[str]:
            return connection.scalar(sa.select(tables.rubrics.c.steps).filter_by(hash=key)) or []

        def keep(connection: sa.Connection) -> list[str]:
            row = {"criterion": criterion.name, "description": criterion.description, "steps": list(written.rubric)}
            connection.execute(insert_if_new(connection.dialect.name, tables.rubrics), {"hash": key, **row})
            # Another router may have been first, and all must judge by the same one.
            return stored(connection)

        try:
            if steps := await self._database.promptly(stored):
                return steps
            request = WriteRubricRequest(
                request_id=run.request.request_id, criterion=criterion, models=run.task.judge_models
            )
            written = await self._peers.write_rubric(request, run.deadline)
            payer.attempts.extend(written.attempts)
            if not written.rubric:
                return written.problem
            # A drill must not leave its scripted steps behind for the real judge.
            scripted = written.attempts[-1].model.startswith(SIMULATED)
            return list(written.rubric) if scripted else await self._database.promptly(keep)
        except SecondtakeError as error:
            return str(error)
