"""Judged answers a second with one judge and with three, where each has room for only a few calls at once."""

import asyncio
import time

from results import OURS, Results, Target
from rig import rig
from secondtake import AsyncClient
from workload import question

ROOM, CALLERS, SECONDS = 4, 20, 10
TASKS = {"bench": {"steps": [{}]}}
GAIN = "Three judges' throughput over one's"
TARGETS = [Target(GAIN, None, 2.7, 2.9, at_least=True)]


async def judged_a_second(judges: int) -> float:
    with rig() as bench:
        await bench.script({"purpose": "judge", "delay": 0.5})
        config = bench.configure(TASKS, "judge.yaml", max_in_flight=ROOM)
        addresses = [bench.start("serve", "judge", "--config", config, "--port", 0)[1]["judge"] for _ in range(judges)]
        async with AsyncClient(bench.serve(TASKS, judges=f"ipv4:{','.join(addresses)}")) as client:
            await client.answer("bench", question())
            end, passed = time.monotonic() + SECONDS, []

            async def caller() -> None:
                while time.monotonic() < end:
                    passed.append((await client.answer("bench", question())).passed and time.monotonic() < end)

            await asyncio.gather(*(caller() for _ in range(CALLERS)))
        return sum(passed) / SECONDS


async def measure(results: Results) -> None:
    results.add(GAIN, OURS, await judged_a_second(3) / await judged_a_second(1))
