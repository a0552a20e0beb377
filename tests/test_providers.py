"""Each kind of provider failure, through the real SDKs."""

import time
from email.utils import formatdate
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import CLAUDE, GPT, free_port, writes
from secondtake import InvalidRequest, Verdict
from secondtake.v1.attempt_pb2 import OUTCOME_FAILED, OUTCOME_OK, OUTCOME_SILENT
from secondtake.v1.router_pb2 import AnswerResponse
from secondtake_core.providers.sse import EventData

UNJUDGED = {"criteria": {}}
ORDERS = [pytest.param(["gpt", "claude"], id="openai"), pytest.param(["claude", "gpt"], id="anthropic")]
PROVIDER = {"gpt": "openai", "claude": "anthropic"}


async def test_three_attempts_then_claude_is_named_and_priced(start, sim):
    sim.script({"provider": "openai", "status": 500}, {"tokens": {"input": 1000, "output": 100}})
    services = await start(UNJUDGED, model_changes={"claude": {"price": {"input": 2, "output": 10}}})
    answer = await services.ask()
    assert sim.providers() == ["openai"] * 3 + ["anthropic"]
    assert (answer.model, answer.usage.cost_usd) == (CLAUDE, pytest.approx(0.003))
    [row] = services.rows()
    assert (row["model"], row["cost_usd"]) == (CLAUDE, pytest.approx(0.003))
    for take in (answer.takes[0], AnswerResponse.FromString(row["response"]).takes[0]):
        assert [(one.model_name, one.outcome) for one in take.attempts] == [
            *[("gpt", OUTCOME_FAILED)] * 3,
            ("claude", OUTCOME_OK),
        ]
        assert "HTTP 500" in take.attempts[0].error


@pytest.mark.parametrize("order", ORDERS)
async def test_a_broken_reply_is_a_failed_attempt(start, sim, order):
    services = await start(UNJUDGED, generator={"models": order})
    faults = [{"status": status} for status in (408, 409, 502, 529)]
    faults += [{"fault": fault} for fault in ("reset", "html", "empty_object", "empty_text", "thinking_only")]
    faults += [{"fault": "error_event"}, {"reply": " \n"}]
    faults += [{"fault": fault, "after": 4} for fault in ("error_event", "cut", "close", "broken_json")]
    for fault in faults:
        sim.script(fault | {"times": 1}, *writes("The whole answer."))
        answer = await services.ask()
        assert answer.text == "The whole answer.", fault
        attempts = [(one.model_name, one.outcome) for one in answer.takes[0].attempts]
        assert attempts == [(order[0], OUTCOME_FAILED), (order[0], OUTCOME_OK)], fault


@pytest.mark.parametrize("order", ORDERS)
async def test_what_waiting_cannot_mend_goes_to_the_next_model_at_once(start, sim, order):
    failures = [
        *({"status": status} for status in (401, 402, 403, 404, 413)),
        {"status": 429, "error": {"type": "insufficient_quota", "code": "insufficient_quota"}},
        {"status": 429, "error": {"details": {"error_code": "enforced_spend_limit_reached"}}},
        {"status": 429, "headers": {"retry-after": "120"}},
        {"status": 429, "headers": {"retry-after-ms": "30000"}},
        {"status": 429, "headers": {"retry-after": formatdate(time.time() + 600, usegmt=True)}},
        {"status": 400, "error": {"message": "Your credit balance is too low to access the API."}},
        {"status": 400, "error": {"code": "context_length_exceeded"}},
        {"status": 400, "error": {"message": "prompt is too long: 300000 tokens > 200000 maximum"}},
        {"status": 400, "error": {"code": "unsupported_parameter", "param": "seed"}},
        {"status": 400, "error": {"details": {"error_code": "image_dimensions_too_large"}}},
        {"reply": "", "stop": "length"},
    ]
    # A model for each failure, so that what one teaches about a model does not colour the next.
    first = {"provider": PROVIDER[order[0]], "model": "first", "base_url": sim.url}
    models = {f"first{index}": first for index in range(len(failures))}
    tasks = {name: UNJUDGED | {"steps": [{}], "models": [name, "next"]} for name in models}
    models["next"] = {"provider": PROVIDER[order[1]], "model": "next", "base_url": sim.url}
    services = await start(models=models, tasks=tasks, judge={"method": "overlap"})
    for index, failure in enumerate(failures):
        sim.script(failure | {"model": "first"})
        answer = await services.client.answer(f"first{index}", "When?")
        assert [one.model_name for one in answer.takes[0].attempts] == [f"first{index}", "next"], failure
        assert answer.model == "simulated/next"


async def test_a_short_retry_after_is_waited_for(start, sim):
    sim.script({"status": 429, "headers": {"retry-after-ms": "500"}, "times": 1})
    answer = await (await start(UNJUDGED)).ask()
    first, second = sim.received
    assert second.time - first.time >= 0.49
    assert answer.model == GPT


async def test_the_last_model_is_waited_for_longer(start, sim):
    sim.script({"status": 429, "headers": {"retry-after": "2.1"}, "times": 1})
    assert (await (await start(UNJUDGED, generator={"models": ["gpt"]})).ask()).model == GPT


