"""One model's part in a piece of work: its attempts, their time limits, and the retries between them."""

import asyncio
import math
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import structlog

from secondtake.v1 import attempt_pb2 as pb
from secondtake_core.config import CallsConfig
from secondtake_core.deadline import Deadline
from secondtake_core.providers.breaker import Entry
from secondtake_core.providers.cost import estimate_input_tokens, usage_of
from secondtake_core.providers.failures import Failure
from secondtake_core.providers.limiter import Slot
from secondtake_core.providers.models import Model
from secondtake_core.providers.provider import DEFAULT_MAX_TOKENS, Prompt, Reply, Stop

log = structlog.get_logger()


_FIRST_BACKOFF = 0.2
_LONGEST_WAIT_WITH_A_FALLBACK = 2.0
_RATE_LIMIT_MEMORY = 10.0
# OpenAI sends its token counts after the stop reason. A reply is whole without them.
_WAIT_FOR_USAGE = 0.25


@dataclass(frozen=True)
class Work:
    """One step or one criterion. Each provider call made for it is added to `attempts`, however it ends."""

    settings: CallsConfig
    deadline: Deadline
    attempts: list[pb.Attempt]
    step: str = ""
    criterion: str = ""
    # Behind live calls in a rate limit's queue, and waits there instead of going to the next model.
    background: bool = False
    # Models that have just failed this request elsewhere: each gets one attempt and little patience.
    suspects: frozenset[str] = frozenset()
    # Called whenever the reply that is winning has grown.
    on_text: Callable[[Reply], None] | None = None
    # Work of one kind shares its first-token times.
    kind: str = ""


