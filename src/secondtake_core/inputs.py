"""Checks on a request's inputs, made by whichever service a caller reaches first."""

import re
from typing import Any

import msgspec

from secondtake import InvalidRequest
from secondtake.v1.attempt_pb2 import OUTCOME_REJECTED
from secondtake.v1.inputs_pb2 import Inputs
from secondtake.v1.router_pb2 import AnswerRequest
from secondtake.v1.take_pb2 import Take

_LONGEST_ID = 200
_RANDOM_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|hashed-[0-9a-f]{32}", re.I)
_DEEPEST_JSON = 64
_MOST_ITEMS = {"documents": 1000, "history": 10_000, "images": 100}


def check_id(field: str, value: str, required: bool = False) -> None:
    if required and not value:
        raise InvalidRequest(field, "is required")
    if len(value) > _LONGEST_ID or not value.isprintable():
        raise InvalidRequest(field, f"must be at most {_LONGEST_ID} printable characters")


def is_random_id(value: str) -> bool:
    """One in 400 UUIDs holds digits that could pass for someone's number."""
    return _RANDOM_ID.fullmatch(value) is not None


def check_counts(holder: Inputs | AnswerRequest) -> None:
    for field, most in _MOST_ITEMS.items():
        if (count := len(getattr(holder, field))) > most:
            raise InvalidRequest(field, f"{count:,} are more than the limit of {most:,}", "TOO_MANY")


def parsed_json(field: str, text: str | bytes) -> Any:
    try:
        value = msgspec.json.decode(text)
    except RecursionError:
        raise _too_deep(field) from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InvalidRequest(field, f"not valid JSON: {error}", "INVALID_JSON") from None
    level = [value]
    for _ in range(_DEEPEST_JSON + 1):
        if not (
            nests := [one.values() if isinstance(one, dict) else one for one in level if isinstance(one, dict | list)]
        ):
            return value
        level = [item for nest in nests for item in nest]
    raise _too_deep(field)


def _too_deep(field: str) -> InvalidRequest:
    return InvalidRequest(field, f"is nested deeper than the limit of {_DEEPEST_JSON} levels", "TOO_DEEP")


def inputs_of(request: AnswerRequest) -> Inputs:
    inputs = Inputs(
        question=request.question,
        variables_json=request.variables_json,
        documents=request.documents,
        history=request.history,
    )
    # Here and wherever inputs are passed on: a constructor takes ten times as long to copy a photo.
    for image in request.images:
        inputs.images.add().CopyFrom(image)
    return inputs


def variables_of(inputs: Inputs) -> dict[str, Any]:
    if not inputs.variables_json.strip():
        return {}
    variables = parsed_json("variables_json", inputs.variables_json)
    if not isinstance(variables, dict):
        raise InvalidRequest("variables_json", 'must be a JSON object, such as {"age": 25}', "INVALID_JSON")
    return variables


def check_inputs(inputs: Inputs) -> None:
    variables_of(inputs)
    for index, document in enumerate(inputs.documents):
        if not document.text.strip():
            raise InvalidRequest(f"documents[{index}].text", "is empty")
    for index, turn in enumerate(inputs.history):
        if turn.role not in ("user", "assistant"):
            raise InvalidRequest(f"history[{index}].role", 'must be "user" or "assistant"')


def raise_if_rejected(take: Take) -> None:
    """A request can also be wrong in a way that only the provider could tell."""
    if take.attempts and take.attempts[-1].outcome == OUTCOME_REJECTED:
        raise InvalidRequest("request", take.problem, "REJECTED_BY_PROVIDER")


def leave_out_dropped(inputs: Inputs, take: Take) -> None:
    """Empties, in place, the documents and turns that the take's guards dropped."""
    for index in take.dropped_documents:
        inputs.documents[index].Clear()
    for index in take.dropped_turns:
        inputs.history[index].ClearField("text")
