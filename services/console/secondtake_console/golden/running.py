"""Putting a run's cases through the router and the judge. Each answer is stored as it comes."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import structlog

from secondtake import InvalidRequest, SecondtakeError
from secondtake.v1 import golden_pb2 as pb
from secondtake.v1.inputs_pb2 import Document, Inputs
from secondtake.v1.judge_pb2 import ScoreRequest
from secondtake.v1.task_pb2 import Criterion, Task
from secondtake.v1.trial_pb2 import RunTrialRequest
from secondtake_console.golden import grading, run_rows
from secondtake_console.golden.case_rows import StoredCase, image_of
from secondtake_console.golden.cases import request_of
from secondtake_console.golden.summary import finish
from secondtake_console.peers import Peers
from secondtake_core.criteria import FAITHFULNESS
from secondtake_core.store.database import Database
from secondtake_core.usage import summed
from secondtake_core.versions import stored_version

log = structlog.get_logger()

_CASES_AT_ONCE = 8


class _TakenOver(Exception):
    pass


class Running:
    def __init__(self, held: run_rows.Claim, database: Database, peers: Peers) -> None:
        self._held = held
        self._run = held.run
        self._database = database
        self._peers = peers
        # Whose criteria judge every answer.
        self._judged_as = held.run.base or held.run.version
        self._task = Task()

    async def to_the_end(self) -> None:
        run, left = self._run, [one for one in self._held.cases if not self._is_done(one)]
        run.done, problem = run.total - len(left), "it was stopped"
        try:
            self._task = (await self._database.run(partial(stored_version, hash=self._judged_as))).task
            async with asyncio.TaskGroup() as group:
                beating, queue = group.create_task(self._beat()), iter(left)
                await asyncio.wait([group.create_task(self._work(queue)) for _ in range(_CASES_AT_ONCE)])
                beating.cancel()
            finish(run, list(self._held.results.values()))
        except* (SecondtakeError, _TakenOver) as errors:
            problem = str(errors.exceptions[0])
        except* Exception as errors:  # Whatever it is, the run must not be left looking alive.
            log.error("a golden run crashed", error=type(errors.exceptions[0]).__name__)
            problem = "the console failed; its log has the cause"
        finally:
            if run.state != pb.RUN_STATE_FINISHED:
                run.state, run.problem = pb.RUN_STATE_INTERRUPTED, problem
            with suppress(SecondtakeError):
                await self._database.run(partial(run_rows.save_run, held=self._held))

    def _is_done(self, stored: StoredCase) -> bool:
        result = self._held.results.get(stored.case.id)
        return bool(result and (result.change or not self._run.base))

    async def _beat(self) -> None:
        while await self._database.run(partial(run_rows.save_run, held=self._held)):
            await asyncio.sleep(run_rows.SECONDS_BETWEEN_BEATS)
        raise _TakenOver

    async def _work(self, queue: Iterator[StoredCase]) -> None:
        for stored in queue:
            case, run = stored.case, self._run
            blank = pb.CaseResult(case_id=case.id, question=case.question or case.image or case.variables_json[:300])
            result = self._held.results.setdefault(case.id, blank)
            sides = [(run.version, result.trials), *([(run.base, result.base_trials)] if run.base else [])]
            for tries in (1, 2):
                for version, trials in sides:
                    if len(trials) < tries:
                        trials.append(await self._trial(stored, version))
                        await self._save(result, stored)
                if not (run.base and grading.needs_another_try(result)):
                    break
            run.done += 1
            if run.base:
                result.change = grading.change_in(result)
                await self._save(result, stored)

    async def _save(self, result: pb.CaseResult, stored: StoredCase) -> None:
        save = partial(run_rows.save_result, held=self._held, result=result.SerializeToString(), stored=stored)
        if not await self._database.run(save):
            raise _TakenOver

    async def _trial(self, stored: StoredCase, version: str) -> pb.Trial:
        case, request = stored.case, request_of(stored.case, self._run.task)
        if case.image:
            request.images.add(data=await self._database.run(partial(image_of, task=request.task, name=case.image)))
        began = time.monotonic()
        try:
            response = await self._peers.trial(
                RunTrialRequest(
                    version=version, judged_as=self._judged_as, request=request, user_hash=stored.user_hash or ""
                )
            )
        except InvalidRequest as error:
            return pb.Trial(grade=pb.GRADE_FAILED, refused=True, problems=[f"the request was refused: {error}"])
        seconds = time.monotonic() - began
        trial = grading.graded(case.expected, response, bool(self._task.criteria))
        trial.seconds = seconds
        if case.expected.reference and response.answer.outputs:
            await self._check_reference(trial, case, response.answer.text)
        return trial

    async def _check_reference(self, trial: pb.Trial, case: pb.Case, text: str) -> None:
        """An answer says all that the reference does if the reference is faithful to it."""
        request = ScoreRequest(
            request_id=trial.request_id,
            inputs=Inputs(question=case.question, documents=[Document(text=text)]),
            answer=case.expected.reference,
            criteria=[Criterion(name=FAITHFULNESS)],
            models=self._task.judge_models,
            guards=self._task.guards,
            background=True,
        )
        try:
            response = await self._peers.score(request)
        except SecondtakeError as error:
            scores, problem = [], str(error)
        else:
            scores, problem = list(response.scores), response.problem
            trial.usage.CopyFrom(summed([trial.usage, *(attempt.usage for attempt in response.attempts)]))
        grading.add_reference_score(trial, next(iter(scores), None), problem)
