"""A caller's request to one that is safe to send on, to log and to store."""

import hashlib
from dataclasses import dataclass

from secondtake import InvalidRequest
from secondtake.v1.inputs_pb2 import Inputs
from secondtake.v1.router_pb2 import AnswerRequest
from secondtake.v1.task_pb2 import Task
from secondtake_core.guards.entry import Entered, enter
from secondtake_core.guards.policy import policy_of
from secondtake_core.store.keyed_hash import KeyedHash

_LONGEST_ID = 200
_LONGEST_FILTERS = 10_000
# A shorter user id stands in other ids by chance.
_SHORTEST_USER_ID = 4


@dataclass(frozen=True)
class Admitted:
    # Masked, with no images and no `user_id`.
    request: AnswerRequest
    # Masked, with the images.
    inputs: Inputs
    entered: Entered
    fingerprint: str
    user_hash: str | None
    image_hashes: str | None


def inputs_of(request: AnswerRequest) -> Inputs:
    return Inputs(
        question=request.question,
        variables_json=request.variables_json,
        documents=request.documents,
        history=request.history,
        images=request.images,
    )


def check_id(field: str, value: str) -> None:
    if len(value) > _LONGEST_ID or not value.isprintable():
        raise InvalidRequest(field, f"must be at most {_LONGEST_ID} printable characters")


def hashed_id(value: str, keyed_hash: KeyedHash) -> str:
    return f"hashed-{keyed_hash(value.encode())}"


def admit(request: AnswerRequest, task: Task, keyed_hash: KeyedHash, id_is_callers: bool) -> Admitted:
    """Raises InvalidRequest for what is wrong with the request whatever its steps."""
    for field in ("request_id", "session_id", "index_version"):
        check_id(field, getattr(request, field))
    filters = sorted(request.filters.items())
    if sum(len(key) + len(value) for key, value in filters) > _LONGEST_FILTERS:
        raise InvalidRequest("filters", f"hold more than {_LONGEST_FILTERS:,} characters", "TOO_LONG")
    ids = {"request_id": request.request_id if id_is_callers else "", "session_id": request.session_id}
    others = [*ids.items(), ("index_version", request.index_version)]
    others += [pair for key, value in filters for pair in (("filters", key), (f"filters.{key}", value))]
    inputs = inputs_of(request)
    entered = enter(inputs, policy_of(task.guards), others)
    masked_request_id, masked_session_id, index_version, *pairs = entered.others

    def safe(given: str, checked: str, masked: str) -> str:
        # A placeholder would not do: an id must stay apart from every other.
        personal = masked != checked or (len(request.user_id) >= _SHORTEST_USER_ID and request.user_id in checked)
        return hashed_id(given, keyed_hash) if personal else given

    masked = AnswerRequest(
        task=request.task,
        question=inputs.question,
        variables_json=inputs.variables_json,
        documents=inputs.documents,
        history=inputs.history,
        request_id=safe(request.request_id, ids["request_id"], masked_request_id),
        session_id=safe(request.session_id, request.session_id, masked_session_id),
        filters=dict(zip(pairs[::2], pairs[1::2], strict=True)),
        index_version=index_version,
        background=request.background,
    )
    return Admitted(
        masked,
        inputs,
        entered,
        fingerprint=keyed_hash(request.SerializeToString(deterministic=True)),
        user_hash=keyed_hash(request.user_id.encode()) if request.user_id else None,
        image_hashes=" ".join(hashlib.sha256(image.data).hexdigest() for image in request.images) or None,
    )
