"""Keeping long work from holding the event loop."""

import asyncio
from collections.abc import Callable

from google.protobuf.message import Message

# About 5 ms of guards. More would keep other requests waiting.
_BYTES_ON_THE_LOOP = 20_000


async def off_the_loop_if_large[Result](given: Message | bytes, work: Callable[[], Result]) -> Result:
    return await asyncio.to_thread(work) if _is_large(given) else work()


def _is_large(given: Message | bytes) -> bool:
    if isinstance(given, bytes):
        return len(given) >= _BYTES_ON_THE_LOOP
    # Measuring a message copies it, which for a photo is slow in itself.
    return bool(getattr(given, "images", None)) or given.ByteSize() >= _BYTES_ON_THE_LOOP
