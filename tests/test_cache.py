"""The exact cache, and the ladder of answers when no model gives one."""

import asyncio
import json

import pytest

from harness import image_bytes, until, writes
from processes import run
from secondtake import Source, Verdict
from secondtake_core.text.questions import particulars, wording

CACHED = {"cache": {"ttl": 3600}}
DOWN = {"status": 401}


def source(answer):
    return Source.Name(answer.source).removeprefix("SOURCE_")


async def test_a_passed_answer_is_reused_for_free_also_after_a_restart(start, sim):
    sim.script(*writes("Ask [NAME_A] [1]."))
    options = {"documents": [{"id": "a", "text": "박서연 교수님께 문의하세요."}]}
    first = await (await start(CACHED)).ask(**options)
    again = await (await start(CACHED)).ask(**options, session_id="other")
    assert (source(again), again.text, again.scores, again.model) == (
        "CACHE",
        "Ask 박서연 [1].",
        first.scores,
        first.model,
    )
    assert (again.sources[0].cited, again.usage.cost_usd, len(sim.received)) == (True, 0, 3)
    assert again.request_id != first.request_id


CHANGES = [
    {"history": [{"role": "user", "text": "Hi"}]},
    {"documents": ["박지훈 교수님"]},
    {"images": [image_bytes()]},
    {"variables": {"a": 1}},
    {"filters": {"year": 2025}},
    {"index_version": "2"},
    {"user_id": "other"},
    {"question": "2025학년도 졸업요건, can I?"},
    {"question": "2024학년도 졸업요건, can't I?"},
]


async def test_any_difference_is_a_miss_exact_and_similar_alike(start, sim):
    base = {"question": "2024학년도 졸업요건, can I?", "documents": ["박서연 교수님"], "user_id": "u"}
    services = await start(CACHED)
    await services.ask(**base)
    sim.script(DOWN)
    assert source(await services.ask(**base)) == "CACHE"
    assert [source(await services.ask(**base | change)) for change in CHANGES] == ["STATIC"] * len(CHANGES)
    for task, sections in (
        ({"steps": [{"system": "New."}]}, {}),
        ({}, {"model_changes": {"gpt": {"params": {"seed": 1}}}}),
    ):
        assert source(await (await start(CACHED | task, **sections)).ask(**base)) == "STATIC"


@pytest.mark.parametrize(
    ("task", "rule", "question"),
    [
        ({}, {"purpose": "judge", "reply": "1"}, "When?"),
        ({}, {"purpose": "judge", "status": 401}, "When?"),
        ({}, {"purpose": "write", "stop": "length"}, "When?"),
        ({}, {}, "I am kim@example.com. When?"),
        ({"store_text": False}, {}, "When?"),
        ({"cache": {"ttl": 0}}, {}, "When?"),
    ],
)
async def test_what_is_never_kept(start, sim, task, rule, question):
    sim.script(rule)
    services = await start(CACHED | task)
    assert [source(await services.ask(question)) for _ in range(2)] == ["MODEL", "MODEL"]
    assert services.rows("cache") == []


async def test_identical_requests_in_flight_share_one_generation_even_if_the_first_leaves(start, sim):
    sim.script({"purpose": "write", "delay": 1}, {"reply": "1"})
    services = await start(CACHED)
    answers = await asyncio.gather(*(services.ask() for _ in range(10)))
    assert sorted(map(source, answers)) == ["CACHE"] * 9 + ["MODEL"]
    assert {answer.verdict for answer in answers} == {Verdict.VERDICT_BELOW_THRESHOLD}
    assert (len(sim.calls("write")), len(services.rows())) == (2, 10)

    sim.script({"fault": "hang", "times": 1})
    first = asyncio.create_task(services.ask("Other?"))
    await until(lambda: sim.in_flight)
    others = asyncio.gather(*(services.ask("Other?") for _ in range(4)))
    await asyncio.sleep(0.1)
    first.cancel()
    assert sorted(map(source, await others)) == ["CACHE"] * 3 + ["MODEL"]


