"""The tasks being served, each at the version that its config file now gives."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import structlog
from google.protobuf.json_format import MessageToDict, ParseDict

from secondtake import InvalidRequest, NotFound
from secondtake.v1.task_pb2 import Task
from secondtake_core.config import Config, load_config
from secondtake_core.errors import SetupError

log = structlog.get_logger()


@dataclass(frozen=True)
class Version:
    hash: str
    task: Task
    definition: str

    @classmethod
    def defined_by(cls, definition: str) -> "Version":
        task = ParseDict(json.loads(definition)["task"], Task())
        return cls(hashlib.sha256(definition.encode()).hexdigest()[:16], task, definition)


def resolve(config: Config, name: str) -> Version:
    """Raises a caller's error when no task has that name."""
    if name not in config.tasks:
        known = f"the tasks are {', '.join(config.tasks)}"
        if not name:
            raise InvalidRequest("task", f"is required; {known}")
        raise NotFound("task", f"no task is named {name[:80]!r}; {known}", "UNKNOWN_TASK")
    task = config.tasks[name].resolved(name)
    writers = [model for step in task.steps for model in step.models or config.generator_order]
    judges = list(task.judge_models or config.judge_order) if task.criteria and config.judge_order else []

    def described(names: list[str]) -> list[object]:
        # Where a model is reached and what it costs do not change what it writes.
        return [
            config.models[name].model_dump(include={"provider", "model", "params"}) for name in dict.fromkeys(names)
        ]

    definition = {
        "task": MessageToDict(task, preserving_proto_field_name=True),
        "generator": described(writers),
        "judge": described(judges),
        "judge_method": config.judge.method if task.criteria else None,
    }
    return Version.defined_by(json.dumps(definition, ensure_ascii=False, sort_keys=True))


class Versions:
    def __init__(self, config: Config, path: Path) -> None:
        self._config = config
        self._path = path
        self._resolved: dict[str, Version] = {}
        self._seen: object = None
        self._reload_if_changed()

    def current(self, task: str) -> Version:
        self._reload_if_changed()
        if task not in self._resolved:
            self._resolved[task] = resolve(self._config, task)
        return self._resolved[task]

    def _reload_if_changed(self) -> None:
        try:
            stat = self._path.stat()
            seen = (stat.st_mtime_ns, stat.st_size, stat.st_ino)
            if seen == self._seen:
                return
            self._seen = seen
            # The generator and the judge keep the models that they started with, so only tasks can change.
            config = self._config.model_copy(update={"tasks": load_config(self._path).tasks})
            config.check_model_names()
        except OSError:
            # An editor is between removing the file and writing it again.
            return
        except (SetupError, ValueError) as error:
            log.error("the changed config is invalid; keeping the old one", error=str(error))
            return
        if config.tasks != self._config.tasks:
            self._config, self._resolved = config, {}
            log.info("tasks reloaded; changes to other sections need a restart", tasks=list(config.tasks))
