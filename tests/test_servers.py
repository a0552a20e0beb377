"""What every server has: health checks, reflection, logs and a drain."""

import asyncio
import json
import re
import signal
from contextlib import asynccontextmanager

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from harness import CLAUDE, Services, until
from processes import running
from secondtake import AsyncClient


@asynccontextmanager
async def up(path, log, **options):
    async with (
        running("up", "--config", path, "--grpc-port", 0, "--console-port", 0, log=log, **options) as (process, at),
        AsyncClient(at["router"]) as client,
    ):
        yield process, client


async def listed_services(channel, metadata=()):
    request = reflection_pb2.ServerReflectionRequest(list_services="")
    replies = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo([request], metadata=metadata)
    return [service.name async for reply in replies for service in reply.list_services_response.service]


def grpc_addresses(services):
    at = services.addresses
    return {"router": at.router, "generator": at.generator, "judge": at.judge, "console": at.router}


async def test_every_server_has_health_checks_and_reflection(start):
    for name, address in grpc_addresses(await start()).items():
        service = f"secondtake.v1.{name.capitalize()}Service"
        async with grpc.aio.insecure_channel(address) as channel:
            assert service in await listed_services(channel)
            for checked in ("", service):
                reply = await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=checked))
                assert reply.status == reply.SERVING


async def test_sigterm_lets_an_answer_finish_and_logs_carry_its_id(config, sim, tmp_path):
    sim.script({"purpose": "write", "delay": 1})
    log = tmp_path / "log"
    async with up(config(), log) as (process, client):
        asking = asyncio.create_task(client.answer("qa", "A private question?", request_id="r-1"))
        await until(lambda: sim.received)
        process.send_signal(signal.SIGTERM)
        assert (await asking).passed
        assert await asyncio.wait_for(process.wait(), 30) == 0
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    assert {line["service"] for line in lines if line.get("request_id") == "r-1"} == {"router", "generator", "judge"}
    assert "private" not in log.read_text()


async def test_a_second_signal_does_not_wait(config, sim, tmp_path):
    sim.script({"fault": "hang"})
    log = tmp_path / "log"
    async with up(config(generator={"first_token_timeout": 600}), log) as (process, client):
        asking = asyncio.create_task(client.answer("qa", "Why?"))
        await until(lambda: sim.received)
        process.send_signal(signal.SIGINT)
        await until(lambda: "draining" in log.read_text())
        process.send_signal(signal.SIGINT)
        await asyncio.wait_for(process.wait(), 20)
        await asyncio.gather(asking, return_exceptions=True)
    assert "Traceback" not in log.read_text()


async def test_a_fresh_process_loads_little_of_the_sdks_and_next_to_none_in_an_outage(config, sim, tmp_path):
    def sdk_modules():
        return len(re.findall(r"\| +(?:openai|anthropic)\b", log.read_text()))

    sim.script({"provider": "openai", "status": 401}, {"status": 529, "times": 1}, {"purpose": "write", "reply": "{}"})
    task = {"steps": [{"name": "answer", "schema": {"type": "object"}}], "cache": {"similar": "embeddings"}}
    log, path = tmp_path / "log", config(task, embedding={"provider": "openai", "model": "words", "base_url": sim.url})
    async with up(path, log, env={"PYTHONPROFILEIMPORTTIME": "1"}) as (_, client):
        at_the_start = sdk_modules()
        answer = await client.answer("qa", "When?")
        await until(lambda: Services(client, None, path).rows("cache")[0]["vector"])
    assert (answer.passed, answer.model) == (True, CLAUDE)
    assert 0 < at_the_start < 1500
    assert sdk_modules() - at_the_start < 100
