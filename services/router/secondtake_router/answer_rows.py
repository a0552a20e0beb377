"""Writing rows of `answers`."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import sqlalchemy as sa

from secondtake_core.store.engine import insert_if_new, take_turn
from secondtake_core.store.tables import EVERY_CALLER, answers, erasures, uncounted
from secondtake_core.tally.counting import COUNTING_LOCK
from secondtake_core.versions import Version, store_version

# What tells one run from every other.
Key = tuple[str, float]

_TO_COUNT = sa.insert(uncounted)
_ERASED = sa.select(erasures).where(erasures.c.user_hash.in_(sa.bindparam("users", expanding=True)))
_LOST = {"standing": None, "ending": "lost"}
_CLAIM = ("request_id", "caller", "standing", "fingerprint", "start_time", "ending")


def _same(table: sa.FromClause, *names: str) -> sa.ColumnElement[bool]:
    return sa.and_(*(table.c[name] == sa.bindparam(f"own_{name}") for name in names))


_GIVE_WAY = (
    sa.update(answers)
    .where(_same(answers, "request_id", "caller", "standing", "fingerprint"))
    .where(answers.c.start_time < sa.bindparam("own_start_time"))
    .values(_LOST)
)
_TAKE_THE_PLACE = (
    sa.update(answers)
    .where(_same(answers, "request_id", "start_time"))
    .where(~sa.exists().where(_same(answers.alias(), "request_id", "caller", "standing")))
    .values(standing=sa.bindparam("own_standing"), ending=sa.bindparam("own_ending"))
)


def key_of(row: dict[str, Any]) -> Key:
    return row["request_id"], row["start_time"]


@cache
def _insert(dialect: str) -> sa.Executable:
    return insert_if_new(dialect, answers).returning(*answers.c["id", "purpose", "request_id", "start_time"])


def insert_runs(connection: sa.Connection, rows: list[dict[str, Any]], versions: Iterable[Version]) -> set[Key]:
    """Returns those that did not get their standing. They are stored too: they were paid for. None is stored twice."""
    for version in versions:
        store_version(connection, version)
    insert = _insert(connection.dialect.name)
    stored = [*connection.execute(insert, rows)] if rows else []
    lost = set(map(key_of, rows)) - {(row.request_id, row.start_time) for row in stored}
    if lost:
        stored += connection.execute(insert, [row | _LOST for row in rows if key_of(row) in lost])
    if live := sorted(row.id for row in stored if row.purpose == "live"):
        connection.execute(_TO_COUNT, [{"answer_id": answer_id} for answer_id in live])
    return lost


def insert_spooled(connection: sa.Connection, rows: list[dict[str, Any]], versions: Iterable[Version]) -> None:
    """A caller repeats a request until it has an answer, so the latest run's is the one that it has."""
    take_turn(connection, COUNTING_LOCK)
    rows = not_erased(connection, rows)
    # The insert goes first, since it waits for a rival that is not yet committed. And the run may be there already,
    # as lost: a commit that was given up on can still end.
    lost = insert_runs(connection, rows, versions)
    if claims := [
        {f"own_{name}": row[name] for name in _CLAIM} for row in rows if key_of(row) in lost and row["standing"]
    ]:
        connection.execute(_GIVE_WAY, claims)
        connection.execute(_TAKE_THE_PLACE, claims)


def not_erased(connection: sa.Connection, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Without the runs whose users were erased while they were in flight, or in a spool."""
    if not (users := [row["user_hash"] for row in rows if row["user_hash"]]):
        return rows
    until = {(one.user_hash, one.caller): one.time for one in connection.execute(_ERASED, {"users": users})}
    return [
        row
        for row in rows
        if all(row["start_time"] > until.get((row["user_hash"], caller), 0) for caller in (row["caller"], EVERY_CALLER))
    ]
