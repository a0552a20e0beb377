"""What the router does between answers: it counts them, and expires the old ones."""

import asyncio
import itertools
import time
from contextlib import suppress
from functools import partial

import sqlalchemy as sa
import structlog

from secondtake import Unavailable
from secondtake_core.config import Config
from secondtake_core.store.database import Database
from secondtake_core.store.engine import take_turn
from secondtake_core.store.tables import answers, cache, erasures, uncounted
from secondtake_core.tally.counting import COUNTING_LOCK, catch_up

log = structlog.get_logger()

_BATCH = 200
_ROUNDS_BETWEEN_EXPIRIES = 60


class Upkeep:
    def __init__(self, config: Config, database: Database) -> None:
        self._config = config
        self._database = database
        self._task = asyncio.create_task(self._every_second())

    async def aclose(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _every_second(self) -> None:
        expiring = False
        for number in itertools.count():
            try:
                with suppress(Unavailable):
                    await catch_up(self._database, self._config)
                    if expiring or number % _ROUNDS_BETWEEN_EXPIRIES == 0:
                        before = time.time() - 86_400 * self._config.retention_days
                        expiring = await self._database.run(partial(_expire_some, before=before))
            except Exception as error:  # Whatever it is, the next round must come.
                log.error("upkeep failed", error=type(error).__name__)
            await asyncio.sleep(0.02 if expiring else 1)


def _expire_some(connection: sa.Connection, before: float) -> bool:
    """Whether there may be more. A record stays until the totals have it."""
    counted = ~sa.exists().where(uncounted.c.answer_id == answers.c.id)
    old = connection.scalars(sa.select(answers.c.id).where(answers.c.start_time < before, counted).limit(_BATCH)).all()
    if old:
        take_turn(connection, COUNTING_LOCK)
        connection.execute(sa.delete(answers).where(answers.c.id.in_(old)))
    if len(old) < _BATCH:
        connection.execute(sa.delete(cache).where(cache.c.created < before))
        connection.execute(sa.delete(erasures).where(erasures.c.time < before))
    return len(old) == _BATCH
