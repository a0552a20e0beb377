"""The part of a reply that is safe to show while the rest is still being written."""

import asyncio
import re
from collections.abc import Callable

from secondtake.v1.take_pb2 import ACTION_BLOCK
from secondtake_core.providers.provider import Reply
from secondtake_core.text.spans import Rewritten
from secondtake_generator.guards.answer import AnswerGuards, masks_for

# As far back as any guard reads for the words that name a value.
_CONTEXT = 130
# As far ahead as one reads, as in "20230315가 제 학번".
_LOOK_AHEAD = 28
# Matched on the text reversed, so from its end: the unfinished word, and before it any that may be parts of a number.
_TAIL = re.compile(r"[^\s\u3001-\u9fff]*+\s*+(?:(?:\S*?\d\S*+|[^\w\s]++|[A-Z]{4})(?:\s++|\Z))*+")
_LONG_NUMBER = re.compile(r"\d(?:\W{0,4}\d){5}")
# After these nothing is shown until the reply is whole: a marker may abstain, and a key spans lines.
_HOLDS_THE_REST = re.compile(r"NO\\?_ANSWER|-----BEGIN")


class LiveText:
    """Follows the reply that is winning. `cleared` grows only, until another attempt takes that reply's place."""

    def __init__(self) -> None:
        self.changed = asyncio.Event()
        # For a caller whose text the generator has masked itself.
        self.restored: Callable[[str], str] = str
        self._reply: Reply | None = None

    def follow(self, guards: AnswerGuards, reply: Reply) -> None:
        if reply is not self._reply:
            self._reply, self._guards = reply, guards
            self._cleared, self._done, self._stopped = "", 0, False
        self.changed.set()

    def cleared(self) -> str:
        if self._reply is None:
            return ""
        if not self._stopped:
            self._clear_more(self._reply.text.lstrip())
        return self.restored(self._cleared)

    def _clear_more(self, text: str) -> None:
        end = _settled_until(text, self._done)
        if end <= self._done:
            return
        start = max(0, self._done - _CONTEXT)
        window, done, end = text[start:], self._done - start, end - start
        marks = [
            mark for mark in self._guards.marks(window, "", figures=self._guards.blocks_figures) if mark[1].end > done
        ]
        holds = [span.start for finding, span in marks if finding.action == ACTION_BLOCK and span.start < end]
        holds += [match.start() for match in _HOLDS_THE_REST.finditer(window, done)]
        self._stopped = bool(holds)
        end = max(done, min([end, *holds, *(span.start for _, span in marks if span.start < end < span.end)]))
        masks = [mask for mask in masks_for(window, marks) if done <= mask.start and mask.end <= end]
        self._cleared += Rewritten(window[done:end], [(a - done, b - done, new) for a, b, new in masks]).text
        self._done = start + end


def _settled_until(text: str, done: int) -> int:
    """The end of the text that nothing written later can make a part of a finding."""
    end = _word_boundary(text, done, len(text))
    if number := _LONG_NUMBER.search(text, max(done, len(text) - _LOOK_AHEAD - 24), len(text)):
        end = min(end, _word_boundary(text, done, number.start()))
    # An open bracket may become a citation such as [1, 7].
    bracket = text.rfind("[", max(done, end - 40), end)
    return _word_boundary(text, done, bracket) if bracket >= 0 and "]" not in text[bracket:end] else end


def _word_boundary(text: str, done: int, end: int) -> int:
    tail = _TAIL.match(text[done:end][::-1])
    return end - (tail.end() if tail else 0)
