"""Whether a model is worth calling, from how its latest calls went. The time is passed in."""

import enum
import math

_FAILURES_TO_OPEN = 5
# Failures finish sooner than answers, so under load five in a row mean little while answers still begin.
_SILENCE_TO_OPEN = 2.0
_OPEN_SECONDS = 30.0
_LAST_RESORTS_AT_ONCE = 2


class Entry(enum.Enum):
    """On what terms a call is made."""

    USUAL = enum.auto()
    # The one call that finds out whether an open breaker can close.
    PROBE = enum.auto()
    # One of the few calls that try an open model because there is no other.
    LAST_RESORT = enum.auto()


class Breaker:
    def __init__(self) -> None:
        self.last_token = -math.inf
        self.paused_until = -math.inf
        self._failures = 0
        self._pauses = 0
        self._open_until: float | None = None
        self._entered = dict.fromkeys(Entry, 0)

    @property
    def is_open(self) -> bool:
        return self._open_until is not None

    def enter(self, now: float, is_last: bool) -> Entry | None:
        """None to skip the model. Any other result must be handed to `leave`."""
        if self._open_until is None:
            entry = None if self._pauses >= 2 and now < self.paused_until and not is_last else Entry.USUAL
        elif now >= self._open_until and not self._entered[Entry.PROBE]:
            entry = Entry.PROBE
        else:
            entry = Entry.LAST_RESORT if is_last and self._entered[Entry.LAST_RESORT] < _LAST_RESORTS_AT_ONCE else None
        if entry:
            self._entered[entry] += 1
        return entry

    def leave(self, entry: Entry) -> None:
        self._entered[entry] -= 1

    def spoke(self, now: float) -> None:
        self.last_token, self._open_until, self._pauses = now, None, 0

    def succeeded(self) -> None:
        self._failures = 0

    def failed(self, now: float, entry: Entry) -> None:
        self._failures += 1
        worn_out = self._failures >= _FAILURES_TO_OPEN and now - self.last_token >= _SILENCE_TO_OPEN
        # Stragglers and last resorts do not put the probe off.
        if (entry is Entry.PROBE and self.is_open) or (worn_out and not self.is_open):
            self.open(now)

    def open(self, now: float) -> None:
        if self._open_until is None or now >= self._open_until:
            self._open_until = now + _OPEN_SECONDS

    def pause(self, now: float, seconds: float) -> None:
        # The calls that were in flight together are refused together: that is one pause.
        self._pauses += now >= self.paused_until
        self.paused_until = max(self.paused_until, now + seconds)
