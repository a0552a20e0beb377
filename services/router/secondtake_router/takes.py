"""Getting a take written and scored. A service that fails leaves its mark on the take and raises nothing."""

import asyncio
from collections.abc import Sequence

from secondtake import InvalidRequest, SecondtakeError, Unavailable
from secondtake.v1.attempt_pb2 import OUTCOME_CANCELLED, Attempt, Usage
from secondtake.v1.generator_pb2 import WriteRequest
from secondtake.v1.judge_pb2 import ScoreRequest
from secondtake.v1.take_pb2 import VERDICT_UNAVAILABLE, Score, Take
from secondtake.v1.task_pb2 import Criterion
from secondtake_core.inputs import leave_out_dropped, raise_if_rejected
from secondtake_core.stages import JUDGE, WRITE, timed
from secondtake_core.usage import estimate_tokens
from secondtake_router.decisions import grade, has_text, judged_by_other_models, models_that_failed
from secondtake_router.peers import Peers
from secondtake_router.rubrics import Rubrics
from secondtake_router.run import Run


def _cut_off(run: Run, label: str, written: str) -> Take:
    """A take whose caller left. The generator's own count went with the call, so its usage is an estimate."""
    inputs = run.inputs
    read = [inputs.question, inputs.variables_json, run.task.steps[0].system, run.task.steps[0].prompt]
    read += [one.text for one in inputs.documents] + [one.text for one in inputs.history]
    usage = Usage(input_tokens=estimate_tokens("".join(read)), output_tokens=estimate_tokens(written), estimated=True)
    attempt = Attempt(outcome=OUTCOME_CANCELLED, usage=usage)
    return Take(label=label, verdict=VERDICT_UNAVAILABLE, problem="the caller left", attempts=[attempt])


class Takes:
    def __init__(self, peers: Peers, rubrics: Rubrics) -> None:
        self._peers = peers
        self._rubrics = rubrics

    async def write(self, run: Run, label: str, after: Take | None = None) -> Take:
        """Adds a take to `run`. Only for the first does a caller's mistake raise, since there is no answer to lose."""
        run.audience.progress("writing", label)
        # Take B is shown only if it wins.
        live = run.task.live and run.audience.is_watching and after is None and not run.task.steps[-1].schema_json
        asked, own = WriteRequest(), Take()
        run.fill(request := asked.request)
        request.live = live
        request.earlier_findings.extend(finding for finding in (after.findings if after else ()) if finding.retake)
        try:
            with timed(own.stages, WRITE):
                take = await self._peers.generate(asked, run.deadline, run.audience.show)
        except asyncio.CancelledError:
            run.takes.append(_cut_off(run, label, run.audience.text if live else ""))
            run.takes[-1].MergeFrom(own)
            raise
        except (Unavailable, InvalidRequest) as error:
            if isinstance(error, InvalidRequest) and after is None:
                raise
            take = Take(verdict=VERDICT_UNAVAILABLE, problem=str(error))
        take.label = label
        take.MergeFrom(own)
        run.takes.append(take)
        if live:
            run.audience.show(take.steps[-1].output if has_text(take) else "")
        if after is None:
            raise_if_rejected(take)
        return take

    async def judge(self, run: Run, take: Take) -> None:
        """Scores the take on the criteria that it has no score for, and grades it."""
        if not has_text(take):
            return
        scored = {score.criterion for score in take.scores}
        if missing := [criterion for criterion in run.task.criteria if criterion.name not in scored]:
            run.audience.progress("judging", take.label)
            scores, take.problem = await self._score(run, take, missing, run.task.judge_models)
            take.scores.extend(scores)
        grade(take, run.task)

    async def judge_as(self, run: Run, take: Take, like: Take) -> None:
        """Scores `take` again wherever another model scored `like`: two judges' scales do not compare."""
        models = judged_by_other_models(take, like)
        again = await asyncio.gather(
            *(self._score(run, take, [one], [models[one.name]]) for one in run.task.criteria if one.name in models)
        )
        for score in (score for scores, _ in again for score in scores):
            old = next((old for old in take.scores if old.criterion == score.criterion), None)
            if old:
                take.replaced_scores.append(old)
            (old or take.scores.add()).CopyFrom(score)
        if len(take.scores) == len(run.task.criteria):
            take.problem = ""
        grade(take, run.task)

    async def _score(
        self, run: Run, take: Take, criteria: Sequence[Criterion], models: Sequence[str]
    ) -> tuple[Sequence[Score], str]:
        """The scores that could be had, and why any could not. The judge's attempts are added to the take."""
        try:
            ready, problems = await self._rubrics.complete(run, criteria, take)
            if not ready:
                return (), "; ".join(problems)
            request = ScoreRequest(request_id=run.request.request_id, steps=take.steps, criteria=ready, models=models)
            request.inputs.CopyFrom(run.inputs)
            # The instructions hold the variables that the generator really used.
            request.inputs.variables_json, request.masked = "", True
            request.background = run.request.background
            request.suspects.extend(models_that_failed(take))
            leave_out_dropped(request.inputs, take)
            with timed(take.stages, JUDGE):
                response = await self._peers.score(request, run.deadline)
        except SecondtakeError as error:
            return (), str(error)
        take.attempts.extend(response.attempts)
        take.open_breakers.extend(set(response.open_breakers) - set(take.open_breakers))
        return response.scores, "; ".join(filter(None, [*problems, response.problem]))
