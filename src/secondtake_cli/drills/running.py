"""Putting a drill's load on a target, and telling what came of it."""

import asyncio
import itertools
import statistics
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from secondtake import Answer, AsyncClient, Delta, Restart, SecondtakeError, Source
from secondtake_cli.drills.scenarios import PRIMARY, Phase, Rules

_MARKS = {"primary": "·", "fallback": "F", "cache": "C", "static": "S", "cut": "✂", "error": "E"}
_BARS = "▁▂▃▄▅▆▇█"
# The seconds that each bar reaches up to.
_HEIGHTS = (0.05, 0.1, 0.25, 0.5, 1, 2, 5)
_COLUMNS = 60

HEADER = (
    "| Drill | Target | Answered by | p50 s | Worst s | Over 0.1 s | Calls an answer | Primary last missed at |\n"
    "|---|---|---|---|---|---|---|---|"
)
LEGEND = (
    f"Timelines: the slowest request in each slice ({_BARS}: up to {', '.join(map(str, _HEIGHTS))} s, and more), "
    f"then the worst rung ({', '.join(f'{mark} {who}' for who, mark in _MARKS.items())})."
)


@dataclass(frozen=True)
class Outcome:
    # One of `_MARKS`.
    who: str
    seconds: float
    # Provider calls for writing. None for a target that does not tell.
    calls: int | None


Target = Callable[[], Awaitable[Outcome]]
# Each measured request's outcome, after the seconds into the measured phase at which it was sent.
Outcomes = list[tuple[float, Outcome]]


def through(client: AsyncClient, task: str, request: Mapping[str, Any]) -> Target:
    """The simulator writes one text for a request, so the first answer shows what a whole one is."""
    numbers, whole = itertools.count(), list[str]()

    async def ask() -> Outcome:
        started, shown = time.monotonic(), ""
        try:
            # A new index version each time, so that the cache hides nothing.
            async for event in client.stream(task, **{**request, "index_version": f"drill {next(numbers)}"}):
                shown = "" if isinstance(event, Restart) else shown + event.text if isinstance(event, Delta) else shown
                if isinstance(event, Answer):
                    answer = event
        except SecondtakeError:
            return Outcome("error", time.monotonic() - started, 0)
        who = {Source.SOURCE_STATIC: "static", Source.SOURCE_MODEL: "fallback"}.get(answer.source, "cache")
        if answer.model:
            whole[:] = whole or [answer.text]
            who = (
                "cut"
                if not shown == answer.text == whole[0]
                else "primary"
                if answer.model.endswith(f"/{PRIMARY}")
                else who
            )
        calls = sum(bool(attempt.step) for take in answer.takes for attempt in take.attempts)
        return Outcome(who, time.monotonic() - started, calls)

    return ask


async def run_drill(
    phases: Sequence[Phase], script: Callable[[Rules], Awaitable[None]], targets: Mapping[str, Target]
) -> dict[str, Outcomes]:
    """All targets get the same requests at the same times, however slowly they answer."""
    sent: dict[str, list[tuple[float, asyncio.Future[Outcome]]]] = {name: [] for name in targets}
    unmeasured: list[asyncio.Future[Outcome]] = []
    for index, phase in enumerate(phases):
        await script(phase.rules)
        began = time.monotonic()
        for number in range(phase.requests):
            await asyncio.sleep(began + number / phase.per_second - time.monotonic())
            for name, target in targets.items():
                asking = asyncio.ensure_future(target())
                sent[name].append((number / phase.per_second, asking)) if phase.measured else unmeasured.append(asking)
        if index == 0:
            await asyncio.gather(*unmeasured)
    results = {name: [(at, await asking) for at, asking in requests] for name, requests in sent.items()}
    await asyncio.gather(*unmeasured)
    return results


def summary(outcomes: Outcomes) -> dict[str, Any]:
    seconds = [outcome.seconds for _, outcome in outcomes]
    calls = [outcome.calls for _, outcome in outcomes if outcome.calls is not None]
    return {
        "answered_by": dict(Counter(outcome.who for _, outcome in outcomes).most_common()),
        "p50_seconds": statistics.median(seconds),
        "worst_seconds": max(seconds),
        "over_100_ms": sum(one > 0.1 for one in seconds),
        "calls_an_answer": statistics.fmean(calls) if calls else None,
        "primary_last_missed_at": max((at for at, outcome in outcomes if outcome.who != "primary"), default=None),
    }


def table_row(drill: str, target: str, outcomes: Outcomes) -> str:
    answered_by, p50, worst, slow, calls, missed = summary(outcomes).values()
    cells = [", ".join(f"{count} {who}" for who, count in answered_by.items()), f"{p50:.2f}", f"{worst:.2f}", str(slow)]
    cells += ["" if calls is None else f"{calls:.2f}", "" if missed is None else f"{missed:.0f} s"]
    return f"| {drill} | {target} | {' | '.join(cells)} |"


def timeline(label: str, outcomes: Outcomes) -> str:
    size = -(-len(outcomes) // _COLUMNS)
    slices = [[outcome for _, outcome in outcomes[start : start + size]] for start in range(0, len(outcomes), size)]
    bars = "".join(_BARS[sum(max(one.seconds for one in some) > top for top in _HEIGHTS)] for some in slices)
    marks = "".join(_MARKS[max((one.who for one in some), key=list(_MARKS).index)] for some in slices)
    return f"{label:<40}{bars}\n{'':<40}{marks}"
