"""The simulator, as the official SDKs' own typed paths see it."""

import aiohttp
import anthropic
import openai
import pytest

MESSAGES = [{"role": "user", "content": "Hello"}]


async def test_openais_sdk_reads_plain_and_streamed_replies(sim):
    sim.script({"reply": "Score: 4", "probabilities": {"4": {"4": 0.75, "5": 0.25}}})
    async with openai.AsyncOpenAI(base_url=sim.url, api_key="x", _strict_response_validation=True) as client:
        plain = await client.chat.completions.create(model="m", messages=MESSAGES, logprobs=True)
        async with client.chat.completions.stream(model="m", messages=MESSAGES, logprobs=True) as stream:
            streamed = await stream.get_final_completion()
    for reply in (plain, streamed):
        assert (reply.model, reply.choices[0].message.content) == ("simulated/m", "Score: 4")
        assert [one.token for one in reply.choices[0].logprobs.content[-1].top_logprobs] == ["4", "5"]


async def test_anthropics_sdk_reads_plain_and_streamed_replies(sim):
    async with anthropic.AsyncAnthropic(base_url=sim.url.removesuffix("/v1"), api_key="x") as client:
        plain = await client.messages.create(model="m", max_tokens=9, messages=MESSAGES)
        async with client.messages.stream(model="m", max_tokens=9, messages=MESSAGES) as stream:
            streamed = await stream.get_final_message()
    for reply in (plain, streamed):
        assert "No model wrote it" in reply.content[0].text
        assert (reply.stop_reason, reply.usage.output_tokens) == ("end_turn", plain.usage.output_tokens)


@pytest.mark.parametrize(
    "change",
    [
        {"temperature": 0},
        {"messages": [*MESSAGES, {"role": "assistant", "content": "Well"}]},
        {"messages": [{"role": "user", "content": [{"type": "text", "text": ""}]}]},
        {"messages": [{"role": "user", "content": [{"type": "image", "source": {"data": "A" * 5_300_000}}]}]},
        {"output_config": {"format": {"schema": {"properties": {"a": {"minimum": 1}}}}}},
        {"messages": "hello"},
    ],
)
async def test_it_refuses_what_claude_refuses(sim, change):
    async with aiohttp.ClientSession() as http:
        body = {"model": "m", "max_tokens": 9, "messages": MESSAGES}
        statuses = [(await http.post(f"{sim.url}/messages", json=sent)).status for sent in (body, body | change)]
    assert statuses == [200, 400]


async def test_the_script_can_be_replaced_while_it_runs(sim):
    async with aiohttp.ClientSession() as http:
        script = sim.url.replace("/v1", "/script")
        assert (await http.put(script, json={"rules": [{"fault": "melt"}]})).status == 400
        assert (await http.put(script, json={"rules": [{"status": 503, "share": 0.5}]})).status == 204
        body = {"model": "m", "messages": MESSAGES}
        statuses = [(await http.post(f"{sim.url}/chat/completions", json=body)).status for _ in range(100)]
    assert 30 < statuses.count(503) < 70
    assert set(statuses) == {200, 503}
