"""One answer at a time, for each kind of request at a usual size and at about ten times that."""

import asyncio
import io
import itertools
import random
import statistics
import subprocess
import time

import uvloop
from PIL import Image

from rig import COMMAND, load, rig
from secondtake import AsyncClient, Client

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


def milliseconds(call, count: int) -> float:
    times = []
    for _ in range(count):
        started = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)


async def main() -> None:
    with rig() as bench:
        address = bench.serve(TASKS)
        await bench.script({"purpose": "judge", "contains": "Retake.", "reply": "2"})
        print("Milliseconds an answer, the simulator's own time included; medians of 15.\n")
        print("| Request | `AsyncClient`, usual | large | `Client`, usual | large |\n|---|---|---|---|---|")
        usual, large = cases(1), cases(10)
        async with AsyncClient(address) as client:
            with Client(address) as blocking:
                for name in usual:
                    waited, blocked = [], []
                    for task, options in (usual[name], large[name]):
                        times = await load(lambda t=task, o=options: client.answer(t, **unique(o)), 15, 1)
                        waited.append(statistics.median(times))
                        call = lambda t=task, o=options: blocking.answer(t, **unique(o))  # noqa: E731
                        blocked.append(await asyncio.to_thread(milliseconds, call, 15))
                    print(f"| {name} | {' | '.join(f'{one:.0f}' for one in waited + blocked)} |", flush=True)
        print("\n| Command | Milliseconds |\n|---|---|")
        ask = ["ask", "When?", "--task", "one"]
        for name, words in {"--help": ["--help"], "ask --address": [*ask, "--address", address], "ask": ask}.items():

            def run(words: list[str] = words) -> None:
                subprocess.run([COMMAND, *words], cwd=bench.folder, capture_output=True, check=True)

            print(f"| `secondtake {name}` | {milliseconds(run, 3):.0f} |")


if __name__ == "__main__":
    uvloop.run(main())
