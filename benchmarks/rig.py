"""The simulator and the services as processes on loopback, and a bounded load to put on them."""

import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp
import psutil

COMMAND = str(Path(sys.executable).with_name("secondtake"))


@dataclass
class Rig:
    folder: Path
    exits: ExitStack
    url: str = ""
    services: dict[str, psutil.Process] = field(default_factory=dict)

    def start(self, *arguments: object) -> tuple[psutil.Process, dict[str, str]]:
        log = self.exits.enter_context((self.folder / "log").open("ab"))
        command = [COMMAND, *map(str, arguments), "--json"]
        process = self.exits.enter_context(
            subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE, stderr=log)
        )
        self.exits.callback(process.kill)
        ready = process.stdout.readline()
        if not ready:
            sys.exit((self.folder / "log").read_text())
        return psutil.Process(process.pid), json.loads(ready)

    @property
    def models(self) -> dict:
        return {
            "gpt": {"provider": "openai", "model": "gpt-6-luna", "base_url": self.url},
            "claude": {"provider": "anthropic", "model": "claude-haiku-5-5", "base_url": self.url},
        }

    def serve(self, tasks: dict, **sections: object) -> str:
        """Starts the three services, a process each, and returns the router's address."""
        (self.folder / "secondtake.yaml").write_text(json.dumps({"models": self.models, "tasks": tasks, **sections}))
        peers = []
        for name in ("generator", "judge"):
            self.services[name], ready = self.start("serve", name, "--port", 0)
            peers += [f"--{name}-address", ready[name]]
        self.services["router"], ready = self.start("serve", "router", "--port", 0, *peers)
        return ready["router"]

    async def script(self, *rules: dict) -> None:
        async with aiohttp.ClientSession(raise_for_status=True) as http:
            await http.put(self.url.replace("/v1", "/script"), json={"rules": rules})

    def cpu_seconds(self) -> dict[str, float]:
        return {name: sum(process.cpu_times()[:2]) for name, process in self.services.items()}


@contextmanager
def rig() -> Iterator[Rig]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as exits:
        made = Rig(Path(folder), exits)
        made.url = made.start("simulate", "--port", 0)[1]["base_url"]
        yield made


async def load(call: Callable[[], Awaitable[object]], count: int, in_flight: int) -> list[float]:
    """Makes `count` calls, and returns how long each took, in milliseconds."""
    left, times = iter(range(count)), []

    async def worker() -> None:
        for _ in left:
            started = time.perf_counter()
            await call()
            times.append(1000 * (time.perf_counter() - started))

    await asyncio.gather(*(worker() for _ in range(in_flight)))
    return times


def percentile(values: list[float], which: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[which - 1]
