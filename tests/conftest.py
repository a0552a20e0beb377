import os
from contextlib import AsyncExitStack

import pytest
from hypothesis import settings

from harness import Services, Sim, write_config
from secondtake import AsyncClient
from secondtake_cli.stack import stack

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    """A developer's own keys must never be spent by a test, and no model is downloaded."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "SECONDTAKE_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


@pytest.fixture
async def sim():
    simulator = Sim()
    async with simulator.serving() as simulator.url:
        yield simulator


@pytest.fixture
def config(tmp_path, sim):
    """Writes the config file, and returns its path."""
    return lambda task=None, **sections: write_config(tmp_path / "secondtake.yaml", sim.url, task, **sections)


@pytest.fixture
async def exits():
    async with AsyncExitStack() as exits:
        yield exits


@pytest.fixture
def start(config, exits):
    """Starts the three services, with changes to the task `qa` and to the config's other sections."""

    async def start(task=None, path=None, **sections):
        path = path or config(task, **sections)
        addresses = await exits.enter_async_context(stack(path))
        return Services(await exits.enter_async_context(AsyncClient(addresses.router)), addresses, path)

    return start
