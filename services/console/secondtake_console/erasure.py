"""Erasing one user."""

import sqlalchemy as sa

from secondtake.v1.console_pb2 import ForgetResponse
from secondtake_core.store.engine import take_turn
from secondtake_core.store.tables import answers, cache, cases, results
from secondtake_core.tally.counting import COUNTING_LOCK

_BATCH = 200


def forget_some(connection: sa.Connection, user_hash: str) -> ForgetResponse:
    """A few at a time, so that answers can be stored in between. Their turns, failures and feedback go with them."""
    take_turn(connection, COUNTING_LOCK)
    ids = connection.scalars(sa.select(answers.c.id).filter_by(user_hash=user_hash).limit(_BATCH)).all()
    if ids:
        return ForgetResponse(answers=connection.execute(sa.delete(answers).where(answers.c.id.in_(ids))).rowcount)
    entries, own_cases, _ = (
        connection.execute(sa.delete(table).filter_by(user_hash=user_hash)).rowcount
        for table in (cache, cases, results)
    )
    return ForgetResponse(cache_entries=entries, cases=own_cases)


def empty_the_log(connection: sa.Connection) -> None:
    """SQLite's write-ahead log would keep the erased pages until they happen to be written over."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
