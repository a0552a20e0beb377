"""How long each page and `stats` take with 1,000,000 answers stored, while answers are being served.

The rows are copies of real records, each with a question, user, session and time of its own, over 29 days.
They are counted by the product's own code. Usage: console.py [FOLDER], where a filled database is kept and reused.
"""

import asyncio
import itertools
import json
import random
import sqlite3
import statistics
import sys
import time
import uuid
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import aiohttp
import uvloop

from loads import percentile
from rig import Rig, rig
from secondtake import AsyncClient
from secondtake.v1.router_pb2 import AnswerRequest

ANSWERS = 1_000_000
REQUESTS_A_SECOND = 20
RUNS = 5
LIMIT_SECONDS = 1
TASKS = ("campus", "library", "housing")
DOCUMENTS = ["Students may borrow books from the central library, and renew a loan on the portal. " * 6]
SUBJECTS = ("기숙사 신청", "휴학 연장", "장학금 서류", "졸업 요건", "library loans", "parking permits", "exam rules")
RULES = [
    {"purpose": "judge", "reply": "2", "share": 0.1},
    {"provider": "openai", "status": 500, "share": 0.02},
    {"purpose": "write", "reply": "NO_ANSWER", "share": 0.08},
    {"purpose": "write", "reply": "Renew it on the portal [1]. " * 15},
]


def copies(records: list[dict], now: float):
    dice = random.Random(0)
    for number in range(ANSWERS):
        session = number // 3
        record = dict(records[(3 * dice.randrange(len(records) // 3)) + session % 3])
        request = AnswerRequest.FromString(record["request"])
        request.question = (
            f"{dice.choice(SUBJECTS)}, {dice.choice(SUBJECTS)}: how does it work in case {dice.randrange(50)}?"
        )
        yield record | {
            "id": None,
            "request_id": str(uuid.UUID(int=dice.getrandbits(128))),
            "session_id": f"session-{session}",
            "user_hash": f"{session % 50_000:032x}",
            "start_time": now - 29 * 86_400 * (1 - number / ANSWERS),
            "seconds": dice.lognormvariate(0.5, 0.7),
            "request": request.SerializeToString(),
        }


async def fill(bench: Rig, config: Path, database: Path) -> None:
    process, ready = bench.start("up", "--config", config, "--grpc-port", 0, "--console-port", 0)
    async with AsyncClient(ready["router"]) as client:
        for number in range(300):
            await client.answer(TASKS[number % 3], f"How do I renew loan {number}?", documents=DOCUMENTS)
    process.terminate()
    process.wait()
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.row_factory = sqlite3.Row
        connection.executescript("PRAGMA synchronous=OFF; PRAGMA cache_size=-1000000")
        records = [dict(row) for row in connection.execute("SELECT * FROM answers ORDER BY id")]
        for table in ("failures", "turns", "totals", "uncounted", "answers"):
            connection.execute(f"DELETE FROM {table}")
        insert = f"INSERT INTO answers VALUES ({', '.join(f':{name}' for name in records[0])})"
        connection.executemany(insert, copies(records, time.time()))
        connection.execute("INSERT INTO uncounted (answer_id) SELECT id FROM answers ORDER BY id")
    began = time.perf_counter()
    await command(bench, "failures", "list", "--config", config)
    print(f"Counted and grouped {ANSWERS:,} answers in {time.perf_counter() - began:.0f} s.\n", flush=True)


async def command(bench: Rig, *arguments: object) -> dict:
    return json.loads(await bench.run(*arguments, "--json"))


async def serve_answers(address: str, times: list[float]) -> None:
    async def one(number: int) -> None:
        began = time.perf_counter()
        await client.answer(
            "campus", f"Renew loan {uuid.uuid4()}?", documents=DOCUMENTS, session_id=f"live-{number // 3}"
        )
        times.append(1000 * (time.perf_counter() - began))

    async with AsyncClient(address) as client, asyncio.TaskGroup() as group:
        for number in itertools.count():
            group.create_task(one(number))
            await asyncio.sleep(1 / REQUESTS_A_SECOND)


async def measure(bench: Rig, config: Path, ready: dict[str, str]) -> float:
    first = datetime.now(UTC).date() - timedelta(30)
    month = f"first_day={first}"
    groups = (await command(bench, "failures", "list", "--config", config))["groups"]

    async def get(path: str) -> None:
        async with http.get(ready["console"] + path) as response:
            await response.read()

    pages = {
        "Overview, 7 days": "/",
        "Overview, 31 days": f"/?{month}",
        "Figures by day as CSV, 31 days": f"/days.csv?{month}",
        "Answers, newest": f"/answers?{month}",
        "Answers, of the oldest day": f"/answers?{month}&last_day={first + timedelta(1)}",
        "Answers, slowest of all": f"/answers?{month}&mark=turn&order=slowest",
        "Answers, least faithful of all": f"/answers?{month}&mark=faithfulness&order=faithfulness",
        "Answers, a mark that none has": f"/answers?{month}&mark=handed_off",
        "Answers, a search that finds none": f"/answers?{month}&search=기숙사 case zebra",
        "Failures, 7 days": "/failures",
        "Failures, 31 days": f"/failures?{month}",
        "The largest group of failures": f"/failures/{groups[0]['id']}",
        "Trace": f"/answers/{ANSWERS // 2}",
        "Session": f"/sessions/{ANSWERS // 2 // 3 * 3 + 1}",
    }
    work = {label: lambda path=path: get(path) for label, path in pages.items()}
    work["`stats --address`, 31 days"] = lambda: command(bench, "stats", "--from", first, "--address", ready["router"])
    work["`stats --config`, 31 days"] = lambda: command(bench, "stats", "--from", first, "--config", config)
    served, worst = [], 0.0
    traffic = asyncio.create_task(serve_answers(ready["router"], served))
    print(f"| Seconds, of {RUNS} runs | Median | Slowest |\n|---|---|---|")
    async with aiohttp.ClientSession(raise_for_status=True) as http:
        for label, run in work.items():
            times = []
            for _ in range(RUNS):
                began = time.perf_counter()
                await run()
                times.append(time.perf_counter() - began)
            worst = max(worst, *times)
            print(f"| {label} | {statistics.median(times):.2f} | {max(times):.2f} |", flush=True)
    traffic.cancel()
    stored = (await command(bench, "stats", "--from", first, "--config", config))["turns"]
    print(f"\n{stored:,} turns. Meanwhile {len(served)} answers took {percentile(served, 50):.0f} ms at p50", end=" ")
    print(f"and {percentile(served, 99):.0f} ms at p99.")
    return worst


async def main() -> None:
    with rig() as bench:
        folder = Path(sys.argv[1]) if sys.argv[1:] else bench.folder
        config, database = folder / "secondtake.yaml", folder / ".secondtake" / "secondtake.db"
        config.write_text(json.dumps({"models": bench.models, "tasks": {name: {"steps": [{}]} for name in TASKS}}))
        await bench.script(*RULES)
        if not database.exists():
            await fill(bench, config, database)
        _, ready = bench.start("up", "--config", config, "--grpc-port", 0, "--console-port", 0)
        if (worst := await measure(bench, config, ready)) >= LIMIT_SECONDS:
            sys.exit(f"{worst:.2f} s is not under {LIMIT_SECONDS} s")


if __name__ == "__main__":
    uvloop.run(main())
