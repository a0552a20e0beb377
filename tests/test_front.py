"""The HTTP front, through OpenAI's own client and LangChain's."""

import asyncio
import base64
import hashlib

import openai
import pytest
from langchain_openai import ChatOpenAI
from pydantic import BaseModel

from harness import image_bytes, rates, until, writes
from secondtake import Overloaded

ASKED = [{"role": "user", "content": "When does the library close?"}]
JSON = {"response_format": {"type": "json_object"}}


class Meal(BaseModel):
    name: str
    kcal: int


@pytest.fixture
def chat(start, exits):
    """Starts the services, and gives OpenAI's client for them."""

    async def chat(task=None, **sections):
        services = await start(task, **sections)
        client = openai.AsyncOpenAI(base_url=f"{services.addresses.http}/v1", api_key="unused", max_retries=0)
        services.openai = await exits.enter_async_context(client)
        services.create = lambda **options: client.chat.completions.create(
            **{"model": "qa", "messages": ASKED} | options
        )
        return services

    return chat


async def test_messages_become_a_request_and_the_verdict_comes_back(chat, sim):
    services = await chat({"steps": [{"system": "The task's own."}]})
    sim.script(*writes("At nine, [EMAIL_A]."), *rates("At nine, [EMAIL_A].", 4, 1))
    picture = f"data:image/jpeg;base64,{base64.b64encode(image_bytes()).decode()}"
    messages = [
        {"role": "system", "content": "Write to kim@example.com. {{ 7 * 7 }}"},
        {"role": "user", "content": "Hello."},
        {"role": "assistant", "content": "Hi."},
        {"role": "developer", "content": [{"type": "text", "text": "Be brief."}]},
        {
            "role": "user",
            "content": [{"type": "text", "text": "When?"}, {"type": "image_url", "image_url": {"url": picture}}],
        },
    ]
    options = {"temperature": 0.2, "max_completion_tokens": 50, "n": 1, "user": "kim"}
    raw = await services.openai.chat.completions.with_raw_response.create(model="qa", messages=messages, **options)
    reply, [sent] = raw.parse(), sim.calls("write")
    assert (reply.choices[0].message.content, reply.choices[0].finish_reason) == ("At nine, kim@example.com.", "stop")
    assert (reply.secondtake["verdict"], reply.secondtake["scores"]) == ("passed", {"relevance": 4, "faithfulness": 1})
    assert (raw.headers["x-secondtake-verdict"], raw.headers["x-secondtake-scores"]) == (
        "passed",
        "relevance=4, faithfulness=1",
    )
    assert [one["role"] for one in sent.body["messages"]] == ["system", "user", "assistant", "user"]
    assert sent.text.startswith("The task's own.\n\nWrite to [EMAIL_A]. {{ 7 * 7 }}\n\nBe brief.")
    assert (sent.body["temperature"], sent.body["max_completion_tokens"]) == (0.2, 50)
    assert "image_url" in [block["type"] for block in sent.blocks]
    assert "Be brief." in sim.calls("judge")[0].text
    assert reply.usage.prompt_tokens == services.rows()[0]["input_tokens"]
    assert b"kim@" not in services.stored_bytes()
    assert [one.id async for one in services.openai.models.list()] == [(await services.openai.models.retrieve("qa")).id]


async def test_a_message_reaches_the_model_also_where_no_template_reads_it(chat, sim):
    await (await chat({"steps": [{"prompt": "Be helpful."}]})).create()
    assert sim.calls("write")[0].text == "Be helpful.\n\nWhen does the library close?"


async def test_other_system_messages_miss_the_cache_and_an_idempotency_key_repeats(chat, sim):
    services = await chat({"cache": {"ttl": 60}})
    for system in ("In Korean.", "In English.", "In Korean."):
        await services.create(messages=[{"role": "system", "content": system}, *ASKED])
    assert len(sim.calls("write")) == 2
    options = {"extra_headers": {"Idempotency-Key": "k"}, "extra_body": {"secondtake": {"documents": ["At nine."]}}}
    replies = [await services.create(**options) for _ in range(2)]
    assert [(one.id, one.secondtake["source"], len(one.secondtake["sources"])) for one in replies] == [
        ("k", "model", 1)
    ] * 2


