"""Runs and their results in the database."""

import time
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from secondtake import InvalidRequest, NotFound
from secondtake.v1 import golden_pb2 as pb
from secondtake_console.golden.case_rows import StoredCase, cases_of, subject_of
from secondtake_console.golden.grading import deciding
from secondtake_core.store.engine import insert_or_replace, take_turn
from secondtake_core.store.tables import cases, results, runs
from secondtake_core.tally.counting import COUNTING_LOCK

# Documents and providers change, so an older run says little about today.
_LONGEST_USEFUL = 86_400
SECONDS_BETWEEN_BEATS = 2
_MISSED_BEATS = 8
_RUNS_LISTED = 1000
_WORST_FIRST = (pb.GRADE_FAILED, pb.GRADE_UNJUDGED, pb.GRADE_PASSED)


@dataclass(frozen=True)
class Claim:
    """One console's hold on a run."""

    run: pb.GoldenRun
    worker: str
    cases: list[StoredCase]
    results: dict[str, pb.CaseResult]


def claim(connection: sa.Connection, wanted: pb.GoldenRun, worker: str, fresh: bool, own: set[int]) -> Claim:
    """A new run, or the unfinished one of the same subject. One of this console's `own` keeps its worker."""
    take_turn(connection, COUNTING_LOCK)
    if not (stored := cases_of(connection, wanted.task)):
        remedy = "`golden add` and `golden import` make some, and a rollout can go without by --skip-gate"
        raise InvalidRequest("task", f"{wanted.task} has no golden cases: {remedy}", "NO_CASES")
    subject = subject_of(connection, wanted.task, wanted.version, wanted.base)
    run = None if fresh else recent_run(connection, subject)
    if run and run.state != pb.RUN_STATE_FINISHED and run.id in own:
        return Claim(run, "", [], {})
    if run is None or run.state == pb.RUN_STATE_FINISHED:
        new = sa.insert(runs).values(task=wanted.task, subject=subject, worker=worker, beat_time=0, content=b"")
        run = pb.GoldenRun(
            id=connection.execute(new.returning(runs.c.id)).scalar_one(), start_time=time.time(), total=len(stored)
        )
        run.MergeFrom(wanted)
    run.state, run.problem = pb.RUN_STATE_RUNNING, ""
    connection.execute(sa.update(runs).filter_by(id=run.id).values(worker=worker))
    held = Claim(run, worker, stored, {result.case_id: result for result in results_of(connection, run.id)})
    save_run(connection, held)
    return held


def save_run(connection: sa.Connection, held: Claim) -> bool:
    """False when another console has taken the run over."""
    own = sa.update(runs).filter_by(id=held.run.id, worker=held.worker)
    return bool(connection.execute(own.values(content=held.run.SerializeToString(), beat_time=time.time())).rowcount)


def save_result(connection: sa.Connection, held: Claim, result: bytes, stored: StoredCase) -> bool:
    take_turn(connection, COUNTING_LOCK)
    if not save_run(connection, held):
        return False
    # Its user may have been erased since the run began.
    if not stored.user_hash or connection.scalar(
        sa.select(cases.c.id).filter_by(task=held.run.task, id=stored.case.id)
    ):
        row = {"run_id": held.run.id, "case_id": stored.case.id, "user_hash": stored.user_hash, "content": result}
        connection.execute(insert_or_replace(connection, results), row)
    return True


def recent_run(connection: sa.Connection, subject: str) -> pb.GoldenRun | None:
    row = connection.execute(sa.select(runs).filter_by(subject=subject).order_by(runs.c.id.desc()).limit(1)).first()
    return run if row and time.time() - (run := _run_in(row)).start_time < _LONGEST_USEFUL else None


def get_run(connection: sa.Connection, request: pb.GetRunRequest) -> pb.GetRunResponse:
    if not (row := connection.execute(sa.select(runs).filter_by(id=request.id)).first()):
        raise NotFound("run", f"no run is numbered {request.id}", "UNKNOWN_RUN")
    run = _run_in(row)
    found = [] if request.brief else [one for one in results_of(connection, run.id) if one.change or not run.base]
    found.sort(key=lambda one: (one.change, _WORST_FIRST.index(deciding(one.trials).grade), one.case_id))
    return pb.GetRunResponse(run=run, results=found)


def list_runs(connection: sa.Connection, task: str) -> list[pb.GoldenRun]:
    latest = sa.select(runs).filter_by(task=task).order_by(runs.c.id.desc()).limit(_RUNS_LISTED)
    return list(map(_run_in, connection.execute(latest)))


def results_of(connection: sa.Connection, run_id: int) -> list[pb.CaseResult]:
    return list(
        map(pb.CaseResult.FromString, connection.scalars(sa.select(results.c.content).filter_by(run_id=run_id)))
    )


def _run_in(row: sa.Row[Any]) -> pb.GoldenRun:
    run = pb.GoldenRun.FromString(row.content)
    if run.state == pb.RUN_STATE_RUNNING and time.time() - row.beat_time > _MISSED_BEATS * SECONDS_BETWEEN_BEATS:
        run.state, run.problem = pb.RUN_STATE_INTERRUPTED, "the console that ran it is gone"
    return run
