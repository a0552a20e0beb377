"""The real services and the simulator, on loopback sockets, for tests to drive."""

import asyncio
import io
import json
import socket
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import grpc
from PIL import Image

from secondtake import AsyncClient
from secondtake.v1.judge_pb2 import ScoreRequest
from secondtake.v1.judge_pb2_grpc import JudgeServiceStub
from secondtake_cli.stack import Addresses
from secondtake_sim import Script, Simulator

ROOT = Path(__file__).parent.parent
GPT, CLAUDE = "simulated/gpt-6-luna", "simulated/claude-haiku-5-5"


def write_config(path, url, task=None, **sections):
    """One task, `qa`, on the two default models at the simulator. It reuses no answer unless a test asks for that."""
    config = {
        "models": {
            "gpt": {"provider": "openai", "model": "gpt-6-luna", "base_url": url},
            "claude": {"provider": "anthropic", "model": "claude-haiku-5-5", "base_url": url},
        },
        "tasks": {"qa": {"steps": [{"name": "answer"}], "cache": {"ttl": 0}} | (task or {})},
    }
    for name, changes in sections.pop("model_changes", {}).items():
        config["models"][name] |= changes
    path.write_text(json.dumps(config | sections, ensure_ascii=False))
    return path


class Sim(Simulator):
    url = ""

    def script(self, *rules):
        self.load(Script(rules=rules))

    def calls(self, purpose=None, provider=None):
        return [one for one in self.received if purpose in (None, one.purpose) and provider in (None, one.provider)]

    def providers(self, purpose="write"):
        return [one.provider for one in self.calls(purpose)]


def writes(*texts):
    """Rules under which the generator's calls get these replies, in turn."""
    return [{"purpose": "write", "reply": text, "times": 1} for text in texts]


def rates(text, relevance, faithfulness):
    """Rules under which the judge gives this output these scores, on their own scales."""

    def rule(criterion, rating):
        low = min(int(rating), 4)
        probabilities = {str(low): 1 - (rating - low), str(low + 1): rating - low}
        digit = str(round(rating))
        contains = [f"\n{text}\n</data>", f"Criterion: {criterion}"]
        return {"purpose": "judge", "contains": contains, "reply": digit, "probabilities": {digit: probabilities}}

    return [rule("relevance", relevance), rule("faithfulness", 1 + 4 * faithfulness)]


@dataclass
class Services:
    client: AsyncClient
    addresses: Addresses
    config: Path

    async def ask(self, question="When does the library close?", **options):
        return await self.client.answer("qa", question, **options)

    async def score(self, **fields):
        fields.setdefault("inputs", {"question": "When does the library close?"})
        if "steps" not in fields:
            fields.setdefault("answer", "At nine.")
        async with grpc.aio.insecure_channel(self.addresses.judge) as channel:
            return await JudgeServiceStub(channel).Score(ScoreRequest(**fields))

    @property
    def database(self):
        return self.config.parent / ".secondtake" / "secondtake.db"

    def rows(self, table="answers"):
        with closing(sqlite3.connect(self.database)) as connection:
            connection.row_factory = sqlite3.Row
            return [dict(row) for row in connection.execute(f"SELECT * FROM {table}")]


def image_bytes(size=(40, 30), kind="JPEG", mode="RGB", colour="red", **options):
    out = io.BytesIO()
    Image.new(mode, size, colour).save(out, kind, **options)
    return out.getvalue()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


async def until(condition, seconds=20):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.01)
