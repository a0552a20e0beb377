"""What the caller of `AnswerStream` is to be shown. `Answer` has an audience too, which nobody reads."""

import asyncio
from collections.abc import Callable, Iterator

from secondtake.v1.router_pb2 import AnswerResponse, AnswerStreamResponse, Progress, SourceDocument, Sources
from secondtake_core.rpc.streams import Sent


class Audience:
    def __init__(self, is_watching: bool = False) -> None:
        self.is_watching = is_watching
        self.changed = asyncio.Event()
        # Masked. A placeholder is never split between two of the generator's deltas.
        self.text = ""
        self._sources: Callable[[], list[SourceDocument]] | None = None
        self._restored: Callable[[str], str] = str
        # A handful at most: the sources, and two stages for each take.
        self._events: list[AnswerStreamResponse] = []
        self._sent = Sent()

    def begin(self, sources: Callable[[], list[SourceDocument]], restored: Callable[[str], str]) -> None:
        """`sources` is called before the first other event, by when a search has found them."""
        self._sources, self._restored = sources if self.is_watching else None, restored

    def progress(self, stage: str, take: str) -> None:
        self._send_sources()
        self._add(AnswerStreamResponse(progress=Progress(stage=stage, take=take)))

    def show(self, text: str) -> None:
        self.text = text
        self.changed.set()

    def news(self, answer: AnswerResponse | None = None) -> Iterator[AnswerStreamResponse]:
        """What has not been sent yet; with `answer`, through to the end."""
        if answer:
            self._send_sources()
        events, self._events = self._events, []
        yield from events
        for event in self._sent.catch_up(answer.text if answer else self._restored(self.text)):
            yield AnswerStreamResponse(**event)
        if answer:
            yield AnswerStreamResponse(answer=answer)

    def _send_sources(self) -> None:
        if self._sources:
            self._add(AnswerStreamResponse(sources=Sources(sources=self._sources())))
            self._sources = None

    def _add(self, event: AnswerStreamResponse) -> None:
        self._events.append(event)
        self.changed.set()
