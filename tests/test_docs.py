"""The manual, held to the code: the README's samples run, the references are whole, and links lead somewhere."""

import asyncio
import re
import shlex
import sys
from typing import get_args

import pytest
from pydantic import BaseModel
from typer.main import get_command

from harness import ROOT
from processes import run
from secondtake.request import RequestOptions
from secondtake.v1 import router_pb2
from secondtake_cli.main import app
from secondtake_core.config import Config

PAGES = {path: path.read_text() for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")]}
MANUAL = "\n".join(PAGES.values())
CODE = " ".join(re.findall(r"```.*?```|`[^`]+`", MANUAL, re.S))
WORDS_IN_CODE = set(re.findall(r"[\w-]+", CODE))


def samples(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def command_lines(text):
    lines = "\n".join(samples(text, "(?:sh|console)")).replace("\\\n", " ").splitlines()
    return [
        shlex.split(line, comments=True)[1:] for line in re.findall(r"^(?:\$ )?(secondtake .*)", "\n".join(lines), re.M)
    ]


def keys_of(kind, seen):
    if isinstance(kind, type) and issubclass(kind, BaseModel) and kind not in seen:
        seen.add(kind)
        for name, field in kind.model_fields.items():
            if not field.exclude:
                yield field.alias or name
                yield from keys_of(field.annotation, seen)
    for part in get_args(kind):
        yield from keys_of(part, seen)


async def test_the_readme_s_samples_run(tmp_path, sim, start, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for the simulator")
    monkeypatch.setenv("OPENAI_BASE_URL", sim.url)
    *commands, last = command_lines(PAGES[ROOT / "README.md"])
    assert commands and last == ["up"]
    for arguments in commands:
        finished = await run(*arguments, cwd=tmp_path)
        assert finished.code == 0, finished.err
    # In place of `up`, whose ports may be taken.
    services = await start(path=tmp_path / "secondtake.yaml")
    (program,) = samples(PAGES[ROOT / "README.md"], "python")
    program = program.replace("Client()", f"Client({services.addresses.router!r})")
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", program, stdout=-1)
    assert "No model wrote it. True {" in (await process.communicate())[0].decode()


def test_every_config_key_request_option_and_call_is_named():
    calls = router_pb2.DESCRIPTOR.services_by_name["RouterService"].methods_by_name
    assert {*keys_of(Config, set()), *RequestOptions.__annotations__, *calls} - WORDS_IN_CODE == set()


def test_every_command_is_named():
    commands = get_command(app).commands
    assert {*commands, *(name for one in commands.values() for name in getattr(one, "commands", ()))} <= WORDS_IN_CODE


@pytest.mark.parametrize("words", command_lines(MANUAL), ids=" ".join)
def test_a_command_that_is_shown_exists_with_its_options(words):
    command, words = get_command(app), list(words)
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
    assert {word for word in words if word.startswith("--")} <= known


def test_links_lead_to_a_file_and_a_heading():
    broken = []
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / file).resolve() if file else page
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.M)
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            if not target.exists() or anchor not in {"", *anchors}:
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
