"""The moment by which a piece of work must be over."""

import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Deadline:
    at: float

    @classmethod
    def within(cls, seconds: float) -> Deadline:
        """Ends a little before `seconds` from now, so that there is time left to reply."""
        return cls(time.monotonic() + seconds - min(0.5, 0.15 * seconds))

    @property
    def left(self) -> float:
        return max(0.0, self.at - time.monotonic())
