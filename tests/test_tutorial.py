"""The tutorial, from its own text; and the same loop in Chromium."""

import asyncio
import json
import re
import shlex
import shutil
import sys

import pytest
from playwright.async_api import expect

from harness import ROOT
from processes import run
from secondtake_core.yaml_file import read_yaml
from secondtake_sim import Script

BLOCKS = re.findall(r"```(console|yaml)\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.S)
CARELESS, GOOD = (text for kind, text in BLOCKS if kind == "yaml")


@pytest.fixture
async def desk(tmp_path, sim, start):
    """The example's services, on free ports."""
    shutil.copytree(ROOT / "examples" / "tutorial", tmp_path, dirs_exist_ok=True)
    sim.load(read_yaml(tmp_path / "script.yaml", Script))
    path, students = tmp_path / "secondtake.yaml", tmp_path / "students.py"
    written = path.read_text().replace("http://127.0.0.1:8099/v1", sim.url)
    path.write_text(written)
    services = await start(path=path)
    students.write_text(students.read_text().replace("127.0.0.1:50051", services.addresses.router))

    async def ask(first):
        # A reader takes longer over a command than a router takes to follow a rollout.
        await services.versions("campus")
        process = await asyncio.create_subprocess_exec(sys.executable, students, str(first), stdout=-1)
        return (await process.communicate())[0].decode()

    services.students, services.candidate = ask, lambda text: path.write_text(written + text)
    return services


def words(text):
    return " ".join(text.split())


async def test_the_tutorial_goes_as_it_is_written(desk, tmp_path):
    for kind, text in BLOCKS:
        if kind == "yaml":
            desk.candidate(text)
            continue
        for command, *shown in (part.splitlines() for part in text.split("$ ")[1:]):
            program, *arguments = shlex.split(command, comments=True)
            if program == "sleep":
                # Waiting for the router itself, which `students` does, cannot fail on a slow machine.
                continue
            if program == "python":
                out = await desk.students(arguments[1])
            else:
                finished = await run(*arguments, cwd=tmp_path, env={"COLUMNS": "200"})
                assert finished.code == ("gate" in arguments), finished.err
                out = finished.out
            assert all(words(line) in words(out) for line in shown), out
    fixed = json.loads((await run("failures", "list", "--state", "fixed", "--json", cwd=tmp_path)).out)
    assert [group["id"] for group in fixed["groups"]] == [1]


async def test_the_same_loop_in_the_console(desk, browser, tmp_path):
    async def press(name):
        await browser.get_by_role("button", name=name).click()

    async def open_page(name):
        await browser.get_by_role("navigation").get_by_role("link", name=name).click()

    await desk.students(0)
    await desk.console("ClassifyFailures")
    await browser.goto(desk.addresses.console)
    await open_page("Failures")
    await expect(browser.locator(".list tbody tr").first).to_contain_text(
        re.compile(r"credits.*20.*search missed it", re.S)
    )
    await browser.locator(".lead a").first.click()
    await browser.get_by_label("Must state").fill("130 credits")
    await press("Add to the golden set")
    await browser.get_by_label("A CSV or JSON Lines file").set_input_files(tmp_path / "golden.csv")
    await press("Import")
    await expect(browser.locator(".expected")).to_have_count(3)

    desk.candidate(CARELESS)
    await press("Run the gate")
    await expect(browser.locator("h2")).to_have_text("The gate failed: 1 broken, 1 fixed, 1 unchanged.", timeout=30_000)
    await expect(browser.locator(".result").first.locator(".text")).to_contain_text(["10 books", "could not find"])
    await expect(browser.get_by_role("button", name="Start the rollout")).to_have_count(0)
    await browser.get_by_role("link", name="trace").first.click()
    await expect(browser.locator("h1")).to_have_text("Trace")

    desk.candidate(GOOD)
    await open_page("Golden")
    await browser.wait_for_load_state()
    assert (
        await browser.evaluate("Object.values(Chart.instances)[0].data.datasets.map(one => one.data.at(-1))")
        == [2 / 3] * 2
    )
    await press("Run the gate")
    await press("Start the rollout")
    for stage, button in (("shadow on 10%", "5%"), ("canary for 5%", "25%"), ("for 25%", "50%"), ("for 50%", "100%")):
        await expect(browser.locator(".rollout h2")).to_contain_text(stage)
        await press(f"Advance to {button}")
    await expect(browser.locator(".rollout h2")).to_contain_text("all traffic")
    assert "20 × You need 130 credits" in await desk.students(100)
    await browser.goto(f"{desk.addresses.console}/failures/1")
    await press("Mark as fixed")
    await expect(browser.locator("h1")).to_have_text("Group 1 fixed")
