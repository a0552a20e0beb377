"""The command line, as processes."""

import asyncio
import json
import socket

import pytest

from harness import free_port, rates, writes
from processes import run, running


@pytest.fixture
def keys(sim):
    """An environment in which the default models are the simulator."""
    base = sim.url.removesuffix("/v1")
    return {"OPENAI_API_KEY": "a", "OPENAI_BASE_URL": sim.url, "ANTHROPIC_API_KEY": "b", "ANTHROPIC_BASE_URL": base}


async def test_init_then_check_then_ask(tmp_path, sim, keys):
    assert (await run("init", cwd=tmp_path)).code == 0
    checked = await run("check", "--json", cwd=tmp_path, env=keys)
    methods = {one["subject"]: one["judge_method"] for one in json.loads(checked.out)["checks"]}
    assert (methods["model gpt"], methods["model claude"]) == ("METHOD_LOGPROBS", "METHOD_SAMPLED")
    assert (checked.code, len(sim.received)) == (0, 2)

    first = "[red]one\x1b[2J"
    sim.script(*writes(first, "두 번째"), *rates(first, 2, 1), *rates("두 번째", 4.5, 0.75))
    asked = await run("ask", "Why?", cwd=tmp_path, env=keys)
    assert asked.out.startswith("두 번째\n")
    for shown in ("Take A: below threshold", "[red]one", "Take B (chosen): passed", "4.50", "0.75", "simulated/gpt"):
        assert shown in asked.out
    assert "\x1b" not in asked.out
    assert asked.err.splitlines() == ["Writing take A", "Judging take A", "Writing take B", "Judging take B"]


async def test_check_names_each_model_that_fails(config, sim):
    sim.script({"status": 401})
    checked = await run("check", "--config", config(model_changes={"claude": {"api_key_env": "OTHER_KEY"}}))
    assert checked.code == 1
    assert "the key was not accepted" in checked.out
    assert "OTHER_KEY is not set" in checked.out


async def test_up_serves_ask_and_json_has_every_figure(config, sim, tmp_path):
    path = config({"criteria": {}}, model_changes={"gpt": {"model": "unpriced"}})
    async with running("up", "--config", path, "--grpc-port", 0, "--console-port", 0, log=tmp_path / "log") as (
        _,
        addresses,
    ):
        asked = await run("ask", "Why?", "--task", "qa", "--address", addresses["router"], "--json", cwd="/")
    answer = json.loads(asked.out)
    assert (answer["verdict"], answer["findings"]) == ("VERDICT_UNJUDGED", [])
    assert (answer["usage"]["cost_usd"], answer["takes"][0]["weighted_score"]) == (None, None)
    assert answer["usage"]["output_tokens"] > 0


async def test_simulate_serves_its_script(config, tmp_path):
    (tmp_path / "script.yaml").write_text(
        "rules:\n  - {provider: openai, status: 401}\n  - {purpose: judge, reply: 4}\n"
    )
    async with running("simulate", "--port", 0, "--script", tmp_path / "script.yaml", log=tmp_path / "log") as (_, up):
        path = config(model_changes={"gpt": up, "claude": up})
        answer = json.loads((await run("ask", "Why?", "--config", path, "--json")).out)
    assert (answer["model"], answer["takes"][0]["scores"][0]["value"]) == ("simulated/claude-haiku-5-5", 4)


async def test_bad_input_gets_one_line_and_no_provider_call(config, sim, tmp_path):
    config({"steps": [{"prompt": "{{ question }} {{ age }}"}]})
    (tmp_path / "broken.json").write_text('{"question": "Why?",}')
    (tmp_path / "notes.jpg").write_text("not a picture")
    (tmp_path / "wrong.yaml").write_text("tasks: {qa: {steps: [{promt: x}]}}")
    (tmp_path / "keyless.yaml").write_text("tasks: {qa: {steps: [{}]}}")
    (tmp_path / "keyed.yaml").write_text("tasks: {qa: {steps: [{}]}}\nmodels: {gpt: {provider: openai, model: m}}")
    two_at_once = asyncio.Semaphore(2)

    async def refused(arguments, cause):
        async with two_at_once:
            finished = await run(*arguments, cwd=tmp_path)
        assert (finished.code, finished.out, len(finished.err.splitlines())) == (1, "", 1), finished
        assert cause in finished.err

    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        await asyncio.gather(
            refused(["ask", "Why?", "--task", "aq"], "no task is named 'aq'"),
            refused(["ask", "Why?"], "needs the variable 'age'"),
            refused(["ask", "Why?", "--variables", "{age: 1}"], "--variables: not valid JSON"),
            refused(["ask", "--input", "broken.json"], "broken.json: not valid JSON"),
            refused(["ask", "Why?", "--variables", '{"age": 1}', "--image", "notes.jpg"], "is not an image"),
            refused(["ask", "Why?", "--document", "gone.md"], "cannot read gone.md"),
            refused(["ask", "Why?", "--config", "wrong.yaml"], "wrong.yaml: tasks.qa.steps[0].promt: unknown key"),
            refused(["ask", "Why?", "--config", "gone.yaml"], "gone.yaml: no such file"),
            refused(["ask", "Why?", "--config", "keyed.yaml"], "OPENAI_API_KEY is not set"),
            refused(["ask", "Why?", "--address", f"127.0.0.1:{free_port()}"], "is unavailable"),
            refused(["up", "--grpc-port", port], f"cannot listen on 127.0.0.1:{port}: Address already in use"),
            refused(["simulate", "--port", port], "Address already in use"),
            refused(["serve", "judge", "--config", "keyless.yaml", "--port", 0], "set OPENAI_API_KEY or ANTHROPIC"),
            refused(["serve", "router", "--host", "0.0.0.0", "--port", 0], "tokens must be set"),
            refused(["init"], "already exists"),
        )
    assert not sim.received


async def test_a_drill_runs_on_the_users_own_config_and_calls_none_of_its_models(config, sim):
    drilled = await run("drill", "429s", "--config", config(), "--json")
    assert json.loads(drilled.out)["429s"]["answered_by"] == {"fallback": 60}
    assert not sim.received
