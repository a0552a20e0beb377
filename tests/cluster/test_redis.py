"""Rate limits that replicas share."""

import asyncio
import signal

import pytest
from redis.asyncio import Redis

from harness import CLAUDE, GPT, eventually
from servers import redis_server


@pytest.fixture
def redis():
    with redis_server() as (process, url):
        process.url = url
        yield process


async def replicas(start, redis, **limits):
    return [await start({"criteria": {}}, redis=redis.url, model_changes={"gpt": limits}) for _ in range(2)]


async def test_replicas_share_rpm(start, redis):
    both = await replicas(start, redis, rpm=5)
    assert [(await both[number % 2].ask()).model for number in range(8)] == [GPT] * 5 + [CLAUDE] * 3


async def test_replicas_share_tpm_and_give_back_what_they_did_not_use(start, redis, sim):
    both = await replicas(start, redis, tpm=10_000)
    sim.script({"tokens": {"input": 1900, "output": 100}})
    # Each call holds about 4,100 tokens, and uses 2,000.
    assert [(await both[number % 2].ask()).model for number in range(5)] == [GPT] * 3 + [CLAUDE] * 2


async def test_with_redis_stalled_each_keeps_its_own_count_until_it_is_back(start, redis):
    one, other = await replicas(start, redis, rpm=3)
    redis.send_signal(signal.SIGSTOP)
    assert [(await one.ask()).model for _ in range(4)] == [GPT] * 3 + [CLAUDE]
    assert (await other.ask()).model == GPT
    redis.send_signal(signal.SIGCONT)
    async with Redis.from_url(redis.url) as client:

        async def both_probed():
            return (await client.info("commandstats")).get("cmdstat_ping", {}).get("calls", 0) >= 2

        await eventually(both_probed)
        await asyncio.sleep(0.1)
        await other.ask()
        assert await client.hvals("secondtake:{gpt}:used")
