"""What a criterion's unset fields mean."""

import math

from secondtake.v1.task_pb2 import Criterion

RELEVANCE = "relevance"
FAITHFULNESS = "faithfulness"
BUILT_IN = (RELEVANCE, FAITHFULNESS)

# Range, the threshold's place in that range, and weight.
_DEFAULTS = {RELEVANCE: (1.0, 5.0, 0.5, 0.7), FAITHFULNESS: (0.0, 1.0, 0.6, 0.3)}
_OWN_DEFAULTS = (1.0, 5.0, 0.5, 0.5)


def is_built_in(criterion: Criterion) -> bool:
    return criterion.name in BUILT_IN and not criterion.description


def needs_rubric(criterion: Criterion) -> bool:
    return not criterion.rubric and not is_built_in(criterion)


def completed(criterion: Criterion) -> Criterion:
    """A copy with every default filled in. Raises ValueError when the criterion makes no sense."""
    if not criterion.name.strip():
        raise ValueError("a criterion needs a name")
    if not is_built_in(criterion) and not criterion.description.strip():
        raise ValueError(
            f"{criterion.name!r} needs a description of what a good answer does; "
            f"only {' and '.join(BUILT_IN)} are built in"
        )
    low, high, place, weight = _DEFAULTS.get(criterion.name, _OWN_DEFAULTS)
    full = Criterion(min=low, max=high, weight=weight)
    full.MergeFrom(criterion)
    if not criterion.HasField("threshold"):
        full.threshold = full.min + place * (full.max - full.min)
    if not all(map(math.isfinite, (full.min, full.max, full.threshold, full.weight))):
        raise ValueError("min, max, threshold and weight must be finite numbers")
    if full.min >= full.max:
        raise ValueError(f"min ({full.min:g}) must be below max ({full.max:g})")
    if full.threshold > full.max:
        raise ValueError(f"no answer can reach threshold {full.threshold:g}: scores run {full.min:g}-{full.max:g}")
    if full.weight < 0:
        raise ValueError("weight must not be negative")
    return full
