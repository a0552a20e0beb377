"""A row of `answers`, with its messages read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from secondtake import NotFound
from secondtake.v1.feedback_pb2 import Feedback
from secondtake.v1.notes_pb2 import Notes
from secondtake.v1.router_pb2 import AnswerRequest, AnswerResponse
from secondtake.v1.take_pb2 import Finding, Take
from secondtake_core.store.tables import answers, feedback

_FIND = (
    sa.select(answers)
    .where(answers.c.request_id.in_(sa.bindparam("ids", expanding=True)))
    .order_by(answers.c.standing.desc().nulls_last(), answers.c.ending, answers.c.id.desc())
    .limit(1)
)
_FIND_OWN = _FIND.where(answers.c.caller == sa.bindparam("caller"))


@dataclass(frozen=True)
class Record:
    # By the columns' names.
    row: Any

    @cached_property
    def request(self) -> AnswerRequest:
        return AnswerRequest.FromString(self.row["request"])

    @cached_property
    def response(self) -> AnswerResponse:
        return AnswerResponse.FromString(self.row["response"])

    @cached_property
    def notes(self) -> Notes:
        return Notes.FromString(self.row["notes"] or b"")

    @property
    def findings(self) -> list[Finding]:
        """In the request and in both takes. The chosen take's stand twice."""
        return [*self.response.findings, *(finding for take in self.response.takes for finding in take.findings)]

    @property
    def chosen(self) -> Take:
        return next((take for take in self.response.takes if take.chosen), Take())


def unknown_request(field: str = "request_id") -> NotFound:
    return NotFound(field, "no answer is stored under this id", "UNKNOWN_REQUEST")


def find_record(connection: sa.Connection, request_ids: Sequence[str], caller: str | None) -> Record | None:
    """A request's run of highest standing; or else its latest, one with an answer first. `caller` None is any."""
    row = (
        connection.execute(_FIND if caller is None else _FIND_OWN, {"ids": request_ids, "caller": caller})
        .mappings()
        .first()
    )
    return Record(row) if row else None


def records_by_id(connection: sa.Connection, ids: Sequence[int]) -> list[Record]:
    query = sa.select(answers).where(answers.c.id.in_(ids)).order_by(answers.c.id)
    return [Record(row) for row in connection.execute(query).mappings()]


def feedback_on(connection: sa.Connection, ids: Sequence[int]) -> list[tuple[int, Feedback]]:
    """Each with its record's id, oldest first."""
    rows = connection.execute(sa.select(feedback.c.answer_id, feedback.c.feedback).where(feedback.c.answer_id.in_(ids)))
    return sorted(((row[0], Feedback.FromString(row[1])) for row in rows), key=lambda pair: pair[1].time)
