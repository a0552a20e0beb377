"""The `tasks` section, and its resolution into the messages that cross services."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    JsonValue,
    NonNegativeFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from secondtake.v1.task_pb2 import PICK_PASSING_FIRST, PICK_WEIGHTED, CachePolicy, Criterion, Retrieval, Step, Task
from secondtake_core import criteria
from secondtake_core.config.guards import LimitsConfig, PrivacyConfig, RuleConfig, guard_policy
from secondtake_core.config.section import Seconds, Section, Text
lazy from secondtake_core.guards.policy import Policy
lazy from secondtake_core.steps import check_steps

UNCHECKED_TASKS = "unchecked tasks"
ModelNames = Annotated[list[str], Field(min_length=1)]


class StepConfig(Section):
    name: str = "answer"
    system: str = ""
    prompt: str = "{{ question }}"
    json_schema: dict[str, JsonValue] | None = Field(None, alias="schema")
    models: ModelNames | None = None
    max_tokens: Annotated[PositiveInt, Field(le=1_000_000)] | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None

    def resolved(self, task_models: list[str] | None) -> Step:
        return Step(
            name=self.name,
            system=self.system,
            prompt=self.prompt,
            schema_json="" if self.json_schema is None else json.dumps(self.json_schema, ensure_ascii=False),
            models=self.models or task_models,
            max_tokens=self.max_tokens or 0,
            temperature=self.temperature,
        )


class CriterionConfig(Section):
    description: Text | None = None
    rubric: list[Text] = []
    min: float | None = None
    max: float | None = None
    threshold: float | None = None
    weight: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _allow_a_bare_name(cls, given: Any) -> Any:
        return {} if given is None else given

    def resolved(self, name: str) -> Criterion:
        return criteria.completed(Criterion(name=name, **self.model_dump(exclude_none=True)))


class CacheConfig(Section):
    ttl: NonNegativeFloat = 3600
    stale: NonNegativeFloat = 86_400
    shared: bool = False
    similar: Literal["wording", "embeddings", "never"] = "wording"

    def resolved(self) -> CachePolicy:
        return CachePolicy(
            ttl_seconds=self.ttl,
            stale_seconds=self.stale,
            shared=self.shared,
            by_wording=self.similar != "never",
            by_embeddings=self.similar == "embeddings",
        )


class RetrieveConfig(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    folder: Text | None = None
    address: Text | None = None
    tls: bool = False
    rewrite: bool = True
    candidates: Annotated[int, Field(ge=1, le=200)] = 20
    keep: Annotated[int, Field(ge=1, le=200)] = 5
    rerank: Text | None = None
    filters: dict[str, str] = {}
    timeout: Seconds = 10

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if bool(self.folder) == bool(self.address):
            raise ValueError("set either `folder`, for the built-in search, or `address`, for a RetrieverService")
        return self

    def resolved(self) -> Retrieval:
        fields = self.model_dump(exclude={"timeout", "candidates"})
        return Retrieval(**fields, candidates=max(self.candidates, self.keep), timeout_seconds=self.timeout)


def _patched(base: Any, changes: Any) -> Any:
    """Mappings are merged key by key, null takes a key out, and any other value replaces the old."""
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    merged = base | {key: _patched(base.get(key), value) for key, value in changes.items()}
    return {key: value for key, value in merged.items() if key not in changes or value is not None}


class TaskConfig(Section):
    steps: list[StepConfig]
    models: ModelNames | None = None
    criteria: dict[str, CriterionConfig] = {name: CriterionConfig() for name in criteria.BUILT_IN}
    judge_models: ModelNames | None = None
    pick: Literal["passing_first", "weighted"] = "passing_first"
    on_below_threshold: Literal["return", "abstain"] = "return"
    require_documents: bool = False
    static_reply: Text | None = None
    abstain_reply: Text | None = None
    blocked_reply: Text | None = None
    deadline: Seconds = 120
    guards: dict[str, RuleConfig] = {}
    limits: LimitsConfig = LimitsConfig()
    privacy: PrivacyConfig = PrivacyConfig()
    store_text: bool = True
    stream: Literal["judged", "live"] = "judged"
    cache: CacheConfig = CacheConfig()
    retrieve: RetrieveConfig | None = None
    candidate: TaskConfig | None = None

    @model_validator(mode="before")
    @classmethod
    def _fill_in_the_candidate(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not isinstance(changes := given.get("candidate"), dict):
            return given
        if "candidate" in changes:
            raise ValueError("a candidate cannot have one of its own")
        for key in ("criteria", "judge_models"):
            if changes.get(key, given.get(key)) != given.get(key):
                raise ValueError(f"a candidate cannot change `{key}`: both versions must face the same judge")
        return given | {"candidate": _patched(given, changes | {"candidate": None})}

    @field_validator("criteria")
    @classmethod
    def _check_criteria(cls, given: dict[str, CriterionConfig]) -> dict[str, CriterionConfig]:
        for name, criterion in given.items():
            try:
                criterion.resolved(name)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
        return given

    @model_validator(mode="after")
    def _check_steps_and_guards(self, info: ValidationInfo) -> Self:
        # A command that only reads records is spared importing Jinja and the guards' tables.
        if info.context == UNCHECKED_TASKS:
            return self
        check_steps([step.resolved(self.models) for step in self.steps])
        Policy(guard_policy(self.guards, self.limits, self.privacy))
        return self

    def resolved(self, name: str) -> Task:
        return Task(
            name=name,
            steps=[step.resolved(self.models) for step in self.steps],
            criteria=[criterion.resolved(name) for name, criterion in self.criteria.items()],
            judge_models=self.judge_models,
            pick=PICK_WEIGHTED if self.pick == "weighted" else PICK_PASSING_FIRST,
            abstain_below_threshold=self.on_below_threshold == "abstain",
            require_documents=self.require_documents,
            static_reply=self.static_reply or "",
            abstain_reply=self.abstain_reply or "",
            blocked_reply=self.blocked_reply or "",
            deadline_seconds=self.deadline,
            guards=guard_policy(self.guards, self.limits, self.privacy),
            omit_text=not self.store_text,
            live=self.stream == "live",
            cache=self.cache.resolved(),
            retrieval=self.retrieve.resolved() if self.retrieve else None,
        )
