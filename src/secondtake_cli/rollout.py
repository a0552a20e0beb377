"""`secondtake rollout`."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from rich.console import Console

from secondtake import InvalidRequest
from secondtake.v1 import rollout_pb2 as pb
from secondtake.v1.golden_pb2 import GetRunResponse, StartRunRequest
from secondtake_cli import run_reports
from secondtake_cli.golden import run_to_the_end
from secondtake_cli.operating import Target
from secondtake_cli.show import plain, table_of
from secondtake_core.wording import side_by_side, stage_of
lazy from secondtake_console.console import Console as Served


class Rollout(Target):
    def start(self, task: str, shadow_share: float, skip_gate: bool) -> bool:
        request = pb.StartRolloutRequest(task=self.task(task), shadow_share=shadow_share, skip_gate=skip_gate)
        outcome = self.call(partial(_gate_and_start, request=request), calls_models=True)
        if isinstance(outcome, GetRunResponse):
            self.print(outcome, partial(run_reports.show, found=outcome))
            return False
        self.print(outcome, partial(_show, statuses=[outcome.status]))
        return True

    def status(self, task: str) -> None:
        found = self.call(lambda console: console.rollouts.ListRollouts(pb.ListRolloutsRequest(task=task)))
        empty = "No rollout yet. Write a change under a task's `candidate`, and run `secondtake rollout start`."
        self.print(found, partial(_show, statuses=found.statuses) if found.statuses else empty)

    def advance(self, task: str, force: bool) -> None:
        request = pb.AdvanceRolloutRequest(task=self.task(task), force=force)
        moved = self.call(lambda console: console.rollouts.AdvanceRollout(request))
        self.print(moved, partial(_show, statuses=[moved.status]))

    def abort(self, task: str, reason: str) -> None:
        request = pb.AbortRolloutRequest(task=self.task(task), reason=reason)
        ended = self.call(lambda console: console.rollouts.AbortRollout(request))
        self.print(ended, partial(_show, statuses=[ended.status]))


async def _gate_and_start(console: Served, request: pb.StartRolloutRequest) -> pb.StartRolloutResponse | GetRunResponse:
    """Or the gate that stopped it."""
    try:
        return await console.rollouts.StartRollout(request)
    except InvalidRequest as error:
        if error.reason != "GATE_NOT_PASSED":
            raise
    gate = await run_to_the_end(console, StartRunRequest(task=request.task, base="live"))
    return await console.rollouts.StartRollout(request) if gate.run.passed else gate


def _show(console: Console, statuses: Sequence[pb.RolloutStatus]) -> None:
    for status in statuses:
        rollout = status.rollout
        console.print(plain(f"{rollout.task}: {stage_of(rollout)}", "bold"))
        for event in rollout.events:
            console.print(plain(f"{datetime.fromtimestamp(event.time):%Y-%m-%d %H:%M}  {event.text}"))
        headings = ("95% intervals", f"Old, {rollout.base[:8]}", f"New, {rollout.candidate[:8]}")
        console.print("", table_of(headings, side_by_side(status.base_figures, status.figures)), "")
        for pair in status.regressions[-3:]:
            console.print(plain(f"Worse in shadow: secondtake trace {pair.shadow_request_id}", "dim"), soft_wrap=True)
