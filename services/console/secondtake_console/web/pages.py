"""The overview, the list of answers, and the pages of one answer and one session."""

from collections.abc import Sequence
from functools import partial

import sqlalchemy as sa
from aiohttp import web

from secondtake import NotFound
from secondtake.v1 import console_pb2 as pb
from secondtake.v1.feedback_pb2 import Feedback
from secondtake_console import listing
from secondtake_console.web.rendering import CONSOLE, link, page, scope_of
from secondtake_core.store.record import Record, feedback_on, records_by_id
from secondtake_core.traces import walk
from secondtake_core.wording import NOTABLE

routes = web.RouteTableDef()

_HEADLINES = ("turns", "resolution.not_asked_again", "pass_rate", "abstention", "failed", "p95", "errors", "cost_usd")
_COLUMNS = (
    "sessions",
    "turns",
    "resolution.not_asked_again",
    "handoffs",
    "pass_rate",
    "abstention",
    "p95",
    "errors",
    "cost_usd",
)
_CHARTS = (
    ("Traffic", "bar", ("turns", "sessions", "failed")),
    ("Quality", "line", ("pass_rate", "resolution.not_asked_again", "abstention", "handoffs")),
    ("Time to answer", "line", ("p50", "p95")),
    ("Cost", "stack", ("writing_cost_usd", "judging_cost_usd")),
)
_MARKS = {"failed": "failed", "turn": "any turn", "session": "last of its session"} | {
    mark: label for mark, (label, _) in NOTABLE.items()
}


def by_key(part: pb.Figures) -> dict[str, pb.Figure]:
    return {figure.key: figure for figure in part.figures}


@routes.get("/")
async def overview(request: web.Request) -> web.Response:
    console = request.app[CONSOLE]
    stats = await console.monitoring.GetStats(pb.GetStatsRequest(scope=scope_of(request)))
    return page(
        request,
        "overview.html",
        stats=stats,
        scope=stats.total.scope,
        simulated=stats.simulated,
        by_key=by_key,
        headlines=_HEADLINES,
        columns=_COLUMNS,
        charts=[_chart(stats.days, *chart) for chart in _CHARTS],
        tasks=await console.books.task_names(),
    )


def _chart(days: Sequence[pb.Figures], title: str, kind: str, keys: Sequence[str]) -> dict[str, object]:
    figures = [by_key(day) for day in days]
    series = [
        {
            "label": figures[0][key].label,
            "data": [one[key].value if one[key].HasField("value") else None for one in figures],
            "links": [
                link("/answers", day.scope, mark=figures[0][key].mark, order=figures[0][key].order) for day in days
            ],
        }
        for key in keys
    ]
    labels = [day.scope.first_day[5:] for day in days]
    return {"title": title, "kind": kind, "unit": figures[0][keys[0]].unit, "labels": labels, "series": series}


def list_request(request: web.Request) -> pb.ListAnswersRequest:
    scope = request.app[CONSOLE].books.window(scope_of(request)).scope()
    mark, search, order, token = (request.query.get(name, "") for name in ("mark", "search", "order", "page"))
    return pb.ListAnswersRequest(scope=scope, mark=mark, search=search, order=order, page_token=token)


@routes.get("/answers")
async def answers(request: web.Request) -> web.Response:
    console, asked = request.app[CONSOLE], list_request(request)
    found = await console.monitoring.ListAnswers(asked)
    return page(
        request,
        "answers.html",
        asked=asked,
        found=found,
        scope=asked.scope,
        simulated=any("simulated" in one.marks for one in found.answers),
        marks=_MARKS | ({asked.mark: asked.mark.replace("_", " ")} if asked.mark not in ("", *_MARKS) else {}),
        tasks=await console.books.task_names(),
    )


@routes.get(r"/answers/{id:[1-9][0-9]{0,17}}")
async def answer(request: web.Request) -> web.Response:
    trace = (await request.app[CONSOLE].monitoring.GetTrace(pb.GetTraceRequest(id=int(request.match_info["id"])))).trace
    spans = list(walk(trace.root))
    start = min(span.start_time for _, span in spans)
    length = max(0.001, *(span.start_time + span.seconds - start for _, span in spans))
    return page(
        request,
        "trace.html",
        trace=trace,
        spans=spans,
        start=start,
        length=length,
        simulated="simulated" in trace.marks,
    )


@routes.get("/trace")
async def by_request_id(request: web.Request) -> web.Response:
    found = await request.app[CONSOLE].monitoring.GetTrace(
        pb.GetTraceRequest(request_id=request.query.get("request", ""))
    )
    raise web.HTTPSeeOther(f"/answers/{found.trace.id}")


@routes.get(r"/sessions/{id:[1-9][0-9]{0,17}}")
async def session(request: web.Request) -> web.Response:
    turns = await request.app[CONSOLE].books.read(partial(_session, session=int(request.match_info["id"])))
    if not turns:
        raise NotFound("session", "no turn of this session is stored")
    return page(request, "session.html", turns=turns, simulated=any("simulated" in one.marks for one, _, _ in turns))


def _session(connection: sa.Connection, session: int) -> list[tuple[pb.AnswerSummary, Record, list[Feedback]]]:
    summaries = {one.id: one for one in listing.of_session(connection, session)}
    feedback = feedback_on(connection, list(summaries))
    return [
        (summaries[record.row["id"]], record, [one for answer_id, one in feedback if answer_id == record.row["id"]])
        for record in records_by_id(connection, list(summaries))
    ]
