"""Holding a step's output to its JSON schema. Providers enforce only part of one, so all of it is checked here."""

import re
from typing import Any

import msgspec

from secondtake.v1.task_pb2 import Step
from secondtake_core.steps import schema_validator

_CODE_BLOCK = re.compile(r"```(?:json)?(.*)```", re.S | re.I)


def without_code_block(output: str) -> str:
    block = _CODE_BLOCK.fullmatch(output)
    return block[1].strip() if block else output


def parsed(step: Step, output: str) -> Any:
    """Raises ValueError, which names the broken rule and quotes none of the output."""
    try:
        value = msgspec.json.decode(output)
    except (msgspec.DecodeError, RecursionError):
        raise ValueError("is not valid JSON") from None
    for error in schema_validator(step.schema_json).iter_errors(value):
        raise ValueError(f"breaks its schema at {'/'.join(map(str, error.schema_path))}")
    return value
