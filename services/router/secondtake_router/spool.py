"""Where records wait while the database is down: a SQLite file with the same tables, on the router's own disk."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
import structlog
from prometheus_client import Gauge

from secondtake import Unavailable
from secondtake_core.errors import SetupError
from secondtake_core.store import tables
from secondtake_core.store.database import Database
from secondtake_core.store.engine import empty_the_log
from secondtake_core.store.record import Record, find_record
from secondtake_core.store.tables import answers
from secondtake_core.versions import Version, stored_version
from secondtake_router.answer_rows import Key, insert_runs, insert_spooled

log = structlog.get_logger()

_BATCH = 100
_SECONDS_BETWEEN_REPLAYS = 0.25
_FULLNESS = Gauge("secondtake_spool_fullness", "The share of the spool that waiting records fill.")


class Spool:
    def __init__(self, path: Path, most_bytes: float, database: Database) -> None:
        self._path = path
        self._most_bytes = most_bytes
        self._database = database
        self._file: Database | None = None
        self._bytes = 0
        self._replaying = asyncio.create_task(self._keep_replaying())
        # So that the size that is noted last is the latest.
        self._one_change = asyncio.Lock()

    @property
    def is_full(self) -> bool:
        return self._bytes >= self._most_bytes

    async def start(self, needed: bool) -> None:
        """Takes up what an earlier router left. If `needed`, a spool that cannot be made is a SetupError now."""
        if needed or self._path.exists():
            self._note(await (await self._opened()).run(_bytes_held))

    async def add(self, rows: list[dict[str, Any]], versions: Iterable[Version]) -> set[Key]:
        """As `insert_runs`. Raises `Unavailable`."""

        def write(connection: sa.Connection) -> tuple[set[Key], int]:
            return insert_runs(connection, rows, versions), _bytes_held(connection)

        try:
            async with self._one_change:
                lost, held = await (await self._opened()).run(write)
                self._note(held)
        except SetupError as error:
            log.error("the spool failed", error=str(error))
            raise Unavailable("the answer could not be stored; try again shortly") from None
        return lost

    async def find(self, request_ids: Sequence[str], caller: str) -> Record | None:
        if self._file and self._bytes:
            return await self._file.run(partial(find_record, request_ids=request_ids, caller=caller))
        return None

    async def version(self, hash: str) -> Version | None:
        query = sa.select(tables.versions.c.definition).filter_by(hash=hash)
        definition = self._file and await self._file.run(lambda connection: connection.scalar(query))
        return Version.defined_by(definition) if definition else None

    async def aclose(self) -> None:
        self._replaying.cancel()
        await asyncio.wait([self._replaying])
        if self._file:
            # The disk of a router that is being scaled away may never be seen again.
            with suppress(Unavailable):
                await self._replay(self._file)
            await self._file.aclose()

    async def _opened(self) -> Database:
        try:
            self._file = self._file or await asyncio.to_thread(Database, f"sqlite:///{self._path}")
        except SetupError as error:
            raise SetupError(f"spool: {error}") from None
        return self._file

    def _note(self, held: int) -> None:
        self._bytes = held
        _FULLNESS.set(held / self._most_bytes)

    async def _keep_replaying(self) -> None:
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_REPLAYS)
            try:
                with suppress(Unavailable):
                    if self._file:
                        await self._replay(self._file)
            except Exception as error:  # Whatever it is, the next round must come.
                log.error("replaying the spool failed", error=type(error).__name__)

    async def _replay(self, file: Database) -> None:
        after, size = 0, _BATCH
        while self._bytes and not self._database.is_down:
            rows, versions = await file.run(partial(_waiting, after=after, size=size))
            if not rows:
                # Another router with the same file may have moved them.
                async with self._one_change:
                    self._note(await file.run(_bytes_held))
                return
            ids = [row.pop("id") for row in rows]
            try:
                await self._database.run(partial(insert_spooled, rows=rows, versions=versions))
            except Unavailable:
                # If the database answers, it is one of these rows that it refuses, which must not hold up the rest.
                await self._database.promptly(lambda connection: connection.execute(sa.select(answers.c.id).limit(1)))
                after, size = ids[-1] if size == 1 else after, 1
                continue
            async with self._one_change:
                self._note(await file.run(partial(_remove, ids=ids)))
            if not self._bytes:
                await file.run(empty_the_log)
                log.info("the spool is empty again")


def _waiting(connection: sa.Connection, after: int, size: int) -> tuple[list[dict[str, Any]], list[Version]]:
    query = sa.select(answers).where(answers.c.id > after).order_by(answers.c.id).limit(size)
    rows = list(map(dict, connection.execute(query).mappings()))
    return rows, [stored_version(connection, hash) for hash in {row["version"] for row in rows}]


def _remove(connection: sa.Connection, ids: list[int]) -> int:
    connection.execute(sa.delete(answers).where(answers.c.id.in_(ids)))
    return _bytes_held(connection)


def _bytes_held(connection: sa.Connection) -> int:
    if not connection.execute(sa.select(answers.c.id).limit(1)).first():
        return 0
    size, pages, free = (
        connection.exec_driver_sql(f"PRAGMA {name}").scalar_one()
        for name in ("page_size", "page_count", "freelist_count")
    )
    return int(size * (pages - free))
