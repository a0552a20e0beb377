"""One answer at a time, for each kind of request at a usual size and at about ten times that."""

import asyncio
import base64
import io
import itertools
import os
import random
import statistics
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import aiohttp
import uvloop
from PIL import Image

from loads import load
from pauses import longest_pause
from rig import Rig, rig
from secondtake import Answer, AsyncClient, Client, Verdict

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from servers import postgres_server

RUNS = 15
ENGLISH = "The library lends each undergraduate up to 10 books for 14 days, and a loan can be renewed once. "
KOREAN = "도서관은 학부생에게 10권까지 14일 동안 빌려주며, 대출은 한 번 연장할 수 있습니다. "
CHAIN = [{"name": "s0"}] + [{"name": f"s{n}", "prompt": f"{{{{ meals }}}} {{{{ s{n - 1} }}}}"} for n in (1, 2, 3)]
TASKS = {"one": {"steps": [{}]}, "chain": {"steps": CHAIN}}

numbers = itertools.count()


def photo(width: int, height: int) -> bytes:
    grain = Image.frombytes("RGB", (width // 2, height // 2), random.Random(0).randbytes(width * height * 3 // 4))
    out = io.BytesIO()
    grain.resize((width, height)).save(out, "JPEG", quality=94)
    return out.getvalue()


def cases(scale: int) -> dict[str, tuple[str, dict]]:
    turns = [{"role": role, "text": ENGLISH * 3} for role in ("user", "assistant")]
    return {
        "Question alone; ten times as long": ("one", {"question": ENGLISH * scale}),
        "With a retake": ("one", {"question": "Retake. " + ENGLISH * scale}),
        "Four steps on 21 meals; 210": ("chain", {"variables": {"meals": ["rice and kimchi stew"] * 21 * scale}}),
        "10 documents of 2 KB; 100": ("one", {"documents": [f"{n}. {ENGLISH * 20}" for n in range(10 * scale)]}),
        "The same in Korean": ("one", {"documents": [f"{n}. {KOREAN * 18}" for n in range(10 * scale)]}),
        "20 turns of history; 200": ("one", {"history": turns * 10 * scale}),
        "A photo of 1 MB; 10 MB": ("one", {"images": [photo(1280, 960) if scale == 1 else photo(4032, 3024)]}),
    }


def unique(options: dict) -> dict:
    return options | {"question": f"{options.get('question', 'When?')} ({next(numbers)})"}


def check(options: dict, verdict: str, takes: int) -> None:
    """Or a static reply, or a retake that never came, would pass for a quick answer."""
    wanted = ("VERDICT_BELOW_THRESHOLD", 2) if "Retake." in options.get("question", "") else ("VERDICT_PASSED", 1)
    assert (verdict, takes) == wanted, (verdict, takes)


async def over_grpc(ask: Callable[..., Awaitable[Answer]], task: str, options: dict) -> None:
    answer = await ask(task, **unique(options))
    check(options, Verdict.Name(answer.verdict), len(answer.takes))


async def over_http(http: aiohttp.ClientSession, task: str, options: dict) -> None:
    body = unique(options) | {"task": task, "variables": options.get("variables", {})}
    body["images"] = [{"data": base64.b64encode(image).decode()} for image in options.get("images", ())]
    answer = await (await http.post("/v1/answer", json=body)).json()
    check(options, answer["verdict"], len(answer["takes"]))


async def requests(bench: Rig, on_postgres: Rig) -> None:
    async with (
        AsyncClient(bench.addresses["router"]) as client,
        AsyncClient(on_postgres.addresses["router"]) as postgres_client,
        aiohttp.ClientSession(bench.http, raise_for_status=True) as http,
    ):
        with Client(bench.addresses["router"]) as blocking:
            ways = {
                "`AsyncClient`": partial(over_grpc, client.answer),
                "`Client`": partial(over_grpc, partial(asyncio.to_thread, blocking.answer)),
                "HTTP": partial(over_http, http),
                "PostgreSQL": partial(over_grpc, postgres_client.answer),
            }
            print(f"| Request, usual; large | {' | '.join(ways)} | Longest pause |\n{'|---' * 6}|")
            usual, large = cases(1), cases(10)
            for name in usual:
                cells = []
                for way in ways.values():
                    times = [await load(partial(way, *case), RUNS, 1) for case in (usual[name], large[name])]
                    cells.append("; ".join(f"{statistics.median(one):.0f}" for one in times))
                pause = await longest_pause(bench, load(partial(ways["HTTP"], *large[name]), RUNS, 1))
                print(f"| {name} | {' | '.join(cells)} | {pause:.0f} |", flush=True)


async def commands(bench: Rig) -> None:
    print("\n| Command | Milliseconds |\n|---|---|")
    ask = ["ask", "When?", "--task", "one"]
    for name, words in {"ask --address": [*ask, "--address", bench.addresses["router"]], "ask": ask}.items():
        print(f"| `secondtake {name}` | {statistics.median(await load(partial(bench.run, *words), 3, 1)):.0f} |")


async def main() -> None:
    os.environ["SECONDTAKE_HASH_KEY"] = "a key for benchmarks"
    with rig() as bench, postgres_server() as postgres, rig() as on_postgres:
        bench.serve(TASKS)
        on_postgres.serve(TASKS, database=postgres.new_database())
        for one in (bench, on_postgres):
            await one.script({"purpose": "judge", "contains": "Retake.", "reply": "2"})
        await requests(bench, on_postgres)
        await commands(bench)


if __name__ == "__main__":
    uvloop.run(main())
