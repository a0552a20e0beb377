"""The failure queue, its causes, and one group."""

from aiohttp import web

from secondtake.v1 import failures_pb2 as pb
from secondtake_console.failures.export import MOST_GROUPS, groups_as_csv
from secondtake_console.web.rendering import CONSOLE, download, form_of, page, scope_of
from secondtake_core.names import CAUSES, GROUP_STATES, number_of

routes = web.RouteTableDef()

_GROUP = r"/failures/{id:[1-9][0-9]{0,8}}"
_LONG_LIST = 500


def _asked(request: web.Request, limit: int) -> pb.ListGroupsRequest:
    state = request.query.get("state", "open")
    return pb.ListGroupsRequest(
        scope=scope_of(request),
        state=number_of("state", "" if state == "all" else state, GROUP_STATES),
        cause=number_of("cause", request.query.get("cause", ""), CAUSES),
        limit=limit,
    )


@routes.get("/failures")
async def queue(request: web.Request) -> web.Response:
    console = request.app[CONSOLE]
    found = await console.failures.ListGroups(_asked(request, _LONG_LIST if "more" in request.query else 0))
    return page(
        request,
        "failures.html",
        found=found,
        causes=await console.failures.GetCauses(pb.GetCausesRequest(scope=found.scope)),
        scope=found.scope,
        simulated=await console.books.is_simulated(),
        kept={"state": request.query.get("state", "open"), "cause": request.query.get("cause", "")},
        tasks=await console.books.task_names(),
    )


@routes.get("/failures.csv")
async def export(request: web.Request) -> web.Response:
    found = await request.app[CONSOLE].failures.ListGroups(_asked(request, MOST_GROUPS))
    return download("failures.csv", groups_as_csv(found.groups))


@routes.get(_GROUP)
async def group(request: web.Request) -> web.Response:
    found = await request.app[CONSOLE].failures.GetGroup(pb.GetGroupRequest(id=int(request.match_info["id"])))
    simulated = any("simulated" in one.answer.marks for one in found.failures)
    return page(request, "group.html", group=found.group, failures=found.failures, simulated=simulated)


@routes.post(_GROUP)
async def update(request: web.Request) -> web.Response:
    form = await form_of(request)
    state, cause = number_of("state", form["state"], GROUP_STATES), number_of("cause", form["cause"], CAUSES)
    await request.app[CONSOLE].failures.UpdateGroup(
        pb.UpdateGroupRequest(id=int(request.match_info["id"]), state=state, cause=cause)
    )
    raise web.HTTPSeeOther(request.path)
