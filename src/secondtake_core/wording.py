"""Figures and marks as people read them, on a page and in a terminal alike."""

import math
from collections.abc import Mapping, Sequence

from secondtake.v1 import cause_pb2, rollout_pb2
from secondtake.v1.attempt_pb2 import Usage
from secondtake.v1.console_pb2 import Figure
from secondtake.v1.failures_pb2 import CauseShare
from secondtake.v1.golden_pb2 import GoldenRun

GROUPS = {
    "resolution": "Resolution, by four definitions",
    "signs": "Signs read from sessions",
    "retakes": "What retakes gained and cost",
    "findings": "Findings by guard",
    "rungs": "Share by rung",
    "models": "Share by model",
    "breakers": "Breakers",
}
# The marks that tell a reader something, each with its tone.
NOTABLE = {
    "passed": ("passed", "good"),
    "below_threshold": ("below threshold", "bad"),
    "unjudged": ("unjudged", "plain"),
    "abstained": ("abstained", "wary"),
    "blocked": ("blocked", "bad"),
    "unavailable": ("unavailable", "bad"),
    "courtesy": ("greeting or thanks", "plain"),
    "cut": ("cut", "wary"),
    "refused": ("refused by a provider", "bad"),
    "extra": ("extra run", "plain"),
    "retaken": ("retaken", "plain"),
    "rung:cache": ("from the cache", "plain"),
    "rung:stale": ("expired answer", "wary"),
    "rung:similar": ("similar answer", "wary"),
    "thumbs_up": ("thumbs up", "good"),
    "thumbs_down": ("thumbs down", "bad"),
    "handed_off": ("handed off", "bad"),
    "source_clicked": ("source opened", "good"),
    "repeated": ("repeated", "bad"),
    "reasked": ("re-asked at once", "bad"),
    "rejected": ("rejected", "bad"),
    "followed_up": ("followed up", "good"),
    "session_abandoned": ("abandoned", "bad"),
    "session_ended_well": ("ended well", "good"),
}
# The signs that put an answer in the failure queue.
REASONS = {
    "below_threshold": "low score",
    "thumbs_down": "thumbs down",
    "abstained": "abstained",
    "handed_off": "handed off",
    "blocked": "blocked",
    "unavailable": "outage reply",
    "rung:stale": "expired answer in an outage",
    "rung:similar": "similar answer in an outage",
    "rejected": "rejected",
    "asked_thrice": "asked three times",
    "finding:citation": "false citation",
    "finding:number": "unsupported number",
    "finding:pii_leak": "personal data",
}
CAUSES: dict[int, str] = {
    cause_pb2.CAUSE_SEARCH_MISSED: "search missed it",
    cause_pb2.CAUSE_NO_DOCUMENT: "no such document",
    cause_pb2.CAUSE_MODEL_ERRED: "the model erred",
    cause_pb2.CAUSE_OUT_OF_SCOPE: "out of scope",
    cause_pb2.CAUSE_SYSTEM_ERROR: "system error",
    cause_pb2.CAUSE_UNKNOWN: "unknown",
}


def signs_of(reasons: Mapping[str, int]) -> list[str]:
    return [
        f"{REASONS[reason]} × {count}"
        for reason, count in sorted(reasons.items(), key=lambda pair: (-pair[1], pair[0]))
    ]


def change_of(cause: CauseShare) -> str:
    known = cause.HasField("share") and cause.HasField("share_before")
    return f"{100 * (cause.share - cause.share_before):+.1f} points" if known else "–"


def gate_verdict(run: GoldenRun) -> str:
    counts = ", ".join(
        f"{run.changes[name]} {name}"
        for name in ("broken", "unjudged", "fixed", "flaky", "unchanged")
        if run.changes.get(name)
    )
    return f"The gate {'passed' if run.passed else 'failed'}: {counts}."


def stage_of(rollout: rollout_pb2.Rollout) -> str:
    share = f"{100 * rollout.share:g}%"
    return {
        rollout_pb2.ROLLOUT_STAGE_SHADOW: f"shadow on {share} of requests",
        rollout_pb2.ROLLOUT_STAGE_CANARY: f"canary for {share} of users",
        rollout_pb2.ROLLOUT_STAGE_ALL: "all traffic",
        rollout_pb2.ROLLOUT_STAGE_ROLLED_BACK: "rolled back",
        rollout_pb2.ROLLOUT_STAGE_ABORTED: "aborted",
    }.get(rollout.stage, "ended by a change to the config")


def side_by_side(*sides: Sequence[Figure]) -> list[list[str]]:
    """A row for each figure that a side has a value for: its label, then each side's."""
    labels = {figure.key: figure.label for side in sides for figure in side if figure.HasField("value")}
    shown = [{one.key: f"{with_interval(one)} {one.warning}".strip() for one in side} for side in sides if side]
    return [[label, *(side.get(key, "–") for side in shown)] for key, label in labels.items()]


def with_interval(figure: Figure) -> str:
    ends = f" ({in_unit(figure.low, figure.unit)} to {in_unit(figure.high, figure.unit)})"
    return value_of(figure) + ends * figure.HasField("low")


def value_of(figure: Figure) -> str:
    return in_unit(figure.value if figure.HasField("value") else None, figure.unit)


def in_unit(value: float | None, unit: str) -> str:
    if value is None:
        return "–"
    if unit == "seconds":
        return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.2f}".rstrip("0").rstrip(".") + " s"
    if unit == "usd":
        return f"${value:,.2f}" if value >= 1 or not value else f"${value:.{2 - math.floor(math.log10(value))}f}"
    if unit == "state":
        return "open" if value else "closed"
    return format(value, {"count": ",.0f", "share": ".1%", "score": ".2f"}[unit])


def spent(usage: Usage) -> str:
    cost = in_unit(usage.cost_usd, "usd") if usage.HasField("cost_usd") else "cost unknown"
    return f"{'about ' if usage.estimated else ''}{usage.input_tokens} tokens in, {usage.output_tokens} out · {cost}"
