"""The real services and the simulator, on loopback sockets, for tests to drive."""

import asyncio
import io
import json
import os
import socket
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import aiohttp
import grpc
import pytest
import sqlalchemy as sa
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
from secondtake_core.config import load_config
from secondtake_core.rpc.server import serving
from secondtake_core.security import Security
from secondtake_core.store.tables import metadata
from secondtake_core.traces import walk
from secondtake_router.assembly import open_router
from secondtake_router.service import router_service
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


@asynccontextmanager
async def lone_router(path, generator, judge):
    """A client of a router with no console beside it."""
    async with (
        open_router(load_config(path), path, generator, judge, Security()) as (desk, _),
        serving([router_service(desk, Security())], "127.0.0.1", 0, Security()) as address,
        AsyncClient(address) as client,
    ):
        yield client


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

    async def front(self, path, body=None, token="", **headers):
        """Calls the HTTP front, with a POST if there is a body."""
        sent = {"data": body} if isinstance(body, bytes | io.BytesIO) else {"json": body}
        headers["Authorization"] = f"Bearer {token}"
        async with aiohttp.request(
            "GET" if body is None else "POST", self.addresses.http + path, headers=headers, **sent
        ) as response:
            is_json = response.content_type == "application/json"
            return SimpleNamespace(
                status=response.status,
                headers=response.headers,
                body=await (response.json() if is_json else response.text()),
            )

    async def page(self, path, status=200, **options):
        async with aiohttp.request(options.pop("method", "GET"), self.addresses.console + path, **options) as response:
            assert response.status == status, await response.text()
            return await response.text()

    def sql(self, *statements, **values):
        """Runs them in one transaction, and returns the last one's rows."""
        return sql(load_config(self.config).database, *statements, **values)

    def rows(self, table="answers"):
        return [row._asdict() for row in self.sql(f"SELECT * FROM {table} ORDER BY 1")]

    def stored_bytes(self):
        """SQLite's files as they are; or PostgreSQL's rows, whose files keep what is deleted until a vacuum."""
        if "SECONDTAKE_DATABASE" not in os.environ:
            return b"".join(path.read_bytes() for path in (self.config.parent / ".secondtake").iterdir())
        cells = (cell for table in metadata.tables for row in self.rows(table) for cell in row.values())
        return b"".join(cell if isinstance(cell, bytes) else str(cell).encode() for cell in cells)


def sql(url, *statements, **values):
    url = url.replace("postgresql:", "postgresql+psycopg:")
    options = {"connect_args": {"timeout": 20}} if url.startswith("sqlite") else {}
    with sa.create_engine(url, poolclass=sa.NullPool, **options).begin() as connection:
        results = [connection.execute(sa.text(statement), values) for statement in statements]
        return results[-1].all() if results[-1].returns_rows else None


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
