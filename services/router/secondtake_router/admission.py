"""A caller's request to one that is safe to send on, to log and to store."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from secondtake import InvalidRequest
from secondtake.v1.inputs_pb2 import Inputs
from secondtake.v1.router_pb2 import AnswerRequest
from secondtake.v1.stage_pb2 import Hit, Stage
from secondtake.v1.task_pb2 import Task
from secondtake_core.guards.entry import Entered, enter
from secondtake_core.guards.policy import policy_of
from secondtake_core.inputs import check_counts, check_id, inputs_of, is_random_id
from secondtake_core.privacy.placeholders import kind_of, placeholders
from secondtake_core.store.keyed_hash import KeyedHash
from secondtake_router.overrides import check_overrides

_MOST_STAGES = 100
_LONGEST_STAGES = 1_000_000
_LONGEST_FILTERS = 10_000
# A shorter user id stands in other ids by chance.
SHORTEST_USER_ID = 4


@dataclass(frozen=True)
class Admitted:
    # Masked, with none of the inputs and no `user_id`.
    request: AnswerRequest
    # Masked, with the images.
    inputs: Inputs
    entered: Entered
    fingerprint: str
    user_hash: str | None
    image_hashes: str | None
    setting: str
    name_hashes: dict[str, str]


def searches(task: Task, request: AnswerRequest) -> bool:
    return task.HasField("retrieval") and not request.documents


def stage_texts(stages: Sequence[Stage]) -> list[tuple[str, str]]:
    return [("stages", getattr(holder, name)) for holder, name in _text_fields(stages)]


def write_stage_texts(stages: Sequence[Stage], texts: Iterator[str]) -> None:
    for holder, name in _text_fields(stages):
        setattr(holder, name, next(texts))


def _text_fields(stages: Sequence[Stage]) -> list[tuple[Stage | Hit, str]]:
    own = [(stage, name) for stage in stages for name in ("name", "input", "output", "error")]
    return [*own, *((hit, name) for stage in stages for hit in stage.hits for name in ("id", "title"))]


def _check_stages(stages: Sequence[Stage]) -> None:
    if len(stages) > _MOST_STAGES or sum(len(text) + 1 for _, text in stage_texts(stages)) > _LONGEST_STAGES:
        raise InvalidRequest(
            "stages", f"must be at most {_MOST_STAGES}, with {_LONGEST_STAGES:,} characters", "TOO_LONG"
        )
    for index, stage in enumerate(stages):
        check_id(f"stages[{index}].name", stage.name, required=True)
        if not (0 <= stage.seconds <= 86_400 and (not stage.start_time or 1e9 < stage.start_time < 1e10)):
            raise InvalidRequest(f"stages[{index}]", "`seconds` and `start_time`, a Unix time, must be in seconds")


def admit(request: AnswerRequest, task: Task, keyed_hash: KeyedHash, id_is_callers: bool) -> Admitted:
    """Raises InvalidRequest for what is wrong with the request whatever its steps."""
    for field in ("request_id", "session_id", "index_version"):
        check_id(field, getattr(request, field))
    check_counts(request)
    check_overrides(request.overrides, task)
    _check_stages(request.stages)
    if searches(task, request) and not request.question.strip():
        raise InvalidRequest("question", "is empty, and this task searches for it")
    filters = sorted(request.filters.items())
    if sum(len(key) + len(value) for key, value in filters) > _LONGEST_FILTERS:
        raise InvalidRequest("filters", f"hold more than {_LONGEST_FILTERS:,} characters", "TOO_LONG")
    ids = {"request_id": request.request_id if id_is_callers else "", "session_id": request.session_id}
    others = [(field, "" if is_random_id(value) else value) for field, value in ids.items()]
    others += [("index_version", request.index_version)]
    others += [("overrides", request.overrides.system), ("overrides", request.overrides.schema_json)]
    others += [pair for key, value in filters for pair in (("filters", key), (f"filters.{key}", value))]
    inputs = inputs_of(request)
    entered = enter(inputs, policy_of(task.guards), others + stage_texts(request.stages))
    masked_request_id, masked_session_id, index_version, system, schema_json, *pairs = entered.others[: len(others)]

    def safe(given: str, checked: str, masked: str) -> str:
        # A placeholder would not do: an id must stay apart from every other.
        personal = (masked != checked and not is_random_id(checked)) or (
            len(request.user_id) >= SHORTEST_USER_ID and request.user_id in checked
        )
        return keyed_hash.hidden_id(given) if personal else given

    masked = AnswerRequest(
        task=request.task,
        request_id=safe(request.request_id, ids["request_id"], masked_request_id),
        session_id=safe(request.session_id, request.session_id, masked_session_id),
        filters=dict(zip(pairs[::2], pairs[1::2], strict=True)),
        index_version=index_version,
        background=request.background,
        stages=request.stages,
    )
    if request.HasField("overrides"):
        masked.overrides.CopyFrom(request.overrides)
        masked.overrides.system, masked.overrides.schema_json = system, schema_json
    write_stage_texts(masked.stages, iter(entered.others[len(others) :]))
    # A caller that repeats a request has run its own stages again, and their times differ.
    request.ClearField("stages")
    image_hashes = " ".join(hashlib.sha256(image.data).hexdigest() for image in request.images) or None
    asked_about = {entered.masker.values.get(label, "") for _, label in placeholders(inputs.question)}
    return Admitted(
        masked,
        inputs,
        entered,
        fingerprint=keyed_hash(request.SerializeToString(deterministic=True)),
        user_hash=keyed_hash(request.user_id.encode()) if request.user_id else None,
        image_hashes=image_hashes,
        name_hashes={
            label: keyed_hash(name.encode())
            for label, name in entered.masker.values.items()
            if kind_of(label) == "name"
        },
        setting=keyed_hash(repr((request.variables_json, image_hashes, filters, sorted(asked_about))).encode())[:12],
    )
