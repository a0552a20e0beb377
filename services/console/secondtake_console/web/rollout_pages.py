"""Rollouts: old against new, and moving them on."""

from aiohttp import web

from secondtake import InvalidRequest
from secondtake.v1 import rollout_pb2 as pb
from secondtake_console.web.rendering import CONSOLE, form_of, page
from secondtake_core.rollout.stages import UNDER_WAY, next_share

routes = web.RouteTableDef()


@routes.get("/rollouts")
async def rollouts(request: web.Request) -> web.Response:
    console = request.app[CONSOLE]
    statuses = (await console.rollouts.ListRollouts(pb.ListRolloutsRequest())).statuses
    busy = {one.rollout.task for one in statuses if one.rollout.stage in UNDER_WAY}
    idle = [task for task in await console.books.task_names() if task not in busy]
    return page(
        request,
        "rollouts.html",
        statuses=statuses,
        busy=busy,
        idle=idle,
        next_share=next_share,
        simulated=await console.books.is_simulated(),
    )


@routes.post("/rollouts/{action:start|advance|abort}")
async def act(request: web.Request) -> web.Response:
    rollouts, form, action = request.app[CONSOLE].rollouts, await form_of(request), request.match_info["action"]
    try:
        share, events = float(form["shadow"] or 10) / 100, int(form["events"][:9] or 0)
    except ValueError:
        raise InvalidRequest("shadow", "must be a number from 0 to 100") from None
    if action == "start":
        await rollouts.StartRollout(
            pb.StartRolloutRequest(task=form["task"], shadow_share=share, skip_gate=bool(form["skip_gate"]))
        )
    elif action == "advance":
        await rollouts.AdvanceRollout(
            pb.AdvanceRolloutRequest(task=form["task"], force=bool(form["force"]), events=events)
        )
    else:
        await rollouts.AbortRollout(pb.AbortRolloutRequest(task=form["task"], reason=form["reason"]))
    raise web.HTTPSeeOther("/rollouts")
