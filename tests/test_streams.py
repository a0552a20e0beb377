"""AnswerStream, judged and live."""

import asyncio
import json
import time
from contextlib import aclosing

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from hypothesis import given
from hypothesis import strategies as st

from harness import rates, until, writes
from secondtake import Answer, Client, Delta, NotFound, Progress, Restart, Sources, Verdict
from secondtake.v1.guards_pb2 import GuardPolicy
from secondtake.v1.inputs_pb2 import Inputs
from secondtake.v1.router_pb2 import AnswerResponse
from secondtake_core.guards.policy import policy_of
from secondtake_core.providers.provider import Reply
from secondtake_generator.guards.answer import AnswerGuards
from secondtake_generator.live import LiveText

LIVE = {"stream": "live"}
SLOWLY = {"purpose": "write", "chunk_delay": 0.03}
WORDS = "The library closes at nine on weekdays and at five on Saturdays."


async def streamed(services, question="When?", **options):
    """The events, and the texts that were shown: one more after each restart."""
    events, texts = [event async for event in services.client.stream("qa", question, **options)], [""]
    for event in events:
        texts += [""] * isinstance(event, Restart)
        texts[-1] += event.text if isinstance(event, Delta) else ""
    assert (type(events[0]), type(events[-1])) == (Sources, Answer)
    assert texts[-1] == events[-1].text
    return events, texts


def stages(events):
    return [f"{one.stage} {one.take}" if isinstance(one, Progress) else type(one).__name__ for one in events]


async def test_a_judged_stream_shows_only_the_chosen_text(start, sim):
    sim.script(*writes("one", "two"), *rates("one", 1, 1))
    services = await start()
    events, _ = await streamed(services, documents=[{"id": "a", "text": "A rule."}], request_id="r")
    assert stages(events) == ["Sources", "writing A", "judging A", "writing B", "judging B", "Delta", "Answer"]
    assert events[0].sources[0].id == "a"
    assert events[-1] == await services.client.get_answer("r")


async def test_a_live_stream_shows_the_last_step_before_it_is_judged(start, sim):
    sim.script(*writes("A draft."), SLOWLY | {"reply": WORDS}, {"purpose": "judge", "delay": 0.3})
    events, texts = await streamed(await start(LIVE | {"steps": [{"name": "draft"}, {"name": "answer"}]}))
    assert texts == [WORDS]
    assert "Delta" in stages(events)[: stages(events).index("judging A")]


async def test_a_live_stream_sends_quick_words_together(start, sim):
    words = " ".join([WORDS] * 30)
    sim.script({"purpose": "write", "reply": words, "chunks": 360, "chunk_delay": 0.002})
    services, began = await start(LIVE), time.monotonic()
    events, texts = await streamed(services)
    assert texts == [words]
    # A slower machine only allows more.
    assert 1 < stages(events).count("Delta") < 15 + (time.monotonic() - began) / 0.035


@pytest.mark.parametrize("fault", ["cut", "stall", "broken_json", "close", "error_event"])
async def test_a_stream_that_breaks_is_restarted_and_ends_whole(start, sim, fault):
    sim.script(SLOWLY | {"reply": "lost " * 20, "fault": fault, "after": 15, "times": 1}, *writes(WORDS))
    services = await start(LIVE, generator={"stall_timeout": 1})
    _, texts = await streamed(services)
    assert [text[:5] for text in texts] == ["lost ", WORDS[:5]]
    assert b"lost" not in services.rows()[0]["response"]
    assert not any("lost" in call.text for call in sim.received)


@pytest.mark.parametrize(("reason", "verdict"), [("stop", "UNJUDGED"), ("content_filter", "BLOCKED")])
async def test_a_live_reply_keeps_its_ending_when_the_connection_then_drops(start, exits, reason, verdict):
    async def provider(request):
        response = web.StreamResponse()
        await response.prepare(request)
        for choice in [*({"delta": {"content": f"{word} "}} for word in WORDS.split()), {"finish_reason": reason}]:
            await response.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
            await asyncio.sleep(0.005)
        request.transport.close()
        return response

    server = await exits.enter_async_context(RawTestServer(provider))
    services = await start(LIVE | {"criteria": {}}, model_changes={"gpt": {"base_url": str(server.make_url("/v1"))}})
    answer = (await streamed(services))[0][-1]
    assert (Verdict.Name(answer.verdict), len(answer.takes[0].attempts)) == (f"VERDICT_{verdict}", 1)


async def test_an_error_before_any_text_is_never_seen(start, sim):
    sim.script({"fault": "error_event", "times": 1}, *writes(WORDS))
    assert (await streamed(await start(LIVE)))[1] == [WORDS]


async def test_when_b_wins_the_stream_restarts(start, sim):
    sim.script(SLOWLY | {"reply": WORDS, "times": 1}, *writes("Better."), *rates(WORDS, 1, 1))
    _, texts = await streamed(await start(LIVE))
    assert (len(texts), WORDS.startswith(texts[0]), texts[1]) == (2, True, "Better.")


