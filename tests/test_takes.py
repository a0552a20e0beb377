"""The gate, the second take and the pick, through the router."""

import pytest

from harness import CLAUDE, GPT, Services, free_port, lone_router, rates, writes
from secondtake import Method, NoOutput, Source, Verdict


def summary(answer):
    return [(take.label, take.chosen, pytest.approx(take.weighted_score)) for take in answer.takes]


async def test_a_passes_with_one_generation_and_two_judge_calls(start, sim):
    sim.script(*writes("At nine."), *rates("At nine.", 4.5, 0.9))
    answer = await (await start()).ask()
    assert (answer.text, answer.verdict, answer.source) == ("At nine.", Verdict.VERDICT_PASSED, Source.SOURCE_MODEL)
    assert answer.model == GPT
    assert answer.scores == pytest.approx({"relevance": 4.5, "faithfulness": 0.9})
    assert summary(answer) == [("A", True, 0.7 * 4.5 + 0.3 * 0.9)]
    assert [(one.threshold, one.method) for one in answer.takes[0].scores] == [
        (3.0, Method.METHOD_LOGPROBS),
        (0.6, Method.METHOD_LOGPROBS),
    ]
    assert [one.purpose for one in sim.received] == ["write", "judge", "judge"]


async def test_a_score_exactly_on_its_threshold_passes(start, sim):
    sim.script(*writes("one"), *rates("one", 3, 0.6))
    answer = await (await start()).ask()
    assert answer.passed
    assert len(answer.takes) == 1


@pytest.mark.parametrize(
    ("pick", "a", "b", "text", "verdict"),
    [
        pytest.param("passing_first", (2, 0.9), (4, 0.9), "two", "PASSED", id="B wins"),
        pytest.param("passing_first", (5, 0.2), (2.5, 1), "one", "BELOW_THRESHOLD", id="A wins by weight"),
        pytest.param("passing_first", (2, 1), (2.5, 0.25), "two", "BELOW_THRESHOLD", id="B wins by weight"),
        pytest.param("passing_first", (2, 0.5), (2, 0.5), "one", "BELOW_THRESHOLD", id="a tie"),
        pytest.param("passing_first", (2.3, 0.2), (2, 0.9), "one", "BELOW_THRESHOLD", id="a tie of unlike scores"),
        pytest.param("passing_first", (5, 0.2), (4, 0.9), "two", "PASSED", id="a passing B beats a higher A"),
        pytest.param("weighted", (5, 0.2), (4, 0.9), "one", "BELOW_THRESHOLD", id="unless the pick is weighted"),
    ],
)
async def test_the_pick(start, sim, pick, a, b, text, verdict):
    sim.script(*writes("one", "two"), *rates("one", *a), *rates("two", *b))
    services = await start({"pick": pick})
    answer = await services.ask()
    assert (answer.text, Verdict.Name(answer.verdict)) == (text, f"VERDICT_{verdict}")
    assert summary(answer) == [
        ("A", text == "one", 0.7 * a[0] + 0.3 * a[1]),
        ("B", text == "two", 0.7 * b[0] + 0.3 * b[1]),
    ]
    first, second = sim.calls("write")
    assert first.body == second.body
    assert len(sim.calls("judge")) == 4
    assert (await services.client.get_answer(answer.request_id)).response == answer.response


@pytest.mark.parametrize("fault", [{"status": 500}, {"status": 400}, {"stop": "refusal"}, {"reply": "NO_ANSWER"}])
async def test_a_keeps_its_true_verdict_when_b_cannot_be_had(start, sim, fault):
    sim.script(*writes("one"), {"purpose": "write"} | fault, *rates("one", 2, 1))
    answer = await (await start()).ask(documents=["It closes at nine."])
    assert (answer.text, answer.verdict) == ("one", Verdict.VERDICT_BELOW_THRESHOLD)
    assert [take.chosen for take in answer.takes] == [True, False]


