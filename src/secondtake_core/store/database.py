"""The database, from the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import sqlalchemy as sa
import structlog

from secondtake import Unavailable
from secondtake_core.store.engine import open_database

log = structlog.get_logger()


_FAILED = "the database is unavailable; try again shortly"
_PATIENCE = 3
_SECONDS_BETWEEN_PROBES = 0.5


class Database:
    def __init__(self, url: str) -> None:
        self._engine = open_database(url)
        # Threads of its own, so that a commit never waits behind someone's photo being shrunk.
        self._threads = ThreadPoolExecutor(4, "database")
        self._watch: asyncio.Task[None] | None = None

    @property
    def is_down(self) -> bool:
        """Whether it has failed a caller who could not wait, and has not answered since."""
        return self._watch is not None and not self._watch.done()

    async def promptly[Result](self, work: Callable[[sa.Connection], Result]) -> Result:
        """`run`, for an answer's path: one wait for a failing database is enough for all."""
        if self.is_down:
            raise Unavailable(_FAILED)
        try:
            async with asyncio.timeout(_PATIENCE):
                return await self.run(work)
        except Unavailable, TimeoutError:
            if not self.is_down:
                log.error("the database is down")
                self._watch = asyncio.create_task(self._until_it_answers())
            raise Unavailable(_FAILED) from None

    async def run[Result](self, work: Callable[[sa.Connection], Result]) -> Result:
        """Runs `work` in one transaction. Raises `Unavailable` when the database fails."""

        def in_transaction() -> Result:
            with self._engine.begin() as connection:
                return work(connection)

        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, in_transaction)
        except sa.exc.SQLAlchemyError as error:
            if not self.is_down:
                log.error("the database failed", error=str(error).splitlines()[0])
            raise Unavailable(_FAILED) from None

    async def aclose(self) -> None:
        is_down = self.is_down
        if self._watch:
            self._watch.cancel()
        await asyncio.to_thread(self._threads.shutdown, wait=not is_down, cancel_futures=is_down)
        self._engine.dispose()

    async def _until_it_answers(self) -> None:
        while True:
            with suppress(Unavailable):
                await self.run(lambda connection: connection.execute(sa.select(1)))
                log.info("the database is back")
                return
            await asyncio.sleep(_SECONDS_BETWEEN_PROBES)