async def test_the_whole_ladder(start, sim):
    services = await start({"cache": {"ttl": 0.01, "shared": True}})
    first = await services.ask("기숙사 신청은 언제인가요?", user_id="one")
    await asyncio.sleep(0.02)
    sim.script(DOWN)
    questions = ["기숙사 신청은 언제인가요?", "기숙사신청은  언제인가요", "기숙사 비용은 얼마인가요?"]
    stale, similar, static = [
        await services.ask(question, user_id="two", request_id=question) for question in questions
    ]
    assert list(map(source, (stale, similar, static))) == ["STALE", "SIMILAR", "STATIC"]
    assert stale.text == similar.text == first.text
    assert [attempt.model_name for attempt in stale.takes[0].attempts] == ["gpt", "claude"]
    sim.script()
    assert source(await services.ask(questions[1], user_id="two", request_id=questions[1])) == "MODEL"


async def test_an_entry_past_its_stated_age_is_not_served(start, sim):
    services = await start({"cache": {"ttl": 0.01, "stale": 0.01}})
    await services.ask()
    await asyncio.sleep(0.02)
    sim.script(DOWN)
    assert source(await services.ask()) == "STATIC"


async def test_embeddings_find_a_paraphrase_but_not_another_year_or_direction(start, sim):
    embedding = {"provider": "openai", "model": "words", "base_url": sim.url, "threshold": 0.8}
    services = await start({"cache": {"similar": "embeddings"}}, embedding=embedding)
    await services.ask("In 2025 can I move money from savings to checking?")
    await until(lambda: services.rows("cache")[0]["vector"])
    sim.script(DOWN)
    others = {
        "Can I move money from savings to checking in 2025, please?": "SIMILAR",
        "In 2024 can I move money from savings to checking?": "STATIC",
        "In 2025 can I move money from checking to savings?": "STATIC",
        "Who pays 2025 fees when going from savings to checking accounts abroad?": "STATIC",
    }
    assert {question: source(await services.ask(question)) for question in others} == others


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("컴퓨터공학과 졸업요건", "경영학과 졸업요건"),
        ("the physics department's rules", "the history department's rules"),
        ("휴학 가능한가요", "휴학 불가능한가요"),
        ("신청해도 되나요", "신청 안 해도 되나요"),
        ("Electrical Engineering major", "Mechanical Engineering major"),
        ("약대 등록금", "의대 등록금"),
        ("fees for year one", "fees for year two"),
        ("Deadline in Jan?", "Deadline in Feb?"),
        ("수강취소안돼요?", "수강취소돼요?"),
        ("1.5 credits", "15 credits"),
        ("3월 2일 수업", "3월 3일 수업"),
        ("open on Saturday", "open on Sunday"),
    ],
)
def test_particulars_are_never_blurred(one, other):
    assert particulars(one) != particulars(other)


@pytest.mark.parametrize(
    ("one", "other"), [("(2+3)*4?", "2+3*4?"), ("x != y?", "x = y?"), ("5!?", "5?"), ("A+?", "A?")]
)
def test_signs_that_mean_something_are_part_of_the_wording(one, other):
    assert wording(one) != wording(other)


async def test_the_oldest_entries_go_when_there_are_too_many(start):
    services = await start(CACHED, cache_entries=3)
    for number in range(5):
        await services.ask(f"Question {number}?")
    await until(lambda: len(services.rows("cache")) == 3)
    assert [source(await services.ask(f"Question {number}?")) for number in (4, 0)] == ["CACHE", "MODEL"]


async def test_an_operator_drops_one_answer_or_a_tasks(start):
    services = await start(CACHED)
    for question in ("One?", "Two?", "Three?"):
        await services.ask(question)
    hit = await services.ask("One?")
    assert await services.client.drop_cache(request_id=hit.request_id) == 1
    assert [source(await services.ask(question)) for question in ("One?", "Two?")] == ["MODEL", "CACHE"]
    dropped = await run("drop-cache", "--task", "qa", "--json", "--config", services.config)
    assert json.loads(dropped.out) == {"dropped": 3}
    assert source(await services.ask("Two?")) == "MODEL"
