"""The figures of a scope, from the totals."""

from collections import Counter, defaultdict
from dataclasses import replace
from datetime import date
from functools import lru_cache
from typing import Any

import msgspec
import sqlalchemy as sa

from secondtake.v1.console_pb2 import Figures, GetStatsResponse, ListAnswersRequest
from secondtake_console.figures import Sums, figures_of
from secondtake_console.listing import list_answers
from secondtake_console.scope import Window
from secondtake_core.config import Config
from secondtake_core.store.tables import totals


def stats(connection: sa.Connection, window: Window, config: Config) -> GetStatsResponse:
    parts: defaultdict[tuple[date, str, str], list[str]] = defaultdict(list)
    for row in connection.execute(sa.select(totals).where(*window.within(totals)).order_by(totals.c.hour)):
        parts[window.day_of(row.hour), row.task, row.version].append(row.sums)
    total, days, tasks = Counter[str](), defaultdict[date, Sums](Counter), defaultdict[str, Sums](Counter)
    versions: defaultdict[tuple[str, str], Sums] = defaultdict(Counter)
    for (day, task, version), hours in parts.items():
        for sums in (total, days[day], tasks[task], versions[task, version]):
            sums.update(_sum_of(tuple(hours)))

    def figures(sums: Sums, part: Window, breakers: dict[str, bool] | None = None) -> Figures:
        return Figures(scope=part.scope(), figures=figures_of(sums, breakers or {}))

    return GetStatsResponse(
        total=figures(total, window, _breakers(connection, window, config) if total["called"] else None),
        days=[figures(days[day], replace(window, first=day, last=day)) for day in window.days()],
        tasks=[figures(tasks[task], replace(window, task=task)) for task in sorted(tasks)],
        versions=[figures(sums, replace(window, task=key[0], version=key[1])) for key, sums in versions.items()],
        timezone=str(window.zone),
        simulated=total["simulated"] > 0,
    )


@lru_cache(maxsize=512)
def _sum_of(hours: tuple[str, ...]) -> dict[str, Any]:
    sums: dict[str, Any] = {}
    for hour in hours:
        for name, value in msgspec.json.decode(hour).items():
            sums[name] = sums.get(name, 0) + value
    return sums


def _breakers(connection: sa.Connection, window: Window, config: Config) -> dict[str, bool]:
    latest = list_answers(connection, window, ListAnswersRequest(mark="called", page_size=1)).answers
    opened = [mark.removeprefix("breaker:") for one in latest for mark in one.marks if mark.startswith("breaker:")]
    # With no key here and no `models`, this process cannot tell which the others call.
    orders = {} if config.keyless or not latest else {"generator": config.generator_order, "judge": config.judge_order}
    names = ["_".join(f"{service}/{model}".split()) for service, order in orders.items() for model in order]
    return {name: name in opened for name in (*names, *opened)}
