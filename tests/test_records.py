"""What is stored, and what repeating a request does."""

import asyncio
import hashlib
import json
import os
import shutil
import sqlite3
from contextlib import closing, contextmanager

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from harness import image_bytes, lone_router, rates, sql, until, writes
from secondtake import InvalidRequest, NotFound, Overloaded, Unavailable, Verdict
from secondtake.v1.router_pb2 import AnswerRequest, AnswerResponse
from secondtake_core.errors import SetupError
from secondtake_core.store import tables
from secondtake_core.store.engine import open_database


async def test_both_takes_are_stored_before_the_reply(start, sim):
    sim.script(*writes("one", "two"), *rates("one", 2, 1), *rates("two", 4, 1))
    services = await start({"steps": [{"system": "Be brief."}]})
    photo = image_bytes()
    answer = await services.ask(user_id="student-77", session_id="s1", images=[photo], filters={"year": 2027})
    [row] = services.rows()
    stored = AnswerResponse.FromString(row["response"])
    assert [(take.steps[0].output, take.scores[0].value, len(take.attempts)) for take in stored.takes] == [
        ("one", 2, 3),
        ("two", 4, 3),
    ]
    assert stored.takes[0].steps[0].instruction.startswith("Be brief.")
    assert not answer.takes[0].steps[0].instruction
    assert row["input_tokens"] == answer.usage.input_tokens == sum(take.usage.input_tokens for take in answer.takes)
    assert row["cost_usd"] == answer.usage.cost_usd > 0
    assert (row["purpose"], row["session_id"], row["version"]) == ("live", "s1", answer.task_version)
    assert AnswerRequest.FromString(row["request"]).filters == {"year": "2027"}
    assert row["image_hashes"] == hashlib.sha256(photo).hexdigest()
    on_disk = services.stored_bytes()
    assert b"student-77" not in on_disk
    assert photo[-60:] not in on_disk


async def test_a_repeat_gets_the_stored_answer_also_after_a_restart(start, sim):
    first = await (await start()).ask(request_id="주문-1")
    again = await (await start()).ask(request_id="주문-1")
    assert again.response == first.response
    assert len(sim.received) == 3


@pytest.mark.parametrize("change", [{"question": "Other?"}, {"documents": ["x"]}, {"user_id": "other"}])
async def test_an_id_with_other_content_is_refused(start, change):
    services = await start()
    await services.ask(request_id="r")
    with pytest.raises(InvalidRequest, match="other content") as raised:
        await services.ask(request_id="r", **change)
    assert (raised.value.field, raised.value.reason) == ("request_id", "REQUEST_ID_REUSED")


async def test_repeats_in_flight_pay_once(start, sim):
    services = await start()
    answers = await asyncio.gather(*(services.ask(request_id="r") for _ in range(5)))
    assert all(answer.response == answers[0].response for answer in answers)
    assert (len(sim.calls("write")), len(services.rows())) == (1, 1)


async def test_between_two_routers_the_first_answer_committed_wins(start, sim):
    sim.script({"purpose": "write", "reply": "slow", "delay": 1.5, "times": 1}, *writes("quick"))
    one, other = await start(), await start()
    slow = asyncio.create_task(one.ask(request_id="r"))
    await until(lambda: sim.received)
    quick = await other.ask(request_id="r")
    assert (await slow).response == quick.response
    assert sorted(row["standing"] or 0 for row in one.rows()) == [0, 2]


async def test_an_outage_reply_is_run_again(start, sim):
    sim.script({"status": 500})
    services = await start(generator={"attempts": 1})
    await services.ask(request_id="r")
    assert (await services.client.get_answer("r")).verdict == Verdict.VERDICT_UNAVAILABLE
    sim.script()
    assert (await services.ask(request_id="r")).passed
    assert (await services.client.get_answer("r")).passed
    assert len(services.rows()) == 2


