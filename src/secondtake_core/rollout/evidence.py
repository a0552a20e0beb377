"""Whether a candidate is worse than its base, by a test that may be looked at after every request. No I/O.

Neighbouring requests form a round as soon as it has one of each version. If the versions are alike, the one that
stands alone in its round is as likely as any other to be the worst, however bad the hour is for both. A bet that
pays when the candidate is the worse is then a fair one, and a gambler with 1 to stake reaches 1/alpha with a
probability of alpha at most (Ville's inequality).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from secondtake.v1.rollout_pb2 import Evidence, RolloutRecord


@dataclass(frozen=True)
class Measure:
    label: str
    unit: str
    # Its part of the 5% of equal candidates that may be rolled back.
    alpha: float
    higher_is_worse: bool = True
    # The candidate's value is worse only beyond the base's × `factor` + `slack`.
    factor: float = 1
    slack: float = 0


MEASURES = {
    "pass_rate": Measure("Pass rate", "share", 0.025, higher_is_worse=False),
    "errors": Measure("Errors", "share", 0.01),
    "abstention": Measure("Abstention", "share", 0.01),
    "latency": Measure("Mean time", "seconds", 0.0025, factor=1.5, slack=0.1),
    "cost": Measure("Mean cost", "usd", 0.0025, factor=1.5),
}
# The odds ratio that each bet is best at finding, and its part of the stake. From 90% to 70% is 3.9.
_BETS = ((4.0, 0.75), (1.5, 0.25))
_LARGEST_ROUND = 50
_MOST_WEALTH = 1e100


@dataclass(frozen=True)
class Observation:
    is_candidate: bool
    # By measure. One that says nothing of this request is left out.
    values: Mapping[str, float]
    # Less than 1 for a request that is not independent of earlier ones.
    weight: float = 1


def observe(record: RolloutRecord, observation: Observation) -> None:
    for name, value in observation.values.items():
        evidence, measure = record.evidence[name], MEASURES[name]
        if not evidence.counts:
            evidence.MergeFrom(Evidence(counts=[0, 0], sums=[0, 0], wealth=[0] * len(_BETS)))
        evidence.counts[observation.is_candidate] += 1
        evidence.sums[observation.is_candidate] += value
        if observation.is_candidate:
            value, evidence.weight = (value - measure.slack) / measure.factor, observation.weight
        badness = value if measure.higher_is_worse else -value
        if evidence.waiting and evidence.candidate_waits != observation.is_candidate:
            _settle(evidence, [*evidence.waiting, badness], observation.is_candidate)
            evidence.worse |= sum(evidence.wealth) >= 1 / measure.alpha
            evidence.ClearField("waiting")
        else:
            evidence.waiting.append(badness)
            evidence.candidate_waits = observation.is_candidate
            del evidence.waiting[:-_LARGEST_ROUND]


def worse_on(record: RolloutRecord) -> list[str]:
    return [name for name in MEASURES if name in record.evidence and record.evidence[name].worse]


def _settle(evidence: Evidence, values: Sequence[float], last_is_candidate: bool) -> None:
    levels = sorted(set(values))
    places = {value: place / max(1, len(levels) - 1) for place, value in enumerate(levels)}
    evidence.rounds += 1
    # The stake comes in parts that add up to 1, so that a candidate that turns bad late finds some of it unlost.
    stake = 1 / (evidence.rounds * (evidence.rounds + 1))
    for index, (ratio, part) in enumerate(_BETS):
        odds = [(ratio if last_is_candidate else 1 / ratio) ** places[value] for value in values]
        payout = 1 + evidence.weight * (odds[-1] / fmean(odds) - 1)
        evidence.wealth[index] = min(_MOST_WEALTH, (evidence.wealth[index] + stake * part) * payout)
