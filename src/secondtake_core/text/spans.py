"""Places in a text, and how to trace them back after the text has been rewritten."""

import bisect
from collections.abc import Iterable
from typing import NamedTuple


class Span(NamedTuple):
    start: int
    end: int
    kind: str


def without_overlaps(spans: Iterable[Span]) -> list[Span]:
    """In order. Spans that overlap become one, of the first one's kind, so that no part of either is left out."""
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not kept or span.start >= kept[-1].end:
            kept.append(span)
        elif span.end > kept[-1].end:
            kept[-1] = kept[-1]._replace(end=span.end)
    return kept


class Rewritten:
    """A text with some places replaced. The edits are (start, end, replacement), in order and apart."""

    def __init__(self, original: str, edits: Iterable[tuple[int, int, str]]) -> None:
        parts, done, length = [], 0, 0
        # For each edit: its start and end in the new text, then in the original.
        self._edits = [(0, 0, 0, 0)]
        for start, end, replacement in edits:
            parts += [original[done:start], replacement]
            length += start - done
            self._edits.append((length, length + len(replacement), start, end))
            done, length = end, length + len(replacement)
        self.text = "".join([*parts, original[done:]])

    def in_original(self, span: Span) -> Span:
        return Span(self._origin(span.start)[0], self._origin(span.end - 1)[1], span.kind)

    def _origin(self, position: int) -> tuple[int, int]:
        """Where the character at `position` came from."""
        _, new_end, start, end = self._edits[bisect.bisect_right(self._edits, position, key=lambda edit: edit[0]) - 1]
        return (start, end) if position < new_end else (end + position - new_end, end + position - new_end + 1)
