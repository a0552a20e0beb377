"""How soon input past each limit is refused, by `up` with its memory capped at 1 GB."""

import asyncio
import resource
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path

import aiohttp

from rig import rig
from secondtake import AsyncClient, InvalidRequest

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import oversized

CAP = 2**30
RUNS = 5


async def main() -> None:
    with rig() as bench:
        bench.configure({"qa": {"steps": [{}]}})
        process, ready = bench.start("up", "--grpc-port", 0, "--console-port", 0, "--http-port", 0)
        # All that it may write to, threads' stacks included, which is more than it holds.
        process.rlimit(resource.RLIMIT_DATA, (CAP, CAP))
        times = defaultdict(list)
        async with AsyncClient(ready["router"]) as client, aiohttp.ClientSession(ready["http"]) as http:
            await client.answer("qa", "Why?")
            for name, options, limit in [*oversized.requests()] * RUNS:
                began = time.perf_counter()
                try:
                    sys.exit(f"{name}: {await client.answer('qa', **{'question': 'Why?'} | options)}")
                except InvalidRequest as error:
                    assert limit in str(error), (name, error)
                times[name].append(time.perf_counter() - began)
            for name, body, _, limit in (one for _ in range(RUNS) for one in oversized.bodies()):
                began = time.perf_counter()
                assert limit in await (await http.post("/v1/chat/completions", data=body)).text(), name
                times[name].append(time.perf_counter() - began)
            assert (await client.answer("qa", "Still there?")).passed
        peak = next(line for line in Path(f"/proc/{process.pid}/status").read_text().splitlines() if "VmHWM" in line)
    for name, seconds in times.items():
        print(f"{statistics.median(seconds):.2f} s, at worst {max(seconds):.2f} s: {name}")
    print(peak)
    if max(map(statistics.median, times.values())) >= 1:
        sys.exit("A refusal took a second or more.")


if __name__ == "__main__":
    asyncio.run(main())
