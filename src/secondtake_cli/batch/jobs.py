"""A file's rows as requests."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from secondtake import InvalidRequest
from secondtake.request import RequestOptions
from secondtake_core.rows import Row, all_rows_in, bytes_of

_TEXTS = ("user_id", "session_id", "request_id", "index_version")
_JSON = ("variables", "documents", "history", "filters", "images", "overrides")
_OWN = ("id", "task", "question", "image", *_TEXTS, *_JSON)
# As JSON writes one, and short enough not to be an id. 007 and 1.50 stay text.
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d{0,9}[1-9])?")


@dataclass(frozen=True)
class Job:
    row: Row
    # The same for the same row in a later run, also when others have been mended or moved.
    key: str


@dataclass(frozen=True)
class Jobs:
    file: Path
    task: str
    # Those that the tasks' templates read, where they are known.
    variables: Collection[str]

    def read(self) -> list[Job]:
        rows = all_rows_in(self.file, bytes_of(self.file), [*_OWN, *map(str.lower, self.variables)])
        if not rows:
            raise InvalidRequest(str(self.file), "has no rows")
        seen, jobs = Counter[str](), []
        for row in rows:
            seen[digest := hashlib.sha256(ascii((self.task, row.fields)).encode()).hexdigest()[:24]] += 1
            jobs.append(Job(row, f"{digest}-{seen[digest]}"))
        return jobs

    def request_of(self, row: Row) -> tuple[str, str, RequestOptions]:
        """The arguments of `Client.answer`. Raises InvalidRequest."""
        if row.problem:
            raise InvalidRequest("the row", row.problem)
        options: dict[str, Any] = {name: row.text(name).strip() for name in _TEXTS} | {
            name: row.json(name) for name in _JSON
        }
        images = options["images"] or ([row.text("image").strip()] if row.text("image").strip() else [])
        if isinstance(images, list):
            options["images"] = [self.file.parent / one if isinstance(one, str) else one for one in images]
        if not isinstance(options["variables"] or {}, dict):
            raise InvalidRequest("variables", "must be a JSON object")
        options |= {"variables": self._columns(row) | (options["variables"] or {}) or None, "background": True}
        return row.text("task").strip() or self.task, row.text("question").strip(), cast(RequestOptions, options)

    def _columns(self, row: Row) -> dict[str, Any]:
        """Under the names that the templates use. An empty cell is a missing variable."""
        known = {name.lower(): name for name in self.variables}
        others = {name: value for name, value in row.fields.items() if name not in _OWN and value not in ("", None)}
        if "" in others:
            raise InvalidRequest("the row", "has a value in a column with no name")
        if row.spelling:
            return {known.get(name, row.spelling[name]): value for name, value in others.items()}
        return {known.get(name, name): _typed(value.strip(), row, name) for name, value in others.items()}


def _typed(cell: str, row: Row, name: str) -> Any:
    if _NUMBER.fullmatch(cell) or re.match(r'\{\s*"|\[\s*["{]', cell):
        return row.json(name)
    return {"true": True, "false": False}.get(cell.lower(), cell)