async def test_an_unjudged_b_does_not_replace_a(start, sim):
    sim.script(*writes("one", "two"), *rates("one", 2, 1), {"purpose": "judge", "status": 401})
    answer = await (await start()).ask()
    assert (answer.text, answer.verdict) == ("one", Verdict.VERDICT_BELOW_THRESHOLD)
    assert answer.takes[1].verdict == Verdict.VERDICT_UNJUDGED


async def test_a_is_scored_again_when_another_model_judged_b(start, sim):
    harsh = [rule | {"provider": "openai"} for rule in rates("one", 1, 1)]
    down = {"purpose": "judge", "provider": "openai", "status": 401}
    sim.script(*writes("one", "two"), *harsh, down, *rates("one", 5, 1), *rates("two", 4, 1))
    answer = await (await start()).ask()
    assert (answer.text, answer.passed) == ("one", True)
    assert {score.model for take in answer.takes for score in take.scores} == {CLAUDE}
    assert [(one.model, one.value) for one in answer.takes[0].replaced_scores] == [(GPT, 1), (GPT, 1)]


async def test_scores_of_two_judges_are_not_compared(start, sim):
    harsh = [rule | {"provider": "openai"} for rule in rates("one", 1, 1)]
    by_claude = [rule | {"provider": "anthropic"} for rule in rates("two", 2, 1)]
    sim.script(*writes("one", "two"), *harsh, *by_claude, {"purpose": "judge", "status": 401})
    answer = await (await start()).ask()
    assert answer.text == "one"
    assert "cannot be compared" in answer.response.pick_reason


async def test_with_no_judge_the_answer_is_unjudged(start, sim):
    sim.script(*writes("one"), {"purpose": "judge", "status": 500})
    answer = await (await start()).ask()
    assert (answer.text, answer.verdict, answer.scores) == ("one", Verdict.VERDICT_UNJUDGED, {})
    assert len(answer.takes) == 1
    assert not answer.takes[0].HasField("weighted_score")


@pytest.mark.parametrize(("relevance", "verdict"), [(5, "UNJUDGED"), (1, "BELOW_THRESHOLD")])
async def test_one_missing_score_never_passes(start, sim, relevance, verdict):
    lost = {"contains": "Criterion: faithfulness", "status": 401}
    sim.script(lost, {"purpose": "write", "reply": "one"}, *rates("one", relevance, 1))
    answer = await (await start()).ask()
    assert Verdict.Name(answer.verdict) == f"VERDICT_{verdict}"
    assert "faithfulness" in answer.takes[0].problem


async def test_a_task_with_no_criteria_calls_no_judge(start, sim):
    answer = await (await start({"criteria": {}})).ask()
    assert answer.verdict == Verdict.VERDICT_UNJUDGED
    assert len(sim.received) == 1


async def test_a_task_can_withhold_what_falls_short(start, sim):
    sim.script({"purpose": "judge", "reply": "1"})
    answer = await (await start({"on_below_threshold": "abstain", "abstain_reply": "Ask the office."})).ask()
    assert (answer.text, answer.verdict, answer.outputs) == ("Ask the office.", Verdict.VERDICT_ABSTAINED, {})
    assert len(answer.takes) == 2


@pytest.mark.parametrize("reply", ["NO_ANSWER", "**[NO_ANSWER]**", "The documents do not say. NO\\_ANSWER"])
async def test_the_marker_abstains_with_no_judge_and_no_retake(start, sim, reply):
    sim.script(*writes(reply))
    answer = await (await start()).ask("주차비는 얼마예요?", documents=["도서관은 9시에 닫습니다."])
    assert (answer.verdict, answer.outputs) == (Verdict.VERDICT_ABSTAINED, {})
    assert "찾지 못했습니다" in answer.text
    assert "_ANSWER" not in str(answer.response)
    assert len(sim.received) == 1


async def test_a_task_that_requires_documents_abstains_without_a_call(start, sim):
    answer = await (await start({"require_documents": True})).ask()
    assert (answer.verdict, answer.source) == (Verdict.VERDICT_ABSTAINED, Source.SOURCE_STATIC)
    assert not sim.received


