"""Unjudged answers beside LiteLLM's proxy and TensorZero's gateway: CPU, memory under a crowd, and start-up."""

import asyncio
import itertools
import json
import os
import subprocess
import sys
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import aiohttp
import psutil

from loads import load, percentile
from results import OURS, Results, Target
from rig import COMMAND, Rig, cpu_of_each, free_port, rig
from secondtake import AsyncClient, Delta
from workload import DOCUMENTS, REPLY, RULE, WRITE, messages, question

RUNS = 3
IN_FLIGHT = 32
CROWD = 1000
WORDS = [*itertools.islice(itertools.cycle(RULE.split()), 200)]
SLOW_STREAM = {"reply": " ".join(WORDS), "chunks": 200, "chunk_delay": 0.01}
# The judged task is never asked. It makes the judge load its SDKs, as it does in real use.
TASKS = {"plain": {"steps": [{}], "criteria": {}, "stream": "live"}, "judged": {"steps": [{}]}}
PROXY, TENSORZERO, UP = "LiteLLM proxy", "TensorZero", "Secondtake, `up`"
STREAM, HELD = "Live stream, ms of CPU", "Live stream, ms that a whole word is held at p99"
FRONT, MEMORY = "Unjudged answer over HTTP, ms of CPU", "1,000 in flight, MB"
START, HELP, IMPORT = "Start-up, s", "`secondtake --help`, s", "Importing the client, s"
TARGETS = [
    Target(STREAM, PROXY, 1 / 6),
    Target(STREAM, TENSORZERO, None, 1 / 2),
    Target(HELD, None, 50),
    Target(FRONT, PROXY, 1 / 3, 1 / 4),
    Target(MEMORY, None, 600),
    Target(MEMORY, PROXY, None, 1 / 2),
    Target(START, PROXY, 1 / 2),
    Target(HELP, None, 0.3),
    Target(IMPORT, None, 0.3),
]


@dataclass(frozen=True)
class Gateway:
    processes: list[psutil.Process]
    url: str
    model: str

    async def ask(self, http: aiohttp.ClientSession) -> None:
        reply = await http.post(f"{self.url}/chat/completions", json={"model": self.model, "messages": messages()})
        assert (await reply.json())["choices"][0]["message"]["content"] == REPLY

    async def pieces(self, http: aiohttp.ClientSession) -> AsyncIterator[str]:
        body = {"model": self.model, "messages": messages(), "stream": True}
        async with http.post(f"{self.url}/chat/completions", json=body) as response:
            async for line in response.content:
                if line.startswith(b"data: {"):
                    yield "".join(one["delta"].get("content") or "" for one in json.loads(line[6:])["choices"])


async def our_pieces(client: AsyncClient) -> AsyncIterator[str]:
    async for event in client.stream("plain", question(), documents=DOCUMENTS):
        if isinstance(event, Delta):
            yield event.text


async def arrivals(pieces: AsyncIterator[str]) -> list[float]:
    """When each character came, in milliseconds."""
    text, times = "", []
    async for piece in pieces:
        text += piece
        times += [1000 * time.perf_counter()] * len(piece)
    assert text == SLOW_STREAM["reply"], text
    return times


def holds(sent: list[float], shown: list[float]) -> list[float]:
    """For each word, from the space that shows it to be whole until its last letter is shown."""
    return [shown[at - 1] - sent[at] for at, letter in enumerate(SLOW_STREAM["reply"]) if letter == " "]


async def start_proxy(bench: Rig, environment: Path, http: aiohttp.ClientSession) -> Gateway:
    model = {"model_name": "m", "litellm_params": {"model": "openai/m", "api_base": bench.url, "api_key": "none"}}
    (bench.folder / "litellm.yaml").write_text(json.dumps({"model_list": [model]}))
    port = free_port()
    options = ("--config", "litellm.yaml", "--host", "127.0.0.1", "--port", port, "--telemetry", "False")
    process = bench.spawn("/bin/sh", "-c", 'exec "$@" >/dev/null', "-", environment / "bin" / "litellm", *options)
    while process.poll() is None:
        with suppress(aiohttp.ClientError):
            await http.get(f"http://127.0.0.1:{port}/health/liveliness")
            return Gateway([process], f"http://127.0.0.1:{port}/v1", "m")
        await asyncio.sleep(0.05)
    sys.exit((bench.folder / "log").read_text())


