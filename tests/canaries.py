"""Simulated canaries, for the test that rolls them back."""

import random
from dataclasses import dataclass

from secondtake.v1.rollout_pb2 import RolloutRecord
from secondtake_core.rollout.evidence import Observation, observe, worse_on


@dataclass(frozen=True)
class Quality:
    pass_rate: float = 0.9
    errors: float = 0.01
    abstention: float = 0.1
    seconds: float = 2
    cost: float = 0.001

    def draw(self, dice, outage):
        if dice.random() < max(self.errors, outage):
            return {"errors": 1.0}
        abstained, length = dice.random() < self.abstention, dice.lognormvariate(0, 0.5)
        values = {
            "errors": 0.0,
            "abstention": float(abstained),
            "latency": self.seconds * length,
            "cost": self.cost * length,
        }
        return values if abstained else values | {"pass_rate": float(dice.random() < self.pass_rate)}


def canary(seed, candidate, share, requests, outage=lambda number: 0, sound_for=0):
    """After how many of its own requests the candidate was found worse, and on what; or None."""
    dice, record, base, own, number = random.Random(seed), RolloutRecord(), Quality(), 0, 0
    while own < requests:
        is_candidate, number = dice.random() < share, number + 1
        own += is_candidate
        quality = candidate if is_candidate and own > sound_for else base
        observe(record, Observation(is_candidate, quality.draw(dice, outage(number))))
        if is_candidate and (worse := worse_on(record)):
            return own, worse
    return None
