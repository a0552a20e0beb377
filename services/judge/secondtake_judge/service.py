"""JudgeService."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial

import structlog

from secondtake.v1 import judge_pb2, judge_pb2_grpc
from secondtake.v1.judge_pb2 import (
    ClassifyRequest,
    ClassifyResponse,
    ScoreRequest,
    ScoreResponse,
    WriteRubricRequest,
    WriteRubricResponse,
)
from secondtake_core import metrics
from secondtake_core.capacity import Capacity
from secondtake_core.config import Config, JudgeConfig
from secondtake_core.providers.failures import Failure
from secondtake_core.providers.lane import Work
from secondtake_core.providers.models import Limiters, Models
from secondtake_core.rpc.calls import Context, deadline_of, handling
from secondtake_core.rpc.server import Service, serving
from secondtake_core.security import Role, Security
from secondtake_judge.causes import classify
from secondtake_judge.rubrics import write_rubric
from secondtake_judge.scoring import checked_criteria, score

log = structlog.get_logger()

_NO_MODEL = "this judge has no model: it scores by word overlap"


class Judge(judge_pb2_grpc.JudgeServiceServicer):
    def __init__(self, models: Models, settings: JudgeConfig, capacity: Capacity) -> None:
        self._capacity = capacity
        self._models = models
        self._settings = settings

    async def Score(self, request: ScoreRequest, context: Context) -> ScoreResponse:
        with handling(context, "judge", request.request_id):
            with self._capacity.taken(request.background):
                response = await score(request, self._models, self._settings, deadline_of(context))
            response.open_breakers.extend(self._models.open_breakers("judge"))
            metrics.count_attempts("judge", response.attempts)
            log.info("scored", scores={one.criterion: one.value for one in response.scores})
            return response

    async def WriteRubric(self, request: WriteRubricRequest, context: Context) -> WriteRubricResponse:
        with handling(context, "judge", request.request_id):
            [criterion] = checked_criteria([request.criterion])
            if self._settings.method == "overlap":
                return WriteRubricResponse(problem=_NO_MODEL)
            work = Work(self._settings, deadline_of(context), [], criterion=criterion.name)
            try:
                rubric = await write_rubric(criterion, self._models.in_order(request.models), work)
            except Failure as failure:
                return WriteRubricResponse(attempts=work.attempts, problem=failure.summary)
            finally:
                metrics.count_attempts("judge", work.attempts)
            return WriteRubricResponse(rubric=rubric, attempts=work.attempts)

    async def Classify(self, request: ClassifyRequest, context: Context) -> ClassifyResponse:
        with handling(context, "judge", request.request_id):
            if self._settings.method == "overlap":
                return ClassifyResponse(problem=_NO_MODEL)
            work = Work(self._settings, deadline_of(context), [], criterion="cause", background=True, kind="cause")
            try:
                cause = await classify(request, self._models, work, self._settings.max_tokens)
            except Failure as failure:
                return ClassifyResponse(attempts=work.attempts, problem=failure.summary)
            finally:
                metrics.count_attempts("judge", work.attempts)
            return ClassifyResponse(cause=cause, attempts=work.attempts)


@asynccontextmanager
async def serve_judge(
    config: Config, host: str, port: int, security: Security, limiters: Limiters | None = None
) -> AsyncIterator[str]:
    models = Models(config, config.judge, config.judge_order, config.judge_models(), limiters)
    metrics.watch_breakers("judge", models.breakers)
    judge = Judge(models, config.judge, Capacity("judge", config.max_in_flight))
    # Operators calibrate it.
    service = Service(
        judge_pb2.DESCRIPTOR,
        partial(judge_pb2_grpc.add_JudgeServiceServicer_to_server, judge),
        [Role.service, Role.operator],
    )
    async with aclosing(models), serving([service], host, port, security) as address:
        yield address
