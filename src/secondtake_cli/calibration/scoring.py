"""Having labelled answers scored, by the judge service and by word overlap."""

import asyncio
import itertools
from collections.abc import Sequence
from contextlib import AsyncExitStack

import grpc

from secondtake import InvalidRequest, SecondtakeError
from secondtake.channel import OPERATOR_VARIABLE, Tls, async_channel, token_in, token_metadata
from secondtake.errors import from_rpc_error
from secondtake.v1.attempt_pb2 import Attempt
from secondtake.v1.judge_pb2 import ScoreRequest, WriteRubricRequest
from secondtake.v1.judge_pb2_grpc import JudgeServiceStub
from secondtake.v1.task_pb2 import Criterion, Task
from secondtake_cli.calibration.labelled import Labelled
from secondtake_cli.progress import log_only_errors, progress_bar
from secondtake_core.config import Config
from secondtake_core.criteria import RELEVANCE, needs_rubric
from secondtake_core.security import Role, Security
from secondtake_judge import overlap
lazy from secondtake_judge.service import serve_judge

_SECONDS_A_ROW = 600
# A judge that fails this many before it scores one is not going to.
_FAILURES_TO_GIVE_UP = 10


def by_overlap(row: Labelled, criterion: Criterion) -> float:
    share = (overlap.relevance if criterion.name == RELEVANCE else overlap.faithfulness)(row.inputs, row.steps)
    return round(criterion.min + share * (criterion.max - criterion.min), 6)


async def by_judge(
    rows: Sequence[Labelled], criterion: Criterion, task: Task, judge: str | Config, at_once: int
) -> list[Attempt]:
    """Sets the score of each row that can have one. `judge` is an address, or the config to start one from."""
    attempts, problems, left = list[Attempt](), list[str](), iter(rows)
    token, tls, done = token_in(OPERATOR_VARIABLE), Tls.from_environment(), itertools.count(1)

    async def work() -> None:
        for row in left:
            request = ScoreRequest(inputs=row.inputs, steps=row.steps, criteria=[criterion], background=True)
            request.MergeFrom(ScoreRequest(models=task.judge_models, guards=task.guards))
            try:
                response = await stub.Score(request, timeout=_SECONDS_A_ROW, metadata=metadata)
            except grpc.aio.AioRpcError as error:
                if not isinstance(named := from_rpc_error(error, "the judge"), InvalidRequest):
                    raise named from None
                problems.append(str(named))
            else:
                attempts.extend(response.attempts)
                row.score = next(iter(response.scores), None)
                problems.extend(filter(None, [response.problem]))
            show(next(done), len(rows))
            if len(problems) >= min(_FAILURES_TO_GIVE_UP, len(rows)) and not any(one.score for one in rows):
                raise SecondtakeError(f"the judge scores nothing: {problems[0]}")

    async with AsyncExitStack() as exits:
        if isinstance(judge, Config):
            log_only_errors()
            security = Security.for_one_command(judge)
            judge = await exits.enter_async_context(serve_judge(judge, "127.0.0.1", 0, security))
            token, tls = security.token(Role.operator), None
        metadata = token_metadata(token)
        stub = JudgeServiceStub(await exits.enter_async_context(async_channel(judge, tls)))
        if needs_rubric(criterion):
            try:
                written = await stub.WriteRubric(
                    WriteRubricRequest(criterion=criterion, models=task.judge_models), metadata=metadata
                )
            except grpc.aio.AioRpcError as error:
                raise from_rpc_error(error, "the judge") from None
            criterion.rubric.extend(written.rubric)
            attempts.extend(written.attempts)
        show = exits.enter_context(progress_bar("Judging"))
        workers = [asyncio.create_task(work()) for _ in range(at_once)]
        exits.callback(lambda: [worker.cancel() for worker in workers])
        await asyncio.gather(*workers)
    return attempts
