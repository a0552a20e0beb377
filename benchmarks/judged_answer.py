"""CPU and added latency of one judged answer, through gRPC, against the simulator.

2 KB of documents go in and 600 bytes come out in 150 chunks. CPU is that of the three service processes together.
Added latency is what an answer takes beyond its three provider calls made with a bare HTTP client, at the same load.
"""

import asyncio
import itertools
import statistics
import sys
from functools import partial

import aiohttp
import uvloop

from rig import Rig, load, percentile, rig
from secondtake import AsyncClient

RULE = "Students may borrow books from the central library, and renew a loan on the portal before it is due. "
DOCUMENTS = [{"id": f"rule-{number}", "text": (RULE * 6)[:512]} for number in range(4)]
REPLY = (RULE * 6)[:595] + " [1]."
WRITE = {"purpose": "write", "reply": REPLY, "chunks": 150}
JUDGE = {"reply": "4", "probabilities": {"4": {"4": 0.6, "5": 0.3, "3": 0.07, "2": 0.02, "1": 0.01}}}
RUNS = 5
LIMIT_MS = 8

numbers = itertools.count()


async def through_secondtake(client: AsyncClient) -> None:
    # No two questions are alike, so that nothing can be reused.
    question = f"How do I renew loan {next(numbers)}?"
    answer = await client.answer("bench", question, documents=DOCUMENTS)
    if not (answer.passed and answer.text == REPLY and len(answer.takes) == 1):
        sys.exit(f"not the answer that was scripted: {answer}")


async def straight_to_the_provider(http: aiohttp.ClientSession, url: str) -> None:
    async def call(system: str, **options: object) -> None:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": str(DOCUMENTS)}]
        body = {"model": "m", "messages": messages, "stream": True, **options}
        async with http.post(f"{url}/chat/completions", json=body) as response:
            await response.read()

    await call("Answer.")
    await asyncio.gather(call("You grade.", logprobs=True), call("You grade.", logprobs=True))


async def measure(bench: Rig, address: str, label: str, pace: float, count: int, in_flight: int) -> float:
    await bench.script(WRITE | {"chunk_delay": pace}, JUDGE)
    runs = []
    async with AsyncClient(address) as client, aiohttp.ClientSession(raise_for_status=True) as http:
        await load(partial(through_secondtake, client), 2 * in_flight, in_flight)
        for _ in range(RUNS):
            before = bench.cpu_seconds()
            ours = await load(partial(through_secondtake, client), count, in_flight)
            cpu = [1000 * (seconds - before[name]) / count for name, seconds in bench.cpu_seconds().items()]
            bare = await load(partial(straight_to_the_provider, http, bench.url), count, in_flight)
            runs.append([sum(cpu), *cpu, *(percentile(ours, which) - percentile(bare, which) for which in (50, 99))])
    total, *parts, p50, p99 = map(statistics.median, zip(*runs, strict=True))
    spread = f"{min(run[0] for run in runs):.1f}-{max(run[0] for run in runs):.1f}"
    each = " + ".join(f"{part:.1f}" for part in parts)
    print(f"| {label} | {total:.1f} ({spread}) | {each} | {p50:.1f} | {p99:.1f} |", flush=True)
    return total


async def main() -> None:
    with rig() as bench:
        address = bench.serve({"bench": {"steps": [{"name": "answer"}]}})
        print(f"Milliseconds an answer; medians of {RUNS} runs.\n")
        print("| Load | CPU (range) | Generator + judge + router | Added latency, p50 | p99 |\n|---|---|---|---|---|")
        cpu = await measure(bench, address, "32 in flight", 0, 1000, 32)
        await measure(bench, address, "1 in flight", 0, 200, 1)
        await measure(bench, address, "32 in flight, chunks 10 ms apart", 0.01, 96, 32)
    if cpu >= LIMIT_MS:
        sys.exit(f"{cpu:.1f} ms of CPU is not under {LIMIT_MS} ms")


if __name__ == "__main__":
    uvloop.run(main())
