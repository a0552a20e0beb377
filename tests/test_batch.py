"""`secondtake batch`."""

import asyncio
import csv
import json
import os
import time

from harness import ROOT, image_bytes, until
from processes import COMMAND, run

TASK = {"steps": [{"system": "Next year: {{ ageYears + 1 }}. Code {{ code }}."}]}


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


async def test_results_come_in_order_and_a_bad_row_is_reported_while_the_rest_go_on(start, sim, tmp_path):
    services = await start(TASK)
    (tmp_path / "meal.jpg").write_bytes(image_bytes())
    (tmp_path / "rows.csv").write_text(
        "\ufeffClients, January\n\nID;Question;AgeYears;Code;Image\r\n"
        'a;Slow?;25;007;meal.jpg\nb;"Open quote;30;1;\nc;No age?;;1;\n;;;;\nd;=왜요?;40;1;\ne;Lost?;1;1;none.jpg\n'
    )
    sim.script(
        {"purpose": "write", "contains": "Slow?", "reply": "Late.", "delay": 0.5},
        {"purpose": "write", "reply": "=Soon."},
    )
    arguments = (tmp_path / "rows.csv", "--config", services.config, "--address", services.addresses.router)
    finished = await run("batch", *arguments, "--output", tmp_path / "out.csv", "--json")
    results = lines(finished.out)
    assert [(one["row"], one["id"], one["text"]) for one in results] == [
        (1, "a", "Late."),
        (2, None, None),
        (3, "c", None),
        (4, "d", "=Soon."),
        (5, "e", None),
    ]
    for result, cause in zip(
        [one for one in results if one["error"]],
        ("line 5: the row: has a misplaced quote", "line 6: variables_json", "cannot read"),
        strict=True,
    ):
        assert cause in result["error"]
    assert (finished.code, "5 rows: 3 wrong, 2 passed. Cost: $0.0" in finished.err) == (1, True)
    assert any(
        call.text.startswith("Next year: 26. Code 007.") and len(call.blocks) == 3 for call in sim.calls("write")
    )
    saved = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert (saved[3]["text"], saved[3]["scores.relevance"]) == ("'=Soon.", "5.0")

    (tmp_path / "meal.jpg").write_bytes(image_bytes(size=(50, 50)))
    (tmp_path / "rows.csv").write_text("id,question,ageyears,code,image\na,Slow?,25,007,meal.jpg\nd,=왜요?,40,1,")
    finished = await run("batch", *arguments, "--output", tmp_path / "out.csv")
    assert (finished.code, "Resuming: 1 of 2" in finished.err, len(sim.calls("write"))) == (0, True, 3)
    assert sorted(path.name for path in tmp_path.glob("out*")) == ["out.csv"]


async def test_after_a_kill_no_finished_row_is_paid_for_again(start, sim, tmp_path):
    # With no text stored, the router could not give a finished row again.
    services = await start({"store_text": False}, generator={"attempts": 1, "hedge": False})
    rows = [{"question": f"Question {number}?"} for number in (1, 1, 2, 3)]
    (tmp_path / "rows.jsonl").write_text("\n".join([*map(json.dumps, rows), "{broken"]))
    arguments = ("batch", tmp_path / "rows.jsonl", "--task", "qa", "--address", services.addresses.router)
    sim.script({"contains": "Question 2?", "fault": "hang"}, {"contains": "Question 3?", "status": 500})
    process = await asyncio.create_subprocess_exec(COMMAND, *arguments, stdout=-1, stderr=-1)
    try:
        assert [json.loads(await process.stdout.readline())["verdict"] for _ in range(2)] == ["passed"] * 2
        assert "another process is running this batch" in (await run(*arguments)).err
    finally:
        process.kill()
    await process.wait()
    await until(lambda: not sim.in_flight)
    sim.script()
    assert [one["verdict"] for one in lines((await run(*arguments)).out)] == ["passed"] * 4 + [None]
    assert sum("Question 1?" in call.text for call in sim.calls("write")) == 2
    os.utime(tmp_path / "rows.jsonl.progress", (0, time.time() - 86_400))
    await run(*arguments)
    assert sum("Question 1?" in call.text for call in sim.calls("write")) == 4


async def test_the_examples_file_is_answered_by_services_of_the_commands_own(sim, tmp_path):
    folder = ROOT / "examples" / "nutritionist"
    env = {"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": sim.url, "SECONDTAKE_DATABASE": f"sqlite:///{tmp_path}/a.db"}
    finished = await run("batch", "clients.csv", "--output", tmp_path / "out.jsonl", cwd=folder, env=env)
    assert [len(one["outputs"]) for one in lines((tmp_path / "out.jsonl").read_text())] == [4, 4], finished.err
    assert any("월요일: 김밥; 라면" in call.text for call in sim.calls("write"))
