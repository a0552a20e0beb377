"""Groups and causes, counted."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

import sqlalchemy as sa

from secondtake import InvalidRequest, NotFound
from secondtake.v1 import failures_pb2 as pb
from secondtake.v1.cause_pb2 import CAUSE_UNKNOWN, Cause
from secondtake_console.failures.export import MOST_GROUPS
from secondtake_console.failures.sorting import QUESTION, WITH_TURNS
from secondtake_console.listing import SHOWN, summary_of
from secondtake_console.scope import Window
from secondtake_core.store.record import feedback_on
from secondtake_core.store.tables import failures, groups, turns
from secondtake_core.tally.turn import reasons_in

_USUAL_GROUPS = 20
_FAILURES_SHOWN = 50

_Conditions = Sequence[sa.ColumnElement[bool]]


def list_groups(connection: sa.Connection, window: Window, request: pb.ListGroupsRequest) -> pb.ListGroupsResponse:
    if not 0 <= request.limit <= MOST_GROUPS:
        raise InvalidRequest("limit", f"must be from 0 to {MOST_GROUPS:,}")
    counted = [*window.within(failures), *([failures.c.cause == request.cause] if request.cause else [])]
    chosen = [groups.c.state == request.state] if request.state else []
    found, total = _ranked(connection, counted, chosen, request.limit or _USUAL_GROUPS)
    return pb.ListGroupsResponse(groups=found, total=total, scope=window.scope())


def get_group(connection: sa.Connection, group_id: int) -> pb.GetGroupResponse:
    own = [failures.c.group_id == group_id]
    if not (found := _ranked(connection, own, [], 1)[0]):
        raise NotFound("group", f"no group is numbered {group_id}; its answers may have expired", "UNKNOWN_GROUP")
    latest = connection.execute(
        sa.select(failures).where(*own).order_by(failures.c.id.desc()).limit(_FAILURES_SHOWN)
    ).all()
    ids = [row.id for row in latest]
    answers = {row.id: summary_of(row) for row in connection.execute(sa.select(*SHOWN).where(turns.c.id.in_(ids)))}
    feedback = feedback_on(connection, ids)
    listed = [
        pb.Failure(
            answer=answers[row.id],
            cause=row.cause,
            decided_by=row.decided_by,
            comments=[one.comment for answer_id, one in feedback if answer_id == row.id and one.comment],
        )
        for row in latest
        if row.id in answers
    ]
    return pb.GetGroupResponse(group=found[0], failures=listed)


def causes(connection: sa.Connection, window: Window) -> pb.GetCausesResponse:
    length = window.last - window.first + timedelta(1)
    by_cause = (
        sa.select(failures.c.cause, sa.func.count()).where(failures.c.cause.is_not(None)).group_by(failures.c.cause)
    )
    now, before = (
        Counter({row[0]: row[1] for row in connection.execute(by_cause.where(*days.within(failures)))})
        for days in (window, replace(window, first=window.first - length, last=window.last - length))
    )
    shares = [
        pb.CauseShare(
            cause=cause,
            failures=now[cause],
            share=now[cause] / now.total() if now else None,
            failures_before=before[cause],
            share_before=before[cause] / before.total() if before else None,
        )
        for cause in sorted(Cause.values()[1:], key=lambda cause: -now[cause])
    ]
    waiting = sa.select(sa.func.count()).where(failures.c.decided_by == "waiting", *window.within(failures))
    return pb.GetCausesResponse(causes=shares, scope=window.scope(), waiting=connection.execute(waiting).scalar_one())


def _ranked(
    connection: sa.Connection, counted: _Conditions, chosen: _Conditions, limit: int
) -> tuple[list[pb.Group], int]:
    """The worst of the `chosen` groups by their `counted` failures, and how many there are."""
    count, askers, latest = sa.func.count(), sa.func.count(failures.c.asker.distinct()), sa.func.max(failures.c.id)
    ranks = (
        sa.select(
            groups,
            count.label("failures"),
            askers.label("askers"),
            latest.label("latest"),
            sa.func.count().over().label("total"),
        )
        .join(failures, failures.c.group_id == groups.c.id)
        .where(*counted, *chosen)
        .group_by(groups.c.id)
    )
    rows = connection.execute(ranks.order_by(count.desc(), askers.desc(), latest.desc()).limit(limit)).all()
    found = {
        row.id: pb.Group(
            id=row.id,
            task=row.task,
            state=row.state,
            cause=row.cause,
            reopened=row.state == pb.GROUP_STATE_OPEN and row.fixed_time is not None,
            failures=row.failures,
            askers=row.askers,
        )
        for row in rows
    }
    group_of = {row.latest: found[row.id] for row in rows}
    for turn in connection.execute(sa.select(turns.c.id, turns.c.start_time, QUESTION).where(turns.c.id.in_(group_of))):
        group_of[turn.id].question, group_of[turn.id].last_time = turn.question, turn.start_time
    _add_reasons_and_causes(connection, found, counted)
    return list(found.values()), rows[0].total if rows else 0


def _add_reasons_and_causes(connection: sa.Connection, found: dict[int, pb.Group], counted: _Conditions) -> None:
    kinds = (failures.c.group_id, failures.c.cause, turns.c.marks)
    query = sa.select(*kinds, sa.func.count()).select_from(WITH_TURNS).where(failures.c.group_id.in_(found), *counted)
    known: defaultdict[int, Counter[Cause.ValueType]] = defaultdict(Counter)
    for group_id, cause, marks, count in connection.execute(query.group_by(*kinds)):
        known[group_id][cause] += count * (cause != CAUSE_UNKNOWN)
        for reason in reasons_in(set(marks.split())):
            found[group_id].reasons[reason] += count
    for group_id, counts in known.items():
        [(commonest, count)], group = counts.most_common(1), found[group_id]
        # One odd failure does not explain the dozens beside it.
        group.cause = group.cause or (commonest if 5 * count >= group.failures else CAUSE_UNKNOWN)
