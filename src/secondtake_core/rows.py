"""Rows from a file as people save it: JSON Lines, CSV or plain lines."""

import csv
import io
import json
import re
import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from secondtake import InvalidRequest
from secondtake_core.spreadsheet import unescaped

_SEPARATORS = ",;\t|"
_LINES_ABOVE_A_HEADER = 20

csv.field_size_limit(64 * 1024 * 1024)

_YES = ("1", "1.0", "1,0", "true", "t", "yes", "y", "o", "pass", "good", "예", "네", "참")
_NO = ("0", "0.0", "0,0", "false", "f", "no", "n", "x", "fail", "bad", "아니오", "아니요", "거짓")


@dataclass(frozen=True)
class Row:
    # The file and line, for messages.
    place: str
    fields: dict[str, Any]
    # Why it could not be read.
    problem: str = ""
    # The fields' names as they are written, by their plain forms.
    spelling: Mapping[str, str] = field(default_factory=dict)
    # Every value of such a row is text.
    is_of_a_table: bool = False

    def text(self, name: str) -> str:
        return self._as_text(name, self.fields.get(name))

    def documents(self, name: str) -> list[str]:
        """One text, or a list of them. An object is read as its JSON."""
        value = self.fields.get(name)
        items = value if isinstance(value, list) else [value]
        return [
            self._as_text(name, json.dumps(one, ensure_ascii=False) if isinstance(one, dict) else one) for one in items
        ]

    def json(self, name: str) -> Any:
        """A cell's JSON, or a line's own value. None if it is empty. Plain text under `documents` is one document."""
        value = self.fields.get(name)
        if not isinstance(value, str):
            return value
        if name == "documents" and value.strip() and not re.match(r'\s*\[\s*["{\]]', value):
            return [value]
        if isinstance(parsed := _json(value.strip() or "null"), Exception):
            raise InvalidRequest(name, f"must be JSON, with straight double quotes: {parsed}")
        return parsed

    def yes_or_no(self, name: str) -> bool | None:
        """None for a word that is neither."""
        word = self.text(name).strip().lower()
        return True if word in _YES else False if word in _NO else None

    def number(self, name: str) -> float | None:
        """None for what is not one. A decimal comma will do."""
        text = self.text(name).strip().replace(",", ".")
        return float(text) if re.fullmatch(r"-?\d{1,15}(\.\d+)?", text) else None

    def _as_text(self, name: str, value: object) -> str:
        if isinstance(value, dict | list):
            raise InvalidRequest(self.place, f"`{name}` must be text")
        # A lone surrogate cannot cross gRPC. One character stands in for it, so that places stay true.
        return ("" if value is None else str(value)).encode(errors="replace").decode()


def read_rows(path: Path, columns: Collection[str], plain_column: str | None = None) -> list[Row]:
    return rows_in(path, bytes_of(path), columns, plain_column)


def bytes_of(path: Path) -> bytes:
    try:
        return sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    except OSError as error:
        raise InvalidRequest(str(path), str(error.strerror)) from None


def rows_in(path: Path, data: bytes, columns: Collection[str], plain_column: str | None = None) -> list[Row]:
    """Field names come in lower case, and empty rows are left out. A table's header names one of `columns`."""
    rows = all_rows_in(path, data, columns, plain_column)
    if bad := next((row for row in rows if row.problem), None):
        raise InvalidRequest(bad.place, bad.problem)
    return rows


def all_rows_in(path: Path, data: bytes, columns: Collection[str], plain_column: str | None = None) -> list[Row]:
    """Also those that cannot be read, each with its `problem`."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidRequest(str(path), 'is not UTF-8; in a spreadsheet, save it as "CSV UTF-8"') from None
    if "\0" in text:
        raise InvalidRequest(str(path), "is not UTF-8 text")
    suffix = path.suffix.lower()
    if suffix in (".jsonl", ".ndjson", ".json") or (suffix not in (".csv", ".tsv") and re.match(r'\s*\{\s*"', text)):
        return list(_json_rows(path, text))
    header = _find_header(text, columns)
    is_table = suffix in (".csv", ".tsv") or plain_column is None
    if is_table and not header:
        raise InvalidRequest(str(path), f"has no header row with a column named {' or '.join(columns)}")
    # In any other file, a line that says only "text" is more likely a text than a header.
    if header and (is_table or len(header.names) > 1):
        return list(_table_rows(path, text, header))
    return [Row(f"{path}, line {number}", {plain_column or "": line}) for number, line in _lines(text)]


def _lines(text: str) -> Iterator[tuple[int, str]]:
    # Not `splitlines`, which also breaks at characters that a text may hold.
    return ((number, line) for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1) if line.strip())


def _name(key: str) -> str:
    return re.sub(r"[\s-]+", "_", key.strip().lower())


def _json_rows(path: Path, text: str) -> Iterator[Row]:
    if not text.lstrip().startswith("["):
        yield from (_json_row(f"{path}, line {number}", _json(line)) for number, line in _lines(text))
    elif isinstance(items := _json(text), Exception):
        raise InvalidRequest(str(path), f"not valid JSON: {items}")
    else:
        yield from (_json_row(f"{path}, item {number}", item) for number, item in enumerate(items, 1))


def _json_row(place: str, value: object) -> Row:
    if not isinstance(value, dict):
        return Row(place, {}, f"not valid JSON: {value}" if isinstance(value, Exception) else "must be a JSON object")
    return Row(place, {_name(key): item for key, item in value.items()}, spelling={_name(key): key for key in value})


def _json(text: str) -> Any:
    """The value, or the error."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        return error


@dataclass(frozen=True)
class _Header:
    line: int
    separator: str
    names: list[str]
    written: list[str]


def _find_header(text: str, columns: Collection[str]) -> _Header | None:
    for _, (number, line) in zip(range(_LINES_ABOVE_A_HEADER), _lines(text), strict=False):
        splits = [
            (separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
            for separator in _SEPARATORS
        ]
        fitting = [_Header(number, separator, list(map(_name, cells)), cells) for separator, cells in splits]
        if fitting := [header for header in fitting if set(header.names) & set(columns)]:
            return max(fitting, key=lambda header: len(header.names))
    return None


def _table_rows(path: Path, text: str, header: _Header) -> Iterator[Row]:
    if twice := [name for name in header.names if name and header.names.count(name) > 1]:
        raise InvalidRequest(f"{path}, line {header.line}", f"has two columns named {twice[0]}")
    lines = io.StringIO(text, newline=None).readlines()
    padded = f"{header.separator} " in lines[header.line - 1]
    start, spelling = header.line, dict(zip(header.names, map(str.strip, header.written), strict=True))
    while start < len(lines):
        place, rest = f"{path}, line {start + 1}", map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(rest, delimiter=header.separator, skipinitialspace=padded, strict=True)
        try:
            cells = next(reader)
        except csv.Error as error:
            # Only its first line is given up, since an open quote would take every later row with it.
            yield Row(place, {}, f"has a misplaced quote ({error})")
            start += 1
            continue
        start += reader.line_num
        if len(header.names) == 1:
            # With one column, a separator can only be part of the text.
            cells = [header.separator.join(cells)] if any(cells) else []
        if any(cell.strip() for cell in cells[len(header.names) :]):
            yield Row(place, {}, f"has more cells than the header; put quotes around text with {header.separator!r}")
        elif any(cell.strip() for cell in cells):
            fields = dict.fromkeys(header.names, "") | dict(zip(header.names, map(unescaped, cells), strict=False))
            yield Row(place, fields, spelling=spelling, is_of_a_table=True)
