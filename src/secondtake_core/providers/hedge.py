"""When a model's first token is late enough to start the next model beside it. The time is passed in."""

import math
from collections import defaultdict, deque

_SAMPLES = 200
_FEWEST_SAMPLES = 20
_UNTIL_LEARNT = 3.0
_SHORTEST = 1.0
# A steady model's slowest calls differ from its p99 only by noise.
_MARGIN = 1.05
_SHARE = 0.1
_MOST_SAVED = 10.0
_SIGN_OF_LIFE = 1.0
_RUNNING_ON_AT_ONCE = 5


class Hedges:
    """One model's first-token times, for each step or criterion, and its allowance of hedges."""

    def __init__(self) -> None:
        self._times: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_SAMPLES))
        self._allowance = 1.0

    def called(self) -> None:
        self._allowance = min(_MOST_SAVED, self._allowance + _SHARE)

    def learn(self, work: str, seconds: float) -> None:
        self._times[work].append(seconds)

    def delay(self, work: str, waited: float) -> float:
        """How long a first token may take. Until `waited` reaches the shortest delay, that is all there is to know."""
        if waited < _SHORTEST:
            return _SHORTEST
        times = sorted(self._times[work])
        if len(times) < _FEWEST_SAMPLES:
            return _UNTIL_LEARNT
        return max(_SHORTEST, _MARGIN * times[math.ceil(0.99 * len(times)) - 1])

    def wait_for_allowance(self, now: float, began: float, last_token: float) -> float:
        """0 to hedge now, or how long until it is worth asking again.

        The allowance holds back only a call to a model that is plainly alive. In an outage every call must hedge.
        """
        if last_token <= began or now - last_token >= _SIGN_OF_LIFE:
            return 0.0
        if self._allowance >= 1:
            self._allowance -= 1
            return 0.0
        return last_token + _SIGN_OF_LIFE - now

    def may_run_on(self, running_on: int) -> bool:
        """Whether a call that lost may wait for its first token all the same, to show if its model is slow or down."""
        return running_on < _RUNNING_ON_AT_ONCE
