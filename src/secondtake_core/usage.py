"""Adding up what attempts spent."""

from collections.abc import Iterable, Sequence

from secondtake.v1.attempt_pb2 import Attempt, Usage

# Before the name of a model that the simulator stood in for.
SIMULATED = "simulated/"


def total_usage(attempts: Iterable[Attempt]) -> Usage:
    return summed([attempt.usage for attempt in attempts])


def summed(usages: Sequence[Usage]) -> Usage:
    """Its cost is unset, never too low, when a model that used tokens has no price."""
    priced = all(usage.HasField("cost_usd") or not (usage.input_tokens or usage.output_tokens) for usage in usages)
    return Usage(
        input_tokens=sum(usage.input_tokens for usage in usages),
        output_tokens=sum(usage.output_tokens for usage in usages),
        cost_usd=sum(usage.cost_usd for usage in usages) if priced else None,
        estimated=any(usage.estimated for usage in usages),
    )


def estimate_tokens(text: str) -> int:
    """Four bytes a token is near enough for English and, at three bytes a syllable, for Korean."""
    return -(-len(text.encode()) // 4)
