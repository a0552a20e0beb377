"""Live requests during a rollout: each goes to its version and is observed, and some are run again in shadow."""

import asyncio
import time

import structlog

from secondtake import InvalidRequest, SecondtakeError
from secondtake.v1.rollout_pb2 import Regression, Rollout
from secondtake.v1.router_pb2 import AnswerRequest, AnswerResponse
from secondtake_core.versions import Version
from secondtake_router.observations import ERROR, measured
from secondtake_router.requests import Requests
from secondtake_router.rollouts import Rollouts
from secondtake_router.run import Call, Run

log = structlog.get_logger()

_MOST_SHADOWS = 200
# Time for the live reply to leave first.
_SHADOW_DELAY = 0.01


class Traffic:
    def __init__(self, requests: Requests, rollouts: Rollouts) -> None:
        self._requests = requests
        self._rollouts = rollouts
        self._shadows: set[asyncio.Task[None]] = set()

    async def answer(self, request: AnswerRequest, call: Call) -> AnswerResponse:
        choice = self._rollouts.choose(request)
        if (rollout := choice.rollout) is None:
            return (await self._requests.answer(request, call, choice.version))[0]
        try:
            response, run = await self._requests.answer(request, call, choice.version)
        except InvalidRequest, asyncio.CancelledError:
            # A prompt may need a variable that callers do not send, or take longer than they wait.
            if not choice.shadow:
                self._rollouts.observe(rollout, request, choice.version, ERROR)
            raise
        values = {} if run.repeated else measured(response, choice.version.task, time.time() - call.start_time)
        if not choice.shadow:
            self._rollouts.observe(rollout, request, choice.version, values)
        elif values and len(self._shadows) < _MOST_SHADOWS:
            shadow = asyncio.create_task(self._shadow(rollout, run, choice.shadow, values))
            self._shadows.add(shadow)
            shadow.add_done_callback(self._shadows.discard)
        return response

    async def aclose(self) -> None:
        for shadow in self._shadows:
            shadow.cancel()
        await asyncio.gather(*self._shadows, return_exceptions=True)

    async def _shadow(self, rollout: Rollout, run: Run, candidate: Version, live: dict[str, float]) -> None:
        await asyncio.sleep(_SHADOW_DELAY)
        began, own = time.time(), ERROR
        try:
            answer, _ = await self._requests.trial(run.given, candidate, "shadow", caller=run.call.caller)
        except InvalidRequest as error:
            log.warning("the candidate refuses a request that the base answered", field=error.field)
        except SecondtakeError:
            return
        else:
            own = measured(answer, candidate.task, time.time() - began)
            if live.get("pass_rate") and not own.get("pass_rate"):
                pair = Regression(request_id=run.request.request_id, shadow_request_id=answer.request_id)
                self._rollouts.note(rollout, pair)
        self._rollouts.observe(rollout, run.given, run.version, live)
        self._rollouts.observe(rollout, run.given, candidate, own)
