"""The real services and the simulator, on loopback sockets, for tests to drive."""

import asyncio
import io
import json
import socket
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import grpc
import pytest
from PIL import Image

from secondtake import AsyncClient
from secondtake.v1 import console_pb2, failures_pb2, golden_pb2, rollout_pb2
from secondtake.v1.console_pb2_grpc import ConsoleServiceStub
from secondtake.v1.failures_pb2_grpc import FailureServiceStub
from secondtake.v1.golden_pb2_grpc import GoldenServiceStub
from secondtake.v1.judge_pb2 import ScoreRequest
from secondtake.v1.judge_pb2_grpc import JudgeServiceStub
from secondtake.v1.rollout_pb2_grpc import RolloutServiceStub
from secondtake.v1.trial_pb2 import GetVersionsRequest
from secondtake.v1.trial_pb2_grpc import TrialServiceStub
from secondtake_cli.stack import Addresses
from secondtake_core.traces import walk
from secondtake_sim import Script, Simulator

ROOT = Path(__file__).parent.parent
GPT, CLAUDE = "simulated/gpt-6-luna", "simulated/claude-haiku-5-5"
_CONSOLE = (
    (console_pb2, ConsoleServiceStub),
    (failures_pb2, FailureServiceStub),
    (golden_pb2, GoldenServiceStub),
    (rollout_pb2, RolloutServiceStub),
)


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


async def console_call(address, method, **fields):
    """Calls one of the console's services over gRPC."""
    messages, stub = next(pair for pair in _CONSOLE if hasattr(pair[0], f"{method}Request"))
    async with grpc.aio.insecure_channel(address) as channel:
        return await getattr(stub(channel), method)(getattr(messages, f"{method}Request")(**fields))


async def refusal(call):
    """What a failed gRPC call says."""
    with pytest.raises(grpc.aio.AioRpcError) as raised:
        await call
    assert raised.value.code() in (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.NOT_FOUND)
    return raised.value.details()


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

    async def console(self, method, **fields):
        return await console_call(self.addresses.router, method, **fields)

    async def figures(self, **scope):
        figures = (await self.console("GetStats", scope=scope)).total.figures
        return {one.key: one.value if one.HasField("value") else None for one in figures}

    async def versions(self, task="qa"):
        """The router brings its rollouts up to date for this."""
        async with grpc.aio.insecure_channel(self.addresses.router) as channel:
            return await TrialServiceStub(channel).GetVersions(GetVersionsRequest(task=task))

    async def golden_run(self, **fields):
        """Runs the golden set of `qa` until it stops."""
        run_id = (await self.console("StartRun", task="qa", **fields)).run.id

        async def stopped():
            found = await self.console("GetRun", id=run_id)
            return found.run.state != golden_pb2.RUN_STATE_RUNNING and found

        return await eventually(stopped)

    async def trace(self, answer):
        return (await self.console("GetTrace", request_id=answer.request_id)).trace

    async def page(self, path, status=200, **options):
        async with aiohttp.request(options.pop("method", "GET"), self.addresses.console + path, **options) as response:
            assert response.status == status, await response.text()
            return await response.text()

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.database, timeout=20)) as connection, connection:
            return connection.execute(statement, values).fetchall()

    def script(self, statements):
        with closing(sqlite3.connect(self.database, timeout=20)) as connection:
            connection.executescript(statements)

    @property
    def database(self):
        return self.config.parent / ".secondtake" / "secondtake.db"

    def rows(self, table="answers"):
        with closing(sqlite3.connect(self.database)) as connection:
            connection.row_factory = sqlite3.Row
            return [dict(row) for row in connection.execute(f"SELECT * FROM {table}")]


def span(trace, name):
    return next(one for _, one in walk(trace.root) if one.name == name)


def by_name(facts):
    return {fact.name: fact.value for fact in facts}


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


async def eventually(fetch, seconds=20):
    """The first true value that the coroutine function gives."""
    async with asyncio.timeout(seconds):
        while not (value := await fetch()):
            await asyncio.sleep(0.05)
    return value
