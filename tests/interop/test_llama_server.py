"""The services against llama.cpp's server, which we did not write. This checks the wire, not the model's judgement."""

import asyncio
import json
import os
import shutil
from dataclasses import dataclass

import aiohttp
import pytest

from harness import free_port
from processes import running
from secondtake import AsyncClient, Delta, Method, Restart, Verdict
from secondtake.v1.attempt_pb2 import OUTCOME_FAILED, OUTCOME_OK, OUTCOME_UNFIT

QUESTION = "What is the capital of France?"
SCHEMA = {"type": "object", "required": ["city"], "properties": {"city": {"type": "string", "maxLength": 20}}}
# A model this small seldom replies with a rating unless it has to. The grammar leaves its probabilities real.
ONE_DIGIT = {"grammar": "root ::= [1-5]"}


@dataclass
class Llama:
    process: asyncio.subprocess.Process
    url: str


@pytest.fixture
def llama(exits, tmp_path):
    async def start():
        port = free_port()
        options = ["-m", os.environ["GGUF"], "--host", "127.0.0.1", "--port", str(port), "--offline", "-c", "2048"]
        assert shutil.which("llama-server"), "llama-server is not on PATH"
        log = exits.enter_context((tmp_path / f"llama-{port}.log").open("wb"))
        process = await asyncio.create_subprocess_exec("llama-server", *options, "-np", "1", stdout=log, stderr=log)
        exits.push_async_callback(process.wait)
        exits.callback(lambda: process.returncode is None and process.kill())
        async with aiohttp.ClientSession() as http, asyncio.timeout(120):
            while True:
                assert process.returncode is None, (tmp_path / f"llama-{port}.log").read_text()
                try:
                    if (await http.get(f"http://127.0.0.1:{port}/health")).ok:
                        return Llama(process, f"http://127.0.0.1:{port}/v1")
                except aiohttp.ClientConnectionError:
                    pass
                await asyncio.sleep(0.2)

    return start


@pytest.fixture
def services(exits, tmp_path):
    """Starts the three services as a process each, and returns a client and the router's address."""

    async def start(models, tasks, writers, judges):
        patient = {"hedge": False, "first_token_timeout": 120, "stall_timeout": 60}
        config = {"generator": patient | {"models": writers}, "judge": patient | {"models": judges, "samples": 3}}
        path = tmp_path / "secondtake.yaml"
        path.write_text(json.dumps(config | {"models": models, "tasks": tasks}))

        async def serve(name, *flags):
            service = running("serve", name, "--config", path, "--port", 0, *flags, log=tmp_path / f"{name}.log")
            return (await exits.enter_async_context(service))[1][name]

        generator, judge = await asyncio.gather(serve("generator"), serve("judge"))
        router = await serve("router", "--generator-address", generator, "--judge-address", judge)
        return await exits.enter_async_context(AsyncClient(router)), router

    return start


def model(provider, server, **params):
    return {"provider": provider, "model": f"smol-{provider}", "base_url": server.url, "params": params}


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
async def test_writing(llama, services, provider):
    steps = {"plain": {"max_tokens": 200}, "cut": {"max_tokens": 2}, "json": {"schema": SCHEMA, "max_tokens": 200}}
    tasks = {name: {"steps": [step], "criteria": {}} for name, step in steps.items()}
    client, _ = await services({"smol": model(provider, await llama(), temperature=0)}, tasks, ["smol"], ["smol"])

    history = [{"role": "user", "text": "안녕하세요"}, {"role": "assistant", "text": "Hello!"}]
    answer = await client.answer("plain", QUESTION, history=history)
    assert (answer.model, answer.takes[0].attempts[0].outcome) == (f"smol-{provider}", OUTCOME_OK)
    assert answer.outputs == {"answer": answer.text}
    assert answer.usage.input_tokens > 20
    assert answer.usage.output_tokens > 0
    assert not answer.usage.estimated

    cut = await client.answer("cut", "Tell a long story about a fox.")
    assert [finding.guard for finding in cut.findings] == ["output_limit"]

    too_long = await client.answer("plain", "Count these words. " * 1000)
    assert too_long.verdict == Verdict.VERDICT_UNAVAILABLE
    assert [attempt.outcome for attempt in too_long.takes[0].attempts] == [OUTCOME_UNFIT]

    if provider == "openai":
        assert set((await client.answer("json", QUESTION)).parsed()) == {"city"}


