"""The TypeScript examples, which `make test-node` builds first."""

import asyncio
import os

import pytest

from harness import ROOT, rates, writes


@pytest.fixture
async def services(start, monkeypatch):
    monkeypatch.setenv("SECONDTAKE_TOKEN", "key")
    monkeypatch.setenv("SECONDTAKE_OPERATOR_TOKEN", "other")
    return await start({"stream": "live"})


async def node(script, *arguments, **env):
    path = ROOT / "examples" / "typescript" / script
    process = await asyncio.create_subprocess_exec("node", path, *arguments, env=os.environ | env, stdout=-1, stderr=-2)
    return (await asyncio.wait_for(process.communicate(), 60))[0].decode()


async def test_the_generated_client(services, sim):
    sim.script(*writes("밤 10시에 닫습니다 [1].", "Poor.", "Scattering."), *rates("Poor.", 1, 1))
    assert (await node("client.ts", services.addresses.router, "qa")).splitlines() == [
        "answer (PASSED): 밤 10시에 닫습니다 [1].",
        "stream (PASSED): Scattering.",
        "error (NotFound): task: no task is named 'no-such-task'; the tasks are qa",
    ]
    assert "[unauthenticated]" in await node("client.ts", services.addresses.router, "qa", SECONDTAKE_TOKEN="wrong")


async def test_openais_client_needs_only_the_url_and_the_key(services, sim):
    sim.script(*writes("One.", "Two."))
    out = await node("front.ts", "qa", OPENAI_BASE_URL=f"{services.addresses.http}/v1", OPENAI_API_KEY="key")
    assert out.splitlines() == ["answer (passed): One.", "stream: Two.", "error (n): unsupported_parameter"]
