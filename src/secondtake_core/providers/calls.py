"""The one layer that retries and falls back. The SDKs' own retries are off."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import structlog

from secondtake.v1 import attempt_pb2 as pb
from secondtake_core.config import CallsConfig
from secondtake_core.deadline import Deadline
from secondtake_core.providers.cost import usage_of
from secondtake_core.providers.failures import Failure
from secondtake_core.providers.models import Model
from secondtake_core.providers.provider import Prompt, Reply, Stop

log = structlog.get_logger()

_Result = TypeVar("_Result")

_FIRST_BACKOFF = 0.2
_LONGEST_WAIT_WITH_A_FALLBACK = 2.0
_RATE_LIMIT_MEMORY = 10.0
# OpenAI sends its token counts after the stop reason. A reply is whole without them.
_WAIT_FOR_USAGE = 0.25
# Asking another model would not change these.
_FINAL = (pb.OUTCOME_REJECTED, pb.OUTCOME_REFUSED, pb.OUTCOME_OUT_OF_TIME)


@dataclass
class Calls:
    """The provider calls made for one step or one criterion. Each is added to `attempts`, however it ends."""

    settings: CallsConfig
    deadline: Deadline
    attempts: list[pb.Attempt]
    step: str = ""
    criterion: str = ""
    _has_fallback: bool = field(default=False, init=False)

    async def with_fallback(self, models: Sequence[Model], ask: Callable[[Model], Awaitable[_Result]]) -> _Result:
        """Asks each model in turn, again where that can help. Raises a `Failure` that names every model's cause."""
        causes: list[str] = []
        for model in models:
            self._has_fallback = model is not models[-1]
            try:
                return await self._with_retries(model, ask)
            except Failure as failure:
                causes.append(f"{model.name}: {failure.summary}")
                last = failure
                if failure.outcome in _FINAL:
                    break
        raise Failure(last.outcome, "; ".join(causes), message=last.message)

    async def _with_retries(self, model: Model, ask: Callable[[Model], Awaitable[_Result]]) -> _Result:
        tried = 0
        while True:
            try:
                return await ask(model)
            except Failure as failure:
                tried += 1
                wait = wait_before_retry(failure, tried, self._has_fallback)
                if wait is None or tried >= self.settings.attempts or wait >= self._time_for_this_model():
                    raise
            await asyncio.sleep(wait)

    def _time_for_this_model(self) -> float:
        return self.deadline.left / 2 if self._has_fallback else self.deadline.left

    async def attempt(self, model: Model, prompt: Prompt) -> Reply:
        """One call. The reply has text, and ended by itself or at the output limit. Raises `Failure` otherwise."""
        if not self.deadline.left:
            raise Failure(pb.OUTCOME_OUT_OF_TIME, "the deadline passed")
        reply, started = Reply(model.config.model), time.monotonic()
        attempt = pb.Attempt(model_name=model.name, step=self.step, criterion=self.criterion, start_time=time.time())
        self.attempts.append(attempt)
        try:
            await self._stream(model, prompt, reply)
            _check_whole(reply)
            attempt.outcome = pb.OUTCOME_OK
            return reply
        except Failure as failure:
            attempt.outcome, attempt.error = failure.outcome, failure.summary
            if failure.outcome == pb.OUTCOME_RATE_LIMITED:
                model.rate_limited_until = time.monotonic() + max(failure.retry_after or 0, _RATE_LIMIT_MEMORY)
            log.warning("attempt failed", model=model.name, error=failure.summary, provider_says=failure.message)
            raise
        finally:
            attempt.model, attempt.seconds = reply.model, time.monotonic() - started
            attempt.usage.CopyFrom(usage_of(prompt, reply, model.config.price))

    async def _stream(self, model: Model, prompt: Prompt, reply: Reply) -> None:
        loop = asyncio.get_running_loop()
        first_token = min(self.settings.first_token_timeout, self._time_for_this_model())
        if model.config.provider == "local":
            # It reads a long prompt slowly, and is not down meanwhile.
            first_token = self.deadline.left
        out_of_time = first_token >= self.deadline.left

        def progressed() -> None:
            nonlocal out_of_time
            wait = min(_WAIT_FOR_USAGE if reply.stop else self.settings.stall_timeout, self._time_for_this_model())
            if not limit.expired():
                out_of_time = wait >= self.deadline.left
                limit.reschedule(loop.time() + wait)

        try:
            async with asyncio.timeout(first_token) as limit:
                await model.provider.stream(prompt, reply, progressed)
        except (TimeoutError, Failure) as error:
            if reply.stop:
                return
            if isinstance(error, Failure):
                raise
            if out_of_time:
                raise Failure(pb.OUTCOME_OUT_OF_TIME, "the deadline passed") from None
            silence = "the stream stalled" if reply.parts else f"no first token in {first_token:.3g} s"
            raise Failure(pb.OUTCOME_SILENT, silence) from None


def _check_whole(reply: Reply) -> None:
    if reply.stop is None:
        raise Failure(pb.OUTCOME_FAILED, "the stream was cut" if reply.parts else "the reply is malformed or empty")
    if not reply.text.strip():
        if reply.stop is Stop.LIMIT:
            raise Failure(pb.OUTCOME_UNFIT, "max_tokens ran out before any text")
        raise Failure(pb.OUTCOME_FAILED, "the reply has no text")


def wait_before_retry(failure: Failure, tried: int, has_fallback: bool) -> float | None:
    """Seconds until the same model is asked again, or None to leave it."""
    if failure.repeated:
        return None
    if failure.outcome == pb.OUTCOME_RATE_LIMITED and failure.retry_after is not None:
        return None if has_fallback and failure.retry_after > _LONGEST_WAIT_WITH_A_FALLBACK else failure.retry_after
    if failure.outcome in (pb.OUTCOME_FAILED, pb.OUTCOME_RATE_LIMITED):
        return random.uniform(0, _FIRST_BACKOFF * 2 ** (tried - 1))
    return 0.0 if failure.outcome == pb.OUTCOME_SILENT and not has_fallback else None
