"""The whole config, and the rules that span its sections."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, PrivateAttr, model_validator

from secondtake_core.config.models import EmbeddingConfig, ModelConfig, default_models
from secondtake_core.config.section import Seconds, Section, Text
from secondtake_core.config.tasks import ModelNames, TaskConfig
from secondtake_core.criteria import is_built_in


class CallsConfig(Section):
    """How one service calls its models."""

    models: ModelNames | None = None
    attempts: Annotated[int, Field(ge=1, le=10)] = 3
    hedge: bool = True
    first_token_timeout: Seconds = 10
    stall_timeout: Seconds = 10


class JudgeConfig(CallsConfig):
    method: Literal["auto", "sampled", "overlap"] = "auto"
    samples: Annotated[int, Field(ge=1, le=20)] = 5
    max_tokens: Annotated[int, Field(ge=1, le=1_000_000)] = 2048
    classify_per_day: Annotated[int, Field(ge=0, le=1_000_000)] = 200


class TracesConfig(Section):
    endpoint: Annotated[str, Field(pattern=r"^https?://")] | None = None
    protocol: Literal["http/protobuf", "grpc"] | None = None
    text: bool = False


class CallerConfig(Section):
    token_env: Text
    tasks: Annotated[tuple[Text, ...], Field(min_length=1)] | None = None


class Config(Section):
    database: Text = "sqlite:///.secondtake/secondtake.db"
    models: Annotated[dict[str, ModelConfig], Field(min_length=1, default_factory=default_models)]
    generator: CallsConfig = CallsConfig()
    judge: JudgeConfig = JudgeConfig()
    embedding: EmbeddingConfig = EmbeddingConfig.model_validate({"provider": "local"})
    cache_entries: Annotated[int, Field(ge=1)] = 100_000
    timezone: ZoneInfo = ZoneInfo("UTC")
    session_idle: Seconds = 1800
    retention_days: Annotated[float, Field(gt=0, le=36_500)] = 30
    traces: TracesConfig = TracesConfig()
    callers: dict[Annotated[str, Field(pattern=r"^[\w.-]{1,60}$")], CallerConfig] = {}
    max_in_flight: Annotated[int, Field(ge=1)] = 2000
    spool: Text = ".secondtake/spool.db"
    spool_megabytes: Annotated[float, Field(gt=0)] = 1024
    redis: Annotated[str, Field(pattern=r"^(rediss?|unix)://")] | None = None
    tasks: Annotated[dict[Text, TaskConfig], Field(min_length=1)]

    _folder: Path = PrivateAttr(default_factory=Path)

    def beside(self, file: Path) -> Config:
        """The same config, with its paths relative to `file`."""
        config = self.model_copy()
        config._folder = file.absolute().parent
        return config

    def path_of(self, written: str) -> Path:
        return self._folder / Path(written).expanduser()

    @property
    def generator_order(self) -> list[str]:
        return self.generator.models or list(self.models)

    @property
    def judge_order(self) -> list[str]:
        return [] if self.judge.method == "overlap" else self.judge.models or list(self.models)

    def tasks_and_candidates(self) -> dict[str, TaskConfig]:
        """By their keys under `tasks`."""
        return self.tasks | {f"{name}.candidate": task.candidate for name, task in self.tasks.items() if task.candidate}

    def generator_models(self) -> list[str]:
        """Every model that the generator is set to call."""
        tasks = self.tasks_and_candidates().values()
        named = [name for task in tasks for step in task.steps for name in step.models or task.models or ()]
        return list(dict.fromkeys(self.generator_order + named))

    def judge_models(self) -> list[str]:
        """Every model that the judge is set to call."""
        named = [name for task in self.tasks.values() for name in task.judge_models or ()]
        return list(dict.fromkeys(self.judge_order + named)) if self.judge_order else []

    @property
    def keyless(self) -> bool:
        """Whether the file names no models and the environment has no key for the default ones."""
        named = "models" in self.model_fields_set or any(self._model_references())
        return not named and not any(model.key for model in self.models.values())

    def embedded(self) -> Config:
        """The same tasks, written by the embedded model and scored by word overlap."""
        models = {"local": ModelConfig.model_validate({"provider": "local"})}
        return self.model_copy(update={"models": models, "judge": self.judge.model_copy(update={"method": "overlap"})})

    def _model_references(self) -> Iterator[tuple[str, str]]:
        lists = {"generator.models": self.generator.models, "judge.models": self.judge.models}
        for name, task in self.tasks_and_candidates().items():
            lists |= {f"tasks.{name}.models": task.models, f"tasks.{name}.judge_models": task.judge_models}
            lists |= {f"tasks.{name}.steps[{index}].models": step.models for index, step in enumerate(task.steps)}
        return ((key, model) for key, models in lists.items() for model in models or ())

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.check_model_names()
        for name, caller in self.callers.items():
            if unknown := set(caller.tasks or ()) - self.tasks.keys():
                raise ValueError(f"callers.{name}.tasks: no task is named {min(unknown)!r}")
        if self.judge.method == "overlap":
            for name, task in self.tasks.items():
                for criterion in task.resolved(name).criteria:
                    if not is_built_in(criterion):
                        key = f"tasks.{name}.criteria.{criterion.name}"
                        raise ValueError(f"{key}: needs a model to judge it, but judge.method is overlap")
        return self

    def check_model_names(self) -> None:
        """Raises ValueError, naming the key."""
        for key, model in self._model_references():
            if "models" not in self.model_fields_set:
                raise ValueError(f"{key}: names {model!r}, but the file has no `models` section")
            if model not in self.models:
                raise ValueError(f"{key}: no model is named {model!r}; `models` has {', '.join(self.models)}")
