"""Work that grows with what is stored or given in a file, at a usual size and at ten times that."""

import asyncio
import json
import random
import sqlite3
import statistics
import time
from contextlib import closing
from functools import partial

import uvloop

from loads import load, timed
from pauses import longest_pause
from rig import Rig, rig
from secondtake import AsyncClient
from workload import DOCUMENTS, question

TASKS = {"qa": {"steps": [{}]}}
SYLLABLES = "가나다라마바사아자차카타파하학교생수강신청"


def sql(bench: Rig, statement: str) -> list[tuple]:
    with closing(sqlite3.connect(bench.folder / ".secondtake" / "secondtake.db", timeout=60)) as connection, connection:
        return connection.execute(statement).fetchall()


def copy_first_row(bench: Rig, table: str, count: int, **changes: str) -> None:
    """Each change is SQL, in which `n` is the copy's number."""
    columns = ", ".join(
        changes.get(column[1], f'"{column[1]}"') for column in sql(bench, f"PRAGMA table_info({table})")
    )
    numbers = f"WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})"
    sql(bench, f"INSERT INTO {table} {numbers} SELECT {columns} FROM numbers, (SELECT * FROM {table} LIMIT 1)")


async def answers(bench: Rig, ask) -> tuple[float, float]:
    return statistics.median(await load(ask, 30, 1)), await longest_pause(bench, load(ask, 200, 1))


async def once(bench: Rig, work) -> tuple[float, float]:
    times = []

    async def run() -> None:
        times.append(await timed(work))

    pause = await longest_pause(bench, run())
    return times[0], pause


async def search(bench: Rig, size: int) -> tuple[float, float]:
    dice = random.Random(0)
    words = ["".join(dice.choices(SYLLABLES, k=3)) for _ in range(5000)]
    (folder := bench.folder / "documents").mkdir()
    for number in range(size):
        (folder / f"{number}.md").write_text(" ".join(dice.choices(words, k=150)))
    async with AsyncClient(bench.serve({"qa": {"steps": [{}], "retrieve": {"folder": "documents"}}})) as client:

        async def ask() -> None:
            assert (await client.answer("qa", " ".join(dice.choices(words, k=5)))).passed

        return await answers(bench, ask)


async def similar(bench: Rig, size: int) -> tuple[float, float]:
    async with AsyncClient(bench.serve(TASKS)) as client:
        await client.answer("qa", "How do I renew a loan?")
        # All are newer than the one that is looked for, and of its family.
        copy_first_row(bench, "cache", size - 1, key="n", wording="n", created="created + 0.001")
        await bench.script({"status": 401})

        async def ask() -> None:
            assert (await client.answer("qa", "how do i renew a loan")).passed

        return await answers(bench, ask)


async def from_a_file(bench: Rig, size: int, golden: bool) -> tuple[float, float]:
    router = bench.serve(TASKS)
    rows = [{"id": f"row-{number}", "question": question(), "documents": DOCUMENTS} for number in range(size)]
    (bench.folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    if not golden:
        return await once(bench, partial(bench.run, "batch", "rows.jsonl", "--output", "out.csv", "--address", router))
    peers = [f"--{name}-address={bench.addresses[name]}" for name in ("router", "judge")]
    bench.addresses["console"] = bench.start("serve", "console", "--port", 0, "--console-port", 0, *peers)[1]["console"]
    await bench.run("golden", "import", "rows.jsonl")
    return await once(
        bench, partial(bench.run, "golden", "run", "--task", "qa", "--address", bench.addresses["console"])
    )


async def retention(bench: Rig, size: int) -> tuple[float, float]:
    async with AsyncClient(bench.serve(TASKS)) as client:
        await client.answer("qa", question(), documents=DOCUMENTS)
    bench.services["router"].kill()
    copy_first_row(bench, "answers", size, id="NULL", request_id="n", start_time=f"{time.time() - 40 * 86_400} + n")
    bench.serve(TASKS)

    left = []

    async def expired() -> None:
        left.extend(sql(bench, "SELECT count(*) FROM answers WHERE id > 1")[0])
        while sql(bench, "SELECT id FROM answers WHERE id > 1 LIMIT 1"):
            await asyncio.sleep(0.1)

    took, pause = await once(bench, expired)
    # The router began before the clock did.
    return took * size / left[0], pause


async def main() -> None:
    print("| Work, usual; large | Milliseconds | Longest pause |\n|---|---|---|")
    for name, measure, size in (
        ("An answer that searches 1,000 Korean files; 10,000", search, 1000),
        ("A similar question among 10,000 entries; 100,000", similar, 10_000),
        ("`batch` of 500 rows; 5,000", partial(from_a_file, golden=False), 500),
        ("`golden run` of 100 cases; 1,000", partial(from_a_file, golden=True), 100),
        ("Expiring 10,000 answers; 100,000", retention, 10_000),
    ):
        figures = []
        for scale in (1, 10):
            with rig() as bench:
                figures.append(await measure(bench, size * scale))
        cells = ("; ".join(f"{value:,.0f}" for value in pair) for pair in zip(*figures, strict=True))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    uvloop.run(main())
