"""A request in OpenAI's chat format to an `AnswerRequest`. No I/O."""

import json
from dataclasses import dataclass
from typing import Any

from secondtake import InvalidRequest
from secondtake.v1.router_pb2 import AnswerRequest
from secondtake_router.front.plain import answer_request, from_base64
from secondtake_router.overrides import ANY_OBJECT

# Where the request's own fields go, such as documents and variables.
EXTRA = "secondtake"
_HONOURED = {
    *("model", "messages", "stream", "stream_options", "response_format", "temperature"),
    *("max_tokens", "max_completion_tokens", "user", "safety_identifier", EXTRA),
}
# Values that ask for what happens anyway. Clients send them unbidden.
_IDLE: dict[str, tuple[object, ...]] = {
    "n": (1,),
    "top_p": (1,),
    "presence_penalty": (0,),
    "frequency_penalty": (0,),
    "logprobs": (False,),
    "logit_bias": ({},),
    "stop": ([],),
    "tools": ([],),
    "tool_choice": ("none", "auto"),
    "store": (False,),
    "modalities": (["text"],),
    "service_tier": ("auto",),
}
_FROM_MESSAGES = ("task", "question", "history", "images", "overrides")
_MOST_PARTS = 10_000
_KINDS: dict[type, str] = {str: "text", bool: "true or false", int: "a whole number", dict: "an object", list: "a list"}
# How a field of the pipeline's is called in this format.
PARAMS = {
    **dict.fromkeys(("question", "history", "images", "overrides.system"), "messages"),
    "task": "model",
    "overrides.schema_json": "response_format",
    "overrides.max_tokens": "max_tokens",
    "overrides.temperature": "temperature",
    "variables_json": f"{EXTRA}.variables",
}


@dataclass(frozen=True)
class Chat:
    request: AnswerRequest
    stream: bool
    with_usage: bool


def read_chat(body: dict[str, Any]) -> Chat:
    for name, value in body.items():
        if name not in _HONOURED and value is not None and value not in _IDLE.get(name, ()):
            raise _unsupported(name[:80])
    extra = _field(body, EXTRA, dict) or {}
    if taken := extra.keys() & {*_FROM_MESSAGES}:
        raise InvalidRequest(f"{EXTRA}.{min(taken)}", "is set by the chat request's own parameters")
    request = answer_request(extra)
    request.task = _field(body, "model", str, required=True)
    request.user_id = request.user_id or _field(body, "user", str) or _field(body, "safety_identifier", str) or ""
    _add_messages(request, _field(body, "messages", list, required=True))
    _add_overrides(request, body)
    options = _field(body, "stream_options", dict) or {}
    if others := [name for name, value in options.items() if name != "include_usage" and value]:
        raise _unsupported(f"stream_options.{others[0][:80]}")
    return Chat(request, bool(_field(body, "stream", bool)), bool(options.get("include_usage")))


def _add_messages(request: AnswerRequest, messages: list[Any]) -> None:
    if len(messages) > _MOST_PARTS:
        raise InvalidRequest("messages", f"are more than the limit of {_MOST_PARTS:,}", "TOO_MANY")
    system, turns = [], []
    for index, message in enumerate(messages):
        place = f"messages[{index}]"
        role = _field(message, "role", str, place, required=True)
        if role not in ("system", "developer", "user", "assistant"):
            raise InvalidRequest(
                f"{place}.role",
                "must be system, developer, user or assistant; tools are not supported",
                "UNSUPPORTED_PARAMETER",
            )
        for name in ("tool_calls", "function_call", "audio", "name"):
            if message.get(name):
                raise _unsupported(f"{place}.{name}")
        before, text = len(request.images), _text_of(message, place, request)
        # Every image goes with the question, so an earlier turn says which were its own.
        if index < len(messages) - 1:
            text = " ".join([text, *(f"(image {at + 1})" for at in range(before, len(request.images)))]).strip()
        if role in ("system", "developer"):
            system.append(text)
        else:
            turns.append((role, text))
    if turns and turns[-1][0] != "user":
        raise InvalidRequest("messages", "must end with the user's; an answer cannot be begun for the model")
    request.question = turns.pop()[1] if turns else ""
    for role, text in turns:
        request.history.add(role=role, text=text)
    if system:
        request.overrides.system = "\n\n".join(system)


def _text_of(message: dict[str, Any], place: str, request: AnswerRequest) -> str:
    """Its images go to the request."""
    content = message.get("content") or message.get("refusal") or ""
    if isinstance(content, str):
        return content
    if not isinstance(content, list) or len(content) > _MOST_PARTS:
        raise InvalidRequest(f"{place}.content", f"must be text, or a list of up to {_MOST_PARTS:,} parts")
    texts = []
    for index, part in enumerate(content):
        where = f"{place}.content[{index}]"
        kind = _field(part, "type", str, where, required=True)
        if kind in ("text", "refusal"):
            texts.append(_field(part, kind, str, where, required=True))
        elif kind == "image_url":
            request.images.add(data=_image(_field(part, kind, dict, where, required=True), f"{where}.image_url"))
        else:
            raise InvalidRequest(
                f"{where}.type", f"{kind[:40]!r} is not supported; send text and images", "UNSUPPORTED_PARAMETER"
            )
    return "\n".join(texts)


def _image(image: dict[str, Any], place: str) -> bytes:
    if image.get("detail") not in (None, "auto", "high"):
        raise _unsupported(f"{place}.detail")
    head, _, data = _field(image, "url", str, place, required=True).partition(",")
    if not (head.startswith("data:") and head.endswith(";base64")):
        raise InvalidRequest(
            f"{place}.url",
            "an image is never fetched; send it inline, as data:image/jpeg;base64,…",
            "UNSUPPORTED_PARAMETER",
        )
    return from_base64(f"{place}.url", data)


def _add_overrides(request: AnswerRequest, body: dict[str, Any]) -> None:
    for name in ("max_tokens", "max_completion_tokens"):
        if (most := _field(body, name, int)) is not None:
            if not 0 < most < 2**31:
                raise InvalidRequest(name, "must be a positive number of tokens")
            request.overrides.max_tokens = most
    if (temperature := body.get("temperature")) is not None:
        if type(temperature) not in (int, float) or not 0 <= temperature <= 2:
            raise InvalidRequest("temperature", "must be a number from 0 to 2")
        request.overrides.temperature = temperature
    wanted = _field(body, "response_format", dict) or {"type": "text"}
    if wanted.get("type") == "json_object":
        request.overrides.schema_json = json.dumps(ANY_OBJECT)
    elif wanted.get("type") == "json_schema":
        named = _field(wanted, "json_schema", dict, "response_format", required=True)
        schema = _field(named, "schema", dict, "response_format.json_schema", required=True)
        described = {"description": named["description"]} if named.get("description") else {}
        request.overrides.schema_json = json.dumps(described | schema, ensure_ascii=False)
    elif wanted.get("type") != "text":
        raise InvalidRequest("response_format.type", "must be text, json_object or json_schema")


def _field(holder: object, name: str, kind: type, place: str = "", required: bool = False) -> Any:
    if not isinstance(holder, dict):
        raise InvalidRequest(place, "must be an object")
    if (value := holder.get(name)) is None and not required:
        return None
    if type(value) is not kind:
        raise InvalidRequest(
            f"{place}.{name}".lstrip("."), "is required" if value is None else f"must be {_KINDS[kind]}"
        )
    return value


def _unsupported(name: str) -> InvalidRequest:
    return InvalidRequest(name, "is not supported with this value; leave it out", "UNSUPPORTED_PARAMETER")
