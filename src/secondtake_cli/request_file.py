"""The request that `ask` sends, from a JSON file and the flags."""

import json
import sys
from pathlib import Path
from typing import Any

from secondtake import InvalidRequest
from secondtake_core.config import Config


def gather_request(path: Path | None, variables: str | None, flags: dict[str, Any]) -> dict[str, Any]:
    """Arguments for `Client.answer`. A flag replaces the file's field of the same name."""
    request = _from_file(path) if path else {}
    if variables is not None:
        request["variables"] = _json_object("--variables", variables)
    return request | {name: value for name, value in flags.items() if value is not None}


def only_task(config: Config) -> str:
    if len(config.tasks) > 1:
        raise InvalidRequest("task", f"choose one with --task: {', '.join(config.tasks)}")
    return next(iter(config.tasks))


def _from_file(path: Path) -> dict[str, Any]:
    try:
        request = _json_object(str(path), sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes())
    except OSError as error:
        raise InvalidRequest(str(path), str(error.strerror)) from None
    # Paths in the file are relative to it, wherever the command is run.
    if isinstance(images := request.get("images"), list):
        request["images"] = [path.parent / one if isinstance(one, str) else one for one in images]
    if isinstance(documents := request.get("documents"), list):
        request["documents"] = [
            path.parent / str(one["file"]) if isinstance(one, dict) and list(one) == ["file"] else one
            for one in documents
        ]
    return request


def _json_object(origin: str, data: str | bytes) -> dict[str, Any]:
    try:
        value = json.loads(data)
    except UnicodeDecodeError:
        raise InvalidRequest(origin, "is not UTF-8 text") from None
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(origin, f"not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise InvalidRequest(origin, "must be a JSON object, in curly brackets")
    return value
