"""`secondtake simulate`."""

import json
from pathlib import Path

from secondtake_cli.signals import run_until_stopped
from secondtake_core.rpc.server import check_address
from secondtake_core.security import Security
from secondtake_core.yaml_file import read_yaml
from secondtake_sim import Script, Simulator


def run_simulator(script: Path | None, port: int, as_json: bool) -> None:
    simulator = Simulator(read_yaml(script, Script) if script else None, keep=0)
    check_address("127.0.0.1", port, Security())

    def announce(url: str) -> str:
        if as_json:
            return json.dumps({"base_url": url})
        return f"Simulating OpenAI and Anthropic at base_url: {url}\nReplies are scripted; no model writes them."

    run_until_stopped(simulator.serving(port), announce)
