"""A task's `guards`, `limits` and `privacy`, and their resolution into one `GuardPolicy`."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from secondtake.v1.guards_pb2 import GuardPolicy, GuardRule, Limits
from secondtake.v1.take_pb2 import Action
from secondtake_core.config.section import Section, Text

Characters = Annotated[int, Field(ge=1, le=60_000_000)]


class RuleConfig(Section):
    action: Literal["allow", "flag", "mask", "block"] | None = None
    retake: bool | None = None


class LimitsConfig(Section):
    question: Characters | None = None
    variables: Characters | None = None
    documents: Characters | None = None
    history: Characters | None = None


class PrivacyConfig(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    patterns: dict[str, str] = {}
    public: list[Text] = []
    reveal: list[str] = []


def guard_policy(rules: dict[str, RuleConfig], limits: LimitsConfig, privacy: PrivacyConfig) -> GuardPolicy:
    return GuardPolicy(
        rules={
            guard: GuardRule(
                action=Action.Value(f"ACTION_{(rule.action or 'unspecified').upper()}"), retake=rule.retake
            )
            for guard, rule in rules.items()
        },
        limits=Limits(**limits.model_dump(exclude_none=True)),
        **privacy.model_dump(),
    )
