"""How well scores agree with labels, and where a threshold could go. No I/O."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

MEASURES = ("auc", "rank_correlation", "balanced_accuracy", "tie_rate")
_RESAMPLES = 1000
_MOST_MISSED = 0.1


@dataclass(frozen=True)
class Estimate:
    """With its 95% interval. None where it is undefined, as a correlation with a constant is."""

    value: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Suggestion:
    name: str
    threshold: float
    # These are of the rows that it was not fitted on.
    balanced_accuracy: float
    bad_caught: float
    good_failed: float
    retake_rate: float


def agreement(
    scores: Floats, labels: Floats, good: Flags, groups: Sequence[str], threshold: float
) -> dict[str, Estimate]:
    """The intervals come from resampling whole groups, since answers to one question stand and fall together."""
    score_of, label_of, group_of = (
        np.unique(one, return_inverse=True)[1] for one in (scores, labels, np.array(groups))
    )
    passes, count = scores >= threshold, group_of.max() + 1

    def measures(weights: Floats) -> list[float]:
        goods, bads = (np.bincount(score_of, weights * side) for side in (good, ~good))
        pairs = goods.sum() * bads.sum()
        auc = goods @ (bads.cumsum() - bads / 2) / pairs
        right = (weights @ (good & passes) / goods.sum() + weights @ (~good & ~passes) / bads.sum()) / 2
        x, y = _centred_ranks(score_of, weights), _centred_ranks(label_of, weights)
        correlation = weights @ (x * y) / np.sqrt((weights @ x**2) * (weights @ y**2))
        return list(map(float, (auc, correlation, right, goods @ bads / pairs)))

    dice = np.random.default_rng(0)
    with np.errstate(invalid="ignore", divide="ignore"):
        values = measures(np.ones(len(scores)))
        draws = (np.bincount(dice.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES))
        resampled = np.array([measures(draw[group_of].astype(float)) for draw in draws]).T
    return {name: _estimate(value, sample) for name, value, sample in zip(MEASURES, values, resampled, strict=True)}


def _centred_ranks(level_of: NDArray[np.intp], weights: Floats) -> Floats:
    sizes = np.bincount(level_of, weights)
    return np.asarray((sizes.cumsum() - sizes / 2 - weights.sum() / 2)[level_of])


def _estimate(value: float, sample: Floats) -> Estimate:
    if np.isnan(value):
        return Estimate(None, None, None)
    low, high = np.nanpercentile(sample, [2.5, 97.5])
    return Estimate(float(value), float(low), float(high))


def rates_at(thresholds: Floats, scores: Floats, good: Flags) -> tuple[Floats, Floats]:
    """For each threshold, the shares of bad and of good answers that fall below it."""
    caught, failed = (np.searchsorted(np.sort(scores[side]), thresholds) / side.sum() for side in (~good, good))
    return caught, failed


def suggestions(scores: Floats, good: Flags, groups: Sequence[str], current: float) -> list[Suggestion]:
    """Fitted on half of the groups and checked on the others. Empty if a half lacks good or bad answers."""
    fit = np.array([hashlib.sha256(group.encode()).digest()[0] % 2 == 0 for group in groups])
    if any(len(set(good[half])) < 2 for half in (fit, ~fit)):
        return []
    levels = np.unique(scores[fit])
    # Between two scores, and as short as a config would have it.
    candidates = np.unique(np.round([np.floor(levels[0] * 1000) / 1000, *(levels[:-1] + levels[1:]) / 2], 3))
    caught, failed = rates_at(candidates, scores[fit], good[fit])
    chosen = {"current": current, "balanced": candidates[np.argmax(caught - failed)]}
    chosen["lenient"] = candidates[np.argmax(np.where(failed <= _MOST_MISSED, caught, -1))]
    if (strict := candidates[caught >= 1 - _MOST_MISSED]).size:
        chosen["strict"] = strict[0]
    thresholds = np.array(list(chosen.values()))
    caught, failed = rates_at(thresholds, scores[~fit], good[~fit])
    return [
        Suggestion(
            name, float(at), float(bad + 1 - fine) / 2, float(bad), float(fine), float(np.mean(scores[~fit] < at))
        )
        for name, at, bad, fine in zip(chosen, thresholds, caught, failed, strict=True)
    ]
