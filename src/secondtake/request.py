"""Plain Python values to an `AnswerRequest`."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Required, TypedDict, get_args

from secondtake.errors import InvalidRequest
from secondtake.v1.feedback_pb2 import FeedbackKind
from secondtake.v1.inputs_pb2 import Document, Image, Overrides, Turn
from secondtake.v1.router_pb2 import AnswerRequest, SubmitFeedbackRequest
from secondtake.v1.stage_pb2 import Hit, Stage

_NOT_TEXT = ("score", "kept", "start_time", "seconds", "hits", "schema", "max_tokens", "temperature")


class DocumentDict(TypedDict, total=False):
    text: Required[str]
    id: str | int
    title: str
    url: str
    score: float


class TurnDict(TypedDict):
    role: str
    text: str


class HitDict(TypedDict, total=False):
    id: str | int
    title: str
    score: float
    kept: bool


class StageDict(TypedDict, total=False):
    name: Required[str]
    start_time: float
    seconds: float
    input: str
    output: str
    hits: Sequence[HitDict]
    error: str


class OverridesDict(TypedDict, total=False):
    system: str
    schema: Mapping[str, Any]
    max_tokens: int
    temperature: float


class RequestOptions(TypedDict, total=False):
    """What a request may hold besides its task and question."""

    variables: Mapping[str, Any] | None
    documents: Sequence[DocumentDict | Mapping[str, Any] | Document | str | os.PathLike[str]] | None
    """A string is the document's text; a path is a UTF-8 file to read."""
    history: Sequence[TurnDict | Mapping[str, str] | Turn] | None
    images: Sequence[bytes | str | os.PathLike[str]] | None
    """The bytes of an image file, or its path."""
    request_id: str | None
    session_id: str | None
    user_id: str | int | None
    filters: Mapping[str, str | int] | None
    index_version: str | None
    background: bool | None
    """Nobody is waiting: under a rate limit, queue behind live requests."""
    stages: Sequence[StageDict | Mapping[str, Any] | Stage] | None
    """What the caller did first, such as its own search, for the trace."""
    overrides: OverridesDict | Mapping[str, Any] | None
    """Changes to the task's steps, for this request only."""


def build_request(task: str, question: str, options: RequestOptions) -> AnswerRequest:
    request = AnswerRequest()
    for name, value in {"task": task, "question": question, **options}.items():
        if value is not None:
            _converted(name, lambda pair: _set(request, *pair), (name, value))
    return request


FeedbackWord = Literal["up", "down", "handoff", "source_clicked", "abandoned"]


def build_feedback(request_id: str, kind: FeedbackWord, comment: str, source_number: int) -> SubmitFeedbackRequest:
    if kind not in get_args(FeedbackWord):
        raise InvalidRequest("kind", f"must be one of {', '.join(get_args(FeedbackWord))}")
    request = SubmitFeedbackRequest(kind=FeedbackKind.Value(f"FEEDBACK_KIND_{kind.upper()}"))
    for name, value in {"request_id": request_id, "comment": comment, "source_number": source_number}.items():
        if value is not None:
            _converted(name, lambda pair: setattr(request, *pair), (name, value))
    return request


def _set(request: AnswerRequest, name: str, value: Any) -> None:
    if name in _LISTS:
        if not isinstance(value, Sequence) or isinstance(value, str | bytes):
            raise TypeError(f"expected a list, not {type(value).__name__}")
        getattr(request, name).extend(_converted(f"{name}[{i}]", _LISTS[name], item) for i, item in enumerate(value))
    elif name == "variables":
        request.variables_json = json.dumps(_mapping(value), ensure_ascii=False, allow_nan=False)
    elif name == "overrides":
        fields = _fields(value, list(OverridesDict.__annotations__))
        schema = json.dumps(_mapping(fields.pop("schema")), ensure_ascii=False) if "schema" in fields else ""
        request.overrides.CopyFrom(Overrides(schema_json=schema, **fields))
    elif name == "background":
        request.background = value
    elif name == "filters":
        request.filters.update({key: _text(item) for key, item in _mapping(value).items()})
    elif name in ("task", "question") or name in RequestOptions.__annotations__:
        setattr(request, name, _text(value))
    else:
        raise TypeError(f"unknown field; a request has question, {', '.join(RequestOptions.__annotations__)}")


def _converted[Item](field: str, convert: Callable[[Any], Item], value: object) -> Item:
    try:
        return convert(value)
    except OSError as error:
        raise InvalidRequest(field, f"cannot read {error.filename}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InvalidRequest(field, f"{value} is not UTF-8 text") from None
    except (TypeError, ValueError) as error:
        raise InvalidRequest(field, str(error)) from None


def _text(value: object) -> str:
    if not isinstance(value, str | int):
        raise TypeError(f"expected text, not {type(value).__name__}")
    return str(value)


def _mapping(value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"expected names with values, not {type(value).__name__}")
    return dict(value)


def _fields(value: object, known: Sequence[str]) -> dict[str, Any]:
    fields = _mapping(value)
    for key in fields:
        if key not in known:
            raise ValueError(f"unknown key {key!r}; use {', '.join(known)}")
    return {key: item if key in _NOT_TEXT else _text(item) for key, item in fields.items() if item is not None}


def _document(value: object) -> Document:
    if isinstance(value, Document):
        return value
    if isinstance(value, str):
        return Document(text=value)
    if isinstance(value, os.PathLike):
        path = Path(value)
        return Document(id=path.name, title=path.stem, text=path.read_text("utf-8-sig"))
    return Document(**_fields(value, list(DocumentDict.__annotations__)))


def _turn(value: object) -> Turn:
    return value if isinstance(value, Turn) else Turn(**_fields(value, list(TurnDict.__annotations__)))


def _stage(value: object) -> Stage:
    if isinstance(value, Stage):
        return value
    fields = _fields(value, list(StageDict.__annotations__))
    return Stage(hits=[Hit(**_fields(hit, list(HitDict.__annotations__))) for hit in fields.pop("hits", ())], **fields)


def _image(value: Any) -> Image:
    return Image(data=bytes(value) if isinstance(value, bytes | bytearray) else Path(value).read_bytes())


_LISTS: dict[str, Callable[[Any], object]] = {
    "documents": _document,
    "history": _turn,
    "images": _image,
    "stages": _stage,
}
