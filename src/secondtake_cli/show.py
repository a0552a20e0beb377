"""An answer or another message for a terminal, or as JSON."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from google.protobuf.message import Message
from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from secondtake import Answer, InvalidRequest, Method, Source, Verdict
from secondtake.v1.take_pb2 import Finding, Score, Take
from secondtake_core.message_json import answer_as_dict, message_as_dict
from secondtake_core.names import ACTIONS, METHODS, VERDICTS
from secondtake_core.wording import spent

_COLOURS = {Verdict.VERDICT_PASSED: "green", Verdict.VERDICT_UNJUDGED: "yellow", Verdict.VERDICT_ABSTAINED: "yellow"}
_REUSED = {
    Source.SOURCE_CACHE: "from the cache",
    Source.SOURCE_STALE: "an expired answer",
    Source.SOURCE_SIMILAR: "a similar question's answer",
}
# A model's or a user's text must not be able to drive the terminal.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str, style: str = "") -> Text:
    return Text(_CONTROLS.sub("", text), style)


def table_of(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    table = Table(*(Column(plain(heading), overflow="fold") for heading in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(plain(str(cell)) for cell in row))
    return table


def write_file(path: Path, text: str) -> None:
    try:
        sys.stdout.write(text) if str(path) == "-" else path.write_bytes(text.encode())
    except OSError as error:
        raise InvalidRequest(str(path), str(error.strerror)) from None


def message_as_json(message: Message) -> str:
    return json.dumps(message_as_dict(message), ensure_ascii=False, indent=2)


def answer_as_json(answer: Answer) -> str:
    return json.dumps(answer_as_dict(answer), ensure_ascii=False, indent=2)


def show_answer(answer: Answer) -> None:
    console = Console(highlight=False)
    for name, output in (answer.outputs or {"": answer.text}).items():
        if len(answer.outputs) > 1:
            console.print(plain(f"── {name}", "bold"))
        console.print(plain(output), end="\n\n", soft_wrap=True)
    if cited := [source for source in answer.sources if source.cited]:
        lines = [" ".join(filter(None, [f"[{one.number}]", one.title or one.id, one.url])) for one in cited]
        console.print(plain("\n".join(lines), "dim"), end="\n\n", soft_wrap=True)
    in_takes = [finding for take in answer.takes for finding in take.findings]
    for finding in (finding for finding in answer.findings if finding not in in_takes):
        console.print(_finding(finding))
    for take in answer.takes:
        _show_take(console, take, with_text=not (take.chosen and answer.outputs))
    if answer.response.pick_reason:
        console.print(plain(f"Picked because {answer.response.pick_reason}."))
    facts = filter(
        None, [_REUSED.get(answer.source), answer.model, spent(answer.usage), f"request {answer.request_id}"]
    )
    console.print(_verdict(answer.verdict), plain("· " + " · ".join(facts), "dim"), soft_wrap=True)


def _show_take(console: Console, take: Take, with_text: bool) -> None:
    weighted = f", weighted {take.weighted_score:.2f}" if take.HasField("weighted_score") else ""
    title = Text(f"Take {take.label}{' (chosen)' if take.chosen else ''}: ", "bold")
    console.print(Text.assemble(title, _verdict(take.verdict), weighted))
    lines = [_score(score) for score in take.scores]
    lines += [_finding(finding) for finding in take.findings]
    errors = sorted(f"{one.model_name}, {one.step or one.criterion}: {one.error}" for one in take.attempts if one.error)
    lines += [plain(f"{len(list(same))} × {error}", "dim") for error, same in groupby(errors)]
    if take.problem and not errors:
        lines.append(plain(take.problem, "yellow"))
    if with_text:
        lines += [plain(f"{step.name}: {step.output}", "dim") for step in take.steps if step.output]
    for line in lines:
        console.print(Padding.indent(line, 2))


def _finding(finding: Finding) -> Text:
    action = ACTIONS[finding.action]
    return plain(f"{finding.guard} ({action}): {finding.detail}", "yellow")


def _score(score: Score) -> Text:
    method = METHODS[score.method]
    if score.method == Method.METHOD_SAMPLED:
        method += f" × {score.samples}"
    return Text.assemble(
        plain(f"{score.criterion:<14}"),
        Text(f"{score.value:.2f}", "green" if score.value >= score.threshold else "red"),
        plain(f"  needs {score.threshold:g}  ({', '.join(filter(None, [method, score.model]))})", "dim"),
    )


def _verdict(verdict: Verdict.ValueType) -> Text:
    return Text(VERDICTS[verdict].replace("_", " "), _COLOURS.get(verdict, "red"))
