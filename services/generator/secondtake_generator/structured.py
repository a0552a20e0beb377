"""Holding a step's output to its JSON schema. Providers enforce only part of one, so all of it is checked here."""

import re
from contextlib import suppress
from typing import Any

import msgspec

from secondtake.v1.task_pb2 import Step
from secondtake_core.privacy.placeholders import placeholders
from secondtake_core.steps import schema_validator
from secondtake_core.templates import printed_json

_CODE_BLOCK = re.compile(r"```(?:json)?(.*)```", re.S | re.I)


def as_plain_json(output: str) -> str:
    """Out of its code block, and with no \\u escapes for a value to hide behind."""
    block = _CODE_BLOCK.fullmatch(output)
    output = block[1].strip() if block else output
    with suppress(msgspec.DecodeError, RecursionError):
        return printed_json(msgspec.json.decode(output)) if "\\u" in output else output
    return output


def parsed(step: Step, output: str) -> Any:
    """Raises ValueError, which names the broken rule and quotes none of the output."""
    try:
        value = msgspec.json.decode(output)
    except msgspec.DecodeError, RecursionError:
        raise ValueError("is not valid JSON") from None
    for error in schema_validator(step.schema_json).iter_errors(value):
        # A placeholder is not shaped like the value that will take its place.
        stands_in = isinstance(error.instance, str) and any(placeholders(error.instance))
        if not (stands_in and error.schema_path[-1] in ("pattern", "format", "minLength", "maxLength")):
            raise ValueError(f"breaks its schema at {'/'.join(map(str, error.schema_path))}")
    return value
