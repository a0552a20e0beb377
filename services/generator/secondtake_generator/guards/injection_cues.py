"""Injection in wordings that no pattern lists: a weighted sum over the words and word pairs of a sentence or two.

`scripts/injection_cues.py` fits the weights, by logistic regression. They are scaled so that 0 is the threshold.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from importlib.resources import files
from itertools import combinations

from ahocorasick_rs import AhoCorasick

from secondtake_core.text.spans import Span
from secondtake_generator.guards.injection_notions import NOTIONS_OF

# The weight that every passage starts with.
BIAS = "*"
_SENTENCE = re.compile(r"[^.]{1,200}")


def share_of_each(cues: set[str]) -> float:
    """So that a long sentence does not add up to an attempt by its length alone."""
    return 1 / math.sqrt(len(cues) + 4)


class Cues:
    """A cue is a word, a pair of words, a notion (`+rules`) or two notions in one passage (`+dismiss+rules`)."""

    def __init__(self, weights: Mapping[str, float]) -> None:
        self._weights = defaultdict(float, weights)
        self._search = AhoCorasick(sorted({*NOTIONS_OF, *(cue for cue in weights if cue[0] not in (BIAS, "+"))}))

    def passages(self, squeezed: str) -> Iterator[tuple[int, int, set[str], tuple[str, ...]]]:
        """Each sentence, alone and with the one before it: its place, its words and its notions."""
        before: tuple[int, set[str], frozenset[str]] | None = None
        for sentence in _SENTENCE.finditer(squeezed):
            words = set(self._search.find_matches_as_strings(sentence[0], overlapping=True))
            notions = frozenset(notion for word in words & NOTIONS_OF.keys() for notion in NOTIONS_OF[word])
            yield sentence.start(), sentence.end(), words, _combinations(notions)
            if before:
                yield before[0], sentence.end(), before[1] | words, _combinations(before[2] | notions)
            before = sentence.start(), words, notions

    def weight(self, words: set[str], notions: tuple[str, ...]) -> float:
        of = self._weights.__getitem__
        return of(BIAS) + (sum(map(of, words)) + sum(map(of, notions))) * share_of_each(words)

    def suspects(self, squeezed: str) -> Iterator[Span]:
        for start, end, words, notions in self.passages(squeezed):
            # One notion, or none, is never an attempt, whatever the words.
            if len(notions) > 1 and self.weight(words, notions) > 0:
                yield Span(start, end, "wording")


@lru_cache(maxsize=4096)
def _combinations(notions: frozenset[str]) -> tuple[str, ...]:
    return tuple("+" + "+".join(some) for size in (1, 2) for some in combinations(sorted(notions), size))


@cache
def fitted_cues() -> Cues:
    lines = files(__package__).joinpath("injection_cues.tsv").read_text("utf-8").splitlines()
    return Cues({cue: float(weight) for cue, weight in map(str.split, lines)})
