"""Bringing `turns` and `totals` up to date. Any process may, at any time: they take turns."""

import asyncio
import time
from collections import defaultdict
from functools import partial

import sqlalchemy as sa

from secondtake_core.config import Config
from secondtake_core.store.database import Database
from secondtake_core.store.engine import take_turn
from secondtake_core.store.record import feedback_on, records_by_id
from secondtake_core.store.tables import turns, uncounted
from secondtake_core.tally.ledger import Ledger
from secondtake_core.tally.sessions import follow_on, mark_feedback, mark_session
from secondtake_core.tally.turn import Turn, turn_of
from secondtake_core.versions import stored_version

COUNTING_LOCK = 0x5EC0_17A4F
# With SQLite, answers wait to be stored while a batch is counted.
_BATCH = 100

_UNCOUNTED = sa.select(uncounted.c.id, uncounted.c.answer_id).order_by(uncounted.c.id).limit(_BATCH)
_GONE_IDLE = sa.select(turns.c.session).where(turns.c.idle_at <= sa.bindparam("now")).limit(_BATCH)


async def catch_up(database: Database, config: Config) -> None:
    """Counts what has been stored so far."""
    while await database.run(partial(count_some, config=config, now=time.time())):
        # SQLite's waiting writers poll, and would never find the lock free.
        await asyncio.sleep(0.002)


def count_some(connection: sa.Connection, config: Config, now: float) -> bool:
    """Whether there may be more."""
    if not (connection.execute(_UNCOUNTED).first() or connection.execute(_GONE_IDLE, {"now": now}).first()):
        return False
    take_turn(connection, COUNTING_LOCK)
    queue, idle = connection.execute(_UNCOUNTED).all(), connection.scalars(_GONE_IDLE, {"now": now}).all()
    ledger, ids = Ledger(connection), {row.answer_id for row in queue}
    ledger.load("id", ids)
    records = records_by_id(connection, list(ids - ledger.turns.keys()))
    tasks = {hash: stored_version(connection, hash).task for hash in {one.row["version"] for one in records}}
    kinds = defaultdict(list)
    for answer_id, feedback in feedback_on(connection, list(ids)):
        kinds[answer_id].append(feedback.kind)
    for turn in ledger.turns.values():
        mark_feedback(turn, kinds[turn.id])
    for record in records:
        turn, amounts = turn_of(record, tasks[record.row["version"]], config.timezone)
        mark_feedback(turn, kinds[turn.id])
        earlier = ledger.add(turn, amounts)
        if "turn" in turn.marks:
            follow_on(turn, earlier, config.session_idle)
    touched = {turn.session for turn in ledger.changed() if turn.session}
    _mark_sessions(ledger, touched.union(idle), now, config.session_idle)
    ledger.save()
    connection.execute(sa.delete(uncounted).where(uncounted.c.id.in_([row.id for row in queue])))
    return _BATCH in (len(queue), len(idle))


def _mark_sessions(ledger: Ledger, sessions: set[int], now: float, idle_seconds: float) -> None:
    ledger.load("session", sessions)
    members: dict[int | None, list[Turn]] = defaultdict(list)
    for turn in ledger.turns.values():
        members[turn.session].append(turn)
    for session in sessions & members.keys():
        mark_session(sorted(members[session], key=lambda turn: turn.place or 0), now, idle_seconds)
