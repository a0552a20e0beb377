"""Shadow and canary: who gets which version, and when a candidate is rolled back."""

import asyncio
import json

import pytest

from harness import console_call, eventually, lone_router, rates, refusal, until
from processes import run
from secondtake import AsyncClient, InvalidRequest
from secondtake_cli.stack import stack
from secondtake_core.config import load_config
from secondtake_core.errors import SetupError
from secondtake_core.names import ROLLOUT_STAGES

CANDIDATE = {"candidate": {"steps": [{"system": "NEW"}]}}
NEW = {"purpose": "write", "contains": "NEW", "reply": "New."}


async def status(address):
    return (await console_call(address, "ListRollouts")).statuses[0]


async def begin(services, advances=0, **fields):
    """Returns once the router has taken the stage up."""
    await services.console("StartRollout", task="qa", skip_gate=True, **fields)
    return await advance(services, advances)


async def advance(services, times=1):
    for _ in range(times):
        await services.console("AdvanceRollout", task="qa")
    await services.versions()
    return (await status(services.addresses.router)).rollout


async def new_users(client, count=200, key="user_id"):
    """Those of so many users who get the candidate."""
    answers = await asyncio.gather(*(client.answer("qa", "Hi?", **{key: f"user-{number}"}) for number in range(count)))
    return {number for number, answer in enumerate(answers) if answer.text == "New."}


async def test_a_shadow_holds_up_no_reply_and_reaches_no_caller_cache_or_figure(start, sim):
    services = await start(CANDIDATE | {"cache": {"ttl": 3600}}, generator={"hedge": False})
    sim.script(NEW | {"delay": 2}, *rates("New.", 5, 1))
    rollout = await begin(services, shadow_share=1)
    answers = [await services.ask(f"Question {number}?", user_id="kim") for number in range(5)]
    assert {row["purpose"] for row in services.rows()} == {"live"}
    await until(lambda: len(services.rows()) == 10)
    answers += [await services.ask(f"Question {number}?", user_id="kim") for number in range(5)]
    assert {(answer.response.task_version, answer.text == "New.") for answer in answers} == {(rollout.base, False)}
    assert not any(b"New." in row["take"] for row in services.rows("cache"))
    figures, live = await services.figures(), [row for row in services.rows() if row["purpose"] == "live"]
    assert (figures["turns"], figures["cost_usd"]) == (10, pytest.approx(sum(row["cost_usd"] for row in live)))
    await services.versions()
    found = await status(services.addresses.router)
    assert (found.base_figures[0].value, found.figures[0].value) == (5, 5)
    assert "under way" in await refusal(services.console("StartRollout", task="qa", skip_gate=True))
    await services.ask("One more?", user_id="kim")
    await until(lambda: sum("NEW" in call.text for call in sim.calls("write")) == 6)
    assert (await services.console("Forget", user_id="kim")).answers >= 16

    async def shadowed():
        return (await status(services.addresses.router)).figures[0].value == 6

    await eventually(shadowed)
    assert not services.rows()


async def test_a_candidate_that_was_worse_in_shadow_goes_on_only_by_force(start, sim):
    services = await start(CANDIDATE)
    sim.script(NEW, *rates("New.", 1, 0))
    await begin(services, shadow_share=1)
    await asyncio.gather(*(services.ask() for _ in range(40)))
    await until(lambda: len(services.rows()) == 80)
    await services.versions()
    assert "was worse in shadow: pass rate 0.0%" in await refusal(services.console("AdvanceRollout", task="qa"))
    pair = (await status(services.addresses.router)).regressions[0]
    assert (await services.console("GetTrace", request_id=pair.shadow_request_id)).trace.answer.text == "New."
    assert (await services.console("AdvanceRollout", task="qa", force=True, events=1)).status.rollout.share == 0.05
    assert "moved on" in await refusal(services.console("AdvanceRollout", task="qa", events=1))


async def test_a_canary_is_sticky_widens_and_survives_a_restart(start, config, sim):
    path = config(CANDIDATE | {"criteria": {}})
    sim.script(NEW)
    services = await start(path=path)
    await begin(services, advances=1)
    first = await new_users(services.client)
    assert 2 <= len(first) <= 20
    assert await new_users(services.client, key="session_id") == first
    async with stack(path) as addresses, AsyncClient(addresses.router) as client:
        assert await new_users(client) == first
    await advance(services)
    wider = await new_users(services.client)
    assert first < wider
    assert 30 <= len(wider) <= 70
    await advance(services, 2)
    assert len(await new_users(services.client, 20)) == 20
    await services.console("AbortRollout", task="qa", reason="Second thoughts.")

    async def back():
        return not await new_users(services.client, 5)

    await eventually(back)
    assert "Aborted: Second thoughts." in await refusal(services.console("AdvanceRollout", task="qa"))


