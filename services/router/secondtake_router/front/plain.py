"""The router's own messages from JSON. No I/O."""

import base64
import json
from typing import Any

from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message import Message

from secondtake import InvalidRequest
from secondtake.v1.router_pb2 import AnswerRequest, SubmitFeedbackRequest
from secondtake_core.inputs import parsed_json
from secondtake_core.names import FEEDBACK_KINDS, number_of

# Each value takes some tens of bytes to hold, for two or three in the body.
_MOST_VALUES = 500_000
_MOST_ITEMS = 10_000


def body_in(data: bytes) -> dict[str, Any]:
    # On a photo, `count` takes five times as long.
    if sum(len(data) - len(data.replace(mark, b"", _MOST_VALUES + 1)) for mark in (b",", b"[", b"{")) > _MOST_VALUES:
        raise InvalidRequest("body", f"has more than the limit of {_MOST_VALUES:,} commas and brackets", "TOO_MANY")
    if not isinstance(body := parsed_json("body", data), dict):
        raise InvalidRequest("body", "must be a JSON object")
    return body


def answer_request(body: dict[str, Any]) -> AnswerRequest:
    """As protobuf's JSON has it; but `variables` may be an object, a document text, and a filter a number."""
    fields = dict(body)
    for name, value in fields.items():
        # Parsing them would take longer than a refusal may.
        if isinstance(value, list) and len(value) > _MOST_ITEMS:
            raise InvalidRequest(name[:80], f"has {len(value):,} items, far more than its limit", "TOO_MANY")
    if (variables := fields.pop("variables", None)) is not None:
        fields["variables_json"] = json.dumps(variables, ensure_ascii=False)
    if isinstance(documents := fields.get("documents"), list):
        fields["documents"] = [{"text": one} if isinstance(one, str) else one for one in documents]
    if isinstance(filters := fields.get("filters"), dict):
        fields["filters"] = {name: str(value) if type(value) is int else value for name, value in filters.items()}
    if not isinstance(images := fields.pop("images", None), list | None):
        raise InvalidRequest("images", "must be a list")
    request = _parsed(fields, AnswerRequest())
    for index, image in enumerate(images or ()):
        if not (isinstance(image, dict) and image.keys() == {"data"} and isinstance(image["data"], str)):
            raise InvalidRequest(f"images[{index}]", 'must be {"data": "…"}, with the file in base64')
        request.images.add(data=from_base64(f"images[{index}].data", image["data"]))
    return request


def from_base64(field: str, text: str) -> bytes:
    """In either alphabet, and padded or not, as protobuf's JSON allows. Its own parser warns of the usual one."""
    try:
        return base64.b64decode(text.replace("-", "+").replace("_", "/"), padded=False, ignorechars=b"= \r\n")
    except ValueError:
        raise InvalidRequest(field, "is not valid base64") from None


def feedback_request(body: dict[str, Any]) -> SubmitFeedbackRequest:
    if isinstance(kind := body.get("kind"), str):
        body = body | {"kind": number_of("kind", kind.removeprefix("FEEDBACK_KIND_"), FEEDBACK_KINDS)}
    return _parsed(body, SubmitFeedbackRequest())


def _parsed[Parsed: Message](fields: dict[str, Any], message: Parsed) -> Parsed:
    known = {name for field in message.DESCRIPTOR.fields for name in (field.name, field.json_name)}
    for name, value in fields.items():
        if name not in known:
            names = ", ".join(field.name for field in message.DESCRIPTOR.fields)
            raise InvalidRequest(name[:80], f"is not a field; there are {names}")
        try:
            ParseDict({name: value}, message)
        except (ParseError, TypeError) as error:
            raise InvalidRequest(name, " ".join(str(error).split())[:300]) from None
    return message