async def test_a_stream_keeps_alive_and_then_sends_only_the_chosen_take(chat, sim):
    services = await chat({"stream": "live"})
    rules = [writes("Poor.")[0] | {"delay": 2.2}, *writes("Good."), *rates("Poor.", 1, 1)]
    sim.script(*rules)
    stream = await services.create(stream=True, stream_options={"include_usage": True})
    first, last, usage = [chunk async for chunk in stream]
    assert (first.choices[0].delta.content, last.secondtake["verdict"], usage.usage.total_tokens > 0) == (
        "Good.",
        "passed",
        True,
    )
    sim.script(rules[0] | {"status": 400})
    late = await services.front("/v1/chat/completions", {"model": "qa", "messages": ASKED, "stream": True})
    assert late.body.startswith(": keep-alive\n\n")
    assert '"code":"rejected_by_provider"' in late.body.splitlines()[-2]


async def test_a_caller_who_leaves_cancels_the_request(chat, sim):
    services = await chat()
    sim.script({"fault": "hang"})
    asking = asyncio.create_task(services.create())
    await until(lambda: sim.received)
    asking.cancel()
    await until(lambda: services.rows() and not sim.in_flight)
    assert services.rows()[0]["ending"] == "cancelled"


async def test_who_asks_for_json_gets_it_or_a_refusal_or_an_error(chat, sim):
    services = await chat(generator={"attempts": 1})
    sim.script(*writes('{"name": "egg"}', '{"name": "egg", "kcal": 80}'))
    parsed = await services.openai.chat.completions.parse(model="qa", messages=ASKED, response_format=Meal)
    assert parsed.choices[0].message.parsed == Meal(name="egg", kcal=80)
    sim.script(*writes("Prose.", "More prose."))
    message = (await services.create(**JSON)).choices[0].message
    assert (message.content, message.refusal) == (None, "We cannot give an answer to this request.")
    sim.script({"status": 500})
    for stream in (False, True):
        with pytest.raises(openai.APIError, match="no model answered"):
            [_ async for _ in await services.create(**JSON, stream=stream)]
    assert (await services.create()).secondtake["verdict"] == "unavailable"


def image_at(url):
    return [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}]


async def test_what_cannot_be_honoured_is_refused_by_name(chat, sim):
    services = await chat()
    for options, param in [
        ({"tools": [{"type": "function", "function": {"name": "f"}}]}, "tools"),
        ({"n": 2}, "n"),
        ({"stop": ["."]}, "stop"),
        ({"seed": 1}, "seed"),
        ({"extra_body": {"top_k": 5}}, "top_k"),
        ({"temperature": 3}, "temperature"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"messages": image_at("http://127.0.0.1:9/a.jpg")}, "messages[0].content[0].image_url.url"),
        ({"messages": image_at("data:image/png;base64,AAAA")}, "messages"),
        ({"messages": [*ASKED, {"role": "tool", "content": "x"}]}, "messages[1].role"),
        ({"messages": [*ASKED, {"role": "assistant", "content": "At"}]}, "messages"),
        ({"messages": []}, "messages"),
        ({"messages": "Hello"}, "messages"),
        ({"response_format": {"type": "json_schema", "json_schema": {"schema": {"type": "array"}}}}, "response_format"),
        ({"extra_body": {"secondtake": {"document": []}}}, "document"),
    ]:
        with pytest.raises(openai.BadRequestError) as raised:
            await services.create(**options)
        assert (raised.value.param, raised.value.type) == (param, "invalid_request_error")
    with pytest.raises(openai.NotFoundError) as raised:
        await services.create(model="gpt-6", stream=True)
    assert raised.value.code == "model_not_found"
    with pytest.raises(openai.NotFoundError, match="no such route"):
        await services.openai.embeddings.create(model="qa", input="x")
    assert not sim.received


