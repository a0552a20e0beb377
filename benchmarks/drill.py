"""The outage drills, with LiteLLM's Router beside us against the same simulator."""

import argparse
import asyncio
import itertools
import json
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

import uvloop

from rig import Rig, rig
from secondtake import AsyncClient
from secondtake_cli.drills.running import HEADER, LEGEND, Outcome, Target, run_drill, table_row, through, timeline
from secondtake_cli.drills.scenarios import DRILLS, PRIMARY

# LiteLLM judges nothing, so the like of it is a task with no criteria.
OURS = {"Secondtake": ({"criteria": {}}, {}), "Secondtake, judged": ({}, {})}
ONE_ATTEMPT = {"Secondtake, `attempts: 1`": ({"criteria": {}}, {"attempts": 1})}
WAYS = ("as it comes", "tuned", "no retries")
# Here the targets take turns. At 100 a second a peer can fill its core, which would pass for errors.
PEERS_FLAKY = {"requests": 1000, "per_second": 20}


def start_ours(bench: Rig, name: str, task: dict, generator: dict) -> str:
    """Each drill has a task and models of its own, and so starts with closed breakers."""
    models = {
        f"{drill}-{model}": {"provider": provider, "model": model, "base_url": bench.url}
        for drill in DRILLS
        for model, provider in ((PRIMARY, "openai"), ("fallback", "anthropic"))
    }
    orders = {drill: [f"{drill}-{PRIMARY}", f"{drill}-fallback"] for drill in DRILLS}
    tasks = {
        drill: task | {"steps": [{}], "stream": "live", "models": order, "judge_models": order}
        for drill, order in orders.items()
    }
    path = bench.folder / f"{name}.yaml"
    path.write_text(
        json.dumps({"database": f"sqlite:///{name}.db", "models": models, "generator": generator, "tasks": tasks})
    )
    return bench.start("up", "--config", path, "--grpc-port", 0, "--console-port", 0)[1]["router"]


class Peer:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process, self._numbers, self._asked = process, itertools.count(), {}
        self._reading = asyncio.create_task(self._read())

    @classmethod
    async def start(cls, python: str, way: str, bench: Rig, exits: AsyncExitStack) -> Peer:
        log = exits.enter_context((bench.folder / "peer.log").open("ab"))
        script = Path(__file__).with_name("litellm_peer.py")
        process = await asyncio.create_subprocess_exec(python, script, way, bench.url, stdin=-1, stdout=-1, stderr=log)
        exits.push_async_callback(process.wait)
        exits.callback(process.kill)
        if not await process.stdout.readline():
            raise SystemExit((bench.folder / "peer.log").read_text())
        return cls(process)

    async def _read(self) -> None:
        async for line in self._process.stdout:
            number, who, seconds = json.loads(line)
            self._asked.pop(number).set_result(Outcome(who, seconds, calls=None))

    def target(self, drill: str) -> Target:
        async def ask() -> Outcome:
            number = next(self._numbers)
            outcome = self._asked[number] = asyncio.Future()
            self._process.stdin.write(json.dumps([drill, number]).encode() + b"\n")
            return await asyncio.wait_for(outcome, 120)

        return ask


async def main(python: str, names: list[str]) -> None:
    with rig() as bench:
        async with AsyncExitStack() as exits:
            clients = {}
            for index, (name, settings) in enumerate((OURS | ONE_ATTEMPT).items()):
                clients[name] = await exits.enter_async_context(
                    AsyncClient(start_ours(bench, f"ours-{index}", *settings))
                )
            peers = {f"LiteLLM, {way}": await Peer.start(python, way, bench, exits) for way in WAYS}
            timelines = []
            print(HEADER, flush=True)
            for drill in names:
                ours = OURS | ONE_ATTEMPT if drill == "500s" else OURS
                targets = {name: through(clients[name], drill, {"question": "Is anyone there?"}) for name in ours}
                theirs = {name: peer.target(drill) for name, peer in peers.items()}
                runs = [(DRILLS[drill], targets | theirs)]
                if drill == "flaky":
                    slower = [replace(phase, **PEERS_FLAKY) if phase.measured else phase for phase in DRILLS[drill]]
                    runs = [(DRILLS[drill], {"Secondtake": targets["Secondtake"]})]
                    runs += [(slower, {name: target}) for name, target in theirs.items()]
                for phases, some in runs:
                    for name, outcomes in (await run_drill(phases, lambda rules: bench.script(*rules), some)).items():
                        print(table_row(drill, name, outcomes), flush=True)
                        timelines.append(timeline(f"{drill}: {name}", outcomes))
            print("", LEGEND, *timelines, sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drills", nargs="*", help=f"of {', '.join(DRILLS)}; by default all")
    parser.add_argument("--litellm", required=True, help="a Python with litellm")
    options = parser.parse_args()
    uvloop.run(main(options.litellm, options.drills or list(DRILLS)))