@pytest.mark.parametrize(
    ("bad", "verdict"), [("you idiot", "BLOCKED"), ("[1, 7]", "BLOCKED"), ("NO_ANSWER", "ABSTAINED")]
)
async def test_what_a_guard_blocks_is_never_shown(start, sim, bad, verdict):
    sim.script(SLOWLY | {"reply": f"Well then, let me see now. {bad}. That is all."})
    events, texts = await streamed(await start(LIVE), documents=["A rule."])
    assert Verdict.Name(events[-1].verdict) == f"VERDICT_{verdict}"
    assert not any(part in text for text in texts for part in ("idiot", "[", "NO", "That is"))


async def test_a_step_with_a_schema_is_never_live(start, sim):
    sim.script(SLOWLY | {"reply": '{"a": "one two three four five six"}'})
    events, _ = await streamed(await start(LIVE | {"steps": [{"schema": {"type": "object"}}]}))
    assert stages(events)[-3:] == ["judging A", "Delta", "Answer"]


LEAKY = "[NAME_A]님 메일 [EMAIL_A], 조교는 010 2222 3333 또는 jo@leak.example 입니다 [1]. 그럼 안녕히 가세요."


async def test_values_and_placeholders_split_at_every_character_give_the_unary_answer(start, sim):
    services = await start(LIVE | {"guards": {"pii_leak": {"retake": False}}})
    options = {"question": "제 이름은 김민수입니다. kim@example.com", "documents": ["A rule."]}
    sim.script({"purpose": "write", "reply": LEAKY})
    unary = await services.ask(**options)
    sim.script(SLOWLY | {"reply": LEAKY, "chunks": len(LEAKY)})
    events, texts = await streamed(services, **options)
    assert (
        texts
        == [unary.text]
        == ["김민수님 메일 kim@example.com, 조교는 [PHONE] 또는 [EMAIL] 입니다 [1]. 그럼 안녕히 가세요."]
    )
    assert stages(events).count("Delta") > 2


PARTS = [
    "010-2222-3333",
    "010 2222 3333",
    "+82 10 2222 3333",
    "(617) 555-0199",
    "4111 1111 1111 1111",
    "jo@leak.example",
]
PARTS += ["010 – 2222 – 3333", "4111 - 1111 - 1111 - 1111"]
PARTS += [
    "GB82 WEST 1234 5698 7654 32",
    "20230315가 제 학번",
    "sk-" + "a1" * 15,
    "[NAME_A]",
    "[1, 1]",
    "word",
    "낱말은",
    "3시",
]


@given(
    st.lists(st.tuples(st.sampled_from(PARTS), st.sampled_from([" and ", ". ", "\n", "이고 "])), max_size=6), st.data()
)
def test_however_a_reply_is_split_what_is_shown_begins_the_guarded_whole(parts, data):
    text = "".join(part + gap for part, gap in parts)
    guards = AnswerGuards(Inputs(documents=[{"text": "A rule."}]), [], policy_of(GuardPolicy()))
    whole, _ = guards.guarded(text.strip(), "answer", is_json=False)
    live, reply, step = LiveText(), Reply("model"), data.draw(st.integers(1, 9))
    for start in range(0, len(text), step):
        reply.parts.append(text[start : start + step])
        live.follow(guards, reply)
        assert whole.startswith(live.cleared())


def test_plain_words_are_held_back_only_until_they_end():
    live, guards = LiveText(), AnswerGuards(Inputs(), [], policy_of(GuardPolicy()))
    live.follow(guards, Reply("model", ["The library clo"]))
    assert live.cleared() == "The library"


async def test_a_caller_who_leaves_closes_the_provider_and_leaves_one_cancelled_record(start, sim):
    sim.script({"reply": "word " * 100, "fault": "stall", "after": 10})
    services = await start(LIVE | {"cache": {"ttl": 60}}, generator={"stall_timeout": 600})
    async with aclosing(services.client.stream("qa", "When?")) as events:
        async for event in events:
            if isinstance(event, Delta):
                break
    await until(lambda: services.rows() and not sim.in_flight)
    [row] = services.rows()
    stored = AnswerResponse.FromString(row["response"])
    assert (row["ending"], row["standing"], stored.usage.estimated) == ("cancelled", None, True)
    assert (5 < stored.usage.output_tokens < 15, dict(stored.outputs), services.rows("cache")) == (True, {}, [])


async def test_a_reader_who_reads_nothing_does_not_hold_the_answer_up(start, sim):
    sim.script({"purpose": "write", "reply": "word " * 200_000, "chunks": 200})
    services = await start(LIVE | {"criteria": {}})
    async with aclosing(services.client.stream("qa", "When?")) as events:
        await anext(events)
        await until(services.rows)
        assert "".join([event.text async for event in events if isinstance(event, Delta)]) == "word " * 199_999 + "word"


async def test_the_blocking_client_streams(start):
    services = await start(LIVE)

    def call():
        with Client(services.addresses.router) as client:
            with pytest.raises(NotFound):
                list(client.stream("other", "When?"))
            return list(client.stream("qa", "When?"))

    events = await asyncio.to_thread(call)
    assert "".join(event.text for event in events if isinstance(event, Delta)) == events[-1].text
