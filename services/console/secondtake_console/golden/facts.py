"""Whether a text states a fact. No I/O."""

import re

from secondtake_core.text.citations import citations
from secondtake_core.text.questions import plain_question

_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
# Emphasis goes, and every kind of dash is one.
_MARKUP = str.maketrans(dict.fromkeys("*_`", "") | dict.fromkeys("‐‑‒–—−~∼", "-"))
# 불가능 does not state 가능.
_NOT_NEGATED = "(?<![불미무비])"


def states(text: str, fact: str) -> bool:
    """Whatever the case, spacing, Markdown and commas in numbers; but 30 is not in 130, nor "open" in "reopen"."""
    for citation in reversed(list(citations(text))) if not any(citations(fact)) else ():
        text = f"{text[: citation.start]} {text[citation.end :]}"
    text, fact = (_THOUSANDS.sub("", plain_question(one).translate(_MARKUP)) for one in (text, fact))
    letters = fact.replace(" ", "")
    before = r"(?<!\d)(?<!\d\.)" if fact[:1].isdigit() else r"(?<![a-z])" if "a" <= fact[:1] <= "z" else _NOT_NEGATED
    after = r"(?!\.?\d)" if fact[-1:].isdigit() else r"(?:e?s)?(?![a-z])" if "a" <= fact[-1:] <= "z" else ""
    return re.search(before + " ?".join(map(re.escape, letters)) + after, text) is not None
