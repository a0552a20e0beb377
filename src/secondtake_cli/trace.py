"""`secondtake trace`."""

from rich.console import Console, Group
from rich.text import Text
from rich.tree import Tree

from secondtake.v1.console_pb2 import GetTraceRequest
from secondtake.v1.trace_pb2 import Span
from secondtake_cli.operating import Target
from secondtake_cli.show import message_as_json, plain
from secondtake_core.names import FEEDBACK_KINDS
from secondtake_core.wording import NOTABLE, in_unit, spent

_SHORT_TEXT = 160


def run_trace(target: Target, request_id: str, caller: str | None, full: bool, as_json: bool) -> None:
    trace = target.call(
        lambda console: console.monitoring.GetTrace(GetTraceRequest(request_id=request_id, caller=caller))
    ).trace
    if as_json:
        print(message_as_json(trace))
        return
    console = Console(highlight=False)
    console.print(_tree(trace.root, full))
    for one in trace.feedback:
        console.print(plain(f"Feedback: {FEEDBACK_KINDS[one.kind].replace('_', ' ')}  {one.comment}".strip()))
    if marks := [label for mark, (label, _) in NOTABLE.items() if mark in trace.marks]:
        console.print(f"Counted as: {', '.join(marks)}")
    if not full:
        console.print(plain("--full shows whole prompts and every candidate.", "dim"))


def _tree(span: Span, full: bool) -> Tree:
    head = Text.assemble(plain(span.name, "bold"), "  ", in_unit(span.seconds, "seconds"))
    if span.HasField("usage"):
        head.append(f"  {spent(span.usage)}", "dim")
    lines = [head, plain(span.error, "red"), plain(" · ".join(f"{one.name} {one.value}" for one in span.facts), "dim")]
    lines += [
        Text.assemble((f"{one.name}: ", "cyan"), plain(one.value if full else _short(one.value))) for one in span.texts
    ]
    for hit in (hit for hit in span.hits if full or hit.kept):
        score = in_unit(hit.score if hit.HasField("score") else None, "score")
        lines.append(plain(f"{'kept' if hit.kept else '    '} {score:>6}  {hit.id}  {hit.title}"))
    tree = Tree(Group(*filter(None, lines)))
    tree.children = [_tree(child, full) for child in span.children]
    return tree


def _short(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _SHORT_TEXT else f"{line[: _SHORT_TEXT // 2]} … {line[-_SHORT_TEXT // 2 :]}"
