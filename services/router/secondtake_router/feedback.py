"""Storing what a user did about an answer."""

import bisect
import re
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
from secondtake_core.text.spans import Rewritten, Span, without_overlaps
from secondtake_core.versions import stored_version
from secondtake_router.admission import SHORTEST_USER_ID

_LONGEST_COMMENT = 5000
_LONGEST_NAME = 40


async def submit_feedback(
    database: Database, keyed_hash: KeyedHash, request: SubmitFeedbackRequest, caller: str
) -> None:
    check_id("request_id", request.request_id, required=True)
    if not request.kind or request.kind not in FEEDBACK_KINDS:
        raise InvalidRequest("kind", f"must be one of {', '.join(list(FEEDBACK_KINDS.values())[1:])}")
    if len(request.comment) > _LONGEST_COMMENT:
        raise InvalidRequest("comment", f"is longer than {_LONGEST_COMMENT:,} characters", "TOO_LONG")
    if request.source_number and request.kind != pb.FEEDBACK_KIND_SOURCE_CLICKED:
        raise InvalidRequest("source_number", "goes only with a source that was clicked")
    await database.promptly(partial(_store, request=request, caller=caller, keyed_hash=keyed_hash))


def _store(connection: sa.Connection, request: SubmitFeedbackRequest, caller: str, keyed_hash: KeyedHash) -> None:
    record = _counted_run(connection, keyed_hash.stored_ids(request.request_id), caller)
    if not 0 <= request.source_number <= len(record.response.sources):
        raise InvalidRequest("source_number", f"the answer has {len(record.response.sources)} sources")
    task, comment = stored_version(connection, record.row["version"]).task, ""
    if not task.omit_text:
        masker = Masker()
        # The same label must not stand for one person in the question and another here.
        masker.avoid([str(record.request)])
        comment = _as_in_the_record(request.comment.strip(), record, keyed_hash)
        comment = enter(Inputs(), policy_of(task.guards), [("comment", comment)], masker).others[0]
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


def _as_in_the_record(comment: str, record: Record, keyed_hash: KeyedHash) -> str:
    """With the user's id and the record's names masked. Nothing about them shows what they are, but their hashes."""
    labels = {
        digest: label for label, digest in {**record.notes.retrieved.value_hashes, **record.notes.name_hashes}.items()
    }
    labels[record.row["user_hash"]] = "USER_ID"
    starts = [match.start() for match in re.finditer(r"\b\w", comment)]
    # A Korean name runs into its particle, so it can end after any syllable.
    ends = [match.end() for match in re.finditer(r"\w\b|[가-힣]", comment)]
    found = [
        Span(start, end, label)
        for start in starts
        for end in ends[bisect.bisect(ends, start + 1) : bisect.bisect(ends, start + _LONGEST_NAME)]
        if (label := labels.get(keyed_hash(comment[start:end].encode())))
        and (label != "USER_ID" or end - start >= SHORTEST_USER_ID)
    ]
    return Rewritten(comment, [(span.start, span.end, f"[{span.kind}]") for span in without_overlaps(found)]).text


def _counted_run(connection: sa.Connection, ids: tuple[str, str], caller: str) -> Record:
    """The request's latest answer, leaving aside a run that only judged it; or else a run that was cut."""
    live = sa.select(answers).where(answers.c.request_id.in_(ids)).filter_by(purpose="live", caller=caller)
    ordered = live.where(answers.c.ending.in_(["answered", "cancelled"])).order_by(
        answers.c.ending, answers.c.id.desc()
    )
    records = [Record(row) for row in connection.execute(ordered).mappings()]
    if not records:
        raise unknown_request()
    return next((record for record in records if not record.notes.resumed), records[0])
