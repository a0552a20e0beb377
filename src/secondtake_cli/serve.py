"""`secondtake up` and `secondtake serve`."""

import json
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from secondtake_cli.signals import run_until_stopped
from secondtake_core.config import Config, load_config
from secondtake_core.rpc.server import check_address, serving
from secondtake_core.telemetry import configure_logs


@dataclass(frozen=True)
class Wiring:
    host: str
    port: int
    console_port: int
    metrics_port: int | None
    router: str
    generator: str
    judge: str


def run_up(path: Path, host: str, port: int, console_port: int, as_json: bool) -> None:
    from secondtake_cli.stack import stack, with_embedded_if_keyless

    config = load_config(path)
    # Before a model is loaded for nothing.
    check_address(host, port)
    check_address(host, console_port)
    configure_logs()
    server = stack(path, with_embedded_if_keyless(config), host, port, console_port)
    run_until_stopped(server, lambda addresses: _ready(asdict(addresses), as_json))


def run_serve(service: str, path: Path, wiring: Wiring, as_json: bool) -> None:
    config = load_config(path)
    check_address(wiring.host, wiring.port)
    configure_logs()
    run_until_stopped(_one(service, config, path, wiring), lambda addresses: _ready(addresses, as_json))


@asynccontextmanager
async def _one(service: str, config: Config, path: Path, wiring: Wiring) -> AsyncIterator[dict[str, str]]:
    host, port, addresses = wiring.host, wiring.port, {}
    async with AsyncExitStack() as exits:
        # Each service imports only its own libraries.
        if wiring.metrics_port is not None:
            from secondtake_core.web import serving_http

            addresses["metrics"] = await exits.enter_async_context(serving_http(host, wiring.metrics_port)) + "/metrics"
        if service == "router":
            from secondtake_router.service import serve_router

            server = serve_router(config, path, host, port, wiring.generator, wiring.judge)
        elif service == "generator":
            from secondtake_generator.service import serve_generator

            server = serve_generator(config, host, port)
        elif service == "judge":
            from secondtake_judge.service import serve_judge

            server = serve_judge(config, host, port)
        else:
            from secondtake_console.console import open_console
            from secondtake_console.service import console_services
            from secondtake_console.web.site import serve_pages

            console = await exits.enter_async_context(open_console(config))
            addresses["pages"] = await exits.enter_async_context(serve_pages(console, host, wiring.console_port))
            await exits.enter_async_context(console.working_with(wiring.router, wiring.judge))
            server = serving(console_services(console), host, port)
        yield {service: await exits.enter_async_context(server), **addresses}


def _ready(addresses: dict[str, str], as_json: bool) -> str:
    if as_json:
        return json.dumps(addresses)
    return "Ready: " + ", ".join(f"{service} on {address}" for service, address in addresses.items())
