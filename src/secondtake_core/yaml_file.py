"""A YAML file to a pydantic model, or to one line that names the file, the key and the cause."""

import difflib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from secondtake_core.errors import SetupError


def read_yaml[Read: BaseModel](path: Path, model: type[Read], context: object = None) -> Read:
    try:
        return model.model_validate(YAML(typ="safe", pure=True).load(path.read_bytes()) or {}, context=context)
    except OSError as error:
        problem = str(error.strerror)
    except MarkedYAMLError as error:
        cause = str(error.problem).split(" with value")[0]
        if "unhashable" in cause:
            cause = 'a value that begins with {{ must be in quotes: "{{ question }}"'
        problem = f"line {error.problem_mark.line + 1}: {cause}"
    except YAMLError:
        problem = "is not UTF-8 text"
    except ValidationError as error:
        problem = _first_problem(error, model)
    except ValueError as error:
        problem = f"a value that looks like a date or a number is not one ({error}); put it in quotes"
    raise SetupError(f"{path}: {problem}")


def _first_problem(error: ValidationError, model: type[BaseModel]) -> str:
    # A misspelt key also shows as a missing one; the misspelling is the cause.
    first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
    problem = first["msg"].removeprefix("Value error, ")
    if first["type"] == "extra_forbidden":
        near = difflib.get_close_matches(str(first["loc"][-1]).lower(), _all_keys(model), n=1, cutoff=0.7)
        if near == [first["loc"][-1]]:
            problem = "unknown key here; it belongs to another section"
        else:
            problem = f"unknown key; did you mean {near[0]!r}?" if near else "unknown key"
    elif first["type"] == "missing":
        problem = "is required"
    elif first["type"] in ("model_type", "dict_type"):
        problem = "expected keys with values"
    elif first["type"] == "string_type" and isinstance(first["input"], dict):
        problem = "expected text; put it in quotes"
    return f"{key}: {problem}" if key else problem


def _all_keys(model: type[BaseModel]) -> list[str]:
    schema: dict[str, Any] = model.model_json_schema()
    return [key for part in (schema, *schema.get("$defs", {}).values()) for key in part.get("properties", ())]
