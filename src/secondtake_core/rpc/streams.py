"""Sending text while it is being written, to a reader of any speed."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterable, Iterator
from typing import Any

from google.protobuf.message import Message

from secondtake.v1.stream_pb2 import Delta, Restart
from secondtake_core.rpc.calls import Context

# A timer can fire this much before its beat, which must not count again.
_EARLY = 0.002


class Sent:
    """The text that a reader has. Only the latest text is ever kept for it, so a slow reader costs no more memory."""

    def __init__(self) -> None:
        self._text = ""

    def catch_up(self, text: str) -> Iterator[dict[str, Any]]:
        """The events, each as its field, that bring the reader to `text`."""
        if not text.startswith(self._text):
            self._text = ""
            yield {"restart": Restart()}
        if more := text[len(self._text) :]:
            self._text = text
            yield {"delta": Delta(text=more)}


async def relay[Result](
    work: Coroutine[Any, Any, Result],
    changed: asyncio.Event,
    news: Callable[[], Iterable[Message]],
    context: Context,
    beat: float = 0,
) -> Result:
    """Writes the `news` whenever something has `changed`, until `work` is done. The work never waits for the reader.

    With a `beat`, in seconds, a write waits for the next one. All streams share it, so that they wake the loop once.
    """
    task = asyncio.create_task(work)
    task.add_done_callback(lambda _: changed.set())
    try:
        while True:
            await changed.wait()
            changed.clear()
            if task.done():
                return task.result()
            for message in list(news()):
                await context.write(message)
            if beat:
                await asyncio.wait([task], timeout=beat + _EARLY - (time.monotonic() + _EARLY) % beat)
    finally:
        task.cancel()
