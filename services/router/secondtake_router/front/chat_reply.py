"""An answer, or an error, in OpenAI's chat format. No I/O."""

import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from secondtake import (
    Answer,
    Forbidden,
    InvalidRequest,
    NotFound,
    Overloaded,
    SecondtakeError,
    Unauthenticated,
    Unavailable,
    Verdict,
)
from secondtake_core.message_json import message_as_dict
from secondtake_core.names import SOURCES, VERDICTS
from secondtake_router.front.chat_request import EXTRA

# The most particular first.
_ERRORS: dict[type[SecondtakeError], tuple[int, str, str]] = {
    NotFound: (404, "invalid_request_error", ""),
    InvalidRequest: (400, "invalid_request_error", ""),
    Forbidden: (403, "permission_error", "forbidden"),
    Unauthenticated: (401, "invalid_request_error", "invalid_api_key"),
    Overloaded: (429, "rate_limit_error", "overloaded"),
    Unavailable: (503, "server_error", "unavailable"),
    SecondtakeError: (500, "server_error", "internal_error"),
}


def completion(answer: Answer, model: str, wants_json: bool) -> dict[str, Any]:
    """Raises `Unavailable` where a program that expects JSON would get the static reply."""
    if wants_json and answer.verdict == Verdict.VERDICT_UNAVAILABLE:
        raise Unavailable("no model answered; try again shortly")
    is_cut = any(finding.guard == "output_limit" for finding in answer.findings)
    # A task may choose only to flag an output that is not its JSON.
    is_prose = not answer.outputs or any(finding.guard == "schema" for finding in answer.findings)
    message = {"role": "assistant", "content": answer.text, "refusal": None}
    if wants_json and is_prose:
        message |= {
            "content": None,
            "refusal": "The answer is not the JSON that was asked for." if answer.outputs else answer.text,
        }
    is_filtered = answer.verdict == Verdict.VERDICT_BLOCKED and not wants_json
    usage = answer.usage
    return {
        "id": answer.request_id,
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model,
        "choices": [
            {
                "index": 0,
                "message": message,
                "logprobs": None,
                "finish_reason": "length" if is_cut else "content_filter" if is_filtered else "stop",
            }
        ],
        "usage": {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "total_tokens": usage.input_tokens + usage.output_tokens,
        },
        EXTRA: {
            "request_id": answer.request_id,
            "verdict": VERDICTS[answer.verdict],
            "scores": answer.scores,
            "source": SOURCES[answer.source],
            "model": answer.model,
            "task_version": answer.task_version,
            "sources": list(map(message_as_dict, answer.sources)),
            "findings": list(map(message_as_dict, answer.findings)),
            "cost_usd": usage.cost_usd if usage.HasField("cost_usd") else None,
        },
    }


def chunks(whole: dict[str, Any], with_usage: bool) -> Iterator[dict[str, Any]]:
    [choice] = whole["choices"]
    head = {name: whole[name] for name in ("id", "created", "model")} | {"object": "chat.completion.chunk"}
    yield head | {"choices": [{"index": 0, "delta": choice["message"], "finish_reason": None}]}
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}], EXTRA: whole[EXTRA]}
    if with_usage:
        yield head | {"choices": [], "usage": whole["usage"]}


def headers_of(answer: Answer) -> dict[str, str]:
    """An id and a criterion's name are percent-encoded, since a header holds only ASCII."""
    return {
        "X-Request-Id": quote(answer.request_id),
        "X-Secondtake-Verdict": VERDICTS[answer.verdict],
        "X-Secondtake-Source": SOURCES[answer.source],
        "X-Secondtake-Scores": ", ".join(f"{quote(name)}={value:g}" for name, value in answer.scores.items()),
    }


def error_of(error: SecondtakeError) -> tuple[int, dict[str, Any]]:
    """The status and the body."""
    status, kind, code = next(row for known, row in _ERRORS.items() if isinstance(error, known))
    param = None
    if isinstance(error, InvalidRequest):
        param, code = (
            error.field,
            "model_not_found" if (status, error.field) == (404, "model") else error.reason.lower(),
        )
        status = 413 if code == "too_large" else status
    return status, {"error": {"message": str(error), "type": kind, "param": param, "code": code}}
