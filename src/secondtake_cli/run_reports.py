"""A golden run for a terminal, for CI as JUnit XML, and for a pull request as Markdown."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from rich.console import Console

from secondtake.v1 import golden_pb2 as pb
from secondtake_cli.show import plain, table_of
from secondtake_console.golden.grading import deciding, is_notable
from secondtake_core.names import CHANGES, GRADES, RUN_STATES
from secondtake_core.wording import gate_verdict, side_by_side

_CASES_SHOWN = 30
# With `_CASES_SHOWN`, it keeps a report short enough for a comment on a pull request.
_LONGEST_CELL = 400
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def show(console: Console, found: pb.GetRunResponse) -> None:
    run, notable = found.run, list(filter(is_notable, found.results))
    console.print(plain(_title(run), "bold"))
    for result in notable[:_CASES_SHOWN]:
        console.print(plain(f"\n{_label(result)}: {result.question} ({result.case_id})", "bold"))
        sides = [_account(trials) for trials in (result.base_trials, result.trials) if trials]
        console.print(table_of(("Old", "New"), [sides]) if run.base else plain(sides[0]))
    if len(notable) > _CASES_SHOWN:
        console.print(f"\n{len(notable) - _CASES_SHOWN} more are in --json and in the console.")
    if run.state != pb.RUN_STATE_FINISHED:
        console.print(plain(f"\nIt is {RUN_STATES[run.state]} at {run.done} of {run.total}. {run.problem}"))
        return
    headings = ("95% intervals", *(("Old", "New") if run.base else ("",)))
    console.print("", table_of(headings, side_by_side(run.base_figures, run.figures)))
    if run.base:
        console.print(plain(f"\n{gate_verdict(run)}", "green" if run.passed else "red"))


def junit(found: pb.GetRunResponse) -> str:
    """A broken case is a failure, and one that could not be judged an error. One that fails with both is skipped."""
    suite = ElementTree.Element("testsuite", name=_title(found.run), tests=str(len(found.results)))
    for result in found.results:
        trial, name = deciding(result.trials), f"{result.case_id}: {result.question}"
        case = ElementTree.SubElement(
            suite, "testcase", classname=found.run.task, name=name, time=f"{trial.seconds:.3f}"
        )
        tags = {pb.CHANGE_BROKEN: "failure", pb.CHANGE_UNJUDGED: "error", pb.CHANGE_FLAKY: "skipped"}
        if tag := tags.get(result.change, "" if trial.grade == pb.GRADE_PASSED else "skipped"):
            element = ElementTree.SubElement(case, tag, message=f"{_label(result)}: {'; '.join(trial.problems)}")
            element.text = f"Old: {_account(result.base_trials)}\n\nNew: {_account(result.trials)}"
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return _NOT_IN_XML.sub("", ElementTree.tostring(root, "unicode")) + "\n"


def markdown(found: pb.GetRunResponse) -> str:
    run, notable = found.run, list(filter(is_notable, found.results))
    lines = [
        f"### {gate_verdict(run)}",
        "",
        _literal(_title(run)),
        "",
        "| 95% intervals | Old | New |",
        "|---|---|---|",
    ]
    lines += [_row([_literal(row[0]), *row[1:]]) for row in side_by_side(run.base_figures, run.figures)]
    if notable:
        lines += ["", "| Change | Case | Old | New |", "|---|---|---|---|"]
    for result in notable[:_CASES_SHOWN]:
        texts = (f"{result.case_id}: {result.question}", _account(result.base_trials), _account(result.trials))
        lines.append(_row([_label(result), *map(_literal, texts)]))
    if len(notable) > _CASES_SHOWN:
        lines += ["", f"{len(notable) - _CASES_SHOWN} more are in the console."]
    return "\n".join([*lines, ""])


def _title(run: pb.GoldenRun) -> str:
    return f"Run {run.id} of {run.task}: version {run.version[:8]}" + f" against {run.base[:8]}" * bool(run.base)


def _label(result: pb.CaseResult) -> str:
    return CHANGES[result.change] if result.change else GRADES[deciding(result.trials).grade]


def _account(trials: Sequence[pb.Trial]) -> str:
    trial = deciding(trials)
    problems = dict.fromkeys(problem for one in trials for problem in one.problems)
    return "\n".join(
        [f"({', '.join(GRADES[one.grade] for one in trials)})", *(f"✗ {one}" for one in problems), trial.text]
    )


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _literal(text: str) -> str:
    """As code, in which no link, image or @mention is live."""
    cut = text[:_LONGEST_CELL] + "…" * (len(text) > _LONGEST_CELL)
    lines = [" ".join(line.replace("`", "'").replace("|", "¦").split()) for line in cut.splitlines()]
    return "<br>".join(f"`{line}`" for line in lines if line)
