"""Storing what a user did about an answer."""

import time
from functools import partial

import sqlalchemy as sa

from secondtake import InvalidRequest
from secondtake.v1 import feedback_pb2 as pb
from secondtake.v1.inputs_pb2 import Inputs
from secondtake.v1.router_pb2 import SubmitFeedbackRequest
from secondtake_core.guards.entry import enter
from secondtake_core.guards.policy import policy_of
from secondtake_core.inputs import check_id
from secondtake_core.names import FEEDBACK_KINDS
from secondtake_core.privacy.masker import Masker
from secondtake_core.store.database import Database
from secondtake_core.store.engine import insert_or_replace
from secondtake_core.store.keyed_hash import KeyedHash
from secondtake_core.store.record import Record, unknown_request
from secondtake_core.store.tables import answers, feedback, uncounted
from secondtake_core.versions import stored_version

_LONGEST_COMMENT = 5000


async def submit_feedback(database: Database, keyed_hash: KeyedHash, request: SubmitFeedbackRequest) -> None:
    check_id("request_id", request.request_id, required=True)
    if not request.kind or request.kind not in FEEDBACK_KINDS:
        raise InvalidRequest("kind", f"must be one of {', '.join(list(FEEDBACK_KINDS.values())[1:])}")
    if len(request.comment) > _LONGEST_COMMENT:
        raise InvalidRequest("comment", f"is longer than {_LONGEST_COMMENT:,} characters", "TOO_LONG")
    if request.source_number and request.kind != pb.FEEDBACK_KIND_SOURCE_CLICKED:
        raise InvalidRequest("source_number", "goes only with a source that was clicked")
    await database.run(partial(_store, request=request, ids=keyed_hash.stored_ids(request.request_id)))


def _store(connection: sa.Connection, request: SubmitFeedbackRequest, ids: tuple[str, str]) -> None:
    record = _counted_run(connection, ids)
    if not 0 <= request.source_number <= len(record.response.sources):
        raise InvalidRequest("source_number", f"the answer has {len(record.response.sources)} sources")
    task, comment = stored_version(connection, record.row["version"]).task, ""
    if not task.omit_text:
        masker = Masker()
        # The same label must not stand for one person in the question and another here.
        masker.avoid([str(record.request)])
        comment = enter(Inputs(), policy_of(task.guards), [("comment", request.comment.strip())], masker).others[0]
    given = pb.Feedback(kind=request.kind, comment=comment, source_number=request.source_number, time=time.time())
    is_thumb = request.kind in (pb.FEEDBACK_KIND_UP, pb.FEEDBACK_KIND_DOWN)
    slot = "thumb" if is_thumb else f"{FEEDBACK_KINDS[request.kind]} {request.source_number}"
    key = {"answer_id": record.row["id"], "slot": slot}
    if stored := connection.scalar(sa.select(feedback.c.feedback).filter_by(**key)):
        before = pb.Feedback.FromString(stored)
        # A page may send the thumb again without the comment that went with it.
        if before.kind == given.kind and comment in ("", before.comment):
            return
    connection.execute(insert_or_replace(connection, feedback), key | {"feedback": given.SerializeToString()})
    connection.execute(sa.insert(uncounted), {"answer_id": record.row["id"]})


def _counted_run(connection: sa.Connection, ids: tuple[str, str]) -> Record:
    """The request's latest answer, leaving aside a run that only judged it; or else a run that was cut."""
    live = sa.select(answers).where(answers.c.request_id.in_(ids), answers.c.purpose == "live")
    ordered = live.where(answers.c.ending.in_(["answered", "cancelled"])).order_by(
        answers.c.ending, answers.c.id.desc()
    )
    records = [Record(row) for row in connection.execute(ordered).mappings()]
    if not records:
        raise unknown_request()
    return next((record for record in records if not record.notes.resumed), records[0])
