"""`secondtake guard`."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.text import Text

from secondtake import InvalidRequest
from secondtake.v1.take_pb2 import ACTION_BLOCK
from secondtake.v1.task_pb2 import Task
from secondtake_cli.show import plain
from secondtake_core.config import load_config
from secondtake_core.guards.policy import Policy, action_name, policy_of
from secondtake_core.rows import Row, read_rows
from secondtake_generator.guards.request import Marked
from secondtake_generator.guards.trial import try_answer, try_request


@dataclass(frozen=True)
class Result:
    text: str
    marks: list[Marked]

    @property
    def blocked(self) -> bool:
        return any(finding.action == ACTION_BLOCK for finding, _ in self.marks)


def run_guard(file: Path, config: Path | None, task_name: str | None, as_json: bool) -> None:
    task = _task(config, task_name)
    policy, templates = policy_of(task.guards), [f"{step.system}\n{step.prompt}" for step in task.steps]
    rows = read_rows(file, ("text", "answer"), plain_column="text")
    results = [_tried(row, policy, templates) for row in rows]
    if as_json:
        for result in results:
            findings = [
                {"guard": finding.guard, "kind": finding.kind or finding.guard, "start": span.start, "end": span.end}
                for finding, span in result.marks
            ]
            print(json.dumps({"blocked": result.blocked, "findings": findings}))
    else:
        _show(results, f"the policy of task {task.name!r}" if task.name else "the default policy")


def _task(path: Path | None, name: str | None) -> Task:
    tasks = load_config(path).tasks if path else {}
    name = name or (next(iter(tasks)) if len(tasks) == 1 else None)
    if name and name not in tasks:
        raise InvalidRequest("--task", f"no task is named {name!r}; the tasks are {', '.join(tasks)}")
    return tasks[name].resolved(name) if name else Task()


def _tried(row: Row, policy: Policy, templates: list[str]) -> Result:
    text, answer, question = map(row.text, ("text", "answer", "question"))
    if answer or ("answer" in row.fields and not text):
        return Result(answer, try_answer(question, row.documents("context"), answer, templates, policy))
    if "text" not in row.fields:
        raise InvalidRequest(row.place, "has neither `text` nor `answer`")
    return Result(text, try_request(text, policy))


def _show(results: list[Result], policy: str) -> None:
    console = Console(highlight=False, soft_wrap=True)
    for number, result in enumerate(results, 1):
        if result.marks:
            console.print(Text(f"{number}{' blocked' if result.blocked else ''}:", "bold"), _marked(result))
    marked, blocked = sum(bool(result.marks) for result in results), sum(result.blocked for result in results)
    console.print(plain(f"\n{len(results)} rows under {policy}: {marked} with findings, {blocked} blocked."))
    counts = Counter((one.guard, one.kind, action_name(one.action)) for result in results for one, _ in result.marks)
    for (guard, kind, action), count in counts.most_common():
        console.print(plain(f"{count:>7}  {f'{guard} {kind}'.strip()} ({action})"))


def _marked(result: Result) -> Text:
    line, done = Text(), 0
    for finding, span in result.marks:
        start = max(done, span.start)
        line += plain(result.text[done:start])
        label = f"{finding.guard} {finding.kind}".strip()
        line += plain(
            f"«{result.text[start : span.end]}» ({label})", "red" if finding.action == ACTION_BLOCK else "yellow"
        )
        done = max(done, span.end)
    return line + plain(result.text[done:])
