"""The simulator, the services and peers as processes on loopback."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Awaitable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp
import psutil

COMMAND = str(Path(sys.executable).with_name("secondtake"))
# No peer may call home, or fetch anything.
PEER_ENVIRONMENT = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOG": "CRITICAL",
    "LITELLM_MODE": "PRODUCTION",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "YES",
    "TENSORZERO_DISABLE_PSEUDONYMOUS_USAGE_ANALYTICS": "1",
    "RUST_LOG": "error",
}


@dataclass
class Rig:
    folder: Path
    exits: ExitStack
    url: str = ""
    http: str = ""
    services: dict[str, psutil.Process] = field(default_factory=dict)
    addresses: dict[str, str] = field(default_factory=dict)

    def spawn(self, *command: object) -> psutil.Popen:
        """It is killed when the rig ends."""
        log = self.exits.enter_context((self.folder / "log").open("ab"))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
        process = psutil.Popen([*map(str, command)], cwd=self.folder, env=os.environ | PEER_ENVIRONMENT, **pipes)
        self.exits.enter_context(process)
        self.exits.callback(lambda: process.poll() is None and process.kill())
        return process

    def reply_of(self, process: psutil.Popen) -> object:
        return json.loads(process.stdout.readline() or sys.exit((self.folder / "log").read_text()[-5000:]))

    def start(self, *arguments: object) -> tuple[psutil.Popen, dict[str, str]]:
        process = self.spawn(COMMAND, *arguments, "--json")
        return process, self.reply_of(process)

    async def run(self, *arguments: object) -> bytes:
        """A command, to its end."""
        command = [COMMAND, *map(str, arguments)]
        ended = await asyncio.to_thread(subprocess.run, command, cwd=self.folder, capture_output=True)
        return sys.exit(ended.stderr.decode()) if ended.returncode else ended.stdout

    @property
    def models(self) -> dict:
        return {
            "gpt": {"provider": "openai", "model": "gpt-6-luna", "base_url": self.url},
            "claude": {"provider": "anthropic", "model": "claude-haiku-5-5", "base_url": self.url},
        }

    def configure(self, tasks: dict, file: str = "secondtake.yaml", **sections: object) -> str:
        (self.folder / file).write_text(json.dumps({"models": self.models, "tasks": tasks, **sections}))
        return file

    def serve(self, tasks: dict, judges: str = "", **sections: object) -> str:
        """Starts the three services, a process each, and returns the router's address."""
        self.configure(tasks, **sections)
        self.addresses["judge"] = judges
        for name in ("generator",) if judges else ("generator", "judge"):
            self.services[name], ready = self.start("serve", name, "--port", 0)
            self.addresses[name] = ready[name]
        peers = [f"--{name}-address={self.addresses[name]}" for name in ("generator", "judge")]
        self.services["router"], ready = self.start("serve", "router", "--port", 0, "--http-port", 0, *peers)
        self.addresses["router"], self.http = ready["router"], ready["http"]
        return ready["router"]

    def up(self, tasks: dict) -> str:
        """Starts every service in one process, and returns the router's address."""
        self.configure(tasks)
        ports = [f"--{name}-port=0" for name in ("grpc", "http", "console")]
        self.services["up"], ready = self.start("up", *ports)
        self.http = ready["http"]
        return ready["router"]

    async def script(self, *rules: dict) -> None:
        async with aiohttp.ClientSession(raise_for_status=True) as http:
            await http.put(self.url.replace("/v1", "/script"), json={"rules": rules})


@contextmanager
def rig() -> Iterator[Rig]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as exits:
        made = Rig(Path(folder), exits)
        made.url = made.start("simulate", "--port", 0)[1]["base_url"]
        yield made


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


async def cpu_of_each(processes: Iterable[psutil.Process], calls: Awaitable[list[float]]) -> float:
    """Milliseconds of CPU that the processes together spend on each of the calls."""
    before = {process: sum(process.cpu_times()[:2]) for process in processes}
    count = len(await calls)
    return 1000 * sum(sum(process.cpu_times()[:2]) - seconds for process, seconds in before.items()) / count
