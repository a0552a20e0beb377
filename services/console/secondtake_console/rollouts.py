"""`RolloutService`."""

from functools import partial

import sqlalchemy as sa

from secondtake import InvalidRequest, NotFound
from secondtake.v1 import rollout_pb2 as pb
from secondtake.v1.console_pb2 import Figure
from secondtake.v1.trial_pb2 import GetVersionsResponse
from secondtake_console.books import Books
from secondtake_console.golden.case_rows import subject_of
from secondtake_console.golden.run_rows import recent_run
from secondtake_console.golden.sets import candidate_in
from secondtake_console.intervals import share_figure
from secondtake_console.peers import Peers
from secondtake_core.inputs import check_id
from secondtake_core.names import ROLLOUT_STAGES
from secondtake_core.rollout.evidence import MEASURES
from secondtake_core.rollout.rows import ROLLOUT_LOCK, latest_rollouts, save_rollout
from secondtake_core.rollout.stages import UNDER_WAY, complaint, in_force, move, next_share
from secondtake_core.store.engine import take_turn

_USUAL_SHADOW_SHARE = 0.1


class Rollouts:
    def __init__(self, books: Books, peers: Peers) -> None:
        self._books = books
        self._database = books.database
        self._peers = peers

    async def StartRollout(self, request: pb.StartRolloutRequest) -> pb.StartRolloutResponse:
        if request.HasField("shadow_share") and not 0 <= request.shadow_share <= 1:
            raise InvalidRequest("shadow_share", "must be from 0 to 1")
        versions = await self._peers.versions(request.task)
        return pb.StartRolloutResponse(
            status=await self._database.run(partial(_start, request=request, versions=versions))
        )

    async def ListRollouts(self, request: pb.ListRolloutsRequest) -> pb.ListRolloutsResponse:
        if request.task:
            await self._books.task(request.task)
        records = await self._database.run(latest_rollouts)
        return pb.ListRolloutsResponse(
            statuses=[_status(records[task]) for task in sorted(records) if request.task in ("", task)]
        )

    async def AdvanceRollout(self, request: pb.AdvanceRolloutRequest) -> pb.AdvanceRolloutResponse:
        return pb.AdvanceRolloutResponse(status=await self._database.run(partial(_advance, request=request)))

    async def AbortRollout(self, request: pb.AbortRolloutRequest) -> pb.AbortRolloutResponse:
        check_id("reason", request.reason)
        return pb.AbortRolloutResponse(status=await self._database.run(partial(_abort, request=request)))


def _start(
    connection: sa.Connection, request: pb.StartRolloutRequest, versions: GetVersionsResponse
) -> pb.RolloutStatus:
    take_turn(connection, ROLLOUT_LOCK)
    task, candidate = request.task, candidate_in(versions)
    earlier = latest_rollouts(connection).get(task, pb.RolloutRecord()).rollout
    if earlier.stage in UNDER_WAY and in_force(earlier, versions.written):
        raise InvalidRequest("task", f"{task} has a rollout under way; advance or abort it first", "UNDER_WAY")
    if candidate == versions.live:
        raise InvalidRequest("candidate", f"is the version that is already live, {candidate}")
    if versions.live != versions.written:
        # The candidate is the file's task with its changes, so it lacks whatever the file does.
        problem = "is served by an earlier candidate, whose changes this one would undo; move them into the task first"
        raise InvalidRequest("task", f"{task} {problem}", "PROMOTION_NOT_WRITTEN")
    gate = recent_run(connection, subject_of(connection, task, candidate, versions.live))
    if not request.skip_gate and not (gate and gate.passed):
        problem = "has not passed the gate within the last day, on the golden set as it is now"
        raise InvalidRequest("candidate", problem, "GATE_NOT_PASSED")
    rollout = pb.Rollout(task=task, base=versions.live, candidate=candidate)
    rollout.gate = gate.id if gate and gate.passed else 0
    share = request.shadow_share if request.HasField("shadow_share") else _USUAL_SHADOW_SHARE
    after = f"after the gate of run {rollout.gate}" if rollout.gate else "with no gate"
    move(rollout, pb.ROLLOUT_STAGE_SHADOW, share, f"Shadow on {100 * share:g}% of requests, {after}.")
    return _saved(connection, pb.RolloutRecord(rollout=rollout))


def _advance(connection: sa.Connection, request: pb.AdvanceRolloutRequest) -> pb.RolloutStatus:
    record = _changeable(connection, request.task, UNDER_WAY)
    rollout, worse = record.rollout, complaint(record)
    if request.events not in (0, len(rollout.events)):
        raise InvalidRequest("rollout", f"has moved on meanwhile. {rollout.events[-1].text}")
    if worse and not request.force:
        raise InvalidRequest("candidate", f"was worse in shadow: {worse}. Abort, or force it", "WORSE_IN_SHADOW")
    share = next_share(rollout)
    if rollout.stage == pb.ROLLOUT_STAGE_SHADOW:
        # A shadow waits behind live calls, and no user reacts to it, so the canary is weighed by itself.
        record.ClearField("evidence")
    if share < 1:
        move(
            rollout,
            pb.ROLLOUT_STAGE_CANARY,
            share,
            f"Canary for {share:.0%} of users{f', in spite of {worse}' if worse else ''}.",
        )
    else:
        move(rollout, pb.ROLLOUT_STAGE_ALL, share, "All traffic.")
    return _saved(connection, record)


def _abort(connection: sa.Connection, request: pb.AbortRolloutRequest) -> pb.RolloutStatus:
    record = _changeable(connection, request.task, (*UNDER_WAY, pb.ROLLOUT_STAGE_ALL))
    move(record.rollout, pb.ROLLOUT_STAGE_ABORTED, 0, f"Aborted: {request.reason}" if request.reason else "Aborted.")
    return _saved(connection, record)


def _changeable(connection: sa.Connection, task: str, stages: tuple[int, ...]) -> pb.RolloutRecord:
    take_turn(connection, ROLLOUT_LOCK)
    check_id("task", task, required=True)
    if not (record := latest_rollouts(connection).get(task)):
        raise NotFound("task", f"{task} has no rollout; `rollout start` begins one", "NO_ROLLOUT")
    if record.rollout.stage not in stages:
        stage = ROLLOUT_STAGES[record.rollout.stage]
        raise InvalidRequest("rollout", f"is over ({stage}). {record.rollout.events[-1].text}", "NOT_UNDER_WAY")
    return record


def _saved(connection: sa.Connection, record: pb.RolloutRecord) -> pb.RolloutStatus:
    save_rollout(connection, record)
    return _status(record)


def _status(record: pb.RolloutRecord) -> pb.RolloutStatus:
    base, candidate = _figures(record, 0), _figures(record, 1)
    for figure in candidate:
        figure.warning = "worse" if figure.key in record.evidence and record.evidence[figure.key].worse else ""
    return pb.RolloutStatus(
        rollout=record.rollout, base_figures=base, figures=candidate, regressions=record.regressions
    )


def _figures(record: pb.RolloutRecord, side: int) -> list[Figure]:
    def totals(name: str) -> tuple[float, float]:
        return (
            (record.evidence[name].sums[side], record.evidence[name].counts[side])
            if name in record.evidence
            else (0, 0)
        )

    figures = [Figure(key="requests", label="Requests", unit="count", value=totals("errors")[1])]
    for name, measure in MEASURES.items():
        total, count = totals(name)
        mean = Figure(key=name, label=measure.label, unit=measure.unit, value=total / count if count else None)
        figures.append(share_figure(name, measure.label, total, count) if measure.unit == "share" else mean)
    return figures
