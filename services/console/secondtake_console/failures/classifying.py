"""Asking the judge for the causes that the rules leave open, within a daily budget."""

import time
from dataclasses import dataclass
from functools import partial

import sqlalchemy as sa

from secondtake import InvalidRequest, Unavailable
from secondtake.v1.cause_pb2 import CAUSE_UNKNOWN, Cause
from secondtake.v1.judge_pb2 import ClassifyRequest
from secondtake_console.books import Books
from secondtake_console.peers import Peers
from secondtake_core.inputs import inputs_of, leave_out_dropped
from secondtake_core.store.engine import insert_if_new, take_turn
from secondtake_core.store.record import feedback_on, records_by_id
from secondtake_core.store.tables import classifying, failures, groups, turns
from secondtake_core.tally.counting import COUNTING_LOCK
from secondtake_core.tally.turn import reasons_in
from secondtake_core.usage import total_usage
from secondtake_core.versions import stored_version
from secondtake_core.wording import REASONS

_WAITING = failures.c.decided_by == "waiting"
_MOST_COMMENTS = 5
_FAILURES_READ = 50


@dataclass(frozen=True)
class _Question:
    # The waiting failures that one call decides: a group's, under one version, up to its latest.
    group: int
    version: str
    about: sa.ColumnElement[bool]
    # None when the records hold no text to go by.
    request: ClassifyRequest | None


async def classify_next(books: Books, peers: Peers) -> int:
    """How many failures the largest waiting group had. Raises `Unavailable` when the judge cannot be asked."""
    day = books.today()
    question = await books.database.run(partial(_next_question, day=day, budget=books.config.judge.classify_per_day))
    if question is None:
        return 0
    cause, cost, problem = CAUSE_UNKNOWN, 0.0, ""
    try:
        if question.request:
            response = await peers.classify(question.request)
            cause, cost, problem = response.cause, total_usage(response.attempts).cost_usd, response.problem
            # A model that answers with no cause would do so again.
            if not cause and any(attempt.usage.output_tokens for attempt in response.attempts):
                cause = CAUSE_UNKNOWN
    except InvalidRequest:
        pass
    except Unavailable as error:
        cause, problem = Cause.ValueType(0), str(error)
    count = await books.database.run(partial(_decide, question=question, cause=cause, day=day, cost=cost))
    if not cause:
        raise Unavailable(f"the judge cannot classify: {problem}")
    return count or 1


def spent_on(connection: sa.Connection, day: str) -> tuple[int, float]:
    row = connection.execute(sa.select(classifying).filter_by(day=day)).first()
    return (row.calls, row.cost_usd) if row else (0, 0)


def _next_question(connection: sa.Connection, day: str, budget: int) -> _Question | None:
    latest = sa.func.max(failures.c.id)
    waiting = sa.select(failures.c.group_id, failures.c.version, latest).where(_WAITING)
    if not connection.execute(sa.select(failures.c.id).where(_WAITING).limit(1)).first():
        return None
    if spent_on(connection, day)[0] >= budget:
        raise Unavailable(f"today's budget of {budget} calls is spent (judge.classify_per_day)")
    largest = waiting.group_by(failures.c.group_id, failures.c.version).order_by(sa.func.count().desc(), latest.desc())
    if not (row := connection.execute(largest.limit(1)).first()):
        return None
    about = _WAITING & (failures.c.group_id == row[0]) & (failures.c.version == row[1]) & (failures.c.id <= row[2])
    take_turn(connection, COUNTING_LOCK)
    ids = connection.scalars(
        sa.select(failures.c.id).where(about).order_by(failures.c.id.desc()).limit(_FAILURES_READ)
    ).all()
    request = _request(connection, list(ids)) if ids else None
    if request:
        connection.execute(insert_if_new(connection.dialect.name, classifying), {"day": day, "calls": 0, "cost_usd": 0})
        within = sa.update(classifying).where(classifying.c.day == day, classifying.c.calls < budget)
        if not connection.execute(within.values(calls=classifying.c.calls + 1)).rowcount:
            return None
    return _Question(row[0], row[1], about, request)


def _request(connection: sa.Connection, ids: list[int]) -> ClassifyRequest | None:
    """About the first of these answers, with what users said of them all."""
    [record] = records_by_id(connection, ids[:1])
    task, inputs = stored_version(connection, record.row["version"]).task, inputs_of(record.request)
    if task.omit_text or not (inputs.question or inputs.variables_json):
        return None
    leave_out_dropped(inputs, record.chosen)
    # A guard leaves a dropped document empty, which no request may hold.
    kept = [document for document in inputs.documents if document.text]
    del inputs.documents[:]
    inputs.documents.extend(kept)
    marks = connection.scalars(sa.select(turns.c.marks).where(turns.c.id.in_(ids)))
    signs = sorted({REASONS[reason] for own in marks for reason in reasons_in(set(own.split()))})
    comments = [f"A user wrote: {one.comment}" for _, one in feedback_on(connection, ids) if one.comment]
    hits = [hit for stage in (*record.request.stages, *record.notes.stages) for hit in stage.hits if not hit.kept]
    return ClassifyRequest(
        request_id=record.row["request_id"],
        inputs=inputs,
        instruction="\n".join(step.system for step in task.steps).strip(),
        answer=record.response.text,
        signs=[*signs, *comments[-_MOST_COMMENTS:]],
        passed_over=dict.fromkeys(hit.title or hit.id for hit in hits),
        models=task.judge_models,
        guards=task.guards,
    )


def _decide(connection: sa.Connection, question: _Question, cause: Cause.ValueType, day: str, cost: float) -> int:
    take_turn(connection, COUNTING_LOCK)
    # A call that reached no model is given back.
    spent = {"cost_usd": classifying.c.cost_usd + cost, "calls": classifying.c.calls - int(not cause)}
    connection.execute(sa.update(classifying).filter_by(day=day).values(spent))
    if not cause:
        return 0
    finding = {"judged_cause": cause, "judged_version": question.version, "judged_time": time.time()}
    connection.execute(sa.update(groups).filter_by(id=question.group).values(finding))
    # The rules' guess is better than none.
    decision = {"decided_by": "judge", "cause": failures.c.cause if cause == CAUSE_UNKNOWN else cause}
    return connection.execute(sa.update(failures).where(question.about).values(decision)).rowcount
