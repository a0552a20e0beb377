"""An enum's value as a word, and back."""

from typing import Any

from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper

from secondtake import InvalidRequest
from secondtake.v1.attempt_pb2 import Outcome
from secondtake.v1.cause_pb2 import Cause
from secondtake.v1.failures_pb2 import GroupState
from secondtake.v1.feedback_pb2 import FeedbackKind
from secondtake.v1.golden_pb2 import Change, Grade, RunState
from secondtake.v1.rollout_pb2 import RolloutStage
from secondtake.v1.router_pb2 import Source
from secondtake.v1.take_pb2 import Action, Method, Verdict


def _words(enum: EnumTypeWrapper) -> dict[int, str]:
    prefix = enum.Name(0).removesuffix("UNSPECIFIED")
    return {number: name.removeprefix(prefix).lower() for name, number in enum.items()}


ACTIONS, FEEDBACK_KINDS, METHODS, OUTCOMES, SOURCES, VERDICTS = (
    _words(enum)  # type: ignore[arg-type]
    for enum in (Action, FeedbackKind, Method, Outcome, Source, Verdict)
)
CAUSES, CHANGES, GRADES, GROUP_STATES, ROLLOUT_STAGES, RUN_STATES = (
    _words(enum)  # type: ignore[arg-type]
    for enum in (Cause, Change, Grade, GroupState, RolloutStage, RunState)
)


def number_of(field: str, word: str, words: dict[int, str]) -> Any:
    """The value that a word names; 0 for none."""
    numbers = {name: number for number, name in words.items() if number}
    if word and (word := word.lower().replace("-", "_").replace(" ", "_")) not in numbers:
        raise InvalidRequest(field, f"must be one of {', '.join(numbers)}")
    return numbers.get(word, 0)