@pytest.mark.parametrize(("relevance", "text"), [(5, "one"), (1, "two")])
async def test_an_unjudged_answer_is_judged_and_not_written_again(start, sim, relevance, text):
    sim.script(*writes("one"), {"purpose": "judge", "status": 500})
    services = await start(judge={"attempts": 1})
    for _ in range(2):
        assert (await services.ask(request_id="r")).verdict == Verdict.VERDICT_UNJUDGED
    sim.script(*writes("two"), *rates("one", relevance, 1))
    answer = await services.ask(request_id="r")
    assert (answer.text, answer.passed, answer.takes[0].problem) == (text, True, "")
    assert len(sim.calls("write")) == len(answer.takes)
    assert sum(row["input_tokens"] for row in services.rows()) == answer.usage.input_tokens


async def test_a_cancelled_request_is_recorded_and_run_again(start, sim):
    sim.script({"purpose": "judge", "fault": "hang"})
    services = await start()
    asking = asyncio.create_task(services.ask(request_id="r"))
    await until(lambda: len(sim.calls("judge")) == 2)
    asking.cancel()
    await until(lambda: services.rows() and not sim.in_flight)
    [row] = services.rows()
    assert (row["ending"], row["output_tokens"] > 0) == ("cancelled", True)
    with pytest.raises(NotFound):
        await services.client.get_answer("r")
    sim.script()
    assert (await services.ask(request_id="r")).passed


async def test_a_request_that_a_provider_rejects_is_billed_and_leaves_its_id_free(start, sim):
    sim.script(*writes("paid for"), {"status": 400, "times": 1})
    services = await start({"steps": [{"name": "one"}, {"name": "two"}]})
    with pytest.raises(InvalidRequest, match="rejected the request"):
        await services.ask(request_id="r")
    assert (await services.ask("Mended?", request_id="r")).passed
    assert [(row["ending"], row["cost_usd"] > 0) for row in services.rows()] == [("rejected", True), ("answered", True)]


async def test_a_uuid_is_stored_as_it_is_whatever_its_digits(start):
    services, request_id = await start(), "3c88d48e-5786-4667-8736-a6c1f28c1287"
    answer = await services.ask(request_id=request_id)
    assert (services.rows()[0]["request_id"], list(answer.findings)) == (request_id, [])


async def test_an_unknown_id_is_not_found(start):
    with pytest.raises(NotFound, match="no answer is stored"):
        await (await start()).client.get_answer("nothing")


@contextmanager
def without_its_table(services):
    services.sql("ALTER TABLE answers RENAME TO away")
    yield
    services.sql("ALTER TABLE away RENAME TO answers")


async def test_answers_go_on_while_the_database_fails_and_are_stored_once_it_is_back(start, sim):
    services = await start({"cache": {"ttl": 60}})
    before = await services.ask("Before?", request_id="before")
    with without_its_table(services):
        first = await services.ask("During?", request_id="during")
        assert (await services.ask("During?", request_id="during")).response == first.response
        assert (await services.client.get_answer("during")).passed
        with pytest.raises(Unavailable, match="the database is unavailable"):
            await services.client.submit_feedback("before", "up")
    await until(lambda: len(services.rows()) == 2)
    assert len(sim.calls("write")) == 2
    assert (await services.ask("Before?", request_id="before")).response == before.response
    assert (await services.figures())["turns"] == 2


