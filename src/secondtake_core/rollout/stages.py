"""Which version a rollout makes live, and moving it from stage to stage. No I/O."""

import time

from secondtake.v1 import rollout_pb2 as pb
from secondtake_core.rollout.evidence import MEASURES, worse_on
from secondtake_core.wording import in_unit

UNDER_WAY = (pb.ROLLOUT_STAGE_SHADOW, pb.ROLLOUT_STAGE_CANARY)
_SHARES = (0.05, 0.25, 0.5, 1.0)


def in_force(rollout: pb.Rollout, written: str) -> bool:
    """`written` is the version in the config file, which wins once it has changed."""
    return written == rollout.base and rollout.stage != pb.ROLLOUT_STAGE_SUPERSEDED


def live_hash(rollout: pb.Rollout) -> str:
    return rollout.candidate if rollout.stage == pb.ROLLOUT_STAGE_ALL else rollout.base


def next_share(rollout: pb.Rollout) -> float:
    reached = rollout.share if rollout.stage == pb.ROLLOUT_STAGE_CANARY else 0
    return next(share for share in _SHARES if share > reached)


def move(rollout: pb.Rollout, stage: pb.RolloutStage.ValueType, share: float, why: str) -> None:
    rollout.stage, rollout.share = stage, share
    rollout.events.add(time=time.time(), text=why)


def complaint(record: pb.RolloutRecord) -> str:
    """What the candidate has been shown to be worse on, with the figures. Empty if nothing."""

    def compared(name: str) -> str:
        evidence, measure = record.evidence[name], MEASURES[name]
        base, candidate = (
            f"{in_unit(total / count, measure.unit)} over {count:,.0f} requests"
            for total, count in zip(evidence.sums, evidence.counts, strict=True)
        )
        return f"{measure.label.lower()} {candidate}, against the base's {base}"

    return "; ".join(map(compared, worse_on(record)))