class Lane:
    def __init__(
        self,
        model: Model,
        work: Work,
        entry: Entry = Entry.USUAL,
        has_fallback: bool = False,
        changed: Callable[[Lane], None] = lambda _: None,
    ) -> None:
        """`changed` is called when the lane begins to wait for a first token, and when one comes."""
        self.model = model
        self.entry = entry
        self.waiting_since: float | None = None
        self.speaking = False
        self.has_lost = False
        self._work = work
        self._has_fallback = has_fallback
        self._changed = changed
        # What each call in flight does when the lane loses.
        self._unfinished: list[Callable[[], None]] = []

    @property
    def is_suspect(self) -> bool:
        return self._work.settings.hedge and self._has_fallback and self.model.name in self._work.suspects

    def lose(self) -> None:
        """Another model spoke first. From now on this lane adds nothing to the work, even if it runs on."""
        self.has_lost = True
        for end in self._unfinished:
            end()

    async def run[Result](self, ask: Callable[[Lane], Awaitable[Result]]) -> Result:
        """Asks, and again where that can help. Each asking is one event for the breaker, whatever calls it makes."""
        breaker, tried = self.model.breaker, 0
        allowed = self._work.settings.attempts if self.entry is Entry.USUAL and not self.is_suspect else 1
        while True:
            if (pause := breaker.paused_until - time.monotonic()) > 0:
                if pause > self._patience():
                    raise Failure(pb.OUTCOME_RATE_LIMITED, f"paused by the provider for {pause:.0f} s more")
                await asyncio.sleep(pause)
                continue
            try:
                result = await ask(self)
            except Failure as failure:
                tried += 1
                self.speaking, self.waiting_since = False, None
                wait = self._learn_from(failure, tried)
                if wait is None or tried >= allowed or self.has_lost or breaker.is_open or wait > self._patience():
                    raise
                await asyncio.sleep(wait)
            else:
                breaker.succeeded()
                return result

    def _learn_from(self, failure: Failure, tried: int) -> float | None:
        """Tells the breaker. Returns the seconds until this model may be asked again, or None to leave it."""
        breaker, now = self.model.breaker, time.monotonic()
        was_open = breaker.is_open
        wait: float | None = random.uniform(0, _FIRST_BACKOFF * 2 ** (tried - 1))
        if failure.ours:
            pass
        elif failure.outcome == pb.OUTCOME_RATE_LIMITED:
            wait = wait if failure.retry_after is None else failure.retry_after
            breaker.pause(now, wait or 0)
        elif failure.outcome == pb.OUTCOME_NO_ACCESS:
            breaker.open(now)
        elif failure.outcome in (pb.OUTCOME_FAILED, pb.OUTCOME_SILENT):
            breaker.failed(now, self.entry)
        if breaker.is_open and not was_open:
            log.warning("breaker opened", model=self.model.name)
            for wake in list(self.model.watchers):
                wake()
        if failure.outcome == pb.OUTCOME_SILENT:
            return None if self._has_fallback and self._work.settings.hedge else 0.0
        return (
            wait if failure.outcome in (pb.OUTCOME_FAILED, pb.OUTCOME_RATE_LIMITED) and not failure.repeated else None
        )

    def _time_for_this_model(self) -> float:
        return self._work.deadline.left / (2 if self._has_fallback else 1)

    @property
    def _is_hurried(self) -> bool:
        return self._has_fallback and not self._work.background

    def _patience(self) -> float:
        """The longest that it is worth waiting for a turn at this model."""
        return (
            min(self._time_for_this_model(), _LONGEST_WAIT_WITH_A_FALLBACK)
            if self._is_hurried
            else self._time_for_this_model()
        )

    async def attempt(self, prompt: Prompt) -> Reply:
        """One call. The reply has text, and ended by itself or at the output limit. Raises `Failure` otherwise."""
        model, work = self.model, self._work
        if not work.deadline.left:
            raise Failure(pb.OUTCOME_OUT_OF_TIME, "the deadline passed")
        slot = await self._slot(prompt)
        reply, started = Reply(model.config.model), time.monotonic()
        attempt = pb.Attempt(model_name=model.name, step=work.step, criterion=work.criterion, start_time=time.time())
        attempt.outcome = pb.OUTCOME_CANCELLED
        work.attempts.append(attempt)

        def finish() -> None:
            attempt.model, attempt.seconds = reply.model, time.monotonic() - started
            # A provider bills what it has read, whether or not we stay for the reply.
            usage = usage_of(prompt, reply, model.config.price, was_read=attempt.outcome == pb.OUTCOME_CANCELLED)
            attempt.usage.CopyFrom(usage)

        self._unfinished.append(finish)
        try:
            await self._stream(prompt, reply)
            _check_whole(reply)
            attempt.outcome = pb.OUTCOME_OK
            return reply
        except Failure as failure:
            if not self.has_lost:
                attempt.outcome, attempt.error = failure.outcome, failure.summary
            if failure.outcome == pb.OUTCOME_RATE_LIMITED:
                model.rate_limited_until = time.monotonic() + max(failure.retry_after or 0, _RATE_LIMIT_MEMORY)
            log.warning("attempt failed", model=model.name, error=failure.summary, provider_says=failure.message)
            raise
        finally:
            self._unfinished.remove(finish)
            if not self.has_lost:
                finish()
            if model.limiter and slot:
                model.limiter.give_back(slot, attempt.usage.input_tokens + attempt.usage.output_tokens)

    async def _slot(self, prompt: Prompt) -> Slot | None:
        if self.model.limiter is None:
            return None
        tokens, asked = estimate_input_tokens(prompt) + (prompt.max_tokens or DEFAULT_MAX_TOKENS), time.monotonic()
        slot = await self.model.limiter.take(
            tokens, self._work.background, self._patience(), hopeful=not self._is_hurried
        )
        if slot is None or time.monotonic() - asked > 0.1:
            self.model.rate_limited_until = time.monotonic() + _RATE_LIMIT_MEMORY
        if slot is None:
            failure = Failure(pb.OUTCOME_RATE_LIMITED, "at its own rpm or tpm limit", ours=True)
            failure.repeated = True
            raise failure
        return slot

    async def _stream(self, prompt: Prompt, reply: Reply) -> None:
        model, work, loop = self.model, self._work, asyncio.get_running_loop()
        # The embedded model reads a long prompt slowly, and is not down meanwhile.
        usual = math.inf if model.config.provider == "local" else work.settings.first_token_timeout
        # A hedge leaves the next model its time without this one being cut short.
        allowed = min(usual, work.deadline.left if work.settings.hedge else self._time_for_this_model())
        out_of_time, began, spoke = allowed >= work.deadline.left, time.monotonic(), False
        next_renewal = 0.0

        def progressed() -> None:
            nonlocal usual, allowed, out_of_time, spoke, next_renewal
            if not spoke:
                spoke, self.speaking, self.waiting_since, now = True, True, None, time.monotonic()
                model.breaker.spoke(now)
                model.hedges.learn(work.kind, now - began)
                self._changed(self)
            if work.on_text and not self.has_lost:
                work.on_text(reply)
            # A new limit for each token would cost more than reading it.
            if (reply.stop or loop.time() >= next_renewal) and not limit.expired():
                usual = _WAIT_FOR_USAGE if reply.stop else work.settings.stall_timeout
                allowed = min(usual, self._time_for_this_model())
                out_of_time, next_renewal = allowed >= work.deadline.left, loop.time() + allowed / 100
                limit.reschedule(loop.time() + allowed)

        def outlive_the_caller() -> None:
            nonlocal allowed, out_of_time
            if not (spoke or limit.expired()) and usual < math.inf:
                allowed, out_of_time = usual, False
                limit.reschedule(loop.time() + began + usual - time.monotonic())

        if not self.speaking and self.waiting_since is None:
            self.waiting_since = began
            model.hedges.called()
            self._changed(self)
        self._unfinished.append(outlive_the_caller)
        try:
            async with asyncio.timeout(allowed) as limit:
                await model.provider.stream(prompt, reply, progressed)
        except (TimeoutError, Failure) as error:
            if reply.stop:
                return
            if isinstance(error, Failure):
                raise
            if out_of_time:
                raise Failure(pb.OUTCOME_OUT_OF_TIME, "the deadline passed") from None
            silence = "the stream stalled" if spoke else f"no first token in {allowed:.3g} s"
            # A limit that the caller's deadline shortened says nothing about the model.
            raise Failure(pb.OUTCOME_SILENT, silence, ours=allowed < usual) from None
        finally:
            self._unfinished.remove(outlive_the_caller)


def _check_whole(reply: Reply) -> None:
    if reply.stop is None:
        raise Failure(pb.OUTCOME_FAILED, "the stream was cut" if reply.parts else "the reply is malformed or empty")
    if not reply.text.strip():
        if reply.stop is Stop.LIMIT:
            raise Failure(pb.OUTCOME_UNFIT, "max_tokens ran out before any text")
        raise Failure(pb.OUTCOME_FAILED, "the reply has no text")