async def test_a_spool_outlives_its_router_is_replayed_once_and_honours_an_erasure(start, config, sim, tmp_path):
    services, path = await start(), tmp_path / "other.yaml"
    path.write_text(json.dumps(json.loads(services.config.read_text()) | {"spool": "other/spool.db"}))
    peers = (services.addresses.generator, services.addresses.judge)
    sim.script(*writes("Never delivered."))
    await services.ask(request_id="repeated")
    with without_its_table(services):
        async with lone_router(path, *peers) as client:
            for name in ("stays", "leaves"):
                await client.answer("qa", f"Who {name}?", request_id=name, user_id=f"user-{name}")
            sim.script(*writes("Delivered."))
            await client.answer("qa", "When does the library close?", request_id="repeated")
    await services.console("Forget", user_id="user-leaves")
    shutil.copytree(tmp_path / "other", tmp_path / "copy")
    for _ in range(2):
        async with lone_router(path, *peers):
            pass
        assert b"Who" not in b"".join(file.read_bytes() for file in (tmp_path / "other").iterdir())
        shutil.copytree(tmp_path / "copy", tmp_path / "other", dirs_exist_ok=True)
    assert [(row["request_id"], row["ending"]) for row in services.rows()] == [
        ("repeated", "lost"),
        ("stays", "answered"),
        ("repeated", "answered"),
    ]
    assert (await services.client.get_answer("repeated")).text == "Delivered."


async def test_a_commit_that_ends_after_it_was_given_up_on_does_not_cost_the_answer(start, sim, tmp_path):
    services, path = await start(), tmp_path / "other.yaml"
    path.write_text(json.dumps(json.loads(services.config.read_text()) | {"spool": "other/spool.db"}))
    peers = (services.addresses.generator, services.addresses.judge)
    sim.script(*writes("Never delivered.", "Delivered."))
    await services.ask(request_id="r")
    with without_its_table(services):
        async with lone_router(path, *peers) as client:
            await client.answer("qa", "When does the library close?", request_id="r")
    [spooled] = sql(f"sqlite:///{tmp_path}/other/spool.db", "SELECT * FROM answers")
    late = {name: value for name, value in spooled._asdict().items() if name not in ("id", "standing")}
    insert = f"INSERT INTO answers ({', '.join(late)}) VALUES ({', '.join(f':{name}' for name in late)})"
    services.sql(insert, **late | {"ending": "lost"})
    async with lone_router(path, *peers):
        pass
    assert [(row["standing"], row["ending"]) for row in services.rows()] == [(None, "lost"), (2, "answered")]
    assert (await services.client.get_answer("r")).text == "Delivered."


async def test_with_the_spool_full_a_request_is_refused_before_it_is_paid_for(start, sim):
    services = await start(spool_megabytes=0.01)
    with without_its_table(services):
        await services.ask()
        with pytest.raises(Overloaded, match="the spool is full"):
            await services.ask()
    assert len(sim.calls("write")) == 1
    await until(services.rows)


async def test_an_answer_that_can_be_stored_nowhere_is_not_returned(start, tmp_path):
    services = await start(spool="volume/spool.db")
    if (tmp_path / "volume").exists():
        sql(f"sqlite:///{tmp_path}/volume/spool.db", "DROP TABLE versions")
    else:
        (tmp_path / "volume").touch()
    with without_its_table(services), pytest.raises(Unavailable):
        await services.ask()


async def test_many_answers_at_once_are_all_stored(start):
    services = await start()
    answers = await asyncio.gather(*(services.ask(f"Question {number}?") for number in range(150)))
    assert all(answer.passed for answer in answers)
    assert sorted(row["request_id"] for row in services.rows()) == sorted(answer.request_id for answer in answers)


def test_the_migrations_give_todays_tables(tmp_path):
    engine = open_database(os.environ.get("SECONDTAKE_DATABASE") or f"sqlite:///{tmp_path}/new/100% 새.db")
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
    engine.dispose()


def test_a_database_that_cannot_be_used_is_named(tmp_path):
    url = f"sqlite:///{tmp_path}/a.db"
    open_database(url).dispose()
    with closing(sqlite3.connect(tmp_path / "a.db", isolation_level=None)) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SetupError, match="a later release"):
        open_database(url)
    (tmp_path / "b.db").write_text("not a database, but long enough to have a header" * 5)
    with pytest.raises(SetupError, match=r"b\.db: file is not a database"):
        open_database(f"sqlite:///{tmp_path}/b.db")
