"""Reading citations such as [1], [1, 3], [1][3] and [2-4] out of an answer."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_ITEM = r"\d{1,3}(?: ?[-–~] ?\d{1,3})?"
# Code is matched so that it can be skipped: `a[7]` there is an index.
_CODE_OR_CITATION = re.compile(rf"```.*?(?:```|\Z)|`[^`\n]*+`|\[\^?({_ITEM}(?: ?[,;] ?{_ITEM})*+)\]", re.S | re.A)


@dataclass(frozen=True)
class Citation:
    start: int
    end: int
    numbers: frozenset[int]


def citations(text: str) -> Iterator[Citation]:
    for match in _CODE_OR_CITATION.finditer(text):
        if match[1]:
            ends = [[int(number) for number in re.findall(r"\d+", item)] for item in re.split("[,;]", match[1])]
            # [0, 1] is an interval.
            if ends[0][0] or ends == [[0]]:
                yield Citation(*match.span(), frozenset(n for pair in ends for n in range(min(pair), max(pair) + 1)))


def prose_only(text: str) -> str:
    """With spaces in place of citations and code, so that positions stay as they were."""
    return _CODE_OR_CITATION.sub(lambda match: " " * len(match[0]), text)
