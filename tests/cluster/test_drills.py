"""Two routers, two generators and three judges on PostgreSQL and Redis, under load, while parts of them fail."""

import asyncio
import json
import signal
from collections import Counter

import pytest
from replicas import Cluster, under_load

from harness import eventually, sql, until
from name_server import resolving
from processes import COMMAND, run
from secondtake.v1.router_pb2 import AnswerResponse
from servers import postgres_server, redis_server

REPLICAS = {"generator": 2, "judge": 3, "router": 2}
LIMITS = {"rpm": 1_000_000, "tpm": 1_000_000_000}


@pytest.fixture
async def cluster(config, sim, exits):
    postgres, (redis, redis_url), hosts = (
        exits.enter_context(postgres_server()),
        exits.enter_context(redis_server()),
        {},
    )
    env = {"SECONDTAKE_DATABASE": postgres.new_database(), "SECONDTAKE_REDIS": redis_url, "SECONDTAKE_HASH_KEY": "key"}
    env |= {"SECONDTAKE_TOKEN": "caller", "SECONDTAKE_SERVICE_TOKEN": "service"}
    path = config(model_changes={"gpt": LIMITS, "claude": LIMITS})
    made = Cluster(path, exits, await exits.enter_async_context(resolving(hosts)), hosts, env)
    made.postgres, made.redis = postgres, redis
    sim.script({"delay": 0.1})
    # Both routers migrate the empty database at once.
    for service, count in REPLICAS.items():
        await asyncio.gather(*(made.start(service) for _ in range(count)))
    return made


async def assert_each_is_stored_once(cluster, answers):
    async def spools_are_empty():
        spools = [f"sqlite:///{cluster.config.parent}/{host}.db" for host in cluster.hosts["router"]]
        return not any(sql(spool, "SELECT id FROM answers") for spool in spools)

    await eventually(spools_are_empty, 60)
    rows = sql(cluster.env["SECONDTAKE_DATABASE"], "SELECT request_id, start_time, standing, response FROM answers")
    final = [(row.request_id, AnswerResponse.FromString(row.response)) for row in rows if row.standing == 2]
    assert Counter(request_id for request_id, _ in final) == Counter(answers.keys())
    assert max(Counter((row.request_id, row.start_time) for row in rows).values()) == 1
    # An attempt's time tells one run's answer from another's.
    assert all(stored.takes[0].attempts == answers[request_id].takes[0].attempts for request_id, stored in final)


async def test_kill_drill(cluster):
    async with under_load(cluster, retries=True) as load:
        for service in REPLICAS:
            await cluster.stop(host := cluster.hosts[service][0], signal.SIGKILL)
            await load.goes_on()
            await cluster.start(service, host)

        for service in ("judge", "router"):
            frozen = cluster.processes[cluster.hosts[service][1]]
            frozen.send_signal(signal.SIGSTOP)
            await load.goes_on(100)
            frozen.send_signal(signal.SIGCONT)

        cluster.postgres.stop()
        before = len(load.answers)
        await asyncio.sleep(30)
        assert len(load.answers) > before + 40
        # Its spool must outlive it.
        await cluster.stop(host := cluster.hosts["router"][0], signal.SIGKILL)
        await load.goes_on()
        await asyncio.to_thread(cluster.postgres.start)
        await cluster.start("router", host)

        cluster.redis.send_signal(signal.SIGSTOP)
        await load.goes_on(100)
        cluster.redis.send_signal(signal.SIGCONT)
        await load.goes_on()
    await assert_each_is_stored_once(cluster, load.answers)
    print(f"{len(load.answers)} answers; {len(load.errors)} calls were repeated")


async def test_a_rolling_restart_fails_no_request_and_a_new_replica_gets_traffic(cluster):
    async with under_load(cluster, retries=False, in_flight=16) as load:
        added = await cluster.start("judge")
        await until(lambda: cluster.served(added), 60)
        for service in REPLICAS:
            for host in cluster.hosts[service]:
                assert await cluster.stop(host) == 0
                served = cluster.served(await cluster.start(service, host))
                await until(lambda host=host, served=served: cluster.served(host) > served, 60)
    assert load.errors == []
    assert [answer for answer in load.answers.values() if not answer.passed] == []
    await assert_each_is_stored_once(cluster, load.answers)
    print(f"{len(load.answers)} answers")


async def test_a_batch_of_10_000_rows_is_killed_twice(config, sim, tmp_path):
    rows, output = tmp_path / "rows.jsonl", tmp_path / "results.jsonl"
    rows.write_text(
        "".join(json.dumps({"id": number, "question": f"Question {number}?"}) + "\n" for number in range(10_000))
    )
    arguments = ("batch", rows, "--output", output, "--config", config({"criteria": {}}))
    for calls in (3000, 7000):
        process = await asyncio.create_subprocess_exec(COMMAND, *arguments)
        try:
            await until(lambda calls=calls: len(sim.received) > calls, 120)
        finally:
            process.kill()
        await process.wait()
    assert (await run(*arguments)).code == 0
    results = list(map(json.loads, output.read_text().splitlines()))
    assert [(one["id"], one["verdict"]) for one in results] == [(number, "unjudged") for number in range(10_000)]
    # Only what was in flight at a kill is paid for twice.
    assert 10_000 <= len(sim.received) <= 10_000 + 2 * 32
