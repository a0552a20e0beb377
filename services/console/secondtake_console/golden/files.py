"""A set as JSON Lines, or as CSV that people can edit in a spreadsheet."""

import difflib
import json
import re
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, cast

from google.protobuf.json_format import MessageToDict

from secondtake import InvalidRequest
from secondtake.request import RequestOptions, build_request
from secondtake.v1 import golden_pb2 as pb
from secondtake_console.golden.cases import check
from secondtake_core.rows import Row, rows_in
from secondtake_core.spreadsheet import BOM, csv_text

_FACTS = ("must", "must_not", "should_find")
_JSON = ("fields", "variables", "filters", "history", "documents", "overrides")
_EXPECTED = ("reference", *_FACTS, "should_abstain", "fields", "tolerance")
_JSON_LIST = re.compile(r'\s*\[\s*"')
COLUMNS = ("id", "question", *_EXPECTED, "image", *_JSON[1:], "note")


def cases_in(path: Path, data: bytes) -> list[tuple[str, pb.Case]]:
    """Each with its place in the file. Raises InvalidRequest, naming the row."""
    found = []
    for row in rows_in(path, data, ("question", "image", "variables")):
        try:
            found.append((row.place, _case_in(row)))
        except InvalidRequest as error:
            raise (error if error.field == row.place else InvalidRequest(row.place, str(error))) from None
    if not found:
        raise InvalidRequest(str(path), "has no cases")
    return found


async def put_all(
    put: Callable[[pb.PutCasesRequest], Awaitable[pb.PutCasesResponse]],
    task: str,
    placed: Sequence[tuple[str, pb.Case]],
    replace: bool,
) -> pb.PutCasesResponse:
    """A case that the console refuses is named by its row too."""
    try:
        return await put(pb.PutCasesRequest(task=task, cases=[case for _, case in placed], replace=replace))
    except InvalidRequest as error:
        if index := re.fullmatch(r"cases\[(\d+)\]", error.field):
            raise InvalidRequest(placed[int(index[1])][0], error.problem, error.reason) from None
        raise


def as_json_lines(cases: Sequence[pb.Case]) -> str:
    return "".join(json.dumps(as_fields(case), ensure_ascii=False) + "\n" for case in cases)


def as_csv(cases: Sequence[pb.Case]) -> str:
    def cell(name: str, value: Any) -> object:
        # A fact that has a line break or a bar of its own, or looks like JSON, is kept whole by JSON.
        if name in _FACTS and value and not _JSON_LIST.match(lines := "\n".join(value)) and _facts(lines) == value:
            return lines
        return (
            "yes"
            if value is True
            else json.dumps(value, ensure_ascii=False)
            if isinstance(value, dict | list)
            else value
        )

    rows = [[cell(name, fields.get(name, "")) for name in COLUMNS] for fields in map(as_fields, cases)]
    return BOM + csv_text([COLUMNS, *rows])


def as_fields(case: pb.Case) -> dict[str, Any]:
    """By the columns' names, less those that are empty."""
    fields = MessageToDict(case, preserving_proto_field_name=True)
    fields |= fields.pop("expected", {})
    fields |= {name: json.loads(fields.get(f"{name}_json", "").strip() or "null") for name in ("fields", "variables")}
    if schema := fields.get("overrides", {}).pop("schema_json", ""):
        fields["overrides"]["schema"] = json.loads(schema)
    fields["filters"] = dict(sorted(case.filters.items()))
    return {name: fields[name] for name in COLUMNS if fields.get(name)}


def expectations(case: pb.Case) -> list[str]:
    def in_words(value: Any) -> str:
        return (
            "yes"
            if value is True
            else " | ".join(value)
            if isinstance(value, list)
            else value
            if isinstance(value, str)
            else json.dumps(value, ensure_ascii=False)
        )

    fields = as_fields(case)
    return [f"{name.replace('_', ' ')}: {in_words(fields[name])}" for name in _EXPECTED if name in fields]


def _case_in(row: Row) -> pb.Case:
    for name, value in row.fields.items():
        if name not in COLUMNS and value not in ("", None):
            near = difflib.get_close_matches(name, COLUMNS, n=1)
            hint = f"did you mean {near[0]}?" if near else f"the columns are {', '.join(COLUMNS)}"
            raise InvalidRequest(name or "a column with no name", f"is not a column of a golden set; {hint}")
    given = {name: value for name in _JSON if (value := row.json(name)) is not None}
    fields = given.pop("fields", None)
    request = build_request("", row.text("question"), cast(RequestOptions, given))
    abstains = row.yes_or_no("should_abstain")
    if abstains is None and row.text("should_abstain").strip():
        raise InvalidRequest("should_abstain", "must be yes, no or empty")
    expected = pb.Expected(
        reference=row.text("reference"),
        should_abstain=bool(abstains),
        fields_json="" if fields is None else json.dumps(fields, ensure_ascii=False),
        tolerance=_share(row, "tolerance"),
    )
    for name in _FACTS:
        listed = isinstance(row.fields.get(name), list)
        getattr(expected, name).extend(row.documents(name) if listed else _facts(row.text(name)))
    case = pb.Case(
        id=row.text("id").strip(),
        question=request.question,
        variables_json=request.variables_json,
        documents=request.documents,
        history=request.history,
        filters=request.filters,
        overrides=request.overrides if request.HasField("overrides") else None,
        image=row.text("image").strip(),
        expected=expected,
        note=row.text("note"),
    )
    check(case)
    return case


def _facts(cell: str) -> list[str]:
    """One on each line, or between bars; or a JSON list."""
    if _JSON_LIST.match(cell):
        try:
            return [str(fact) for fact in json.loads(cell)]
        except ValueError as error:
            raise InvalidRequest(cell[:40], f"begins like a JSON list and is not one: {error}") from None
    return [fact.strip() for fact in re.split(r"[\n|]", cell) if fact.strip()]


def _share(row: Row, name: str) -> float:
    text = row.text(name).strip()
    number = Row(row.place, {name: text.removesuffix("%") or "0"}).number(name)
    if number is None:
        raise InvalidRequest(name, "must be a share, such as 0.2 or 20%")
    return number / 100 if text.endswith("%") else number
