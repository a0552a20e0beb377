"""Bounded loads. Peers import this too, so it needs only the standard library."""

import asyncio
import statistics
import time
from collections.abc import Awaitable, Callable

Call = Callable[[], Awaitable[object]]


async def timed(call: Call) -> float:
    """Milliseconds."""
    started = time.perf_counter()
    await call()
    return 1000 * (time.perf_counter() - started)


async def load(call: Call, count: int, in_flight: int) -> list[float]:
    """Makes `count` calls, and returns how long each took."""
    left, times = iter(range(count)), []

    async def worker() -> None:
        for _ in left:
            times.append(await timed(call))

    await asyncio.gather(*(worker() for _ in range(in_flight)))
    return times


async def paced(call: Call, count: int, a_second: float) -> list[float]:
    """Begins each call on time, whether or not the earlier ones have ended."""

    async def one(number: int) -> float:
        await asyncio.sleep(number / a_second)
        return await timed(call)

    return await asyncio.gather(*map(one, range(count)))


def percentile(values: list[float], which: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[which - 1]
