"""`secondtake up` and `secondtake serve`."""

import json
from dataclasses import asdict
from pathlib import Path

from secondtake_cli.signals import run_until_stopped
from secondtake_core.config import load_config
from secondtake_core.rpc.server import check_address
from secondtake_core.telemetry import configure_logs


def run_up(path: Path, host: str, port: int, as_json: bool) -> None:
    from secondtake_cli.stack import stack, with_embedded_if_keyless

    config = load_config(path)
    # Before a model is loaded for nothing.
    check_address(host, port)
    configure_logs()
    server = stack(path, with_embedded_if_keyless(config), host, port)
    run_until_stopped(server, lambda addresses: _ready(asdict(addresses), as_json))


def run_serve(service: str, path: Path, host: str, port: int, generator: str, judge: str, as_json: bool) -> None:
    config = load_config(path)
    check_address(host, port)
    configure_logs()
    # Each service imports only its own libraries.
    if service == "router":
        from secondtake_router.service import serve_router

        server = serve_router(config, path, host, port, generator, judge)
    elif service == "generator":
        from secondtake_generator.service import serve_generator

        server = serve_generator(config, host, port)
    else:
        from secondtake_judge.service import serve_judge

        server = serve_judge(config, host, port)
    run_until_stopped(server, lambda address: _ready({service: address}, as_json))


def _ready(addresses: dict[str, str], as_json: bool) -> str:
    if as_json:
        return json.dumps(addresses)
    return "Ready: " + ", ".join(f"{service} on {address}" for service, address in addresses.items())