def start_tensorzero(bench: Rig, environment: Path) -> Gateway:
    (bench.folder / "tensorzero.toml").write_text(f"""
        gateway = {{ disable_pseudonymous_usage_analytics = true, observability.enabled = false }}
        [models.m]
        routing = ["p"]
        [models.m.providers.p]
        type = "openai"
        model_name = "m"
        api_base = "{bench.url}"
        api_key_location = "none"
    """)
    process = bench.spawn(
        environment / "bin" / "python", Path(__file__).with_name("tensorzero_peer.py"), "tensorzero.toml"
    )
    return Gateway([process], bench.reply_of(process).rstrip("/"), "tensorzero::model_name::m")


async def measure(results: Results, proxy: Path, tensorzero: Path) -> None:
    with rig() as bench:
        async with (
            AsyncClient(bench.serve(TASKS)) as client,
            aiohttp.ClientSession(
                headers={"authorization": f"Bearer {os.environ['SECONDTAKE_TOKEN']}"},
                connector=aiohttp.TCPConnector(limit=0),
                raise_for_status=True,
            ) as http,
        ):
            sides = {
                OURS: Gateway([*bench.services.values()], f"{bench.http}/v1", "plain"),
                PROXY: await start_proxy(bench, proxy, http),
                TENSORZERO: start_tensorzero(bench, tensorzero),
            }
            await bench.script(WRITE)
            for run, (side, gateway) in itertools.product(range(-1, RUNS), sides.items()):
                cpu = await cpu_of_each(gateway.processes, load(partial(gateway.ask, http), 640, IN_FLIGHT))
                # The first run warms every side up.
                if run >= 0:
                    results.add(FRONT, side, cpu)

            await bench.script(SLOW_STREAM)
            for _, (side, gateway) in itertools.product(range(RUNS), sides.items()):
                pieces = partial(our_pieces, client) if side == OURS else partial(gateway.pieces, http)
                calls = load(lambda pieces=pieces: arrivals(pieces()), 2 * IN_FLIGHT, IN_FLIGHT)
                results.add(STREAM, side, await cpu_of_each(gateway.processes, calls))
            for _ in range(RUNS):
                # Two streams that begin together keep step, so one shows when the other's words left the provider.
                direct = Gateway([], bench.url, "m").pieces(http)
                sent, shown = await asyncio.gather(arrivals(direct), arrivals(our_pieces(client)))
                results.add(HELD, OURS, percentile(holds(sent, shown), 99))

            await bench.script(WRITE | {"delay": 2})
            with rig() as alone:
                alone.url = bench.url
                alone.up(TASKS)
                sides[UP] = Gateway([alone.services["up"]], f"{alone.http}/v1", "plain")
                for side in (OURS, UP, PROXY):
                    times = await load(partial(sides[side].ask, http), 2 * CROWD, CROWD)
                    results.add("1,000 in flight, s at p50", side, percentile(times, 50) / 1000)
                    results.add(MEMORY, side, sum(map(peak_megabytes, sides[side].processes)))
            await start_up(results, bench, proxy, http)


def peak_megabytes(process: psutil.Process) -> float:
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


async def start_up(results: Results, bench: Rig, proxy: Path, http: aiohttp.ClientSession) -> None:
    for _ in range(RUNS):
        for side in (OURS, PROXY):
            began = time.perf_counter()
            if side == OURS:
                process = bench.start("up", "--grpc-port", 0, "--console-port", 0)[0]
            else:
                (process,) = (await start_proxy(bench, proxy, http)).processes
            results.add(START, side, time.perf_counter() - began)
            process.kill()
        for work, command in {
            HELP: [COMMAND, "--help"],
            IMPORT: [sys.executable, "-c", "from secondtake import Client"],
        }.items():
            began = time.perf_counter()
            subprocess.run(command, capture_output=True, check=True)
            results.add(work, OURS, time.perf_counter() - began)
