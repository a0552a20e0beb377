"""The records, as every part of the console reaches them."""

from collections.abc import Callable
from datetime import datetime
from functools import cached_property, partial

import sqlalchemy as sa

from secondtake.v1.console_pb2 import Scope
from secondtake.v1.task_pb2 import Task
from secondtake_console.scope import Window
from secondtake_core.config import Config
from secondtake_core.inputs import check_id
from secondtake_core.store.database import Database
from secondtake_core.store.keyed_hash import KeyedHash, keyed_hash_for
from secondtake_core.store.tables import turns, versions
from secondtake_core.tally.counting import catch_up
from secondtake_core.versions import Version, task_named


class Books:
    def __init__(self, config: Config, database: Database) -> None:
        self.config = config
        self.database = database

    @cached_property
    def keyed_hash(self) -> KeyedHash:
        return keyed_hash_for(self.config.database)

    async def read[Result](self, query: Callable[[sa.Connection], Result]) -> Result:
        """With every stored answer counted first, so that it does not matter whether a router is running."""
        await catch_up(self.database, self.config)
        return await self.database.run(query)

    async def task(self, name: str) -> Task:
        """As this process's config has it, or else as it is stored: a router may have been given it since."""
        check_id("task", name)
        if name not in self.config.tasks and (stored := await self.database.run(partial(_some_version, task=name))):
            return stored.task
        return task_named(self.config, name).resolved(name)

    async def task_names(self) -> list[str]:
        stored = await self.database.run(
            lambda connection: connection.scalars(sa.select(versions.c.task).distinct()).all()
        )
        return list(dict.fromkeys([*self.config.tasks, *sorted(stored)]))

    async def is_simulated(self) -> bool:
        """Whether the simulator wrote one of the latest answers."""
        latest = sa.select(turns.c.marks).order_by(turns.c.id.desc()).limit(20)
        return await self.database.run(lambda connection: " simulated " in "".join(connection.scalars(latest)))

    def today(self) -> str:
        return str(datetime.now(self.config.timezone).date())

    def window(self, scope: Scope) -> Window:
        return Window.of(scope, self.config.timezone)


def _some_version(connection: sa.Connection, task: str) -> Version | None:
    definition = connection.scalar(sa.select(versions.c.definition).filter_by(task=task).limit(1))
    return Version.defined_by(definition) if definition else None