async def test_an_unreachable_provider_falls_back(start):
    services = await start(UNJUDGED, model_changes={"gpt": {"base_url": f"http://127.0.0.1:{free_port()}/v1"}})
    answer = await services.ask()
    assert [one.error for one in answer.takes[0].attempts] == ["could not connect"] * 3 + [""]


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("fault", [{"fault": "hang"}, {"fault": "keep_alive"}, {"fault": "stall", "after": 3}])
async def test_silence_goes_to_the_next_model(start, sim, order, fault):
    sim.script(fault | {"times": 1}, *writes("The whole answer."))
    services = await start(UNJUDGED, generator={"models": order, "first_token_timeout": 1, "stall_timeout": 0.5})
    answer = await services.ask()
    assert answer.text == "The whole answer."
    assert [(one.model_name, one.outcome) for one in answer.takes[0].attempts] == [
        (order[0], OUTCOME_SILENT),
        (order[1], OUTCOME_OK),
    ]


async def test_a_silent_last_model_is_tried_again(start, sim):
    sim.script({"fault": "hang", "times": 1})
    answer = await (await start(UNJUDGED, generator={"models": ["gpt"], "first_token_timeout": 1})).ask()
    assert [one.outcome for one in answer.takes[0].attempts] == [OUTCOME_SILENT, OUTCOME_OK]


@pytest.mark.parametrize("order", ORDERS)
async def test_a_stop_reason_completes_a_stream_that_never_ends(start, sim, order):
    sim.script({"fault": "no_end", "reply": "Whole."})
    answer = await (await start(UNJUDGED, generator={"models": order, "stall_timeout": 600})).ask(timeout=20)
    assert (answer.text, len(sim.received)) == ("Whole.", 1)
    assert answer.usage.estimated == (order[0] == "gpt")


async def test_any_other_400_is_the_callers_mistake(start, sim):
    sim.script({"status": 400, "error": {"message": "some text of the provider's", "code": "invalid_value"}})
    with pytest.raises(InvalidRequest, match=r"gpt: rejected the request \(HTTP 400 invalid_value\)") as raised:
        await (await start()).ask()
    assert "provider's" not in str(raised.value)
    assert len(sim.received) == 1


@pytest.mark.parametrize("order", ORDERS)
async def test_a_refusal_blocks_with_no_other_call(start, sim, order):
    sim.script({"stop": "refusal", "reply": "Half a harmful"})
    answer = await (await start({"blocked_reply": "No."}, generator={"models": order})).ask()
    assert (answer.text, answer.verdict, len(sim.received)) == ("No.", Verdict.VERDICT_BLOCKED, 1)
    assert [finding.guard for finding in answer.findings] == ["refusal"]
    assert "harmful" not in str(answer.response)


@pytest.mark.parametrize("order", ORDERS)
async def test_a_take_cut_at_the_output_limit_cannot_pass(start, sim, order):
    sim.script({"purpose": "write", "stop": "length"})
    answer = await (await start(generator={"models": order})).ask()
    assert (answer.verdict, answer.scores["relevance"]) == (Verdict.VERDICT_BELOW_THRESHOLD, 5)
    assert [finding.guard for finding in answer.findings] == ["output_limit"]
    assert sim.providers() == [PROVIDER[order[0]]] * 2
    assert "must be shorter" in sim.calls("write")[1].text


@pytest.mark.parametrize("order", ORDERS)
async def test_cached_tokens_are_counted_once_at_their_own_price(start, sim, order):
    price = {"price": {"input": 3, "cache_write": 3.75, "cache_read": 0.3, "output": 15}}
    services = await start(UNJUDGED, generator={"models": order}, model_changes={order[0]: price})
    sim.script({"tokens": {"input": 3, "cache_write": 12_304, "output": 550}})
    usage = (await services.ask()).usage
    assert (usage.input_tokens, usage.output_tokens, round(usage.cost_usd, 4)) == (12_307, 550, 0.0544)
    sim.script({"tokens": {"input": 0, "cache_read": 1_000_000, "output": 0}})
    assert (await services.ask("Again?")).usage.cost_usd == pytest.approx(0.3)


async def test_a_model_with_no_price_has_an_unknown_cost(start):
    answer = await (await start(model_changes={"gpt": {"model": "unlisted"}})).ask()
    assert answer.usage.input_tokens > 0
    assert not answer.usage.HasField("cost_usd")


async def test_a_server_of_ones_own_gets_only_the_key_named_for_it(start, sim, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "the-real-key")
    monkeypatch.setenv("GATEWAY_KEY", "the-gateway-key\n")
    sim.script({"model": "gpt-6-luna", "status": 401}, {"model": "claude-haiku-5-5", "status": 401})
    models = {
        "gpt": {"provider": "openai", "model": "gpt-6-luna", "base_url": sim.url},
        "claude": {"provider": "anthropic", "model": "claude-haiku-5-5", "base_url": sim.url},
        "gateway": {"provider": "openai", "model": "x", "base_url": sim.url, "api_key_env": "GATEWAY_KEY"},
    }
    await (await start(UNJUDGED, models=models)).ask()
    assert "the-real-key" not in str([one.headers for one in sim.received])
    assert "Bearer the-gateway-key" in sim.received[2].headers.values()


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\n"))),
    st.sampled_from(["\n", "\r\n"]),
    st.data(),
)
def test_events_survive_any_split_of_the_bytes(texts, newline, data):
    payloads = [f'"{text}\u2028"'.encode() for text in texts]
    end = newline.encode()
    stream = b"".join(b": note" + end + b"event: x" + end + b"data: " + payload + end * 2 for payload in payloads)
    cuts = [0, *sorted(data.draw(st.lists(st.integers(0, len(stream))))), len(stream)]
    events = EventData()
    assert [one for start, stop in pairwise(cuts) for one in events.feed(stream[start:stop])] == payloads
