"""Figures and marks as people read them, on a page and in a terminal alike."""

import math

from secondtake.v1.attempt_pb2 import Usage
from secondtake.v1.console_pb2 import Figure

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
