"""A long run of requests with faults and cancellations."""

import asyncio
import gc
import os
import random
from contextlib import aclosing, suppress

import psutil

from harness import until
from secondtake import Delta
from secondtake_core.providers.limiter import Limiter, Slot


async def test_nothing_is_left_over_after_5000_mixed_requests(start, sim, caplog):
    sim.received = type(sim.received)(maxlen=0)
    faults = [
        {"status": 500},
        {"status": 429, "headers": {"retry-after-ms": "5"}},
        {"fault": "hang"},
        {"fault": "reset"},
    ]
    faults += [{"fault": fault, "after": 3} for fault in ("cut", "stall", "broken_json", "error_event")]
    sim.script(*(fault | {"share": 0.01} for fault in faults), {"purpose": "judge", "reply": "2", "share": 0.05})
    quick = {"first_token_timeout": 1.2, "stall_timeout": 0.6}
    limits = {"rpm": 1_000_000, "tpm": 10**10}
    services = await start(
        {"stream": "live", "cache": {"ttl": 60}},
        generator=quick,
        judge=quick | {"samples": 2},
        model_changes={"gpt": limits, "claude": limits},
    )
    draw, process = random.Random(0), psutil.Process(os.getpid())

    async def one(number):
        question, way = f"Question {number if draw.random() < 0.9 else 0}?", draw.random()
        if way < 0.5:
            await services.ask(question)
        elif way < 0.6:
            await asyncio.wait_for(services.ask(question), draw.random() / 5)
        else:
            async with aclosing(services.client.stream("qa", question)) as events:
                async for event in events:
                    if way < 0.7 and isinstance(event, Delta):
                        break

    async def settled_after(numbers):
        async def worker():
            for number in numbers:
                with suppress(TimeoutError):
                    await one(number)

        await asyncio.gather(*(worker() for _ in range(40)))
        await until(lambda: sim.in_flight == 0 and not ours())
        gc.collect()
        return len(gc.get_objects()), process.memory_info().rss

    def ours():
        names = [task.get_coro().__qualname__ for task in asyncio.all_tasks()]
        return [
            name for name in names if name.startswith(("Lane", "Router", "Cache", "generate", "_handle_rpc", "score"))
        ]

    warm = await settled_after(iter(range(1500)))
    after = await settled_after(iter(range(1500, 5000)))
    limiters = [thing for thing in gc.get_objects() if isinstance(thing, Limiter)]
    assert len(limiters) >= 2
    assert [limiter.held for limiter in limiters] == [0] * len(limiters)
    # Idle keep-alive connections close by themselves.
    port = int(sim.url.split(":")[2].removesuffix("/v1"))
    await until(lambda: not [one for one in process.net_connections() if one.raddr and one.raddr.port == port], 30)
    # The limiters rightly remember each call of the last minute.
    remembered = sum(isinstance(thing, Slot) for thing in gc.get_objects())
    assert after[0] - warm[0] < remembered + 20_000
    assert after[1] - warm[1] < 40_000_000
    assert "never retrieved" not in caplog.text
