"""A task as it is resolved, named by the hash of all that decides its answers."""

import hashlib
import json
from dataclasses import dataclass, replace

import sqlalchemy as sa
from google.protobuf.json_format import MessageToDict, ParseDict

from secondtake import InvalidRequest, NotFound
from secondtake.v1.task_pb2 import Task
from secondtake_core.config import Config
from secondtake_core.config.tasks import TaskConfig
from secondtake_core.inputs import check_id
from secondtake_core.store.engine import insert_if_new
from secondtake_core.store.tables import versions


@dataclass(frozen=True)
class Version:
    hash: str
    task: Task
    definition: str

    @classmethod
    def defined_by(cls, definition: str) -> Version:
        task = ParseDict(json.loads(definition)["task"], Task())
        return cls(hashlib.sha256(definition.encode()).hexdigest()[:16], task, definition)


def task_named(config: Config, name: str) -> TaskConfig:
    """Raises a caller's error when no task has that name."""
    if name not in config.tasks:
        known = f"the tasks are {', '.join(config.tasks)}"
        if not name:
            raise InvalidRequest("task", f"is required; {known}")
        raise NotFound("task", f"no task is named {name[:80]!r}; {known}", "UNKNOWN_TASK")
    return config.tasks[name]


def resolve(config: Config, name: str, candidate: TaskConfig | None = None) -> Version:
    task = (candidate or task_named(config, name)).resolved(name)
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


def judged_like(version: Version, base: Version) -> Version:
    """With the base's criteria and judge models, so that the two can be compared."""
    task = Task()
    task.CopyFrom(version.task)
    del task.criteria[:], task.judge_models[:]
    task.MergeFrom(Task(criteria=base.task.criteria, judge_models=base.task.judge_models))
    return replace(version, task=task)


def stored_version(connection: sa.Connection, hash: str) -> Version:
    return Version.defined_by(connection.execute(sa.select(versions.c.definition).filter_by(hash=hash)).scalar_one())


def store_version(connection: sa.Connection, version: Version) -> None:
    values = {"hash": version.hash, "task": version.task.name, "definition": version.definition}
    connection.execute(insert_if_new(connection.dialect.name, versions), values)


def hash_starting(connection: sa.Connection, task: str, start: str, field: str) -> str:
    """That of the task's one stored version that begins so."""
    check_id(field, start, required=True)
    fits = sa.select(versions.c.hash).where(versions.c.task == task, versions.c.hash.startswith(start, autoescape=True))
    if len(found := connection.scalars(fits).all()) != 1:
        problem = f"must be live, candidate, or the hash of one of {task}'s versions, which `stats` lists"
        raise NotFound(field, problem, "UNKNOWN_VERSION")
    return str(found[0])
