"""Holding a model's `rpm` and `tpm` on our side."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

_MINUTE = 60.0
LONGEST_QUEUE = 1000


@dataclass(eq=False)
class Slot:
    """One call's share of the minute. `tokens` is the most that it can use until it is given back."""

    tokens: int
    granted: Callable[[], None] = field(repr=False)
    background: bool = False
    at: float | None = None
    given_back: bool = False


def _nothing() -> None:
    pass


class Window:
    """The calls of the last minute, and two queues for the next. The time is passed in."""

    def __init__(self, rpm: int | None, tpm: int | None) -> None:
        self._rpm, self._tpm = rpm or math.inf, tpm or math.inf
        self._made: deque[Slot] = deque()
        self._tokens = 0
        self._live: deque[Slot] = deque()
        self._background: deque[Slot] = deque()

    @property
    def waiting(self) -> int:
        return len(self._live) + len(self._background)

    def ask(self, now: float, slot: Slot, patience: float, hopeful: bool = False) -> bool:
        """Queues the slot, unless its queue is full or it would wait for longer than `patience`.

        Most calls use far fewer tokens than they hold. A `hopeful` caller counts on that, and any other does not.
        """
        self.advance(now)
        # A call that is larger than the whole minute would otherwise never go.
        slot.tokens = int(min(slot.tokens, self._tpm))
        queue = self._background if slot.background else self._live
        ahead = [*self._live, *self._background] if slot.background else list(self._live)
        if len(queue) >= LONGEST_QUEUE or self._wait(now, ahead, slot, hopeful) > patience:
            return False
        queue.append(slot)
        self.advance(now)
        return True

    def give_back(self, now: float, slot: Slot, used: int) -> None:
        """Ends a slot, waiting or granted. A granted one counts for `used` tokens from now on."""
        self.advance(now)
        if slot.at is None:
            (self._background if slot.background else self._live).remove(slot)
        elif slot.at + _MINUTE > now:
            self._tokens += used - slot.tokens
            slot.tokens, slot.given_back = used, True
        self.advance(now)

    def advance(self, now: float) -> float | None:
        """Grants what fits, in order. Returns the seconds until more may fit, if anything still waits."""
        while self._made and (self._made[0].at or 0) + _MINUTE <= now:
            self._tokens -= self._made.popleft().tokens
        while queue := self._live or self._background:
            if len(self._made) >= self._rpm or self._tokens + queue[0].tokens > self._tpm:
                return (self._made[0].at or 0) + _MINUTE - now
            slot = queue.popleft()
            slot.at = now
            self._made.append(slot)
            self._tokens += slot.tokens
            # The slot is remembered for a minute, and its caller need not be.
            granted, slot.granted = slot.granted, _nothing
            granted()
        return None

    def _wait(self, now: float, ahead: list[Slot], slot: Slot, hopeful: bool) -> float:
        def held(other: Slot) -> int:
            return 0 if hopeful and not other.given_back else other.tokens

        calls = len(self._made) + len(ahead) + 1
        if calls <= self._rpm and self._tokens + slot.tokens <= self._tpm and not ahead:
            return 0.0
        tokens = slot.tokens + sum(map(held, [*self._made, *ahead]))
        until = now
        for made in self._made:
            if calls <= self._rpm and tokens <= self._tpm:
                break
            calls, tokens, until = calls - 1, tokens - held(made), (made.at or 0) + _MINUTE
        further_minutes = math.ceil(max(calls / self._rpm, tokens / self._tpm, 1)) - 1
        return until - now + _MINUTE * further_minutes


class Limiter:
    def __init__(self, rpm: int | None, tpm: int | None) -> None:
        self._window = Window(rpm, tpm)
        self._timer: asyncio.TimerHandle | None = None
        # Slots that are waiting or granted, and not given back.
        self.held = 0

    async def take(self, tokens: int, background: bool, patience: float, hopeful: bool) -> Slot | None:
        """None when the call would wait for too long. Any other result must be handed to `give_back`."""
        granted = asyncio.Event()
        slot = Slot(tokens, granted.set, background)
        if not self._window.ask(time.monotonic(), slot, patience, hopeful):
            return None
        self.held += 1
        self._advance()
        try:
            if not granted.is_set():
                await asyncio.wait_for(granted.wait(), patience)
        except BaseException as error:
            self.give_back(slot, 0)
            if not isinstance(error, TimeoutError):
                raise
            return None
        return slot

    def give_back(self, slot: Slot, used: int) -> None:
        self.held -= 1
        self._window.give_back(time.monotonic(), slot, used)
        self._advance()

    async def aclose(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _advance(self) -> None:
        if self._timer:
            self._timer.cancel()
        wait = self._window.advance(time.monotonic())
        self._timer = None if wait is None else asyncio.get_running_loop().call_later(wait + 0.001, self._advance)
