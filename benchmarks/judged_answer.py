"""A judged answer beside LiteLLM's Router with DeepEval: CPU, added latency, and the provider's bill."""

import asyncio
import json
import re
from functools import partial
from pathlib import Path

import aiohttp
import openai
import psutil

from loads import load, paced, percentile
from results import OURS, Results, Target
from rig import Rig, cpu_of_each, rig
from secondtake import AsyncClient
from secondtake_sim import Script, Simulator
from secondtake_sim.replies import content_for
from workload import DOCUMENTS, REPLY, WRITE, messages, question

RUNS = 5
IN_FLIGHT = 32
MOST_A_SECOND = 10
# Past this share of its one core the peer would queue, and any latency of ours would look small.
PEERS_LOAD = 0.75
# Long enough that the time of an answer tells how many calls came one after another; too short for a hedge.
ROUND_SECONDS = 2
TASKS = {"bench": {"steps": [{}]}}
CPU = "Judged answer, ms of CPU"
P50, P99 = (f"Judged answer, ms added at p{which}" for which in (50, 99))
PLAIN, ON_AIOHTTP = "One plain AsyncOpenAI call", "The same on aiohttp"
SAME, LEAN = "LiteLLM + DeepEval", "LiteLLM + DeepEval, not streamed"
# DeepEval's default is 20 candidates for each token. Five, as we ask for, cost it less.
WAYS = {SAME: {"streamed": True, "candidates": 5}, LEAN: {"streamed": False, "candidates": 5}}
TARGETS = [
    Target(CPU, SAME, 1 / 8, 1 / 10),
    Target(CPU, LEAN, None, 1 / 10),
    Target(CPU, PLAIN, 6.5),
    *(Target(work, SAME, 1 / 4, 1 / 8) for work in (P50, P99)),
]

# DeepEval asks for a reason before the score, and providers give candidates for each of its tokens.
REASON = (
    "The output tells the student that a loan is renewed on the portal before it is due, which is what was asked and "
    "what the context says. It repeats itself, but nothing is missing and no claim lacks support."
)
VERDICT = json.dumps({"reason": REASON, "score": 8}, separators=(",", ":"))
SHARES = (0.6, 0.3, 0.07, 0.02, 0.01)
CANDIDATES = {token: (token, "and", "the", "of", "it") for token in re.findall(r"\w+|\S", VERDICT)} | {"8": "89765"}
RULES = [
    {"purpose": "judge", "reply": "4", "probabilities": {"4": dict(zip("45321", SHARES, strict=True))}},
    {
        "logprobs": True,
        "reply": VERDICT,
        "probabilities": {token: dict(zip(others, SHARES, strict=True)) for token, others in CANDIDATES.items()},
    },
    WRITE,
]


async def through_secondtake(client: AsyncClient) -> None:
    answer = await client.answer("bench", question(), documents=DOCUMENTS)
    assert answer.passed and answer.text == REPLY and len(answer.takes) == 1, answer


async def bare_calls(http: aiohttp.ClientSession, url: str, side: str) -> None:
    """The provider calls that a side makes, with nothing done to the replies."""

    async def call(system: str, **options: object) -> None:
        body = {"model": "m", "messages": [{"role": "system", "content": system}, *messages()], **options}
        async with http.post(f"{url}/chat/completions", json=body) as response:
            await response.read()

    await call("Answer.", stream=side != LEAN)
    judge = partial(call, "You grade." if side == OURS else "Evaluate.", logprobs=True, stream=side == OURS)
    await asyncio.gather(judge(), judge())


class Glued:
    def __init__(self, bench: Rig, python: Path) -> None:
        self._bench = bench
        self.process = bench.spawn(python, Path(__file__).with_name("glued_peer.py"), bench.url)

    async def run(self, side: str, kind: str, *sizes: int) -> list[float]:
        self.process.stdin.write(json.dumps([WAYS[side], kind, *sizes]).encode() + b"\n")
        self.process.stdin.flush()
        return await asyncio.to_thread(self._bench.reply_of, self.process)


async def measure(results: Results, python: Path) -> None:
    with rig() as bench:
        await bench.script(*RULES)
        glued = Glued(bench, python)
        async with (
            AsyncClient(bench.serve(TASKS)) as client,
            aiohttp.ClientSession(raise_for_status=True) as http,
            openai.AsyncOpenAI(api_key="none", base_url=bench.url) as sdk,
            sdk.with_options(http_client=openai.DefaultAioHttpClient()) as on_aiohttp,
        ):
            ours = partial(through_secondtake, client)

            async def plain(caller: openai.AsyncOpenAI) -> None:
                await caller.chat.completions.create(model="m", messages=messages())

            for run in range(-1, RUNS):
                # The first run warms every side up.
                add = results.add if run >= 0 else lambda *_: None
                add(CPU, OURS, await cpu_of_each(bench.services.values(), load(ours, 640, IN_FLIGHT)))
                for side in WAYS:
                    add(CPU, side, await cpu_of_each([glued.process], glued.run(side, "load", 64, IN_FLIGHT)))
                for side, caller in {PLAIN: sdk, ON_AIOHTTP: on_aiohttp}.items():
                    add(CPU, side, await cpu_of_each([psutil.Process()], load(partial(plain, caller), 640, IN_FLIGHT)))
            a_second = min(MOST_A_SECOND, 1000 * PEERS_LOAD / results.median(CPU, SAME))
            results.add("Judged answers a second, for latency", OURS, a_second)
            for _ in range(3):
                for side in (OURS, *WAYS):
                    times = await (
                        paced(ours, 100, a_second) if side == OURS else glued.run(side, "paced", 100, a_second)
                    )
                    bare = percentile(await paced(partial(bare_calls, http, bench.url, side), 50, a_second), 50)
                    results.add(P50, side, percentile(times, 50) - bare)
                    results.add(P99, side, percentile(times, 99) - bare)
    await count_the_bill(results, python)


async def count_the_bill(results: Results, python: Path) -> None:
    script = Script(rules=[rule | {"delay": ROUND_SECONDS} for rule in RULES])
    simulator = Simulator(script)
    async with simulator.serving() as url:
        with rig() as bench:
            bench.url = url
            async with AsyncClient(bench.serve(TASKS)) as client:
                for side in (OURS, SAME):
                    simulator.received.clear()
                    one = (
                        load(partial(through_secondtake, client), 1, 1)
                        if side == OURS
                        else Glued(bench, python).run(side, "load", 1, 1)
                    )
                    results.add("Rounds of provider calls", side, (await one)[0] // (1000 * ROUND_SECONDS))
                    calls = list(simulator.received)
                    tokens = [content_for(call, next(filter(call.matches, script.rules))).tokens for call in calls]
                    results.add("Provider calls", side, len(calls))
                    results.add("Tokens that the judge reads", side, sum(one.input for one in tokens[1:]))
                    results.add("Tokens that the judge writes", side, sum(one.output for one in tokens[1:]))
                    results.add("Tokens that the writer reads", side, tokens[0].input)
                    results.add("Tokens that the writer writes", side, tokens[0].output)
