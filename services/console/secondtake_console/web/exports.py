"""The list of answers, and the figures by day, as CSV."""

from datetime import datetime

from aiohttp import web

from secondtake.v1 import console_pb2 as pb
from secondtake_console.web.pages import by_key, list_request
from secondtake_console.web.rendering import CONSOLE, download, scope_of
from secondtake_core.spreadsheet import BOM, csv_text
from secondtake_core.wording import NOTABLE

routes = web.RouteTableDef()

_TEXTS = ("request_id", "task", "version", "question")
_NUMBERS = ("relevance", "faithfulness", "cost_usd")


@routes.get("/answers.csv")
async def answers(request: web.Request) -> web.StreamResponse:
    console, asked = request.app[CONSOLE], list_request(request)
    asked.page_size, asked.page_token = 1000, ""

    def row(one: pb.AnswerSummary) -> list[object]:
        time = datetime.fromtimestamp(one.start_time, console.books.config.timezone).isoformat(" ", "seconds")
        marks = ", ".join(label for mark, (label, _) in NOTABLE.items() if mark in one.marks)
        numbers = [getattr(one, name) if one.HasField(name) else None for name in _NUMBERS]  # type: ignore[arg-type]
        return [time, *(getattr(one, name) for name in _TEXTS), marks, *numbers, round(one.seconds, 3)]

    found = await console.monitoring.ListAnswers(asked)
    response = web.StreamResponse(headers=download("answers.csv", "").headers)
    await response.prepare(request)
    await response.write((BOM + csv_text([["time", *_TEXTS, "marks", *_NUMBERS, "seconds"]])).encode())
    while True:
        await response.write(csv_text(map(row, found.answers)).encode())
        if not found.next_page_token:
            return response
        asked.page_token = found.next_page_token
        found = await console.monitoring.ListAnswers(asked)


@routes.get("/days.csv")
async def days(request: web.Request) -> web.StreamResponse:
    stats = await request.app[CONSOLE].monitoring.GetStats(pb.GetStatsRequest(scope=scope_of(request)))
    keys = [figure.key for figure in stats.total.figures if figure.unit != "state"]

    def row(day: pb.Figures) -> list[object]:
        values = {key: figure.value for key, figure in by_key(day).items() if figure.HasField("value")}
        return [day.scope.first_day, *map(values.get, keys)]

    return download("days.csv", BOM + csv_text([["day", *keys], *map(row, stats.days)]))
