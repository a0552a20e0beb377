"""Going down a list of models: past those that are down, and beside those that are late. The SDKs never retry."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence

from secondtake.v1 import attempt_pb2 as pb
from secondtake_core.providers.breaker import Entry
from secondtake_core.providers.failures import Failure
from secondtake_core.providers.lane import Lane, Work
from secondtake_core.providers.models import Model

# Asking another model would not change these.
_FINAL = (pb.OUTCOME_REJECTED, pb.OUTCOME_REFUSED, pb.OUTCOME_OUT_OF_TIME)
_HEDGE_A_SUSPECT_AFTER = 0.25


async def with_fallback[Result](
    work: Work, models: Sequence[Model], ask: Callable[[Lane], Awaitable[Result]]
) -> Result:
    """The first result that a model gives. Raises a `Failure` that names every model's cause."""
    race = _Race(work, models, ask)
    try:
        return await race.result()
    finally:
        race.stop()


class _Race[Result]:
    def __init__(self, work: Work, models: Sequence[Model], ask: Callable[[Lane], Awaitable[Result]]) -> None:
        self._work = work
        self._ask = ask
        self._untried = deque(models)
        self._lost_once: set[str] = set()
        self._lanes: dict[Lane, asyncio.Task[Result]] = {}
        self._causes: list[str] = []
        self._outcome = pb.OUTCOME_FAILED
        self._wake = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None

    async def result(self) -> Result:
        while self._lanes or self._start_next():
            await self._wake.wait()
            self._wake.clear()
            for lane, task in list(self._lanes.items()):
                if task.done():
                    del self._lanes[lane]
                    if not isinstance(failure := task.exception(), Failure):
                        return task.result()
                    self._causes.append(f"{lane.model.name}: {failure.summary}")
                    self._outcome = failure.outcome
                    if failure.outcome in _FINAL:
                        raise Failure(self._outcome, "; ".join(self._causes))
                elif self._untried and lane.model.breaker.is_open and lane.entry is Entry.USUAL and not lane.speaking:
                    self._drop(lane)
                    self._causes.append(f"{lane.model.name}: its breaker opened")
            self._hedge_if_late()
        raise Failure(self._outcome, "; ".join(self._causes))

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
        for lane in list(self._lanes):
            self._drop(lane)

    def _start_next(self) -> bool:
        while self._untried:
            model = self._untried.popleft()
            # An open model is no last resort while another is still at work.
            entry = model.breaker.enter(time.monotonic(), is_last=not self._untried and not self._lanes)
            if entry:
                self._start(Lane(model, self._work, entry, bool(self._untried), self._changed))
                return True
            if self._lanes and not self._untried:
                self._untried.append(model)
                break
            self._causes.append(f"{model.name}: skipped after its recent failures")
        return False

    def _start(self, lane: Lane) -> None:
        def ended(task: asyncio.Task[Result]) -> None:
            lane.model.breaker.leave(lane.entry)
            lane.model.watchers.discard(wake)
            if not task.cancelled():
                task.exception()
            wake()

        def wake() -> None:
            self._wake.set()

        lane.model.watchers.add(wake)
        self._lanes[lane] = asyncio.create_task(lane.run(self._ask))
        self._lanes[lane].add_done_callback(ended)

    def _changed(self, lane: Lane) -> None:
        if lane.has_lost:
            # It ran on only to show that its model is alive, and has now done so.
            if lane.speaking and (task := lane.model.running_on.get(lane)):
                task.cancel()
        elif lane.speaking:
            for loser in [other for other in self._lanes if other is not lane and not self._lanes[other].done()]:
                self._let_lose(loser)
        else:
            self._hedge_if_late()

    def _let_lose(self, lane: Lane) -> None:
        model = lane.model
        # The winner may yet be cut off.
        if model.name not in self._lost_once:
            self._lost_once.add(model.name)
            self._untried.append(model)
        if lane.waiting_since is None or not (
            lane.entry is Entry.PROBE or model.hedges.may_run_on(len(model.running_on))
        ):
            self._drop(lane)
            return
        lane.lose()
        model.running_on[lane] = self._lanes.pop(lane)
        model.running_on[lane].add_done_callback(lambda _: model.running_on.pop(lane))

    def _drop(self, lane: Lane) -> None:
        lane.lose()
        self._lanes.pop(lane).cancel()

    def _hedge_if_late(self) -> None:
        if self._timer:
            self._timer.cancel()
        lane = next(reversed(self._lanes), None)
        if not (self._work.settings.hedge and self._untried and lane and lane.waiting_since):
            return
        model, now = lane.model, time.monotonic()
        waited = now - lane.waiting_since
        if lane.entry is Entry.PROBE:
            wait = 0.0
        elif lane.is_suspect and model.breaker.last_token < lane.waiting_since:
            wait = _HEDGE_A_SUSPECT_AFTER - waited
        elif (wait := model.hedges.delay(self._work.kind, waited) - waited) <= 0:
            wait = model.hedges.wait_for_allowance(now, lane.waiting_since, model.breaker.last_token)
        # Under a short deadline the next model must still get half of the time.
        wait = min(wait, (self._work.deadline.left - waited) / 2)
        if wait <= 0.002:
            self._start_next()
        else:
            self._timer = asyncio.get_running_loop().call_later(wait + 0.001, self._hedge_if_late)
