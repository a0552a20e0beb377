"""Neither the usual limit on open files nor the SDKs' pool holds calls back."""

import asyncio
import resource
from functools import partial

import pytest

from harness import until
from processes import COMMAND, running
from secondtake import AsyncClient
from secondtake_cli.process import allow_more_sockets

ANSWERS, CRITERIA, SAMPLES = 28, 2, 20
CALLS = ANSWERS * CRITERIA * SAMPLES
usual_limit = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))


@pytest.fixture
def path(config, sim):
    """A config under which every call of the judge stays open."""
    # The simulator needs as many.
    allow_more_sockets()
    sim.script({"purpose": "judge", "fault": "hang"})
    return config(judge={"method": "sampled", "samples": SAMPLES, "first_token_timeout": 600, "models": ["gpt"]})


async def test_in_a_server(path, sim, tmp_path):
    command = ("up", "--config", path, "--grpc-port", 0, "--console-port", 0)
    async with (
        running(*command, log=tmp_path / "log", preexec_fn=usual_limit) as (_, at),
        AsyncClient(at["router"]) as client,
    ):
        asking = asyncio.gather(*(client.answer("qa", "Why?") for _ in range(ANSWERS)), return_exceptions=True)
        await until(lambda: sim.in_flight == CALLS)
    await asking


async def test_in_a_batch(path, sim, tmp_path):
    (rows := tmp_path / "rows.csv").write_text("question\n" + "".join(f"Why {number}?\n" for number in range(ANSWERS)))
    process = await asyncio.create_subprocess_exec(COMMAND, "batch", rows, "--config", path, preexec_fn=usual_limit)
    try:
        await until(lambda: sim.in_flight == CALLS or process.returncode is not None, 60)
        assert process.returncode is None
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()
