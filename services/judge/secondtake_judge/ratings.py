"""Reading a rating of 1-5 out of a judge model's reply, and weighting it by token probabilities."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from secondtake_core.providers.provider import Token

_WORDS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5}
_RATINGS = _WORDS | {str(value): value for value in _WORDS.values()}
_WORD = "|".join(_WORDS)
_NUMBER = r"\d+(?:\.\d+)?"
_LABEL = r"(?:score|rating|rated?|give it|점수|평점)"

# Digits that describe the scale, number a list, cite a document or stand in a quotation.
_NOT_THE_RATING = re.compile(
    r"(?<![\d.])1\s?(?:-|–|~|to|and|에서|점?부터)\s?5(?![\d])"
    r"|(?:/|out of)\s?(?:5|five)(?:\.0)?(?![\d])|5\s?점?\s?(?:만점|중)|5-point"
    r"|^[ *#]*\d[.)](?=[ *]+[^\W\d][^\n:]{0,40}:)"
    r"|(?<=\S) ?\[\d+\]"
    r'|["“][^"”\n]*[^\W\d] [^"”\n]*["”]',
    re.I | re.M,
)
_LABELLED = re.compile(
    rf"{_LABEL}(?:[\s*_:=\"'()\[은는]|\b(?:of|is|it|this|as|an?)\b)*+(-?{_NUMBER}|(?:{_WORD})\b)", re.I
)
_LEADING = re.compile(rf"\A[\s*_#`\"'(\[]*({_NUMBER}|{_WORD})[ *_`\"')\]점]*(?:\Z|[\n:,–—-](?! ?\d)|\.(?!\d)|\()", re.I)
_ALONE_ON_TOP = re.compile(rf"\A[\s*_#`]*({_NUMBER})[ *_`.점]*\n")
# "Relevance: 3" at the end of a line, or "3점".
_AFTER_A_NAME = re.compile(rf"(?::[\s*_]*|(?<![\d.])(?=\d(?:\.\d+)?점))(-?{_NUMBER})(?:점|[ *_.]*$)", re.M)
# What makes a number part of a range, a choice or another scale.
_GOES_ON = re.compile(r" ?(?:점 ?)?(?:(?:/|[-–~]|to|or|또는) ?\d|out of)", re.I)


@dataclass(frozen=True)
class Rating:
    value: float
    # As the reply spells it, and how often that spelling comes before it there.
    spelling: str
    earlier: int


def read_rating(reply: str) -> Rating | None:
    """None unless the reply gives one rating from 1 to 5. A guess could pass a bad answer."""
    text = unicodedata.normalize("NFKC", reply)
    bare = _NOT_THE_RATING.sub(lambda match: " " * len(match[0]), text)
    found = list(_ALONE_ON_TOP.finditer(bare)) or [*_LEADING.finditer(bare), *_LABELLED.finditer(bare)]
    found = found or list(_AFTER_A_NAME.finditer(bare))
    values = {float(_WORDS.get(match[1].lower()) or match[1]) for match in found}
    if len(values) != 1 or not 1 <= min(values) <= 5 or _GOES_ON.match(bare, found[0].end(1)):
        return None
    return Rating(values.pop(), found[0][1], text.count(found[0][1], 0, found[0].start(1)))


def weighted_rating(rating: Rating, tokens: Sequence[Token]) -> float | None:
    """The mean of the ratings that the model weighed at the rating's own token. None when there are none."""
    if rating.spelling.lower() not in _RATINGS:
        return None
    # By counting, not by position: a token that holds part of a Korean syllable has no length in the text.
    places = [token for token in tokens for _ in range(token.text.count(rating.spelling))]
    if len(places) <= rating.earlier:
        return None
    weights = [
        (value, math.exp(min(0.0, logprob)))
        for text, logprob in places[rating.earlier].candidates.items()
        if (value := _RATINGS.get(text.strip(" \n*_\"'.:(").lower()))
    ]
    total = sum(weight for _, weight in weights)
    return sum(value * weight for value, weight in weights) / total if total > 1e-6 else None
