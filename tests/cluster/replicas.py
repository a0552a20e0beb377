"""Replicas of each service as processes, each on a loopback address of its own, found by name."""

import asyncio
import itertools
import signal
import uuid
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from harness import free_port
from processes import running
from secondtake import AsyncClient, Unavailable


@dataclass
class Cluster:
    config: Path
    exits: object
    # What goes before a name in a gRPC address, and what the names resolve to.
    resolver: str
    hosts: dict
    env: dict
    ports: dict = field(default_factory=lambda: {name: free_port() for name in ("router", "generator", "judge")})
    processes: dict = field(default_factory=dict)
    numbers: object = field(default_factory=lambda: itertools.count(2))

    def address(self, service):
        return f"{self.resolver}{service}:{self.ports[service]}"

    async def start(self, service, host=None):
        host = host or f"127.0.0.{next(self.numbers)}"
        peers = [word for peer in ("generator", "judge") for word in (f"--{peer}-address", self.address(peer))]
        arguments = ("serve", service, "--config", self.config, "--host", host, "--port", self.ports[service], *peers)
        env = self.env | {"SECONDTAKE_SPOOL": f"{host}.db"}
        started = running(*arguments, env=env, log=self.config.parent / f"{host}.log")
        self.processes[host], _ = await self.exits.enter_async_context(started)
        if host not in self.hosts.setdefault(service, []):
            self.hosts[service].append(host)
        return host

    async def stop(self, host, how=signal.SIGTERM):
        self.processes[host].send_signal(how)
        return await self.processes[host].wait()

    def served(self, host):
        log = (self.config.parent / f"{host}.log").read_text()
        return sum(log.count(f'"{event}"') for event in ("answered", "written", "scored"))


@dataclass
class Load:
    # By request id.
    answers: dict = field(default_factory=dict)
    errors: list = field(default_factory=list)

    async def goes_on(self, count=40):
        """Returns once so many more answers have come."""
        target = len(self.answers) + count
        async with asyncio.timeout(60):
            while len(self.answers) < target:
                await asyncio.sleep(0.05)


@asynccontextmanager
async def under_load(cluster, retries, in_flight=8):
    """Leaving waits for each request that was begun. With `retries`, one is repeated until it has passed."""
    load, stopping = Load(), asyncio.Event()

    async def ask_again_and_again():
        while not stopping.is_set():
            request_id = str(uuid.uuid4())
            while request_id not in load.answers:
                try:
                    answer = await client.answer("qa", "When does it close?", request_id=request_id)
                except Unavailable as error:
                    load.errors.append(str(error))
                    if not retries:
                        break
                else:
                    load.answers |= {request_id: answer} if answer.passed or not retries else {}
                await asyncio.sleep(0.1)

    async with AsyncClient(cluster.address("router"), token=cluster.env["SECONDTAKE_TOKEN"]) as client:
        workers = asyncio.gather(*(ask_again_and_again() for _ in range(in_flight)))
        try:
            await load.goes_on()
            yield load
            stopping.set()
            await asyncio.wait_for(workers, 120)
        finally:
            workers.cancel()
