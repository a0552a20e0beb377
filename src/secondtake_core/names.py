"""An enum's value as a word."""

from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper

from secondtake.v1.attempt_pb2 import Outcome
from secondtake.v1.feedback_pb2 import FeedbackKind
from secondtake.v1.router_pb2 import Source
from secondtake.v1.take_pb2 import Action, Method, Verdict


def _words(enum: EnumTypeWrapper) -> dict[int, str]:
    prefix = enum.Name(0).removesuffix("UNSPECIFIED")
    return {number: name.removeprefix(prefix).lower() for name, number in enum.items()}


ACTIONS, FEEDBACK_KINDS, METHODS, OUTCOMES, SOURCES, VERDICTS = (
    _words(enum)  # type: ignore[arg-type]
    for enum in (Action, FeedbackKind, Method, Outcome, Source, Verdict)
)
