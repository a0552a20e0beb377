"""How often simulated canaries are rolled back, and what a slow shadow does to live answers."""

import asyncio
import statistics
import subprocess
import sys
import uuid
from pathlib import Path

from loads import paced, percentile
from rig import COMMAND, rig
from secondtake import AsyncClient

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from canaries import Quality, canary

SEEDS = 1000
RATE, SECONDS, ROUNDS = 20, 20, 3


def outages(number: int) -> float:
    return 0.8 * (number // 200 % 5 == 1)


def canaries() -> None:
    print("| Candidate | Share | Its requests | Rolled back | After, median |\n|---|---|---|---|---|")
    for name, candidate, share, requests, more in (
        ("equal", Quality(), 0.05, 500, {}),
        ("equal", Quality(), 0.5, 3000, {}),
        ("equal, with outages of both", Quality(), 0.05, 500, {"outage": outages}),
        ("equal, with outages of both", Quality(), 0.5, 3000, {"outage": outages}),
        *(("pass rate 70%", Quality(pass_rate=0.7), share, 200, {}) for share in (0.05, 0.25, 0.5)),
        ("pass rate 85%", Quality(pass_rate=0.85), 0.25, 2000, {}),
        ("errors 15%", Quality(errors=0.15), 0.05, 200, {}),
        ("abstention 30%", Quality(abstention=0.3), 0.05, 200, {}),
        ("three times as slow", Quality(seconds=6), 0.05, 200, {}),
        ("twice as dear", Quality(cost=0.002), 0.05, 200, {}),
    ):
        after = [found[0] for seed in range(SEEDS) if (found := canary(seed, candidate, share, requests, **more))]
        median = f"{statistics.median(after):.0f}" if after else "–"
        print(f"| {name} | {share:.0%} | {requests:,} | {len(after) / SEEDS:.1%} | {median} |", flush=True)


async def live_times(client: AsyncClient) -> list[float]:
    async def ask() -> None:
        assert (await client.answer("qa", f"Question {uuid.uuid4()}?")).text == "Old."

    return await paced(ask, RATE * SECONDS, RATE)


async def shadow() -> None:
    with rig() as made:
        task = {"steps": [{"system": "OLD"}], "candidate": {"steps": [{"system": "NEW"}]}}
        address, times = made.serve({"qa": task}), {"off": [], "on": []}
        write = {"purpose": "write"}
        await made.script(
            write | {"contains": "NEW", "reply": "New.", "delay": 5}, write | {"reply": "Old.", "delay": 0.2}
        )

        def rollout(*arguments: str) -> str:
            return subprocess.check_output([COMMAND, "rollout", *arguments], cwd=made.folder, text=True)

        async with AsyncClient(address) as client:
            await live_times(client)
            for _ in range(ROUNDS):
                times["off"] += await live_times(client)
                rollout("start", "--skip-gate", "--shadow", "100")
                await asyncio.sleep(1)
                times["on"] += await live_times(client)
                await asyncio.sleep(7)
                status = rollout("abort")
                await asyncio.sleep(1)
    for name, values in times.items():
        print(f"Shadow {name}: p50 {percentile(values, 50):.1f} ms, p95 {percentile(values, 95):.1f} ms")
    print(status)


if __name__ == "__main__":
    if sys.argv[1:] != ["canaries"]:
        asyncio.run(shadow())
    if sys.argv[1:] != ["shadow"]:
        canaries()
