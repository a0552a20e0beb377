"""What makes a chain of steps runnable, for the config and for steps sent straight to the generator."""

from collections.abc import Sequence
from functools import lru_cache

import msgspec
lazy import jsonschema_rs

from secondtake.v1.task_pb2 import Step
from secondtake_core.templates import names_in

QUESTION = "question"


@lru_cache(maxsize=256)
def schema_validator(schema_json: str) -> jsonschema_rs.Validator:
    """Raises ValueError unless the text is a JSON Schema for an object, which is all that providers take."""
    try:
        schema = msgspec.json.decode(schema_json)
        if not isinstance(schema, dict) or schema.get("type") != "object":
            raise ValueError("its top level must have `type: object`")
        # Offline, or a `$ref` could make the service fetch any URL.
        return jsonschema_rs.validator_for(schema, offline=True)
    except (ValueError, msgspec.DecodeError, jsonschema_rs.ReferencingError) as error:
        raise ValueError(f"the schema is not usable: {str(error).splitlines()[0]}") from None


def check_steps(steps: Sequence[Step]) -> None:
    """Raises ValueError, naming the step."""
    if not steps:
        raise ValueError("at least one step is needed")
    names = [step.name for step in steps]
    for index, step in enumerate(steps):
        try:
            _check_step(step, earlier=names[:index], not_yet=names[index:])
        except ValueError as error:
            raise ValueError(f"step {step.name!r}: {error}") from None


def _check_step(step: Step, earlier: list[str], not_yet: list[str]) -> None:
    if not step.name.isidentifier() or step.name == QUESTION:
        raise ValueError(
            f"a name is letters, digits and underscores, so that templates can use it, and not {QUESTION!r}"
        )
    if step.name in earlier:
        raise ValueError("two steps have this name")
    if step.max_tokens < 0:
        raise ValueError("max_tokens must not be negative")
    if too_early := (names_in(step.system) | names_in(step.prompt)).intersection(not_yet):
        raise ValueError(f"it reads {min(too_early)!r}, which is the output of a step that has not run by then")
    if step.schema_json:
        schema_validator(step.schema_json)


def variables_read(steps: Sequence[Step]) -> set[str]:
    names = {name for step in steps for name in names_in(step.system) | names_in(step.prompt)}
    return names - {QUESTION, *(step.name for step in steps)}
