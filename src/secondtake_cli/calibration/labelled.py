"""Labelled answers, from a file or from users' thumbs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from secondtake import InvalidRequest
from secondtake.v1.inputs_pb2 import Document, Inputs
from secondtake.v1.take_pb2 import Score, StepOutput
from secondtake.v1.task_pb2 import Criterion
from secondtake_core.criteria import FAITHFULNESS, RELEVANCE
from secondtake_core.inputs import inputs_of
from secondtake_core.rows import Row, read_rows
from secondtake_core.store.record import records_by_id
from secondtake_core.store.tables import turns

_ADJECTIVES = {FAITHFULNESS: "faithful", RELEVANCE: "relevant"}
_MOST_FROM_FEEDBACK = 5000


@dataclass
class Labelled:
    inputs: Inputs
    steps: Sequence[StepOutput]
    # As given, for rank correlation; and as good or bad.
    label: float
    good: bool
    # Rows of one group are never split between fitting and checking.
    group: str
    score: Score | None = None


def read_labelled(path: Path) -> list[Row]:
    """With the keys of a `labels` object as columns of their own."""
    rows = read_rows(path, ("answer",))
    for row in rows:
        if isinstance(labels := row.fields.pop("labels", None), dict):
            row.fields.update({name.lower(): value for name, value in labels.items()})
        row.fields.update({name[7:]: value for name, value in row.fields.items() if name.startswith("labels.")})
    if not rows:
        raise InvalidRequest(str(path), "has no rows")
    return rows


def criterion_meant(rows: Sequence[Row]) -> str:
    named = [name for name, adjective in _ADJECTIVES.items() if rows[0].fields.keys() & {name, adjective}]
    return named[0] if named else FAITHFULNESS if rows[0].fields.keys() & {"context", "documents"} else RELEVANCE


def from_rows(rows: Sequence[Row], criterion: Criterion) -> list[Labelled]:
    """Labels are yes and no, or else grades on the criterion's own scale."""
    names = list(dict.fromkeys([_ADJECTIVES.get(criterion.name, criterion.name), criterion.name, "label"]))
    column = next((name for name in names if name in rows[0].fields), None)
    if column is None:
        raise InvalidRequest(rows[0].place, f"has no label; name its column {' or '.join(names)}")
    graded = any(row.yes_or_no(column) is None and row.number(column) is not None for row in rows)
    return [_labelled(row, column, criterion, graded) for row in rows]


def _labelled(row: Row, column: str, criterion: Criterion, graded: bool) -> Labelled:
    label = row.number(column) if graded else row.yes_or_no(column)
    if label is None or (graded and not criterion.min <= label <= criterion.max):
        wanted = f"yes or no in every row, or a number from {criterion.min:g} to {criterion.max:g} in every row"
        odd = row.yes_or_no(column) is None
        raise InvalidRequest(
            row.place, f"`{column}` is {row.text(column)[:20]!r}{'' if odd else ' beside grades'}; it must be {wanted}"
        )
    question, answer = row.text("question").strip(), row.text("answer").strip()
    texts = row.documents("context" if "context" in row.fields else "documents")
    documents = [Document(text=text.strip()) for text in texts if text.strip()]
    if criterion.name == FAITHFULNESS and not documents:
        raise InvalidRequest(row.place, "has no `context` for its answer to be faithful to")
    if not answer:
        raise InvalidRequest(row.place, "has no `answer`")
    if not (question or documents):
        raise InvalidRequest(row.place, "has neither a `question` nor a `context` to judge the answer by")
    good = label >= criterion.threshold if graded else bool(label)
    inputs = Inputs(question=question, documents=documents)
    return Labelled(inputs, [StepOutput(output=answer)], float(label), good, row.text("group") or question or answer)


def from_feedback(connection: sa.Connection, task: str, criterion: str) -> list[Labelled]:
    """The latest answers with a thumb, each with the score that it got then."""
    rated = sa.select(turns.c.id, turns.c.marks).where(turns.c.marks.contains(" rated "), turns.c.task == task)
    marks = {
        row.id: row.marks for row in connection.execute(rated.order_by(turns.c.id.desc()).limit(_MOST_FROM_FEEDBACK))
    }
    found = []
    for record in records_by_id(connection, list(marks)):
        score = next((score for score in record.chosen.scores if score.criterion == criterion), None)
        if score and " abstained " not in marks[record.row["id"]]:
            good, group = " thumbs_up " in marks[record.row["id"]], record.request.question or record.row["request_id"]
            found.append(Labelled(inputs_of(record.request), record.chosen.steps, float(good), good, group, score))
    return found
