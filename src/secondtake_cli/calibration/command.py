"""Gathering the answers, scoring them, and reporting."""

import json
import random
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import uvloop
from rich.console import Console
from rich.table import Table

from secondtake import InvalidRequest, SecondtakeError
from secondtake.v1.attempt_pb2 import Usage
from secondtake.v1.task_pb2 import Criterion, Task
from secondtake_cli.calibration import labelled, plot, scoring
from secondtake_cli.calibration.agreement import MEASURES, Floats, agreement, suggestions
from secondtake_cli.calibration.labelled import Labelled
from secondtake_cli.request_file import only_task
from secondtake_cli.show import plain, write_file
from secondtake_core.config import Config, load_config
from secondtake_core.criteria import BUILT_IN, RELEVANCE, completed, is_built_in
from secondtake_core.names import METHODS
from secondtake_core.usage import total_usage
from secondtake_core.versions import resolve
from secondtake_core.wording import in_unit
lazy from secondtake_console.console import open_console


@dataclass(frozen=True)
class Options:
    # None for users' thumbs.
    file: Path | None
    task: str | None
    criterion: str | None
    limit: int | None
    at_once: int
    plot: Path | None
    address: str | None


def run_calibrate(options: Options, path: Path | None, as_json: bool) -> None:
    config = load_config(path) if path else None
    one_task = config and (options.task or not options.file or len(config.tasks) == 1)
    task = resolve(config, options.task or only_task(config)).task if config and one_task else Task()
    rows, criterion, usage = _gathered(options, config, task)
    judged = [row for row in rows if row.score]
    scorers = _scorers(judged or rows, criterion)
    good = np.array([row.good for row in judged or rows])
    if len(set(good)) < 2:
        raise SecondtakeError(
            f"calibration needs both good and bad answers, and has {int(good.sum())} good of {len(good)}"
        )
    report = _report(judged or rows, scorers, criterion, usage) | {"unscored": len(rows) - len(judged or rows)}
    if as_json:
        print(json.dumps(report, ensure_ascii=False, indent=2))
    else:
        _show(report, list(plot.histogram(next(iter(scorers.values())), good, criterion.min, criterion.max)))
    if options.plot:
        write_file(options.plot, plot.roc_svg(scorers, good))


def _gathered(options: Options, config: Config | None, task: Task) -> tuple[list[Labelled], Criterion, Usage | None]:
    if options.file is None:
        if config is None:
            raise InvalidRequest("--feedback", "needs the config, whose database holds the thumbs")
        criterion = _criterion(options.criterion or RELEVANCE, task)
        return uvloop.run(_thumbs(config, task.name, criterion.name)), criterion, None
    given = labelled.read_labelled(options.file)
    criterion = _criterion(options.criterion or labelled.criterion_meant(given), task)
    rows = labelled.from_rows(given, criterion)
    if options.limit and options.limit < len(rows):
        rows = random.Random(0).sample(rows, options.limit)
    judge = options.address or (config if config and config.judge_order and not config.keyless else None)
    if not judge or len({row.good for row in rows}) < 2:
        return rows, criterion, None
    return rows, criterion, total_usage(uvloop.run(scoring.by_judge(rows, criterion, task, judge, options.at_once)))


async def _thumbs(config: Config, task: str, criterion: str) -> list[Labelled]:
    async with open_console(config) as console:
        return await console.books.read(partial(labelled.from_feedback, task=task, criterion=criterion))


def _criterion(name: str, task: Task) -> Criterion:
    known = {one: completed(Criterion(name=one)) for one in BUILT_IN} | {one.name: one for one in task.criteria}
    if name not in known:
        raise InvalidRequest("--criterion", f"must be one of {', '.join(known)}; another needs its --task")
    return known[name]


def _scorers(rows: list[Labelled], criterion: Criterion) -> dict[str, Floats]:
    scores = [row.score for row in rows if row.score]
    has_text = all(row.steps and row.steps[-1].output for row in rows)
    values = {
        "judge": [score.value for score in scores],
        "plain_digit": [score.unweighted for score in scores if score.HasField("unweighted")],
        "overlap": [scoring.by_overlap(row, criterion) for row in rows if has_text and is_built_in(criterion)],
    }
    if rows and not (values["judge"] or values["overlap"]):
        raise SecondtakeError(f"{criterion.name} needs a model to judge it")
    return {name: np.array(scored) for name, scored in values.items() if len(scored) == len(rows)}


def _report(
    rows: list[Labelled], scorers: dict[str, Floats], criterion: Criterion, usage: Usage | None
) -> dict[str, Any]:
    labels, good = np.array([row.label for row in rows]), np.array([row.good for row in rows])
    groups = [row.group for row in rows]
    cost = usage.cost_usd if usage and usage.HasField("cost_usd") else None

    def of(name: str, scores: Floats) -> dict[str, Any]:
        a_score = 0.0 if name == "overlap" else None if cost is None else cost / len(rows)
        thresholds = [
            # A retake writes and judges everything again.
            asdict(one)
            | {
                "cost_factor": 1 + one.retake_rate,
                "judging_usd_per_1000": a_score and 1000 * a_score * (1 + one.retake_rate),
            }
            for one in suggestions(scores, good, groups, criterion.threshold)
        ]
        estimates = agreement(scores, labels, good, groups, criterion.threshold)
        return {measure: asdict(estimate) for measure, estimate in estimates.items()} | {"thresholds": thresholds}

    return {
        "criterion": criterion.name,
        "threshold": criterion.threshold,
        "rows": len(rows),
        "good": int(good.sum()),
        "judged_by": sorted({f"{row.score.model} ({METHODS[row.score.method]})".strip() for row in rows if row.score}),
        "cost_usd": cost,
        "scorers": {name: of(name, scores) for name, scores in scorers.items()},
    }


def _show(report: dict[str, Any], histogram: list[str]) -> None:
    console, (first, leading) = Console(highlight=False), next(iter(report["scorers"].items()))
    left_out = f"; {report['unscored']} that could not be scored are left out" if report["unscored"] else ""
    console.print(
        plain(f"{report['criterion']}: {report['rows']} answers, {report['good']} of them good{left_out}.", "bold")
    )
    judges = f"Judged by {', '.join(report['judged_by'])}. Cost: {in_unit(report['cost_usd'], 'usd')}."
    console.print(plain(judges if report["judged_by"] else "No judge model is set up, so only word overlap scores."))
    table = Table("95% intervals", *(name.replace("_", " ") for name in report["scorers"]), box=None, pad_edge=False)
    for measure, label in zip(MEASURES, ("AUC", "Rank correlation", "Balanced accuracy", "Tie rate"), strict=True):
        estimates = [scorer[measure] for scorer in report["scorers"].values()]
        table.add_row(
            label,
            *("–" if one["value"] is None else "{value:.2f} ({low:.2f}-{high:.2f})".format(**one) for one in estimates),
        )
    console.print("", table)
    console.print(plain("\n".join(["", *histogram, ""])))
    if not leading["thresholds"]:
        console.print("There are too few good or bad answers to fit a threshold on half and check it on the rest.")
        return
    console.print(f"Thresholds for the {first} score, fitted on half of the rows and checked on the other half:")
    table = Table("", "Threshold", "Bad caught", "Good failed", "Retakes", "Cost", box=None, pad_edge=False)
    for one in leading["thresholds"]:
        shares = (f"{one[key]:.0%}" for key in ("bad_caught", "good_failed", "retake_rate"))
        table.add_row(one["name"], f"{one['threshold']:g}", *shares, f"× {one['cost_factor']:.2f}")
    console.print(table)
