"""The answers behind a figure."""

import unicodedata
from typing import Any

import sqlalchemy as sa

from secondtake import InvalidRequest
from secondtake.v1.console_pb2 import AnswerSummary, ListAnswersRequest, ListAnswersResponse
from secondtake_console.scope import Window
from secondtake_core.inputs import check_id
from secondtake_core.store.keyed_hash import KeyedHash
from secondtake_core.store.tables import turns

ORDERS: dict[str, list[Any]] = {
    "newest": [],
    "slowest": [turns.c.seconds.desc()],
    "dearest": [turns.c.cost_usd.desc().nulls_last()],
    "relevance": [turns.c.relevance.asc().nulls_last()],
    "faithfulness": [turns.c.faithfulness.asc().nulls_last()],
}
_LARGEST_PAGE = 1000
SHOWN = [turns.c[field.name] for field in AnswerSummary.DESCRIPTOR.fields]


def list_answers(
    connection: sa.Connection, window: Window, request: ListAnswersRequest, keyed_hash: KeyedHash | None = None
) -> ListAnswersResponse:
    size, order = request.page_size or 50, request.order or "newest"
    if not 0 < size <= _LARGEST_PAGE:
        raise InvalidRequest("page_size", f"must be from 0 to {_LARGEST_PAGE:,}")
    if order not in ORDERS:
        raise InvalidRequest("order", f"must be one of {', '.join(ORDERS)}")
    below, skipped = _place(request.page_token)
    # With no index to tempt it, the database reads the rows in their own order, which is several times quicker.
    conditions = [*window.within(turns, turns.c.hour + 0), *_chosen(connection, request, keyed_hash)]
    conditions += [turns.c.id < below] if below else []
    query = sa.select(*SHOWN).where(*conditions).order_by(*ORDERS[order], turns.c.id.desc())
    rows = connection.execute(query.offset(skipped).limit(size + 1)).all()
    token = ""
    if len(rows) > size:
        # Answers that come in meanwhile must not shift the pages.
        below = below or connection.execute(sa.select(sa.func.max(turns.c.id))).scalar_one() + 1
        token = f"{rows[size - 1].id}.0" if order == "newest" else f"{below}.{skipped + size}"
    return ListAnswersResponse(answers=map(summary_of, rows[:size]), next_page_token=token)


def of_session(connection: sa.Connection, session: int) -> list[AnswerSummary]:
    return [
        *map(summary_of, connection.execute(sa.select(*SHOWN).where(turns.c.session == session).order_by(turns.c.id)))
    ]


def summary_of(row: sa.Row[Any]) -> AnswerSummary:
    return AnswerSummary(**row._asdict() | {"marks": row.marks.split()})


def _chosen(
    connection: sa.Connection, request: ListAnswersRequest, keyed_hash: KeyedHash | None
) -> list[sa.ColumnElement[bool]]:
    search = " ".join(unicodedata.normalize("NFC", request.search).split())
    check_id("mark", request.mark)
    check_id("search", search)
    conditions = [turns.c.marks.contains(f" {request.mark} ", autoescape=True)] if request.mark else []
    if search:
        # SQLite's LIKE ignores case by itself, and is quicker without a call to lower() for each row.
        holds = turns.c.question.contains if connection.dialect.name == "sqlite" else turns.c.question.icontains
        ids = keyed_hash.stored_ids(search) if keyed_hash else [search]
        words = sa.and_(*(holds(word, autoescape=True) for word in search.split()))
        conditions.append(words | turns.c.request_id.in_(ids) | turns.c.session_id.in_(ids))
    return conditions


def _place(token: str) -> tuple[int, int]:
    below, _, skipped = (token or "0.0").partition(".")
    if not all(part.isdecimal() and len(part) < 18 for part in (below, skipped)):
        raise InvalidRequest("page_token", "is not one that was given out")
    return int(below), int(skipped)
