"""One row's result, and all of them as a file."""

import json
from collections.abc import Sequence
from typing import Any

from secondtake import Answer, Verdict
from secondtake_core.names import SOURCES, VERDICTS
from secondtake_core.spreadsheet import BOM, csv_text

Result = dict[str, Any]

_EMPTY = dict.fromkeys(
    ("row", "id", "user_id", "verdict", "text", "outputs", "scores", "source", "request_id", "cost_usd", "error")
)


def result_of(answer: Answer) -> Result:
    return _EMPTY | {
        "verdict": VERDICTS[answer.verdict],
        "text": answer.text,
        "outputs": answer.outputs,
        "scores": answer.scores,
        "source": SOURCES[answer.source],
        "request_id": answer.request_id,
        "error": _outage(answer),
        "cost_usd": answer.usage.cost_usd if answer.usage.HasField("cost_usd") else None,
    }


def _outage(answer: Answer) -> str | None:
    """What another try could mend."""
    problem = next((take.problem for take in answer.takes if take.chosen), "")
    if answer.verdict == Verdict.VERDICT_UNAVAILABLE:
        return f"no model answered: {problem}"
    return f"no judge scored it: {problem}" if problem and answer.verdict == Verdict.VERDICT_UNJUDGED else None


def failure(why: str) -> Result:
    return _EMPTY | {"error": why}


def as_line(result: Result) -> str:
    # A row that could not be read may hold half of a character.
    return json.dumps(result, ensure_ascii=False).encode(errors="replace").decode() + "\n"


def as_csv(results: Sequence[Result]) -> str:
    """With a column for each score, and for each step of a chain."""
    rows = []
    for result in results:
        row = {name: value for name, value in result.items() if name not in ("outputs", "scores")}
        outputs = result["outputs"] if len(result["outputs"] or {}) > 1 else {}
        row |= {f"scores.{name}": value for name, value in (result["scores"] or {}).items()}
        rows.append(row | {f"outputs.{name}": text for name, text in outputs.items()})
    columns = list(dict.fromkeys(name for row in rows for name in row))
    return BOM + csv_text([columns, *([row.get(name) for name in columns] for row in rows)])
