"""One answer's scores, every criterion at once."""

import asyncio
from collections.abc import Sequence
from functools import partial

from secondtake import InvalidRequest
from secondtake.v1.attempt_pb2 import OUTCOME_UNFIT, Attempt
from secondtake.v1.judge_pb2 import ScoreRequest, ScoreResponse
from secondtake.v1.take_pb2 import METHOD_OVERLAP, Score, StepOutput
from secondtake.v1.task_pb2 import Criterion
from secondtake_core.config import JudgeConfig
from secondtake_core.criteria import BUILT_IN, RELEVANCE, completed, is_built_in, needs_rubric
from secondtake_core.deadline import Deadline
from secondtake_core.guards.entry import enter
from secondtake_core.guards.policy import policy_of
from secondtake_core.images import prepare_images
from secondtake_core.providers.failures import Failure
from secondtake_core.providers.fallback import with_fallback
from secondtake_core.providers.lane import Work
from secondtake_core.providers.models import Models
from secondtake_core.providers.provider import Prompt
from secondtake_core.threads import off_the_loop_if_large
from secondtake_judge import overlap, prompts
from secondtake_judge.geval import Judgement, judgement
from secondtake_judge.rubrics import rubric_for, write_rubric

# Enough to tell what a photo shows, at a small part of its tokens.
_LONGEST_SIDE = 512


async def score(request: ScoreRequest, models: Models, settings: JudgeConfig, deadline: Deadline) -> ScoreResponse:
    criteria, steps, inputs = checked_criteria(request.criteria), _steps(request), request.inputs
    if not request.masked:
        await _mask(request, steps)
    attempts: list[Attempt] = []
    if settings.method == "overlap":
        judgements = [await asyncio.to_thread(_by_overlap, criterion, request, steps) for criterion in criteria]
    else:
        order = models.in_order(request.models)
        pictures = await prepare_images(inputs.images, _LONGEST_SIDE)
        material = prompts.material(inputs, steps)

        async def by_model(criterion: Criterion) -> Judgement | Failure:
            work = Work(
                settings,
                deadline,
                attempts,
                criterion=criterion.name,
                background=request.background,
                suspects=frozenset(request.suspects),
                kind="picture" if pictures else "text",
            )
            try:
                if needs_rubric(criterion):
                    criterion.rubric.extend(await write_rubric(criterion, order, work))
                question = prompts.question_for(criterion.name, rubric_for(criterion, bool(inputs.documents)))
                user = f"{material}\n\n{question}"
                prompt = Prompt(prompts.SYSTEM, user, pictures=pictures, max_tokens=settings.max_tokens)
                return await with_fallback(work, order, partial(judgement, prompt=prompt, settings=settings))
            except Failure as failure:
                return failure

        judgements = await asyncio.gather(*map(by_model, criteria))
    results = list(zip(criteria, judgements, strict=True))
    return ScoreResponse(
        scores=[_score(criterion, result) for criterion, result in results if isinstance(result, Judgement)],
        attempts=attempts,
        problem="; ".join(f"no {one.name} score ({result})" for one, result in results if isinstance(result, Failure)),
    )


def checked_criteria(given: Sequence[Criterion]) -> list[Criterion]:
    try:
        criteria = [completed(criterion) for criterion in given or [Criterion(name=name) for name in BUILT_IN]]
    except ValueError as error:
        raise InvalidRequest("criteria", str(error)) from None
    if len({criterion.name for criterion in criteria}) < len(criteria):
        raise InvalidRequest("criteria", "two criteria have the same name")
    return criteria


def _steps(request: ScoreRequest) -> Sequence[StepOutput]:
    if bool(request.answer.strip()) == bool(request.steps):
        raise InvalidRequest("answer", "send the text to score in either `answer` or `steps`")
    return request.steps or [StepOutput(output=request.answer)]


async def _mask(request: ScoreRequest, steps: Sequence[StepOutput]) -> None:
    texts = [("steps", text) for step in steps for text in (step.instruction, step.output)]
    entered = await off_the_loop_if_large(request, lambda: enter(request.inputs, policy_of(request.guards), texts))
    masked = iter(entered.others)
    for step in steps:
        step.instruction, step.output = next(masked), next(masked)


def _by_overlap(criterion: Criterion, request: ScoreRequest, steps: Sequence[StepOutput]) -> Judgement | Failure:
    if not is_built_in(criterion):
        return Failure(OUTCOME_UNFIT, "word overlap scores only the built-in criteria")
    if request.inputs.images:
        return Failure(OUTCOME_UNFIT, "word overlap cannot see images")
    share = (overlap.relevance if criterion.name == RELEVANCE else overlap.faithfulness)(request.inputs, steps)
    return Judgement(1 + 4 * share, METHOD_OVERLAP)


def _score(criterion: Criterion, result: Judgement) -> Score:
    def scaled(rating: float) -> float:
        # Rounded, or a value that is exactly on its threshold could miss it by 1e-16.
        return round(criterion.min + (rating - 1) / 4 * (criterion.max - criterion.min), 6)

    return Score(
        criterion=criterion.name,
        value=scaled(result.rating),
        unweighted=scaled(result.unweighted) if result.unweighted else None,
        threshold=criterion.threshold,
        method=result.method,
        model=result.model,
        model_name=result.model_name,
        samples=result.samples,
    )
