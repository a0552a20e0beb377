"""How well, and how quickly, failures are grouped. It reads ko_question_pair.jsonl and the benign_*.jsonl files."""

import argparse
import asyncio
import json
import random
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from labelled import half, read
from secondtake import AsyncClient
from secondtake.v1.failures_pb2 import GetCausesRequest, ListGroupsRequest
from secondtake.v1.router_pb2 import AnswerRequest
from secondtake_cli.progress import log_only_errors
from secondtake_cli.stack import stack
from secondtake_console.console import open_console
from secondtake_console.failures.grouping import alike, keys_of
from secondtake_core.config import load_config

FAILURES = 100_000


def quality(folder: Path, tuning: bool) -> None:
    pairs = half(folder, "ko_question_pair", tuning)
    joined = [
        row
        for row in pairs
        if set(keys_of("", row["a"], set())) & set(keys_of("", row["b"], set())) and alike(row["a"], row["b"])
    ]
    right, same = (sum(row["same"] for row in rows) for rows in (joined, pairs))
    print(
        f"{len(pairs)} pairs, {same} of them the same: precision {right / len(joined):.3f}, recall {right / same:.3f}"
    )


def questions(folder: Path) -> list[str]:
    """A third are common ones; the others are two texts' halves, so that most are met only once."""
    texts = [row["text"] for path in sorted(folder.glob("benign_*.jsonl")) for row in read(path)]
    dice = random.Random(0)

    def one() -> str:
        if dice.random() < 1 / 3:
            return texts[int(len(texts) * dice.random() ** 4)]
        at = dice.randrange(len(texts) - 300)
        first, second = texts[at].split(), texts[at + dice.randrange(300)].split()
        return " ".join(first[: len(first) // 2 + 1] + second[len(second) // 2 :])

    return [one() for _ in range(FAILURES)]


async def speed(folder: Path, work: Path) -> None:
    path, url = work / "secondtake.yaml", "http://127.0.0.1:9/v1"
    task = {"steps": [{}], "require_documents": True}
    path.write_text(
        json.dumps({"models": {"m": {"provider": "openai", "model": "m", "base_url": url}}, "tasks": {"qa": task}})
    )
    async with stack(path) as addresses, AsyncClient(addresses.router) as client:
        await client.answer("qa", "The row that the others are copied from?")
    with closing(sqlite3.connect(work / ".secondtake" / "secondtake.db")) as connection, connection:
        same = [row[1] for row in connection.execute("PRAGMA table_info(answers)")]
        same = ", ".join(name for name in same if name not in ("id", "request_id", "request"))
        rows = [
            (f"r{number}", AnswerRequest(question=text).SerializeToString())
            for number, text in enumerate(questions(folder))
        ]
        connection.executemany(
            f"INSERT INTO answers (request_id, request, {same}) SELECT ?, ?, {same} FROM answers WHERE id = 1", rows
        )
        connection.execute("INSERT INTO uncounted (answer_id) SELECT id FROM answers WHERE id > 1")
    async with open_console(load_config(path)) as console:
        for name, call in {
            "Counting them, which the router does as they come": lambda: console.books.read(lambda _: None),
            "Grouping them": lambda: console.failures.read(lambda _: None),
            "The top 20": lambda: console.failures.ListGroups(ListGroupsRequest()),
            "The causes": lambda: console.failures.GetCauses(GetCausesRequest()),
        }.items():
            began = time.perf_counter()
            await call()
            print(f"{name}: {time.perf_counter() - began:.2f} s")
        print(f"{FAILURES:,} failures, {(await console.failures.ListGroups(ListGroupsRequest())).total:,} groups")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tuning-half", action="store_true", help="only precision and recall, on the other half")
    options = parser.parse_args()
    quality(options.data, options.tuning_half)
    if not options.tuning_half:
        log_only_errors()
        with tempfile.TemporaryDirectory() as work:
            asyncio.run(speed(options.data, Path(work)))


if __name__ == "__main__":
    main()