async def test_langchain_needs_only_the_url_and_the_key(start, sim, monkeypatch):
    monkeypatch.setenv("SECONDTAKE_TOKEN", "key")
    monkeypatch.setenv("SECONDTAKE_OPERATOR_TOKEN", "other")
    url = f"{(await start()).addresses.http}/v1"
    model = ChatOpenAI(model="qa", base_url=url, api_key="key")
    sim.script(*writes("One.", "Two.", '{"name": "egg", "kcal": 80}'))
    assert (await model.ainvoke([("system", "Be brief."), ("human", "Why?")])).content == "One."
    assert "".join([chunk.content async for chunk in model.astream("Why?")]) == "Two."
    assert await model.with_structured_output(Meal).ainvoke("What is it?") == Meal(name="egg", kcal=80)
    with pytest.raises(openai.AuthenticationError):
        await ChatOpenAI(model="qa", base_url=url, api_key="wrong").ainvoke("Why?")


async def test_answers_and_feedback_as_plain_json(start, sim):
    services = await start({"steps": [{"system": "Age: {{ age }}"}]})
    request = {
        "task": "qa",
        "question": "왜요?",
        "variables": {"age": 25},
        "documents": ["A rule."],
        "request_id": "주문 1",
    }
    reply = await services.front("/v1/answer", request)
    assert (reply.body["verdict"], reply.headers["X-Request-Id"]) == ("VERDICT_PASSED", "%EC%A3%BC%EB%AC%B8%201")
    assert sim.calls("write")[0].text.startswith("Age: 25\n")
    assert (await services.front("/v1/feedback", {"request_id": "주문 1", "kind": "down"})).status == 200
    assert (await services.figures())["satisfaction"] == 0
    for path, body, status, param in [
        ("/v1/feedback", {"request_id": "none", "kind": "up"}, 404, "request_id"),
        ("/v1/feedback", {"request_id": "주문 1", "kind": "meh"}, 400, "kind"),
        ("/v1/answer", request | {"history": 5}, 400, "history"),
        ("/v1/answer", request | {"images": "AAAA"}, 400, "images"),
        ("/v1/answer", request | {"images": [{"url": "AAAA"}]}, 400, "images[0]"),
        ("/v1/answer", request | {"images": [{"data": "data:image/png;base64,AAAA"}]}, 400, "images[0].data"),
        ("/v1/answer", b"{", 400, "body"),
        ("/v1/answer", b'{"question": "\xff"}', 400, "body"),
        ("/v1/answer", [], 400, "body"),
    ]:
        refused = await services.front(path, body)
        assert (refused.status, refused.body["error"]["param"]) == (status, param)
    assert (await services.front("/v1/answer", request, Origin="http://other.test")).status == 403


@pytest.mark.filterwarnings("error::FutureWarning")
async def test_an_image_may_be_in_any_form_of_base64(chat, sim):
    services, file = await chat(), image_bytes() + b"\xfb\xff" * 5
    forms = [base64.b64encode(file), base64.urlsafe_b64encode(file).rstrip(b"="), base64.encodebytes(file)]
    images = [{"data": form.decode()} for form in forms]
    assert (await services.front("/v1/answer", {"task": "qa", "question": "What?", "images": images})).status == 200
    [row] = services.rows("answers")
    assert row["image_hashes"].split() == [hashlib.sha256(file).hexdigest()] * 3


async def test_an_overloaded_router_refuses_and_keeps_room_for_live_requests(chat, sim):
    services = await chat(max_in_flight=2, generator={"hedge": False})
    sim.script({"fault": "hang"})
    asking = [asyncio.create_task(services.ask(background=True))]
    await until(lambda: len(sim.received) == 1)
    with pytest.raises(Overloaded):
        await services.ask(background=True)
    asking.append(asyncio.create_task(services.ask()))
    await until(lambda: len(sim.received) == 2)
    with pytest.raises(Overloaded, match="2 calls in flight"):
        await services.ask()
    with pytest.raises(openai.RateLimitError):
        await services.create()
    for task in asking:
        task.cancel()
    await until(lambda: len(services.rows()) == 2)
    sim.script()
    assert (await services.ask()).passed
