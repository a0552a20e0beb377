"""Which failures ask the same thing. No I/O.

A question is not compared with every other. It has a few keys, each of which leads to one group, and only
those groups are compared with it.
"""

import hashlib
from collections.abc import Iterator

from secondtake_core.text.asking import Asked, asked, repeats
from secondtake_core.text.questions import wording

# With fewer words, none may be left out. With more, a question is a story, which no one else will tell.
_WORDS_FOR_NEAR_KEYS = range(5, 13)


def keys_of(task: str, question: str, reasons: set[str]) -> list[int]:
    """The likeliest first. Requests with no question are told apart by their signs of failure."""
    meaning = asked(question)
    forms = _forms(meaning) if meaning.words else [wording(question) or " ".join(sorted(reasons))]
    texts = (f"{task}\0{sorted(meaning.kinds)}\0{meaning.particulars}\0{form}" for form in dict.fromkeys(forms))
    return [int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True) for text in texts]


def alike(one: str, other: str) -> bool:
    """For two questions that share a key."""
    first, second = asked(one), asked(other)
    return not (first.words or second.words) or repeats(first, second) or repeats(second, first)


def _forms(meaning: Asked) -> Iterator[str]:
    words = sorted(meaning.words)
    # "What is a leave" must not take the key of "how do I take a leave".
    yield " ".join([*words, *sorted(meaning.manner)])
    yield " ".join(words)
    yield meaning.joined
    # A Korean verb keeps little more than its first syllable through all its forms.
    yield " ".join(sorted(word if word.isascii() else word[0] for word in words))
    if len(words) in _WORDS_FOR_NEAR_KEYS:
        yield from (" ".join(word for word in words if word != left_out) for left_out in words)
