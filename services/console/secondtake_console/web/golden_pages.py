"""A task's golden set and its runs, and one run."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from pathlib import Path, PurePosixPath
from zoneinfo import ZoneInfo

from aiohttp import web

from secondtake import InvalidRequest
from secondtake.v1 import golden_pb2 as pb
from secondtake_console.golden import files
from secondtake_console.golden.grading import deciding, is_notable
from secondtake_console.web.rendering import CONSOLE, download, form_of, link, page

routes = web.RouteTableDef()

_WEEKS = 12
_MOST_SHOWN = 300
_SET_SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".json")


@routes.get("/golden")
async def golden(request: web.Request) -> web.Response:
    console = request.app[CONSOLE]
    tasks = await console.books.task_names()
    task = request.query.get("task") or tasks[0]
    runs = (await console.golden.ListRuns(pb.ListRunsRequest(task=task))).runs
    return page(
        request,
        "golden.html",
        task=task,
        tasks=tasks,
        simulated=await console.books.is_simulated(),
        cases=(await console.golden.ListCases(pb.ListCasesRequest(task=task))).cases,
        runs=runs,
        trend=_trend(runs, console.books.config.timezone),
        expectations=files.expectations,
        most=_MOST_SHOWN,
    )


def _trend(runs: Sequence[pb.GoldenRun], zone: ZoneInfo) -> dict[str, object] | None:
    """Each week's last pass rate, of the version that was live and of any other."""

    def monday(moment: float) -> date:
        day = datetime.fromtimestamp(moment, zone).date()
        return day - timedelta(day.weekday())

    finished = [run for run in reversed(runs) if run.state == pb.RUN_STATE_FINISHED]
    if not finished:
        return None
    points = {
        (version == run.live, monday(run.start_time)): (figures[0].value, f"/golden/runs/{run.id}")
        for run in finished
        for version, figures in ((run.base, run.base_figures), (run.version, run.figures))
        if version
    }
    weeks = [monday(finished[-1].start_time) - timedelta(weeks=back) for back in reversed(range(_WEEKS))]
    series = []
    for label, live in (("Live version", True), ("Candidate", False)):
        data, links = zip(*(points.get((live, week), (None, None)) for week in weeks), strict=True)
        series.append({"label": label, "data": data, "links": links})
    return {"kind": "bar", "unit": "share", "labels": [f"{week:%m-%d}" for week in weeks], "series": series}


@routes.get("/golden.{kind:csv|jsonl}")
async def export(request: web.Request) -> web.Response:
    found = await request.app[CONSOLE].golden.ListCases(pb.ListCasesRequest(task=request.query.get("task", "")))
    kind = request.match_info["kind"]
    return download(f"golden.{kind}", (files.as_csv if kind == "csv" else files.as_json_lines)(found.cases))


@routes.post("/golden/add")
async def add(request: web.Request) -> web.Response:
    form = await form_of(request)
    if not (form["answer"].isdecimal() and len(form["answer"]) < 19):
        raise InvalidRequest("answer", "must be a record's id")
    expected = pb.Expected(reference=form["reference"], should_abstain=bool(form["should_abstain"]))
    for name in ("must", "must_not", "should_find"):
        getattr(expected, name).extend(form[name].splitlines())
    added = await request.app[CONSOLE].golden.AddCase(
        pb.AddCaseRequest(answer_id=int(form["answer"]), expected=expected)
    )
    raise web.HTTPSeeOther(link("/golden", task=added.task))


@routes.post("/golden/import")
async def import_files(request: web.Request) -> web.Response:
    golden, form = request.app[CONSOLE].golden, await form_of(request)
    sent = {one.filename: one.file.read() for one in (await request.post()).values() if isinstance(one, web.FileField)}
    if len(sets := [name for name in sent if name.lower().endswith(_SET_SUFFIXES)]) != 1:
        raise InvalidRequest("file", "choose one CSV or JSON Lines file, with any images that it names")
    placed = files.cases_in(Path(sets[0]), sent[sets[0]])
    for name in {case.image for _, case in placed}:
        # A browser sends no folders.
        if data := sent.get(PurePosixPath(name).name):
            await golden.PutImage(pb.PutImageRequest(task=form["task"], name=name, data=data))
    await files.put_all(golden.PutCases, form["task"], placed, bool(form["replace"]))
    raise web.HTTPSeeOther(link("/golden", task=form["task"]))


@routes.post("/golden/remove")
async def remove(request: web.Request) -> web.Response:
    form = await form_of(request)
    await request.app[CONSOLE].golden.RemoveCase(pb.RemoveCaseRequest(task=form["task"], id=form["id"]))
    raise web.HTTPSeeOther(link("/golden", task=form["task"]))


@routes.post("/golden/runs")
async def start(request: web.Request) -> web.Response:
    form = await form_of(request)
    started = await request.app[CONSOLE].golden.StartRun(
        pb.StartRunRequest(task=form["task"], version=form["version"], base=form["base"])
    )
    raise web.HTTPSeeOther(f"/golden/runs/{started.run.id}")


@routes.get(r"/golden/runs/{id:[1-9][0-9]{0,8}}")
async def run(request: web.Request) -> web.Response:
    found = await request.app[CONSOLE].golden.GetRun(pb.GetRunRequest(id=int(request.match_info["id"])))
    return page(
        request,
        "run.html",
        run=found.run,
        results=found.results,
        simulated=await request.app[CONSOLE].books.is_simulated(),
        deciding=deciding,
        is_notable=is_notable,
        most=_MOST_SHOWN,
    )
