import gc
import os
import shutil
from contextlib import AsyncExitStack

import pytest
from hypothesis import settings
from playwright.async_api import async_playwright

from harness import Services, Sim, write_config
from otlp import Receiver
from secondtake import AsyncClient
from secondtake_cli.stack import stack
from servers import postgres_server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")
# As the `secondtake` command does. By default, collecting takes a sixth of the tests' time.
gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    """A developer's own keys must never be spent by a test, and no model is downloaded."""
    for name in list(os.environ):
        if name.startswith(
            ("OPENAI_", "ANTHROPIC_", "SECONDTAKE_", "OTEL_", "LANGCHAIN_", "LANGSMITH_")
        ) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="Store in a PostgreSQL server, and not in SQLite.")


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture(autouse=True)
def chosen_database(request, monkeypatch, no_settings_from_outside):
    if request.config.getoption("--postgres") and {"config", "tmp_path"} & {*request.fixturenames}:
        monkeypatch.setenv("SECONDTAKE_DATABASE", request.getfixturevalue("postgres").new_database())
        monkeypatch.setenv("SECONDTAKE_HASH_KEY", "a key for tests")


@pytest.fixture
async def sim():
    simulator = Sim(keep=20_000)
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
async def receiver(exits):
    return await exits.enter_async_context(Receiver().serving())


@pytest.fixture
async def browser(exits):
    """A page in the Chromium that is on PATH. It fails the test on a script error or a request to another host."""
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    playwright = await exits.enter_async_context(async_playwright())
    chromium = await playwright.chromium.launch(executable_path=path)
    page, faults = await chromium.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
    yield page
    await chromium.close()
    assert faults == []


@pytest.fixture
def start(config, exits):
    """Starts the three services, with changes to the task `qa` and to the config's other sections."""

    async def start(task=None, path=None, **sections):
        path = path or config(task, **sections)
        addresses = await exits.enter_async_context(stack(path, console_port=0, http_port=0))
        return Services(await exits.enter_async_context(AsyncClient(addresses.router)), addresses, path)

    return start
