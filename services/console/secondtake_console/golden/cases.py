"""Making a case fit to store: checked, and without the personal values that no answer may show. No I/O."""

import hashlib
import json
import math

from secondtake import InvalidRequest
from secondtake.v1.golden_pb2 import Case
from secondtake.v1.inputs_pb2 import Inputs
from secondtake.v1.router_pb2 import AnswerRequest
from secondtake.v1.task_pb2 import Task
from secondtake_core.guards.entry import enter
from secondtake_core.guards.policy import policy_of
from secondtake_core.inputs import check_id, variables_of
from secondtake_core.privacy.placeholders import kind_of, placeholders
from secondtake_core.store.record import Record

_LONGEST_FACT = 1000
_LONGEST_EXPECTATIONS = 200_000


def case_of(record: Record, task: Task) -> Case:
    """The record's request, which is already masked."""
    if task.omit_text or record.row["image_hashes"]:
        lacking = "its task stores no text" if task.omit_text else "its image is stored only as a hash"
        raise InvalidRequest("answer", f"cannot become a case, since {lacking}; import one from a file instead")
    request = record.request
    return Case(
        question=request.question,
        variables_json=request.variables_json,
        # Those that the task found, it is to find again.
        documents=() if record.notes.HasField("retrieved") else request.documents,
        history=request.history,
        filters=request.filters,
        overrides=request.overrides if request.HasField("overrides") else None,
    )


def request_of(case: Case, task: str = "") -> AnswerRequest:
    return AnswerRequest(
        task=task,
        question=case.question,
        variables_json=case.variables_json,
        documents=case.documents,
        history=case.history,
        filters=case.filters,
        overrides=case.overrides if case.HasField("overrides") else None,
    )


def make_storable(case: Case, task: Task) -> None:
    """In place. Raises InvalidRequest, with the field's name."""
    check(case)
    if task.HasField("retrieval") and not (case.question or case.documents):
        raise InvalidRequest("question", "is empty, and this task searches for it")
    _mask(case, task)
    if not case.id:
        content = request_of(case).SerializeToString(deterministic=True) + case.image.encode()
        case.id = f"case-{hashlib.sha256(content).hexdigest()[:8]}"


def check(case: Case) -> None:
    """What can be told without the task. It also trims the texts, as a file would."""
    expected = case.expected
    check_id("id", case.id)
    check_id("image", case.image)
    case.id, case.question, case.note = case.id.strip(), case.question.strip(), case.note.strip()
    if not (case.question or case.image or variables_of(Inputs(variables_json=case.variables_json))):
        raise InvalidRequest("question", "is empty, and there are no variables and no image")
    for facts in (expected.must, expected.must_not, expected.should_find):
        facts[:] = list(dict.fromkeys(filter(None, map(str.strip, facts))))
    expected.reference = expected.reference.strip()
    if (
        expected.ByteSize() > _LONGEST_EXPECTATIONS
        or max(map(len, [*expected.must, *expected.must_not, ""])) > _LONGEST_FACT
    ):
        raise InvalidRequest("expected", f"is too long; a fact may have {_LONGEST_FACT:,} characters", "TOO_LONG")
    if expected.should_abstain and (expected.reference or expected.must or expected.fields_json):
        raise InvalidRequest("should_abstain", "does not go with an expected answer, fact or field")
    if both := set(expected.must) & set(expected.must_not):
        raise InvalidRequest("must_not", f"holds {min(both)!r}, as `must` does")
    if not (math.isfinite(expected.tolerance) and 0 <= expected.tolerance <= 1):
        raise InvalidRequest("tolerance", "must be a share from 0 to 1, such as 0.2 or 20%")
    try:
        if expected.fields_json and not isinstance(json.loads(expected.fields_json), dict):
            raise ValueError("it is another kind of value")
    except (ValueError, RecursionError) as error:
        raise InvalidRequest("fields", f"must be a JSON object: {error}") from None


def _mask(case: Case, task: Task) -> None:
    """Names and office contacts stay, or no case could ask for a professor. Each run masks them as for any request."""
    policy, expected = policy_of(task.guards), case.expected
    inputs = Inputs(
        question=case.question, variables_json=case.variables_json, documents=case.documents, history=case.history
    )
    checked = [expected.fields_json, *expected.must, *expected.must_not]
    others = [("expected", text) for text in (expected.reference, case.note, case.overrides.system, *checked)]
    entered = enter(inputs, policy, others)
    masker = entered.masker
    if not any(kind in policy.withheld_kinds for _, kind in masker.known()):
        return
    masker.withhold({label for label in masker.values if kind_of(label) in policy.withheld_kinds})
    expected.reference, case.note, system, *masked = map(masker.restored, entered.others)
    asked = {label for _, label in placeholders(str(inputs))}
    for text, given in zip(masked, checked, strict=True):
        if text != given and not {label for _, label in placeholders(text)} <= asked:
            problem = f"holds a personal value that the request does not, so it could never be checked: {text[:80]}"
            raise InvalidRequest("expected", problem)
    expected.fields_json, *facts = masked
    expected.must[:], expected.must_not[:] = facts[: len(expected.must)], facts[len(expected.must) :]
    if system:
        case.overrides.system = system
    case.question, case.variables_json = masker.restored(inputs.question), masker.restored(inputs.variables_json, True)
    for name in ("documents", "history"):
        del getattr(case, name)[:]
        for item in getattr(inputs, name):
            for field, value in item.ListFields():
                setattr(item, field.name, masker.restored(value) if isinstance(value, str) else value)
            getattr(case, name).append(item)
