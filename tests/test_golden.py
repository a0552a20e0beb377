"""Golden sets: their files, what a run checks, and the gate."""

import json
from pathlib import Path
from xml.etree import ElementTree

import aiohttp
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import Services, image_bytes, rates, refusal, until, writes
from processes import run
from secondtake import InvalidRequest, NotFound
from secondtake.v1.golden_pb2 import RUN_STATE_INTERRUPTED, Case
from secondtake_cli.stack import stack
from secondtake_console.golden import files
from secondtake_console.golden.facts import states
from secondtake_core.names import CHANGES, GRADES

CANDIDATE = {"candidate": {"steps": [{"system": "NEW"}]}}


async def put(services, **expectations):
    """A case for each name, which is also its question."""
    cases = [{"id": name, "question": f"{name}?", "expected": expected} for name, expected in expectations.items()]
    return await services.console("PutCases", task="qa", cases=cases)


def says(name, reply, **rule):
    return {"purpose": "write", "contains": f"{name}?", "reply": reply} | rule


def new_says(name, reply, **rule):
    return says(name, reply, contains=["NEW", f"{name}?"], **rule)


def values(figures):
    return {one.key: one.value for one in figures if one.HasField("value")}


def grades(found):
    return {one.case_id: GRADES[one.trials[0].grade] for one in found.results}


async def test_a_run_checks_each_kind_of_expectation_and_stays_out_of_the_live_figures(start, sim, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "rules.md").write_text("# Rules\ngood lacking stating unlike low missing silent talking: 130.")
    services = await start({"retrieve": {"folder": "docs"}, "cache": {"ttl": 3600}})
    await put(
        services,
        good={"must": ["130"], "must_not": ["30"], "should_find": ["rules.md"], "reference": "It is 130."},
        lacking={"must": ["30"]},
        stating={"must_not": ["IT IS"]},
        unlike={"reference": "Another thing."},
        low={},
        missing={"should_find": ["Rules", "other.md"]},
        silent={},
        talking={"should_abstain": True},
        parking={"should_abstain": True},
    )
    rules = [says("low", "Poor."), says("silent", "NO_ANSWER"), {"purpose": "write", "reply": "It is 130 [1]."}]
    sim.script(*rules, *rates("Poor.", 1, 1), *rates("Another thing.", 5, 0))
    found = await services.golden_run()
    assert {one.case_id: list(one.trials[0].problems) for one in found.results} == {
        "good": [],
        "parking": [],
        "lacking": ["it does not state “30”"],
        "stating": ["it states “IT IS”"],
        "unlike": ["it does not say what the reference does (0.00, needs 0.6)"],
        "low": ["relevance is 1.00 and needs 3"],
        "missing": ["the search did not find other.md"],
        "silent": ["it abstained"],
        "talking": ["it should have abstained"],
    }
    figures = values(found.run.figures)
    assert (figures["pass_rate"], figures["retrieval_recall"], figures["scores.reference"]) == (2 / 9, 2 / 3, 0.5)
    assert figures["cost_usd"] > sum(row["cost_usd"] for row in services.rows()) > 0

    written = len(sim.calls("write"))
    assert (await services.golden_run()).run.id != found.run.id
    assert len(sim.calls("write")) == 2 * written
    assert (await services.figures())["turns"] == 0
    assert not services.rows("cache")
    assert not (await services.console("ListGroups")).groups
    with pytest.raises(NotFound):
        await services.client.get_answer(found.results[0].trials[0].request_id)


