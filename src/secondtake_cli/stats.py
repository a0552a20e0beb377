"""`secondtake stats`."""

import json
from typing import Any

from rich.console import Console
from rich.table import Table

from secondtake.v1.console_pb2 import Figure, Figures, GetStatsRequest, GetStatsResponse, Scope
from secondtake_cli.operating import Target
from secondtake_cli.show import plain
from secondtake_core.wording import GROUPS, value_of

_COLUMNS = ("turns", "pass_rate", "abstention", "p95", "errors", "cost_usd")


def run_stats(target: Target, scope: Scope, as_json: bool) -> None:
    stats = target.call(lambda console: console.monitoring.GetStats(GetStatsRequest(scope=scope)))
    if as_json:
        parts = {name: [_as_dict(part) for part in getattr(stats, name)] for name in ("days", "tasks", "versions")}
        document = _as_dict(stats.total) | {"timezone": stats.timezone, "simulated": stats.simulated} | parts
        print(json.dumps(document, ensure_ascii=False, indent=2))
    else:
        _show(stats)


def _as_dict(part: Figures) -> dict[str, Any]:
    scope = part.scope
    values: dict[str, Any] = {field.name: getattr(scope, field.name) or None for field in scope.DESCRIPTOR.fields}
    groups: dict[str, dict[str, object]] = {group: {} for group in GROUPS}
    for figure in part.figures:
        group, _, name = figure.key.partition(".")
        (groups[group] if name else values)[name or group] = _json_value(figure)
    return values | groups | {"warnings": {one.key: one.warning for one in part.figures if one.warning}}


def _json_value(figure: Figure) -> object:
    if not figure.HasField("value"):
        return None
    return value_of(figure) if figure.unit == "state" else int(figure.value) if figure.unit == "count" else figure.value


def _show(stats: GetStatsResponse) -> None:
    console, scope = Console(highlight=False), stats.total.scope
    facts = [f"{scope.first_day} to {scope.last_day} ({stats.timezone})", scope.task, scope.version]
    console.print(plain(" · ".join(filter(None, [*facts, "simulated data" * stats.simulated])), "bold"))
    if not stats.tasks:
        console.print(
            "No answers. Check the task's name, try other days with --from and --to, or make one with `secondtake ask`."
        )
        return
    table, headings = Table.grid(padding=(0, 2)), set()
    table.add_column()
    table.add_column(justify="right")
    for figure in stats.total.figures:
        group = figure.key.partition(".")[0]
        for heading, line in ((figure.layer, f"\n{figure.layer}"), (group, f"  {GROUPS.get(group)}")):
            if heading not in headings and (heading == figure.layer or group in GROUPS):
                headings.add(heading)
                table.add_row(plain(line, "bold" if heading == figure.layer else "dim"))
        label = plain(f"{'    ' if group in GROUPS else '  '}{figure.label}")
        table.add_row(label, plain(value_of(figure)), plain(figure.warning, "yellow"))
    console.print(table)
    labels = {figure.key: figure.label for figure in stats.total.figures}
    for title, parts in (("Day", stats.days), ("Task", stats.tasks), ("Version", stats.versions)):
        table = Table(title, *(labels[key] for key in _COLUMNS), box=None, pad_edge=False)
        for part in parts:
            name = {"Day": part.scope.first_day, "Task": part.scope.task}.get(title, part.scope.version)
            values = {figure.key: value_of(figure) for figure in part.figures}
            table.add_row(plain(name), *(values[key] for key in _COLUMNS))
        console.print("", table)
