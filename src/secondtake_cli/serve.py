"""`secondtake up` and `secondtake serve`."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path

lazy from aiohttp import web

from secondtake_cli.signals import run_until_stopped
from secondtake_core.config import Config, load_config
from secondtake_core.rpc.server import check_address, serving
from secondtake_core.security import Role, Security
from secondtake_core.telemetry import configure_logs
lazy from secondtake_cli.stack import security_for_up, stack, with_embedded_if_keyless
lazy from secondtake_console.console import open_console
lazy from secondtake_console.service import console_services
lazy from secondtake_console.web.site import serve_pages
lazy from secondtake_core.web import serving_http, with_metrics
lazy from secondtake_generator.service import serve_generator
lazy from secondtake_judge.service import serve_judge
lazy from secondtake_router.assembly import open_router
lazy from secondtake_router.front.server import serve_front
lazy from secondtake_router.service import router_service

# Longer than clients take to reconnect to the replica that was restarted just before this one.
_SECONDS_BEFORE_A_DRAIN = 1.5
_ROLES_NEEDED = {"router": [Role.caller, Role.service], "console": [Role.operator, Role.service]}


@dataclass(frozen=True)
class Wiring:
    host: str
    port: int
    console_port: int
    http_port: int | None
    metrics_port: int | None
    health_port: int | None
    router: str
    generator: str
    judge: str


def run_up(path: Path, host: str, port: int, console_port: int, http_port: int | None, as_json: bool) -> None:
    config = load_config(path)
    security = security_for_up(config)
    # Before a model is loaded for nothing.
    for one in (port, console_port, http_port or 0):
        check_address(host, one, security)
    configure_logs()
    server = stack(path, with_embedded_if_keyless(config), security, host, port, console_port, http_port)
    run_until_stopped(server, lambda addresses: _ready(asdict(addresses), as_json))


def run_serve(service: str, path: Path, wiring: Wiring, as_json: bool) -> None:
    config = load_config(path)
    security = Security.of(config, _ROLES_NEEDED.get(service, [Role.service]))
    check_address(wiring.host, wiring.port, security)
    configure_logs()
    run_until_stopped(_one(service, config, path, wiring, security), lambda addresses: _ready(addresses, as_json))


@asynccontextmanager
async def _one(
    service: str, config: Config, path: Path, wiring: Wiring, security: Security
) -> AsyncIterator[dict[str, str]]:
    host, port = wiring.host, wiring.port
    servers: dict[str, AbstractAsyncContextManager[str]] = {}
    async with AsyncExitStack() as exits:
        if wiring.metrics_port is not None:
            servers["metrics"] = serving_http(with_metrics(web.Application()), host, wiring.metrics_port, security)
        if service == "router":
            desk, trials = await exits.enter_async_context(
                open_router(config, path, wiring.generator, wiring.judge, security)
            )
            servers[service] = serving([router_service(desk, security), trials], host, port, security)
            if wiring.http_port is not None:
                servers["http"] = serve_front(desk, host, wiring.http_port, security)
        elif service == "generator":
            servers[service] = serve_generator(config, host, port, security)
        elif service == "judge":
            servers[service] = serve_judge(config, host, port, security)
        else:
            console = await exits.enter_async_context(open_console(config))
            await exits.enter_async_context(console.working_with(wiring.router, wiring.judge, security))
            servers[service] = serving(console_services(console), host, port, security)
            servers["pages"] = serve_pages(console, host, wiring.console_port, security)
        health = (
            None if wiring.health_port is None else serving([], host, wiring.health_port, security.within_the_process())
        )
        addresses = {name: await exits.enter_async_context(server) for name, server in servers.items()}
        if "metrics" in addresses:
            addresses["metrics"] += "/metrics"
        # Last to start and first to stop, and with no TLS, which Kubernetes' probes cannot speak.
        async with health or nullcontext("") as addresses["health"]:
            yield addresses
        await asyncio.sleep(_SECONDS_BEFORE_A_DRAIN)


def _ready(addresses: dict[str, str], as_json: bool) -> str:
    addresses = {name: address for name, address in addresses.items() if address}
    if as_json:
        return json.dumps(addresses)
    return "Ready: " + ", ".join(f"{service} on {address}" for service, address in addresses.items())