async def test_the_gate_runs_changed_cases_again_and_never_passes_what_was_not_judged(start, sim, tmp_path):
    services = await start(CANDIDATE, judge={"attempts": 1})
    await put(services, **{name: {"must": ["right"]} for name in ("same", "bad", "fixed", "broken", "flaky", "unseen")})
    wrong = "Wrong | @all <img src=x> ![a](http://a) \x1b`"

    def script():
        sim.script(
            new_says("fixed", "Right."),
            new_says("broken", wrong),
            new_says("flaky", "Wrong.", times=1),
            new_says("unseen", "Right, unseen."),
            {"purpose": "judge", "contains": "Right, unseen.", "reply": "No idea."},
            says("fixed", "Wrong."),
            says("bad", "Wrong."),
            {"purpose": "write", "reply": "Right."},
        )

    script()
    reports = ("--junit", tmp_path / "gate.xml", "--markdown", tmp_path / "gate.md", "--json")
    finished = await run("golden", "gate", "--config", services.config, *reports)
    assert finished.code == 1, finished.err
    found = await services.console("GetRun", id=json.loads(finished.out)["run"]["id"])
    assert [(one.case_id, CHANGES[one.change], len(one.trials)) for one in found.results] == [
        ("broken", "broken", 2),
        ("unseen", "unjudged", 2),
        ("fixed", "fixed", 2),
        ("flaky", "flaky", 2),
        ("bad", "unchanged", 1),
        ("same", "unchanged", 1),
    ]
    suite = ElementTree.parse(tmp_path / "gate.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["6", "1", "1", "2"]
    assert "Right." in suite.find("testcase/failure").text
    report = (tmp_path / "gate.md").read_text()
    assert "The gate failed: 1 broken, 1 unjudged, 1 fixed, 1 flaky, 2 unchanged." in report
    [row] = [line for line in report.splitlines() if line.startswith("| broken")]
    assert row.count("|") == 5
    assert "@all" not in "".join(row.split("`")[::2])

    await services.console("RemoveCase", task="qa", id="broken")
    script()
    assert not (await services.golden_run(base="live")).run.passed
    await services.console("RemoveCase", task="qa", id="unseen")
    script()
    assert (await services.golden_run(base="live")).run.passed


async def test_an_outage_is_no_pass_even_where_abstaining_is_expected(start, sim):
    services = await start(generator={"attempts": 1})
    await put(services, one={}, other={"should_abstain": True})
    sim.script({"status": 500})
    found = await services.golden_run()
    assert (grades(found), found.run.passed) == ({"one": "unjudged", "other": "unjudged"}, False)


async def test_a_gate_does_not_pass_on_requests_that_both_versions_refuse(start):
    services = await start({"steps": [{"system": "{{ campus }}"}], "candidate": {"deadline": 60}})
    await put(services, one={})
    found = await services.golden_run(base="live")
    assert (found.run.passed, found.run.changes["unjudged"]) == (False, 1)
    assert "needs the variable 'campus'" in found.results[0].trials[0].problems[0]


async def test_an_interrupted_run_resumes_without_paying_twice(start, config, sim):
    path = config()
    sim.script(says("slow", "Late.", delay=1))
    async with stack(path) as addresses:
        services = Services(None, addresses, path)
        await put(services, quick={}, slow={})
        run_id = (await services.console("StartRun", task="qa")).run.id
        await until(lambda: services.rows("golden_results"))
        assert (await services.console("StartRun", task="qa")).run.id == run_id
    services = await start(path=path)
    assert (await services.console("GetRun", id=run_id)).run.state == RUN_STATE_INTERRUPTED
    found = await services.golden_run()
    assert (found.run.id, found.run.done, grades(found)) == (run_id, 2, {"quick": "passed", "slow": "passed"})
    assert sum("quick?" in call.text for call in sim.calls("write")) == 1


async def test_images_and_fields_give_detection_rate_and_accuracy(start, sim, tmp_path):
    services = await start({"steps": [{"prompt": "List the foods.", "schema": {"type": "object"}}]})
    (tmp_path / "set").mkdir()
    foods = [
        {"name": name, "kcal": kcal} for name, kcal in (("rice", 300), ("egg", 80), ("fried rice", 500), ("kimchi", 20))
    ]
    case = {"image": "meal.jpg", "fields": {"foods": foods}, "tolerance": 0.2}
    (tmp_path / "set" / "meals.jsonl").write_text(json.dumps(case))
    command = ("golden", "import", tmp_path / "set" / "meals.jsonl", "--config", services.config)
    assert "meals.jsonl, line 1: the image" in (await run(*command)).err
    (tmp_path / "set" / "meal.jpg").write_bytes(image_bytes())
    assert (await run(*command)).out.startswith("Added 1")
    seen = [("Fried rice", 450), ("boiled eggs", 200), ("Rice", 360), ("toast", 90), ("jam", 40)]
    sim.script(*writes(json.dumps({"foods": [{"name": name, "kcal": kcal, "grams": 1} for name, kcal in seen]})))
    figures = values((await services.golden_run()).run.figures)
    assert (figures["detection_rate"], figures["accuracy"], figures["pass_rate"]) == (3 / 4, 2 / 5, 0)
    assert "image_url" in [block["type"] for block in sim.calls("write")[0].blocks]


async def test_a_failure_becomes_a_masked_case_that_goes_with_its_user(start, sim):
    services = await start()
    secrets = ("kim@example.com", "010-2345-6789", "010-9876-5432")
    answer = await services.ask(f"I am {secrets[0]}, {secrets[1]}. My fee?", user_id="kim", documents=["Fees: none."])
    await services.client.submit_feedback(answer.request_id, "down")
    [group] = (await services.console("ListGroups")).groups
    case = (await services.console("AddCase", group=group.id, expected={"reference": f"Call {secrets[2]}."})).case
    assert (case.question, case.documents[0].text) == ("I am [EMAIL_A], [MOBILE_A]. My fee?", "Fees: none.")
    again = (await services.console("AddCase", group=group.id, expected={"must": ["none"]})).case
    assert (again.id, again.expected.reference, *again.expected.must) == (case.id, case.expected.reference, "none")
    assert "personal value" in await refusal(
        services.console("AddCase", group=group.id, expected={"must_not": secrets[1:2]})
    )
    cases = [{"id": "renamed", "question": case.question}]
    await services.console("PutCases", task="qa", cases=cases, replace=True)
    await services.console("PutCases", task="qa", cases=[{"id": "renamed", "question": f"{case.question} Edited."}])
    await put(services, other={})
    found = await services.golden_run()
    stored = services.stored_bytes()
    assert not any(secret.encode() in stored for secret in secrets)
    assert (await services.console("Forget", user_id="kim")).cases == 1
    assert b"My fee" not in services.stored_bytes()
    assert list(grades(await services.console("GetRun", id=found.run.id))) == ["other"]


async def test_an_import_is_whole_or_nothing_and_names_the_row(start):
    services = await start()

    async def upload(text, status=200, **fields):
        form = aiohttp.FormData({"task": "qa", **fields})
        form.add_field("file", text.encode(), filename="set.csv")
        return await services.page("/golden/import", status, method="POST", data=form)

    await upload("id,question\na,One?\nb,Two?")
    assert "set.csv, line 4: has the same id" in await upload("id,question\nc,Three?\n\nc,Four?", 400)
    assert "set.csv, line 3: question: 100,001 characters" in await upload(f"question\nFive?\n{'x' * 100_001}", 400)
    assert [one.id for one in (await services.console("ListCases", task="qa")).cases] == ["a", "b"]
    await upload("id,question\nb,Changed?", replace="on")
    assert await services.page("/golden.jsonl?task=qa") == '{"id": "b", "question": "Changed?"}\n'
    assert "has none; write the change under" in await refusal(services.console("StartRun", task="qa", base="live"))
    assert "must be live, candidate" in await refusal(services.console("StartRun", task="qa", version="%"))


CLEAN = 'id,question,must,should_abstain,tolerance\na,"졸업 학점은, 몇?",130|전공,,0.2\nb,Parking?,,yes,\n'


def parsed(text, name="set.csv", encoding="utf-8"):
    return [case for _, case in files.cases_in(Path(name), text.encode(encoding))]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Golden set;;;;\n;;;;\nID;Question;Must;Should Abstain;Tolerance;\n"
        'a;졸업 학점은, 몇?;"130\n전공";FALSE;0,2;\n;;;;;\nb;Parking? ;;TRUE;;\n',
        "question\tid\tmust\tshould-abstain\ttolerance\n졸업 학점은, 몇?\ta\t130 | 전공\t\t20%\nParking?\tb\t\tO\t\n\n",
    ],
)
def test_a_set_as_a_spreadsheet_saves_it_is_the_clean_one(text):
    assert parsed(text) == parsed(CLEAN)
    assert list(parsed(text)[0].expected.must) == ["130", "전공"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("question,mustnot\nA?,x", "line 2: mustnot: is not a column of a golden set; did you mean must_not?"),
        ("question,should_abstain\nA?,\nB?,maybe", "line 3: should_abstain: must be yes, no or empty"),
        ("question,fields\nA?,{“a”: 1}", "line 2: fields: must be JSON, with straight double quotes"),
        ("question,fields\nA?,[1]", "line 2: fields: must be a JSON object"),
        ("question,history\nA?,5", "line 2: history: expected a list"),
        ("question,must\n,x", "line 2: question: is empty"),
        ("question,must,should_abstain\nA?,x,yes", "line 2: should_abstain: does not go with"),
        ("question,tolerance\nA?,20", "line 2: tolerance: must be a share from 0 to 1"),
        ("question,must\nA?,x,y", "line 2: has more cells than the header"),
        ("frage\nA?", "has no header row with a column named question"),
    ],
)
def test_a_wrong_set_is_refused_by_row_and_cause(text, message):
    with pytest.raises(InvalidRequest) as raised:
        parsed(text)
    assert message in str(raised.value)