async def test_judging_by_real_token_probabilities(llama, services):
    server = await llama()
    models = {"writer": model("openai", server, temperature=0), "judge": model("openai", server, **ONE_DIGIT)}
    client, _ = await services(models, {"qa": {"steps": [{"max_tokens": 60}]}}, ["writer"], ["judge"])
    scores = (await client.answer("qa", QUESTION, documents=["Paris is the capital of France."])).takes[0].scores
    assert [(one.criterion, one.method) for one in scores] == [
        ("relevance", Method.METHOD_LOGPROBS),
        ("faithfulness", Method.METHOD_LOGPROBS),
    ]
    assert 1 < scores[0].value < 5
    assert scores[0].value != round(scores[0].value)


async def test_judging_by_sampling_on_the_anthropic_path(llama, services):
    server = await llama()
    models = {"writer": model("anthropic", server), "judge": model("anthropic", server, **ONE_DIGIT)}
    client, _ = await services(models, {"qa": {"steps": [{"max_tokens": 60}]}}, ["writer"], ["judge"])
    take = (await client.answer("qa", QUESTION)).takes[0]
    judged = [attempt for attempt in take.attempts if attempt.criterion]
    assert [(attempt.outcome, attempt.usage.estimated) for attempt in judged] == [(OUTCOME_OK, False)] * 6
    assert [one.method for one in take.scores] == [Method.METHOD_SAMPLED] * 2


async def test_the_first_server_is_killed_between_two_steps(llama, services, sim):
    first, second = await llama(), await llama()
    models = {
        "first": model("openai", first, temperature=0),
        "second": model("anthropic", second),
        "pause": {"provider": "openai", "model": "pause", "base_url": sim.url},
    }
    # The middle step holds the chain for long enough to kill the server at a known point.
    steps = [
        {"name": "one", "max_tokens": 100},
        {"name": "pause", "models": ["pause"]},
        {"name": "two", "prompt": "Say this in three words: {{ one }}", "max_tokens": 300},
    ]
    sim.script({"delay": 2})
    client, _ = await services(models, {"qa": {"steps": steps, "criteria": {}}}, ["first", "second"], ["second"])
    asking = asyncio.create_task(client.answer("qa", QUESTION))
    while not (sim.received or asking.done()):
        await asyncio.sleep(0.01)
    first.process.kill()
    take = (await asking).takes[0]
    assert [(one.step, one.model_name, one.outcome) for one in take.attempts if one.step != "pause"] == [
        ("one", "first", OUTCOME_OK),
        *[("two", "first", OUTCOME_FAILED)] * 3,
        ("two", "second", OUTCOME_OK),
    ]
    assert all(step.output for step in take.steps)


async def test_grpcurl_gets_an_answer_by_reflection_alone(llama, services, tmp_path):
    tasks = {"qa": {"steps": [{"max_tokens": 100}], "criteria": {}}}
    _, router = await services({"smol": model("openai", await llama(), temperature=0)}, tasks, ["smol"], ["smol"])
    request = json.dumps({"task": "qa", "question": QUESTION})
    command = ["grpcurl", "-plaintext", "-d", request, router, "secondtake.v1.RouterService/Answer"]
    process = await asyncio.create_subprocess_exec(*command, cwd=tmp_path, stdout=asyncio.subprocess.PIPE)
    answer = json.loads((await process.communicate())[0])
    assert "Paris" in answer["text"]
    assert answer["source"] == "SOURCE_MODEL"


async def test_the_server_is_killed_in_the_middle_of_a_live_stream(llama, services):
    first, second = await llama(), await llama()
    models = {"first": model("openai", first, ignore_eos=True), "second": model("anthropic", second, temperature=0)}
    tasks = {"qa": {"steps": [{"max_tokens": 400}], "criteria": {}, "stream": "live"}}
    client, _ = await services(models, tasks, ["first", "second"], ["second"])
    shown, restarts = "", 0
    async for event in client.stream("qa", QUESTION):
        if isinstance(event, Restart):
            shown, restarts = "", restarts + 1
        elif isinstance(event, Delta):
            shown += event.text
            if len(shown) > 40 and first.process.returncode is None:
                first.process.kill()
    assert (restarts, event.text, event.model, list(event.findings)) == (1, shown, "smol-anthropic", [])
    assert [one.outcome for one in event.takes[0].attempts] == [OUTCOME_FAILED] * 3 + [OUTCOME_OK]
