"""The `injection` guard. It knows the usual wordings and notions; an attempt that avoids them gets through."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from typing import Any

import re2

from secondtake_core.text.spans import Span
from secondtake_generator.guards import injection_patterns as patterns
from secondtake_generator.guards.disguises import Undisguised, encoded_texts
from secondtake_generator.guards.injection_cues import fitted_cues

_MOST_ATTEMPTS = 20
_BEFORE = re.compile(patterns.NOT_AN_ORDER_BEFORE.replace(" ", ""))
_AFTER = re.compile(patterns.NOT_AN_ORDER_AFTER.replace(" ", ""))


def _for_letters_alone(pattern: str) -> str:
    # Korean says in 14 letters what English says in 40.
    gap = "[^.]{0,14}?" if re.search("[가-힣]", pattern) else "[^.]{0,40}?"
    return pattern.replace(" ?", "").replace(" ", "").replace("~", gap)


class _Table:
    """One pass tells which patterns match at all, which for honest text is none."""

    def __init__(self, entries: Iterable[tuple[str, str]]) -> None:
        options = re2.Options()
        options.never_capture = True
        options.log_errors = False
        options.max_mem = 64 << 20
        self._filter = re2.Filter()
        self._kinds = []
        for kind, pattern in entries:
            self._filter.Add(pattern, options)
            self._kinds.append(kind)
        self._filter.Compile()

    def matches(self, text: str) -> Iterable[Span]:
        for index in sorted(self._filter.Match(text) or ()):
            pattern: Any = self._filter.re(index)
            yield from (Span(match.start(), match.end(), self._kinds[index]) for match in pattern.finditer(text))


@cache
def _tables() -> tuple[_Table, _Table]:
    return (
        _Table((kind, _for_letters_alone(one)) for kind, many in patterns.PHRASES.items() for one in many),
        _Table((kind, one) for kind, many in patterns.MARKS.items() for one in many),
    )


def load_injection_guard() -> None:
    """Or the first request would hold the event loop while the patterns compile."""
    _tables()
    fitted_cues()


def find_injection(text: str, counted: Callable[[str, list[Span]], list[Span]] = lambda _, spans: spans) -> Span | None:
    """The first attempt among those that `counted` keeps: one is enough to block or drop the whole text."""
    spans = list(islice(_in_plain_sight(text), _MOST_ATTEMPTS))
    for place, decoded in islice(encoded_texts(text), _MOST_ATTEMPTS):
        spans += [place._replace(kind=span.kind) for span in islice(_in_plain_sight(decoded), 1)]
    # With that many, some may not have been looked at, so a public phrase excuses none.
    return next(iter(counted(text, spans) or spans[_MOST_ATTEMPTS - 1 :]), None)


def _in_plain_sight(text: str) -> Iterator[Span]:
    phrases, marks = _tables()
    forms = Undisguised(text)
    for span in phrases.matches(forms.squeezed):
        before, after = forms.squeezed[max(0, span.start - 20) : span.start], forms.squeezed[span.end : span.end + 20]
        if span.kind != "override" or not (_BEFORE.search(before) or _AFTER.match(after)):
            yield forms.in_original(span, squeezed=True)
    yield from (forms.in_original(span, squeezed=False) for span in marks.matches(forms.spaced))
    yield from (forms.in_original(span, squeezed=True) for span in fitted_cues().suspects(forms.squeezed))
