"""One judgement by one model: by its token probabilities where it gives them, otherwise by sampling."""

import asyncio
import time
from dataclasses import dataclass, replace
from statistics import fmean

from secondtake.v1.attempt_pb2 import OUTCOME_RATE_LIMITED, OUTCOME_UNFIT
from secondtake.v1.take_pb2 import METHOD_LOGPROBS, METHOD_SAMPLED, Method
from secondtake_core.config import JudgeConfig
from secondtake_core.providers.failures import Failure, NoLogprobs
from secondtake_core.providers.lane import Lane
from secondtake_core.providers.provider import Prompt, Reply, Stop
from secondtake_judge.ratings import Rating, read_rating, weighted_rating


@dataclass(frozen=True)
class Judgement:
    rating: float
    method: Method.ValueType
    model: str = ""
    model_name: str = ""
    samples: int = 0
    unweighted: float | None = None


async def judgement(lane: Lane, prompt: Prompt, settings: JudgeConfig) -> Judgement:
    """Raises `Failure` when the model gives no readable rating."""
    model, replies = lane.model, list[Reply]()
    if model.gives_logprobs and settings.method == "auto":
        try:
            reply = await lane.attempt(replace(prompt, logprobs=True))
        except NoLogprobs:
            model.gives_logprobs = False
        else:
            rating = _rating(reply)
            if not reply.tokens:
                model.gives_logprobs = False
            elif rating is None:
                raise _unreadable()
            elif (weighted := weighted_rating(rating, reply.tokens)) is not None:
                return Judgement(weighted, METHOD_LOGPROBS, reply.model, model.name, 1, rating.value)
            replies.append(reply)
    # Five calls for one would only deepen a rate limit.
    wanted = 1 if time.monotonic() < model.rate_limited_until else settings.samples
    samples = await asyncio.gather(*(_sample(lane, prompt) for _ in range(wanted - len(replies))))
    replies += [sample for sample in samples if isinstance(sample, Reply)]
    if ratings := [rating.value for rating in map(_rating, replies) if rating]:
        return Judgement(fmean(ratings), METHOD_SAMPLED, replies[0].model, model.name, len(ratings))
    failure = next((sample for sample in samples if isinstance(sample, Failure)), _unreadable())
    failure.repeated |= len(samples) > 1 and failure.outcome != OUTCOME_RATE_LIMITED
    raise failure


async def _sample(lane: Lane, prompt: Prompt) -> Reply | Failure:
    try:
        return await lane.attempt(prompt)
    except Failure as failure:
        return failure


def _rating(reply: Reply) -> Rating | None:
    # What was cut off might have changed the meaning of what came.
    return read_rating(reply.text) if reply.stop is Stop.COMPLETE else None


def _unreadable() -> Failure:
    return Failure(OUTCOME_UNFIT, "the reply holds no rating from 1 to 5")
