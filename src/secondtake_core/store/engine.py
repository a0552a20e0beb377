"""Opening the database and bringing its tables up to date."""

import fcntl
import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, cast

import sqlalchemy as sa
lazy import alembic.command
lazy import alembic.config
lazy import alembic.util

from secondtake_core.errors import SetupError

_MIGRATION_LOCK = 0x5EC0_17A4E
# Without these, a connection to a machine that has vanished holds its thread for many minutes.
_POSTGRESQL_CONNECTION = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "tcp_user_timeout": 10_000,
}


def sqlite_path(url: str) -> Path | None:
    return Path(url.removeprefix("sqlite:///")) if url.startswith("sqlite:///") else None


def open_database(url: str) -> sa.Engine:
    """Raises SetupError, which never shows the URL's password."""
    path = sqlite_path(url)
    try:
        engine = _sqlite_engine(path) if path else _postgresql_engine(url)
        with _alone(engine, path) as connection:
            if _is_current(connection) or _migrated(connection):
                return engine
        problem = "a later release of Secondtake has migrated it"
    except ImportError:
        problem = "PostgreSQL needs Secondtake's `postgres` extra"
    except sa.exc.ArgumentError, ValueError:
        problem = "the URL is malformed"
    except OSError as error:
        problem = str(error.strerror)
    except sa.exc.DBAPIError as error:
        problem = str(error.orig).splitlines()[0]
    raise SetupError(f"cannot open the database{f' {path}' if path else ''}: {problem}")


def _is_current(connection: sa.Connection) -> bool:
    """Without Alembic, which takes longer to import than most commands take to run."""
    latest = max(file.name[1:5] for file in (Path(__file__).parent / "migrations" / "versions").glob("r*.py"))
    stamped = sa.inspect(connection).has_table("alembic_version")
    return stamped and connection.scalar(sa.text("SELECT version_num FROM alembic_version")) == latest


def _migrated(connection: sa.Connection) -> bool:
    config = alembic.config.Config(attributes={"connection": connection})
    config.set_main_option("script_location", f"{__package__}:migrations")
    try:
        alembic.command.upgrade(config, "head")
    except alembic.util.CommandError:
        return False
    return True


def _insert(dialect: str, table: sa.Table) -> Any:
    return importlib.import_module(f"sqlalchemy.dialects.{dialect}").insert(table)


@cache
def insert_if_new(dialect: str, table: sa.Table) -> sa.Insert:
    """An INSERT that skips a row whose unique key is taken."""
    return cast(sa.Insert, _insert(dialect, table).on_conflict_do_nothing())


def insert_or_replace(connection: sa.Connection, table: sa.Table) -> sa.Insert:
    """An INSERT that overwrites the row with the same primary key."""
    return _upsert(connection.dialect.name, table)


@cache
def _upsert(dialect: str, table: sa.Table) -> sa.Insert:
    insert = _insert(dialect, table)
    others = {column.name: insert.excluded[column.name] for column in table.columns if not column.primary_key}
    return cast(sa.Insert, insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=others))


def take_turn(connection: sa.Connection, lock: int) -> None:
    """Waits until no other transaction that took this lock is open. It must be the transaction's first statement."""
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(lock)))
    else:
        connection.exec_driver_sql("BEGIN IMMEDIATE")


def empty_the_log(connection: sa.Connection) -> None:
    """SQLite's write-ahead log would keep deleted pages until they happen to be written over."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def _postgresql_engine(url: str) -> sa.Engine:
    engine = sa.create_engine(
        sa.make_url(url).set(drivername="postgresql+psycopg"),
        connect_args=_POSTGRESQL_CONNECTION,
        pool_pre_ping=True,
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def set_up(connection: Any, _: object) -> None:
        # Or a frozen replica would hold its locks for ever.
        connection.execute("SET idle_in_transaction_session_timeout = '15s'")
        connection.commit()

    return engine


def _sqlite_engine(path: Path) -> sa.Engine:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        # It holds what users asked. SQLite gives its side files the same mode.
        path.touch(mode=0o600)
    engine = sa.create_engine(sa.URL.create("sqlite", database=str(path)), hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def set_up(connection: Any, _: object) -> None:
        # FULL, so that an answer that was returned outlives a power cut too. Group commits pay for it.
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")
        # Or an erased user's text would stay in the file's free pages.
        connection.execute("PRAGMA secure_delete=ON")

    return engine


@contextmanager
def _alone(engine: sa.Engine, path: Path | None) -> Iterator[sa.Connection]:
    """A transaction that no other starting process shares."""
    if path is None:
        with engine.begin() as connection:
            take_turn(connection, _MIGRATION_LOCK)
            yield connection
        return
    # The switch to WAL fails at once, without waiting, when two processes make it together.
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        with engine.begin() as connection:
            # The driver would run each CREATE TABLE outside any transaction.
            take_turn(connection, _MIGRATION_LOCK)
            yield connection
    finally:
        os.close(folder)