async def test_with_openai_down_claude_writes_and_judges(start, sim):
    sim.script({"provider": "openai", "status": 503})
    answer = await (await start()).ask()
    assert (answer.passed, answer.model) == (True, CLAUDE)
    assert {(one.model, one.method, one.samples) for one in answer.takes[0].scores} == {
        (CLAUDE, Method.METHOD_SAMPLED, 5)
    }


@pytest.mark.parametrize(
    ("question", "task", "text"),
    [
        ("When does it close?", {}, "We cannot answer just now"),
        ("Wi-Fi 비밀번호가 뭐예요?", {}, "지금은 답변을 드릴 수 없습니다"),
        ("What does the word 휴학 mean in my case?", {}, "We cannot answer just now"),
        ("When does it close?", {"static_reply": "Call 1234."}, "Call 1234."),
    ],
)
async def test_with_both_down_the_reply_is_static(start, sim, question, task, text):
    sim.script({"status": 500})
    services = await start(task)
    answer = await services.ask(question)
    assert answer.text.startswith(text)
    assert (answer.verdict, answer.source, answer.model) == (Verdict.VERDICT_UNAVAILABLE, Source.SOURCE_STATIC, "")
    assert sim.providers() == ["openai"] * 3 + ["anthropic"] * 3
    assert [row["verdict"] for row in services.rows()] == ["VERDICT_UNAVAILABLE"]
    with pytest.raises(NoOutput, match="VERDICT_UNAVAILABLE") as raised:
        answer.parsed()
    assert raised.value.verdict == Verdict.VERDICT_UNAVAILABLE


@pytest.mark.parametrize(("down", "verdict"), [("generator", "UNAVAILABLE"), ("judge", "UNJUDGED")])
async def test_with_a_service_down_the_caller_still_gets_text(start, exits, down, verdict):
    live = await start()
    peers = {"generator": live.addresses.generator, "judge": live.addresses.judge, down: f"127.0.0.1:{free_port()}"}
    client = await exits.enter_async_context(lone_router(live.config, peers["generator"], peers["judge"]))
    answer = await Services(client, live.addresses, live.config).ask()
    assert answer.text
    assert Verdict.Name(answer.verdict) == f"VERDICT_{verdict}"
    assert down in answer.takes[0].problem
    assert "127.0.0.1" not in answer.takes[0].problem


@pytest.mark.parametrize(("purpose", "verdict"), [("write", "UNAVAILABLE"), ("judge", "UNJUDGED")])
async def test_the_tasks_deadline_ends_in_a_reply(start, sim, purpose, verdict):
    sim.script({"purpose": purpose, "fault": "hang"})
    answer = await (await start({"deadline": 2})).ask()
    assert Verdict.Name(answer.verdict) == f"VERDICT_{verdict}"
    assert set(sim.providers(purpose)) == {"openai", "anthropic"}


async def test_the_callers_deadline_ends_in_a_reply(start, sim):
    sim.script({"fault": "hang"})
    answer = await (await start()).ask(timeout=3.5)
    assert answer.verdict == Verdict.VERDICT_UNAVAILABLE


async def test_a_weighted_pick_does_not_abstain_with_a_passing_take_in_hand(start, sim):
    sim.script(*writes("one", "two"), *rates("one", 5, 0.25), *rates("two", 4, 0.75))
    assert (await (await start({"pick": "weighted", "on_below_threshold": "abstain"})).ask()).text == "two"


async def test_an_answer_about_the_marker_is_not_an_abstention(start, sim):
    sim.script(*writes("The status NO_ANSWER means that nobody picked up [1]."))
    assert (await (await start()).ask(documents=["NO_ANSWER: nobody picked up."])).passed


async def test_a_stall_leaves_time_for_the_next_model_under_a_short_deadline(start, sim):
    sim.script({"fault": "stall", "after": 1, "times": 1})
    assert (await (await start({"criteria": {}})).ask(timeout=5)).model == CLAUDE