@pytest.mark.parametrize(
    ("rules", "why"),
    [
        ([NEW, *rates("New.", 1, 0)], "pass rate 0.0%"),
        ([NEW | {"reply": "NO_ANSWER"}], "abstention 100.0%"),
        ([NEW | {"status": 400}], "errors 100.0%"),
        ([NEW | {"tokens": {"input": 90_000, "output": 10}}], "mean cost"),
    ],
)
async def test_a_router_with_no_console_rolls_a_worse_candidate_back(start, sim, rules, why):
    services = await start(CANDIDATE)
    rollout = await begin(services, advances=3)
    sim.script(*rules)
    peers = (services.addresses.generator, services.addresses.judge)
    async with lone_router(services.config, *peers) as client:

        async def only_the_base():
            asking = (client.answer("qa", "Hi?", documents=["A rule."]) for _ in range(30))
            answers = await asyncio.gather(*asking, return_exceptions=True)
            return all(
                not isinstance(one, InvalidRequest) and one.response.task_version == rollout.base for one in answers
            )

        await eventually(only_the_base)
    ended = (await status(services.addresses.router)).rollout
    assert ROLLOUT_STAGES[ended.stage] == "rolled_back"
    assert why in ended.events[-1].text


async def test_an_outage_of_both_versions_is_no_reason(start, sim):
    services = await start(CANDIDATE, generator={"attempts": 1})
    await begin(services, advances=3)
    sim.script({"status": 500})
    await new_users(services.client, 150)
    await services.versions()
    found = await status(services.addresses.router)
    assert ROLLOUT_STAGES[found.rollout.stage] == "canary"
    assert [one.value for one in found.figures if one.key == "errors"] == [1]


async def test_a_promoted_candidate_serves_until_the_task_changes_in_the_file(start, config, sim):
    services = await start(CANDIDATE)
    sim.script(NEW)
    first = await begin(services, advances=4)
    config({"candidate": {"steps": [{"system": "NEWER"}]}})
    assert "would undo" in await refusal(services.console("StartRollout", task="qa", skip_gate=True))
    assert (await services.ask()).response.task_version == first.candidate
    config({"steps": [{"system": "Edited."}]})
    assert (await services.ask()).text != "New."
    await services.versions()
    config()
    assert (await services.ask()).response.task_version == first.base


async def test_a_rollout_needs_a_passed_gate_on_the_set_as_it_is(start):
    services = await start(CANDIDATE)
    address = ("--task", "qa", "--address", services.addresses.router)
    assert "has no golden cases" in (await run("rollout", "start", *address)).err
    await services.console("PutCases", task="qa", cases=[{"question": "One?"}])
    assert (await services.golden_run(base="live")).run.passed
    await services.console("PutCases", task="qa", cases=[{"question": "Two?"}])
    assert "has not passed the gate" in await refusal(services.console("StartRollout", task="qa"))
    assert json.loads((await run("rollout", "start", "--json", *address)).out)["status"]["rollout"]["gate"] == 2


async def test_a_model_that_the_running_services_lack_ends_a_rollout(start, config, sim):
    task = {"models": ["gpt"], "judge_models": ["gpt"]}
    services = await start(task)
    models = json.loads(services.config.read_text())["models"]
    config(task | {"candidate": {"models": ["newer"]}}, models=models | {"newer": models["gpt"]})
    assert (await run("rollout", "start", "--skip-gate", "--config", services.config)).code == 0
    await services.versions()
    assert "no model named newer. Restart" in (await status(services.addresses.router)).rollout.events[-1].text


def test_a_candidate_is_the_task_with_its_changes(config):
    task = {"retrieve": {"folder": "docs", "filters": {"year": 2024, "campus": "north"}}}
    changes = {"retrieve": {"filters": {"year": 2025, "campus": None}}}
    candidate = load_config(config(task | {"candidate": changes})).tasks["qa"].candidate
    assert (candidate.retrieve.folder, candidate.retrieve.filters) == ("docs", {"year": "2025"})
    for changes, message in (
        ({"criteria": {}}, "a candidate cannot change `criteria`"),
        ({"step": []}, "tasks.qa.candidate.step: unknown key"),
        ({"models": ["none"]}, "tasks.qa.candidate.models: no model is named"),
    ):
        with pytest.raises(SetupError, match=message):
            load_config(config({"candidate": changes}))
