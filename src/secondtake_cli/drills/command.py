"""`secondtake drill`: the user's own task and settings, with the simulator in the place of every model."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import uvloop

from secondtake import InvalidRequest
from secondtake_cli.calling import own_client
from secondtake_cli.drills.running import HEADER, LEGEND, Outcomes, run_drill, summary, table_row, through, timeline
from secondtake_cli.drills.scenarios import DRILLS, PRIMARY, Rules
from secondtake_cli.progress import log_only_errors
from secondtake_cli.request_file import only_task
from secondtake_core.config import Config, load_config
from secondtake_core.versions import resolve
from secondtake_sim import Script, Simulator


def run_drills(path: Path, request: dict[str, Any], names: list[str], as_json: bool) -> None:
    config = load_config(path)
    task = request.pop("task", None) or only_task(config)
    request = {"question": "Is anyone there?"} | request | {"request_id": None}
    if unknown := set(names) - set(DRILLS):
        raise InvalidRequest("drill", f"none is named {min(unknown)!r}; the drills are {', '.join(DRILLS)}")
    log_only_errors()
    results = {}
    # The flaky one takes over three minutes.
    for name in names or [name for name in DRILLS if name != "flaky"]:
        print(f"Drill: {name}", file=sys.stderr)
        results[name] = uvloop.run(_drill(name, path, config, task, request))
    if as_json:
        print(json.dumps({name: summary(outcomes) for name, outcomes in results.items()}, indent=2))
        return
    print(HEADER, *(table_row(name, task, outcomes) for name, outcomes in results.items()), "", LEGEND, sep="\n")
    print(*(timeline(name, outcomes) for name, outcomes in results.items()), sep="\n")


async def _drill(name: str, path: Path, config: Config, task: str, request: dict[str, Any]) -> Outcomes:
    simulator = Simulator(keep=0)

    async def script(rules: Rules) -> None:
        simulator.load(Script.model_validate({"rules": rules}))

    with tempfile.TemporaryDirectory() as folder:
        async with (
            simulator.serving() as url,
            own_client(path, _simulated(config, task, url, folder)) as client,
        ):
            # A wrong request is named now, and not counted as an outage.
            if (await client.answer(task, **request)).model == "":
                raise InvalidRequest("--input", "this request reaches no model; give one that the task can answer")
            return (await run_drill(DRILLS[name], script, {task: through(client, task, request)}))[task]


def _simulated(config: Config, task: str, url: str, folder: str) -> Config:
    """With no key, no real model and no record of the user's."""
    first = (resolve(config, task).task.steps[-1].models or config.generator_order)[0]
    models = {
        name: model.model_copy(
            update={
                "provider": "anthropic" if model.provider == "anthropic" else "openai",
                "model": PRIMARY if name == first else f"fallback-{index}",
                "base_url": url,
                "api_key_env": None,
            }
        )
        for index, (name, model) in enumerate(config.models.items())
    }
    embedding = config.embedding.model_copy(update={"provider": "openai", "base_url": url, "api_key_env": None})
    own = {"database": f"sqlite:///{folder}/drill.db", "spool": f"{folder}/spool.db", "redis": None}
    return config.model_copy(update={"models": models, "embedding": embedding, **own})
