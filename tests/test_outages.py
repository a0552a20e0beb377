"""The breaker, hedging and rate limits, through the services."""

import asyncio

import pytest

from harness import CLAUDE, GPT, image_bytes, until
from secondtake import Verdict
from secondtake.v1.attempt_pb2 import OUTCOME_CANCELLED, OUTCOME_OK, OUTCOME_SILENT

UNJUDGED = {"criteria": {}}


def attempts(answer):
    return [(one.model_name, one.outcome) for one in answer.takes[0].attempts if one.step]


async def test_after_five_failures_new_calls_skip_the_model_in_generator_and_judge(start, sim):
    sim.script({"provider": "openai", "status": 500})
    services = await start(judge={"samples": 1})
    for _ in range(4):
        await services.ask()
    sim.received.clear()
    answer = await services.ask()
    assert (answer.passed, answer.model) == (True, CLAUDE)
    assert sim.providers("write") == ["anthropic"]
    for _ in range(3):
        await services.score()
    sim.received.clear()
    await services.score()
    assert sim.providers("judge") == ["anthropic"] * 2


@pytest.mark.parametrize(
    "failure",
    [
        {"status": 429, "error": {"code": "insufficient_quota"}},
        {"status": 429, "error": {"details": {"error_code": "enforced_spend_limit_reached"}}},
        {"status": 402},
        {"status": 400, "error": {"message": "Your credit balance is too low"}},
    ],
)
async def test_no_credit_costs_one_call_and_opens_the_breaker(start, sim, failure):
    sim.script(failure | {"provider": "anthropic"})
    services = await start(UNJUDGED, generator={"models": ["claude", "gpt"]})
    assert [(await services.ask()).model for _ in range(2)] == [GPT, GPT]
    assert sim.providers() == ["anthropic", "openai", "openai"]


async def test_with_every_breaker_open_the_last_model_is_tried_once_and_can_come_back(start, sim):
    sim.script({"status": 401})
    services = await start(UNJUDGED)
    await services.ask()
    sim.script({"status": 500})
    assert (await services.ask()).verdict == Verdict.VERDICT_UNAVAILABLE
    sim.script()
    assert (await services.ask()).model == CLAUDE
    assert sim.providers() == ["openai", "anthropic", "anthropic", "anthropic"]


async def test_retry_after_is_read_afresh_and_pauses_the_model_for_others(start, sim):
    pauses = [
        {"provider": "openai", "status": 429, "headers": {"retry-after": one}, "times": 1} for one in ("1", "2", "120")
    ]
    sim.script(*pauses)
    services = await start(UNJUDGED)
    assert [(await services.ask()).model for _ in range(2)] == [CLAUDE, CLAUDE]
    assert sim.providers() == ["openai"] * 3 + ["anthropic"] * 2
    first, second, third = (call.time for call in sim.calls(provider="openai"))
    assert (second - first >= 0.99, third - second >= 1.99) == (True, True)


async def test_a_late_first_token_starts_the_next_model_and_the_judge_follows_suit(start, sim):
    sim.script({"provider": "openai", "fault": "keep_alive"})
    patient = {"first_token_timeout": 600}
    answer = await (await start(generator=patient, judge=patient)).ask(timeout=60)
    assert (answer.passed, attempts(answer)) == (True, [("gpt", OUTCOME_CANCELLED), ("claude", OUTCOME_OK)])
    assert answer.usage.estimated


async def test_the_first_to_speak_wins_and_the_loser_is_cut_off_when_it_speaks(start, sim):
    sim.script({"provider": "openai", "delay": 3.5}, {"delay": 1.5, "fault": "stall", "after": 2})
    answer = await (await start(UNJUDGED, generator={"stall_timeout": 600})).ask()
    assert attempts(answer) == [("gpt", OUTCOME_OK), ("claude", OUTCOME_CANCELLED)]
    await until(lambda: sim.in_flight == 0)


async def test_without_hedging_there_are_three_attempts_and_only_then_claude(start, sim):
    sim.script({"provider": "openai", "fault": "hang"})
    answer = await (await start(UNJUDGED, generator={"hedge": False, "first_token_timeout": 1})).ask()
    assert attempts(answer) == [("gpt", OUTCOME_SILENT)] * 3 + [("claude", OUTCOME_OK)]


async def test_past_its_rpm_a_live_call_goes_to_the_next_model_and_a_background_one_waits(start, sim):
    services = await start(UNJUDGED | {"deadline": 600}, model_changes={"gpt": {"rpm": 2}})
    assert [(await services.ask()).model for _ in range(3)] == [GPT, GPT, CLAUDE]
    waiting = asyncio.create_task(services.ask(background=True))
    assert not (await asyncio.wait([waiting], timeout=0.5))[0]
    assert len(sim.received) == 3
    waiting.cancel()


async def test_generator_and_judge_in_one_process_share_a_limit(start, sim):
    answer = await (await start(judge={"samples": 1}, model_changes={"gpt": {"rpm": 2}})).ask()
    assert answer.passed
    assert len(sim.calls(provider="openai")) == 2


async def test_tpm_counts_images(start, sim):
    sim.script({"delay": 1})
    services = await start(UNJUDGED | {"steps": [{"max_tokens": 100}]}, model_changes={"gpt": {"tpm": 2500}})
    for images, models in (([], {GPT}), ([image_bytes()], {GPT, CLAUDE})):
        answers = await asyncio.gather(*(services.ask(images=images) for _ in range(2)))
        assert {answer.model for answer in answers} == models


async def test_the_last_model_waits_for_tokens_that_calls_in_flight_give_back(start, sim):
    sim.script({"delay": 0.3})
    services = await start(
        UNJUDGED | {"deadline": 30}, generator={"models": ["gpt"]}, model_changes={"gpt": {"tpm": 9000}}
    )
    assert {answer.model for answer in await asyncio.gather(*(services.ask() for _ in range(6)))} == {GPT}


async def test_a_hang_opens_the_breaker_also_when_callers_deadlines_are_short(start, sim):
    sim.script({"provider": "openai", "fault": "hang"})
    services = await start(UNJUDGED | {"deadline": 3}, generator={"first_token_timeout": 3.5})
    assert {answer.model for answer in await asyncio.gather(*(services.ask() for _ in range(5)))} == {CLAUDE}
    await until(lambda: sim.in_flight == 0)
    assert attempts(await services.ask()) == [("claude", OUTCOME_OK)]


async def test_a_repeat_with_a_short_deadline_gets_a_reply_while_the_first_still_runs(start, sim):
    sim.script({"fault": "hang"})
    services = await start(UNJUDGED, generator={"first_token_timeout": 600})
    first = asyncio.create_task(services.ask(request_id="r"))
    await until(lambda: sim.received)
    assert (await services.ask(request_id="r", timeout=3)).verdict == Verdict.VERDICT_UNAVAILABLE
    first.cancel()
