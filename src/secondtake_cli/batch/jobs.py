"""A file's rows as requests."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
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
    # Where the config is at hand: the variables that the tasks' templates read, and the tasks' versions.
    variables: Collection[str] | None = None
    versions: Sequence[str] = ()

    def read(self) -> list[Job]:
        rows = all_rows_in(self.file, bytes_of(self.file), [*_OWN, *map(str.lower, self.variables or ())])
        if not rows:
            raise InvalidRequest(str(self.file), "has no rows")
        seen, jobs = Counter[str](), []
        for row in rows:
            content = (self.task, self.versions, row.fields, self._state_of_images(row))
            seen[digest := hashlib.sha256(ascii(content).encode()).hexdigest()[:24]] += 1
            jobs.append(Job(row, f"{digest}-{seen[digest]}"))
        return jobs

    def unread(self, jobs: Sequence[Job]) -> list[str]:
        """The columns that no template reads, as far as is known."""
        read = {*_OWN, *map(str.lower, self.variables or ())}
        names = {written for job in jobs for name, written in job.row.spelling.items() if name and name not in read}
        return [] if self.variables is None else sorted(names)

    def request_of(self, row: Row) -> tuple[str, str, RequestOptions]:
        """The arguments of `Client.answer`. Raises InvalidRequest."""
        if row.problem:
            raise InvalidRequest("the row", row.problem)
        options: dict[str, Any] = {name: row.text(name).strip() for name in _TEXTS}
        options |= {name: row.json(name) for name in _JSON}
        if not isinstance(options["variables"] or {}, dict):
            raise InvalidRequest("variables", "must be a JSON object")
        variables = self._columns(row) | (options["variables"] or {})
        options |= {"variables": variables or None, "images": self._images(row), "background": True}
        return row.text("task").strip() or self.task, row.text("question").strip(), cast(RequestOptions, options)

    def _images(self, row: Row) -> list[Path]:
        names = row.json("images") or list(filter(None, [row.text("image").strip()]))
        if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
            raise InvalidRequest("images", "must be a JSON list of paths")
        return [self.file.parent / name for name in names]

    def _state_of_images(self, row: Row) -> list[tuple[int, int]]:
        # What is wrong with one is reported with its row.
        with suppress(InvalidRequest, OSError, ValueError):
            return [(stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, self._images(row))]
        return []

    def _columns(self, row: Row) -> dict[str, Any]:
        """Under the names that the templates use. An empty cell is a missing variable."""
        names = {**row.spelling, **{name.lower(): name for name in self.variables or ()}}
        others = {name: value for name, value in row.fields.items() if name not in _OWN and value not in ("", None)}
        if "" in others:
            raise InvalidRequest("the row", "has a value in a column with no name")
        return {names[name]: _typed(row, name) if row.is_of_a_table else value for name, value in others.items()}


def _typed(row: Row, name: str) -> Any:
    cell = row.text(name).strip()
    if (_NUMBER.fullmatch(cell) and str(row.json(name)) == cell) or re.match(r'\{\s*["“]|\[\s*["“{]', cell):
        return row.json(name)
    return {"true": True, "false": False}.get(cell.lower(), cell)
