"""A `GuardPolicy` with its defaults filled in and its patterns compiled."""

import re
from functools import lru_cache

from secondtake import InvalidRequest
from secondtake.v1.guards_pb2 import GuardPolicy, Limits
from secondtake.v1.take_pb2 import ACTION_ALLOW, ACTION_BLOCK, ACTION_FLAG, ACTION_MASK, Action, Finding
from secondtake_core.privacy.detection import KINDS, Detector, compile_pattern

# What each guard can do. The first is its default.
ACTIONS = {
    "length": (ACTION_BLOCK, ACTION_FLAG, ACTION_ALLOW),
    "injection": (ACTION_BLOCK, ACTION_FLAG, ACTION_ALLOW),
    "request_abuse": (ACTION_FLAG, ACTION_BLOCK, ACTION_MASK, ACTION_ALLOW),
    "pii": (ACTION_MASK, ACTION_BLOCK, ACTION_FLAG, ACTION_ALLOW),
    "abuse": (ACTION_BLOCK, ACTION_MASK, ACTION_FLAG, ACTION_ALLOW),
    "pii_leak": (ACTION_MASK, ACTION_BLOCK, ACTION_FLAG, ACTION_ALLOW),
    "citation": (ACTION_BLOCK, ACTION_MASK, ACTION_FLAG, ACTION_ALLOW),
    "number": (ACTION_FLAG, ACTION_BLOCK, ACTION_ALLOW),
    "schema": (ACTION_BLOCK, ACTION_FLAG),
}
ANSWER_GUARDS = ("abuse", "pii_leak", "citation", "number", "schema")

_LIMITS = Limits(question=100_000, variables=200_000, documents=1_000_000, history=100_000)
_SHOWN_FROM_DOCUMENTS = ("name", "email", "phone")


def action_name(action: Action.ValueType) -> str:
    return Action.Name(action).removeprefix("ACTION_").lower()


class Policy:
    def __init__(self, message: GuardPolicy) -> None:
        """Raises ValueError, naming what is wrong."""
        _check(message)
        self._rules = message.rules
        self.limits = Limits()
        self.limits.MergeFrom(_LIMITS)
        self.limits.MergeFrom(message.limits)
        self.detector = Detector(message.patterns, message.public)
        self.withheld_kinds = {*KINDS, *message.patterns} - {*_SHOWN_FROM_DOCUMENTS, *message.reveal}

    def names(self, guard: str) -> bool:
        return guard in self._rules

    def action(self, guard: str) -> Action.ValueType:
        named = "abuse" if guard == "request_abuse" and guard not in self._rules else guard
        return (self._rules[named].action if named in self._rules else None) or ACTIONS[guard][0]

    def is_on(self, guard: str) -> bool:
        return self.action(guard) != ACTION_ALLOW

    def finding(self, guard: str, kind: str, field: str, detail: str) -> Finding:
        no_retake = guard in self._rules and self._rules[guard].HasField("retake") and not self._rules[guard].retake
        return Finding(
            guard=guard.removeprefix("request_"),
            # Whose phone it is decides only whether a document may show it.
            kind="phone" if kind == "mobile" else kind,
            field=field,
            detail=detail,
            action=self.action(guard),
            retake=guard in ANSWER_GUARDS and not no_retake,
        )


def policy_of(message: GuardPolicy) -> Policy:
    try:
        return _compiled(message.SerializeToString(deterministic=True))
    except ValueError as error:
        raise InvalidRequest("guards", str(error)) from None


@lru_cache(maxsize=256)
def _compiled(serialized: bytes) -> Policy:
    return Policy(GuardPolicy.FromString(serialized))


def _check(message: GuardPolicy) -> None:
    for guard, rule in message.rules.items():
        if guard not in ACTIONS:
            raise ValueError(f"no guard is named {guard!r}; the guards are {', '.join(ACTIONS)}")
        if rule.action and rule.action not in ACTIONS[guard]:
            raise ValueError(f"the action of {guard!r} is one of {', '.join(map(action_name, ACTIONS[guard]))}")
        if rule.HasField("retake") and guard not in ANSWER_GUARDS:
            raise ValueError(f"{guard!r} looks at requests, so it has no `retake`")
    for kind, pattern in message.patterns.items():
        try:
            if not re.fullmatch("[a-z]{2,30}(?:_[a-z]{1,30}){0,3}", kind):
                raise ValueError("a name is lower-case ASCII words joined by underscores, as it goes into placeholders")
            compile_pattern(pattern)
        except ValueError as error:
            raise ValueError(f"pattern {kind!r}: {error}") from None
    if unknown := set(message.reveal) - {*KINDS, *message.patterns}:
        raise ValueError(f"cannot reveal {min(unknown)!r}; the kinds are {', '.join([*KINDS, *message.patterns])}")
