"""A request's changes to its task's steps. No I/O."""

from dataclasses import replace

from secondtake import InvalidRequest
from secondtake.v1.inputs_pb2 import Overrides
from secondtake.v1.task_pb2 import Task
from secondtake_core.inputs import parsed_json
from secondtake_core.steps import schema_validator
from secondtake_core.versions import Version

ANY_OBJECT = {"type": "object"}
_LONGEST_TEXT = 100_000
_MOST_TOKENS = 1_000_000


def check_overrides(overrides: Overrides, task: Task) -> None:
    for name in ("system", "schema_json"):
        if len(getattr(overrides, name)) > _LONGEST_TEXT:
            raise InvalidRequest(
                f"overrides.{name}", f"is longer than the limit of {_LONGEST_TEXT:,} characters", "TOO_LONG"
            )
    if not 0 <= overrides.max_tokens <= _MOST_TOKENS:
        raise InvalidRequest("overrides.max_tokens", f"must be from 1 to {_MOST_TOKENS:,}")
    if not 0 <= overrides.temperature <= 2:
        raise InvalidRequest("overrides.temperature", "must be from 0 to 2")
    if overrides.schema_json:
        schema, own = parsed_json("overrides.schema_json", overrides.schema_json), task.steps[-1].schema_json
        if own and schema not in (ANY_OBJECT, parsed_json("schema", own)):
            raise InvalidRequest(
                "overrides.schema_json", "differs from the schema that the task has; ask for any JSON object"
            )
        try:
            schema_validator(overrides.schema_json)
        except ValueError as error:
            raise InvalidRequest("overrides.schema_json", str(error)) from None


def overridden(version: Version, overrides: Overrides) -> Version:
    """Under the same hash: like a variable, a change is part of the request."""
    if not overrides.ByteSize():
        return version
    task = Task()
    task.CopyFrom(version.task)
    for step in task.steps:
        step.system_addition = overrides.system
    last = task.steps[-1]
    last.schema_json = last.schema_json or overrides.schema_json
    last.max_tokens = min(filter(None, (last.max_tokens, overrides.max_tokens)), default=0)
    if overrides.HasField("temperature"):
        last.temperature = overrides.temperature
    return replace(version, task=task)
