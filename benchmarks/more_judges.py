"""Judged answers a second with one judge and with three, where each has room for only a few calls at once."""

import asyncio
import time

from results import OURS, Results, Target
from rig import rig
from secondtake import AsyncClient
from workload import question

ROOM, CALLERS, SECONDS, RUNS = 4, 20, 10, 3
TASKS = {"bench": {"steps": [{}]}}
GAIN = "Three judges' throughput over one's"
TARGETS = [Target(GAIN, None, 2.7, 2.9, at_least=True)]


async def judged_a_second(judges: int) -> tuple[float, float]:
    """And the share of answers that found no room, and so went unjudged."""
    with rig() as bench:
        await bench.script({"purpose": "judge", "delay": 0.5})
        config = bench.configure(TASKS, "judge.yaml", max_in_flight=ROOM)
        addresses = [bench.start("serve", "judge", "--config", config, "--port", 0)[1]["judge"] for _ in range(judges)]
        async with AsyncClient(bench.serve(TASKS, judges=f"ipv4:{','.join(addresses)}")) as client:
            await client.answer("bench", question())
            end, passed = time.monotonic() + SECONDS, []

            async def caller() -> None:
                while time.monotonic() < end:
                    answer = await client.answer("bench", question())
                    if time.monotonic() < end:
                        passed.append(answer.passed)

            await asyncio.gather(*(caller() for _ in range(CALLERS)))
        return sum(passed) / SECONDS, passed.count(False) / len(passed)


async def measure(results: Results) -> None:
    for _ in range(RUNS):
        rates = {}
        for judges in (1, 3):
            rates[judges], unjudged = await judged_a_second(judges)
            results.add("Share that the overload leaves unjudged", f"With {judges}", unjudged)
        results.add(GAIN, OURS, rates[3] / rates[1])