texts = st.text("ab가 =+-@'\"[]|,;\t\n", min_size=1, max_size=8).map(str.strip).filter(bool)


@given(texts, st.lists(texts, max_size=3, unique=True), texts)
def test_an_exported_set_imports_as_it_was(question, facts, other):
    case = Case(
        id="1",
        question=question,
        documents=[{"text": other}],
        history=[{"role": "user", "text": other}],
        filters={"year": other},
        variables_json=json.dumps({"a": other}, ensure_ascii=False),
        expected={"must": facts, "reference": other},
    )
    assert parsed(files.as_csv([case])) == parsed(files.as_json_lines([case]), "set.jsonl") == [case]


@pytest.mark.parametrize(
    ("text", "fact", "stated"),
    [
        ("130학점이 필요합니다", "130 학점", True),
        ("It costs 1,250,000 won.", "1250000", True),
        ("It takes 130 credits.", "30", False),
        ("It takes 3.5 years.", "3", False),
        ("It takes 3.", "3", True),
        ("See the rule [1].", "1", False),
        ("We reopen soon.", "open", False),
        ("Ten BOOKS.", "book", True),
        ("You need **140** credits.", "140 credits", True),
        ("Days 10–12", "10-12", True),
        ("휴학은 불가능합니다", "가능", False),
    ],
)
def test_facts_are_found_however_they_are_typed_and_never_inside_another(text, fact, stated):
    assert states(text, fact) is stated
