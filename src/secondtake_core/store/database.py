"""The database, from the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import sqlalchemy as sa
import structlog

from secondtake import Unavailable
from secondtake_core.store.engine import open_database

log = structlog.get_logger()

_Result = TypeVar("_Result")


class Database:
    def __init__(self, url: str) -> None:
        self._engine = open_database(url)
        # Threads of its own, so that a commit never waits behind someone's photo being shrunk.
        self._threads = ThreadPoolExecutor(4, "database")

    async def run(self, work: Callable[[sa.Connection], _Result]) -> _Result:
        """Runs `work` in one transaction. Raises `Unavailable` when the database fails."""

        def in_transaction() -> _Result:
            with self._engine.begin() as connection:
                return work(connection)

        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, in_transaction)
        except sa.exc.SQLAlchemyError as error:
            log.error("the database failed", error=str(error).splitlines()[0])
            raise Unavailable("the database failed; repeat the request with the same request_id") from None

    async def aclose(self) -> None:
        await asyncio.to_thread(self._threads.shutdown)
        self._engine.dispose()
