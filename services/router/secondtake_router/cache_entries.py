"""The `cache` table's queries."""

import math
import time
from array import array
from collections.abc import Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import sqlalchemy as sa

from secondtake_core.store.engine import insert_or_replace
from secondtake_core.store.tables import answers, cache
from secondtake_core.text.questions import is_close

# The most recent entries of a family that are compared with a question's vector.
_MOST_COMPARED = 2000

_OF_KEYS = cache.c.key.in_(sa.bindparam("keys", expanding=True))
_EXACT = sa.select(cache.c.key, cache.c.take, cache.c.retrieved, cache.c.created).where(_OF_KEYS)


class Entry(NamedTuple):
    key: str
    take: bytes
    retrieved: bytes | None


def exact(connection: sa.Connection, key: str, max_age: float) -> Entry | None:
    return each_exact(connection, [(key, max_age)])[0]


def each_exact(connection: sa.Connection, wanted: Sequence[tuple[str, float]]) -> list[Entry | None]:
    """For keys, each with the greatest age that will do."""
    rows = {row.key: row for row in connection.execute(_EXACT, {"keys": [key for key, _ in wanted]})}
    return [
        Entry(key, row.take, row.retrieved) if (row := rows.get(key)) and row.created > time.time() - max_age else None
        for key, max_age in wanted
    ]


def _of_family(family: str, max_age: float, *columns: sa.Column[Any]) -> sa.Select[Any]:
    recent = sa.select(cache.c.key, *columns).where(cache.c.family == family, cache.c.created > time.time() - max_age)
    return recent.order_by(cache.c.created.desc())


def same_wording(connection: sa.Connection, family: str, wording: str, max_age: float) -> Entry | None:
    key = connection.scalar(_of_family(family, max_age).filter_by(wording=wording).limit(1))
    return exact(connection, key, max_age) if key else None


def nearest(
    connection: sa.Connection,
    family: str,
    subject: str,
    vector: Sequence[float],
    model: str,
    threshold: float,
    max_age: float,
) -> Entry | None:
    query, own = (
        _of_family(family, max_age, cache.c.vector, cache.c.subject).filter_by(vector_model=model),
        list(vector),
    )
    rows = connection.execute(query.limit(_MOST_COMPARED))
    cosines = [(math.sumprod(own, array("f", row.vector)), row.key, row.subject == subject) for row in rows]
    close = [(cosine, key) for cosine, key, same_subject in cosines if is_close(cosine, same_subject, threshold)]
    return exact(connection, max(close)[1], max_age) if close else None


def put(connection: sa.Connection, rows: Sequence[dict[str, Any]]) -> None:
    # In one order, or two routers could each wait for a row that the other holds.
    connection.execute(insert_or_replace(connection, cache), sorted(rows, key=itemgetter("key")))


def set_vector(connection: sa.Connection, key: str, vector: Sequence[float], model: str) -> None:
    connection.execute(
        sa.update(cache).filter_by(key=key).values(vector=array("f", vector).tobytes(), vector_model=model)
    )


def prune(connection: sa.Connection, most: int) -> None:
    """Drops what is too old for any use, then the oldest beyond `most`."""
    connection.execute(sa.delete(cache).where(cache.c.keep_until < time.time()))
    edge = sa.select(cache.c.created).order_by(cache.c.created.desc()).offset(most).limit(1).scalar_subquery()
    connection.execute(sa.delete(cache).where(cache.c.created <= edge))


def drop_task(connection: sa.Connection, task: str) -> int:
    return connection.execute(sa.delete(cache).filter_by(task=task)).rowcount


def drop_answer(connection: sa.Connection, request_ids: Sequence[str], caller: str | None) -> int:
    used = sa.select(answers.c.cache_key).where(answers.c.request_id.in_(request_ids))
    used = used if caller is None else used.filter_by(caller=caller)
    return connection.execute(sa.delete(cache).where(cache.c.key.in_(used))).rowcount
