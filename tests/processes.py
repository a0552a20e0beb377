"""The `secondtake` command as a process."""

import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("secondtake"))


@dataclass
class Finished:
    code: int
    out: str
    err: str


async def run(*arguments, cwd=None, env=None):
    process = await asyncio.create_subprocess_exec(
        COMMAND, *map(str, arguments), cwd=cwd, env=os.environ | (env or {}), stdout=-1, stderr=-1
    )
    try:
        out, err = await asyncio.wait_for(process.communicate(), 120)
    finally:
        if process.returncode is None:
            process.kill()
    return Finished(process.returncode, out.decode(), err.decode())


@asynccontextmanager
async def running(*arguments, log, env=None, **options):
    """Yields the process and what its ready line says. Its standard error goes to the file `log`."""
    with log.open("ab") as errors:
        process = await asyncio.create_subprocess_exec(
            COMMAND, *map(str, arguments), "--json", env=os.environ | (env or {}), stdout=-1, stderr=errors, **options
        )
    try:
        line = await asyncio.wait_for(process.stdout.readline(), 60)
        assert line, log.read_text()
        yield process, json.loads(line)
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()
