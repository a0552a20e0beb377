"""One record's trace, with what has been learnt about it since."""

import sqlalchemy as sa

from secondtake import InvalidRequest
from secondtake.v1.console_pb2 import GetTraceRequest
from secondtake.v1.trace_pb2 import Trace
from secondtake_core.inputs import check_id
from secondtake_core.store.keyed_hash import KeyedHash
from secondtake_core.store.record import Record, feedback_on, find_record, records_by_id, unknown_request
from secondtake_core.store.tables import answers, turns
from secondtake_core.traces import tree_of


def record_of(connection: sa.Connection, request: GetTraceRequest, keyed_hash: KeyedHash) -> Record:
    if bool(request.request_id) == bool(request.id):
        raise InvalidRequest("request_id", "name either a request_id or an id")
    check_id("request_id", request.request_id)
    check_id("caller", request.caller)
    if request.id:
        record = next(iter(records_by_id(connection, [request.id])), None)
    else:
        record = find_record(
            connection,
            keyed_hash.stored_ids(request.request_id),
            request.caller if request.HasField("caller") else None,
        )
    if record is None:
        raise unknown_request("id" if request.id else "request_id")
    return record


def trace_of(connection: sa.Connection, record: Record) -> Trace:
    counted = [record.row["id"]]
    if record.notes.resumed:
        # Feedback and signs are on the run that first answered.
        counted += connection.scalars(
            sa.select(answers.c.id).filter_by(
                request_id=record.row["request_id"], caller=record.row["caller"], standing=1
            )
        )
    turn = connection.execute(sa.select(turns.c.marks, turns.c.session).filter_by(id=counted[-1])).first()
    return Trace(
        id=record.row["id"],
        request=record.request,
        answer=record.response,
        root=tree_of(record),
        feedback=[feedback for _, feedback in feedback_on(connection, counted)],
        marks=turn.marks.split() if turn else (),
        session=turn.session if turn else 0,
    )
