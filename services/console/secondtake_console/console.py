"""What an operator can ask, apart from how it arrives: over gRPC, from a page, or from the command line."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import cached_property

from secondtake_console.books import Books
from secondtake_console.monitoring import Monitoring
from secondtake_console.peers import Peers
from secondtake_core.config import Config
from secondtake_core.security import Security
from secondtake_core.store.database import Database
lazy from secondtake_console.failures.queue import Queue
lazy from secondtake_console.golden.sets import Golden
lazy from secondtake_console.rollouts import Rollouts


class Console:
    """Each part has the methods of one gRPC service, so that it can stand in for a stub.

    A part is imported when it is first used, since a command needs only one.
    """

    def __init__(self, books: Books) -> None:
        self.books = books
        self.monitoring = Monitoring(books)
        self._peers = Peers()

    @cached_property
    def failures(self) -> Queue:
        return Queue(self.books, self._peers)

    @cached_property
    def golden(self) -> Golden:
        return Golden(self.books, self._peers)

    @cached_property
    def rollouts(self) -> Rollouts:
        return Rollouts(self.books, self._peers)

    @asynccontextmanager
    async def working_with(
        self, router: str, judge: str, security: Security, lasting: bool = True
    ) -> AsyncIterator[None]:
        """Only within this can it run cases. If `lasting`, it also sorts failures as they come."""
        async with self._peers.connected(router, judge, security), aclosing(self.golden), aclosing(self.failures):
            if lasting:
                self.failures.keep_sorting()
            yield


@asynccontextmanager
async def open_console(config: Config) -> AsyncIterator[Console]:
    async with aclosing(Database(config.database)) as database:
        yield Console(Books(config, database))
