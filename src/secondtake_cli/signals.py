"""Running a server until it is told to stop."""

import asyncio
import gc
import signal
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress

import uvloop


def run_until_stopped[Started](
    server: AbstractAsyncContextManager[Started], announce: Callable[[Started], str]
) -> None:
    """SIGTERM or Ctrl-C lets calls in flight finish. A second one ends them."""

    async def serve() -> None:
        stop, task = asyncio.Event(), asyncio.current_task()

        def on_signal() -> None:
            if stop.is_set() and task:
                task.cancel()
            stop.set()

        async with server as started:
            for number in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, on_signal)
            # Imports bring some hundred thousand objects, which every full collection would walk.
            gc.freeze()
            print(announce(started), flush=True)
            await stop.wait()

    with suppress(asyncio.CancelledError):
        uvloop.run(serve())
