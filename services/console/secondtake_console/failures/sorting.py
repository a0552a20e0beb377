"""Giving new failures their group and their cause. Any process may, at any time: they take turns."""

import time
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from secondtake.v1.cause_pb2 import CAUSE_SYSTEM_ERROR, CAUSE_UNKNOWN
from secondtake.v1.failures_pb2 import GROUP_STATE_FIXED, GROUP_STATE_OPEN
from secondtake_console.failures.grouping import alike, keys_of
from secondtake_console.failures.rules import cause_by_rules
from secondtake_core.store.engine import insert_or_replace, take_turn
from secondtake_core.store.tables import failures, groups, question_keys, turns
from secondtake_core.tally.counting import COUNTING_LOCK
from secondtake_core.tally.turn import reasons_in

# With SQLite, answers wait to be stored while a batch is sorted.
_BATCH = 200
_SECONDS_A_FINDING_STANDS, _SECONDS_WITH_A_THUMB = 86_400, 3600

# A follow-up is known by its rewritten form.
QUESTION = sa.func.coalesce(sa.func.nullif(turns.c.query, ""), turns.c.question).label("question")
WITH_TURNS = failures.join(turns, turns.c.id == failures.c.id)

_NEW = (
    sa.select(
        failures.c.id,
        failures.c.task,
        failures.c.version,
        failures.c.group_id,
        turns.c.marks,
        turns.c.start_time,
        QUESTION,
    )
    .select_from(WITH_TURNS)
    .where(failures.c.decided_by == "new")
    .order_by(failures.c.id)
    .limit(_BATCH)
)
_MEMBERS = failures.alias()
_LATEST_MEMBER = sa.select(sa.func.max(_MEMBERS.c.id)).where(_MEMBERS.c.group_id == question_keys.c.group_id)
_HOLDERS = (
    sa.select(question_keys, QUESTION)
    .select_from(question_keys)
    .join(turns, turns.c.id == _LATEST_MEMBER.correlate(question_keys).scalar_subquery())
    .where(question_keys.c.key.in_(sa.bindparam("keys", expanding=True)))
)
_UPDATE = sa.update(failures).where(failures.c.id == sa.bindparam("failure"))


@dataclass
class _Group:
    # None until it is stored.
    id: int | None


def sort_some(connection: sa.Connection) -> bool:
    """Whether there may be more."""
    if not connection.execute(_NEW.limit(1)).first():
        return False
    take_turn(connection, COUNTING_LOCK)
    new = connection.execute(_NEW).all()
    group_of = {row.id: row.group_id for row in new} | _grouped(connection, [row for row in new if not row.group_id])
    known = {
        row.id: row for row in connection.execute(sa.select(groups).where(groups.c.id.in_(set(group_of.values()))))
    }
    changes, reopened = [], set()
    for row in new:
        group = known[group_of[row.id]]
        cause, decided_by = _cause_of(row, group)
        changes.append({"failure": row.id, "group_id": group.id, "cause": cause, "decided_by": decided_by})
        # A late thumb on an answer from before the fix says nothing about the fix.
        if group.state == GROUP_STATE_FIXED and row.start_time > group.fixed_time:
            reopened.add(group.id)
    if changes:
        connection.execute(_UPDATE, changes)
    if reopened:
        connection.execute(sa.update(groups).where(groups.c.id.in_(reopened)).values(state=GROUP_STATE_OPEN))
    return len(new) == _BATCH


def drop_empty_groups(connection: sa.Connection) -> None:
    take_turn(connection, COUNTING_LOCK)
    connection.execute(sa.delete(groups).where(~sa.exists().where(failures.c.group_id == groups.c.id)))


def _cause_of(failure: Any, group: Any) -> tuple[int, str]:
    """And who decided it."""
    marks = set(failure.marks.split())
    cause, certain = cause_by_rules(marks)
    if group.cause and cause != CAUSE_SYSTEM_ERROR:
        return group.cause, "operator"
    if certain:
        return cause, "rules"
    # One busy group must not use up the judge's budget. A thumb may come with a comment, which is worth a new look.
    stands = _SECONDS_WITH_A_THUMB if "thumbs_down" in marks else _SECONDS_A_FINDING_STANDS
    if group.judged_version == failure.version and time.time() - group.judged_time < stands:
        if group.judged_cause != CAUSE_UNKNOWN:
            return group.judged_cause, "judge"
        if "thumbs_down" not in marks:
            return cause, "judge"
    return cause, "waiting"


def _grouped(connection: sa.Connection, rows: list[sa.Row[Any]]) -> dict[int, int | None]:
    """Each failure's group: the first that one of its keys leads to, and whose latest question is like its own."""
    if not rows:
        return {}
    keys = {row.id: keys_of(row.task, row.question, reasons_in(set(row.marks.split()))) for row in rows}
    stored = connection.execute(_HOLDERS, {"keys": list({key for own in keys.values() for key in own})})
    holders = {one.key: (_Group(one.group_id), one.question) for one in stored}
    chosen, founded = {}, []
    for row in rows:
        earlier = (holders[key] for key in keys[row.id] if key in holders)
        group = next((group for group, question in earlier if alike(row.question, question)), None)
        if group is None:
            founded.append((group := _Group(None), row.task))
        chosen[row.id] = group
        holders |= dict.fromkeys(keys[row.id], (group, row.question))
    for task in {task for _, task in founded}:
        # The new rows are all alike, so the order of their ids does not matter.
        own = [group for group, its_task in founded if its_task == task]
        ids = connection.scalars(
            sa.insert(groups).returning(groups.c.id), [{"task": task, "state": GROUP_STATE_OPEN}] * len(own)
        )
        for group, group_id in zip(own, sorted(ids), strict=True):
            group.id = group_id
    taken = {key: chosen[failure_id].id for failure_id, own_keys in keys.items() for key in own_keys}
    connection.execute(
        insert_or_replace(connection, question_keys), [{"key": key, "group_id": one} for key, one in taken.items()]
    )
    return {failure_id: group.id for failure_id, group in chosen.items()}
