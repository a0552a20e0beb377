"""The drills. In their rules, the first model is `primary`."""

from dataclasses import dataclass, field
from typing import Any

PRIMARY = "primary"

Rules = list[dict[str, Any]]


@dataclass(frozen=True)
class Phase:
    requests: int
    rules: Rules = field(default_factory=list)
    per_second: float = 10
    measured: bool = True


def _primary(**rule: Any) -> Rules:
    return [{"model": PRIMARY, **rule}]


def _taking(seconds: float) -> Rules:
    """Most first tokens come in `seconds`, a tenth of them a good deal later, and one in 200 very late."""
    return _primary(delay=3 * seconds, share=0.005) + _primary(delay=1.6 * seconds, share=0.1) + _primary(delay=seconds)


# Enough calls for the usual time to a first token to be known.
_WARM = Phase(30, per_second=30, measured=False)
_DOWN: Rules = [{"status": 500}]

DRILLS = {
    "500s": [_WARM, Phase(60, _primary(status=500))],
    "429s": [_WARM, Phase(60, _primary(status=429, headers={"retry-after": "30"}))],
    "hang": [_WARM, Phase(60, _primary(fault="hang"))],
    "cuts": [_WARM, Phase(20, _primary(fault="cut", after=3, chunk_delay=0.02))],
    "stalls": [_WARM, Phase(20, _primary(fault="stall", after=3, chunk_delay=0.02))],
    "recovery": [_WARM, Phase(40, _primary(status=500), measured=False), Phase(200, per_second=5)],
    "slower": [
        Phase(40, _taking(0.5), measured=False),
        Phase(60, _taking(1.5), measured=False),
        Phase(150, _taking(1.5)),
    ],
    "healthy": [Phase(40, _taking(0.7), 20, measured=False), Phase(300, _taking(0.7), 20)],
    "both-down": [_WARM, Phase(40, _DOWN, measured=False), Phase(60, _DOWN)],
    "both-hang": [_WARM, Phase(140, [{"fault": "hang"}], measured=False), Phase(60, [{"fault": "hang"}])],
    "flaky": [_WARM, Phase(20_000, [{"status": 500, "share": 0.1}], per_second=100)],
}
