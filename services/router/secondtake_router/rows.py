"""A run as its row of `answers`."""

import time
from collections.abc import Iterable
from typing import Any, Literal

from secondtake.v1.notes_pb2 import Notes
from secondtake.v1.router_pb2 import SOURCE_SIMILAR, SOURCE_STALE, AnswerRequest, AnswerResponse, Source
from secondtake.v1.stage_pb2 import Stage
from secondtake.v1.take_pb2 import VERDICT_UNAVAILABLE, VERDICT_UNJUDGED, Verdict
from secondtake_core.usage import total_usage
from secondtake_router.responses import without_text
from secondtake_router.run import Run

FINAL = 2
AWAITING_A_JUDGE = 1

Ending = Literal["answered", "cancelled", "rejected"]


def row_of(run: Run, response: AnswerResponse, ending: Ending) -> dict[str, Any]:
    request, inputs, attempts = AnswerRequest(), run.inputs, run.own_attempts()
    notes = Notes(
        writing=total_usage(one for one in attempts if not one.criterion),
        judging=total_usage(one for one in attempts if one.criterion),
        setting=run.admitted.setting,
        name_hashes=None if run.task.omit_text else run.admitted.name_hashes,
    )
    notes.MergeFrom(run.notes)
    request.MergeFrom(run.request)
    if run.task.omit_text:
        response = without_text(response)
        _leave_out_text(request, notes)
    else:
        request.question, request.variables_json = inputs.question, inputs.variables_json
        request.documents.extend(inputs.documents)
        request.history.extend(inputs.history)
    if notes.HasField("retrieved"):
        # The request has them.
        notes.retrieved.ClearField("documents")
    spent = total_usage(attempts)
    return {
        "request_id": request.request_id,
        "caller": run.call.caller,
        "standing": _standing(run, response),
        "ending": ending,
        "fingerprint": run.admitted.fingerprint,
        "purpose": run.call.purpose,
        "task": run.task.name,
        "version": run.version.hash,
        "session_id": request.session_id or None,
        "user_hash": run.admitted.user_hash,
        "start_time": run.call.start_time,
        "seconds": time.time() - run.call.start_time,
        "verdict": Verdict.Name(response.verdict),
        "source": Source.Name(response.source),
        "cache_key": run.cache_key,
        "model": response.model or None,
        "input_tokens": spent.input_tokens,
        "output_tokens": spent.output_tokens,
        "cost_usd": spent.cost_usd if spent.HasField("cost_usd") else None,
        "request": request.SerializeToString(),
        "image_hashes": run.admitted.image_hashes,
        "response": response.SerializeToString(),
        "notes": notes.SerializeToString(),
    }


def _leave_out_text(request: AnswerRequest, notes: Notes) -> None:
    request.ClearField("filters")
    request.ClearField("overrides")
    if notes.HasField("retrieved"):
        notes.retrieved.ClearField("query")
        notes.retrieved.ClearField("value_hashes")
    for stage in request.stages:
        stage.error = stage.error and "failed"
    stages: Iterable[Stage] = (*request.stages, *notes.stages)
    for stage in stages:
        stage.input = stage.output = ""
        for hit in stage.hits:
            hit.id = hit.title = ""


def _standing(run: Run, response: AnswerResponse) -> int | None:
    if run.call.purpose != "live":
        return None
    # An outage reply is run again when it is repeated. With no text there is nothing to give a repeat.
    if response.verdict == VERDICT_UNAVAILABLE or run.source in (SOURCE_STALE, SOURCE_SIMILAR) or run.task.omit_text:
        return None
    return AWAITING_A_JUDGE if response.verdict == VERDICT_UNJUDGED and run.task.criteria else FINAL
