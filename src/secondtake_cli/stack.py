"""The services in one process, talking real gRPC."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from secondtake_console.console import open_console
from secondtake_console.service import console_services
from secondtake_console.web.site import serve_pages
from secondtake_core.config import Config, load_config
from secondtake_core.config.models import EMBEDDED_MODEL, KEY_VARIABLES
from secondtake_core.providers.models import limiters_for
from secondtake_generator.service import serve_generator
from secondtake_judge.service import serve_judge
from secondtake_router.service import serve_router

LOOPBACK = "127.0.0.1"
KEYLESS_NOTE = (
    f"Neither {' nor '.join(KEY_VARIABLES.values())} is set, so a small embedded model writes and word overlap judges "
    f"({EMBEDDED_MODEL}, a 700 MB download on first use)."
)


@dataclass(frozen=True)
class Addresses:
    router: str
    generator: str
    judge: str
    # The pages' URL. The console's gRPC services are on the router's port.
    console: str


def with_embedded_if_keyless(config: Config) -> Config:
    if not config.keyless:
        return config
    print(KEYLESS_NOTE, file=sys.stderr)
    return config.embedded()


@asynccontextmanager
async def stack(
    path: Path, config: Config | None = None, host: str = LOOPBACK, port: int = 0, console_port: int | None = None
) -> AsyncIterator[Addresses]:
    """The router stops first, so that the answers it is draining still have the others."""
    config = config or load_config(path)
    # With no pages, it serves one command.
    limiters, lasting = limiters_for(config), console_port is not None
    async with (
        serve_generator(config, LOOPBACK, 0, limiters) as generator,
        serve_judge(config, LOOPBACK, 0, limiters) as judge,
        open_console(config) as console,
        nullcontext("") if console_port is None else serve_pages(console, host, console_port) as pages,
        serve_router(config, path, host, port, generator, judge, console_services(console), lasting) as router,
        console.working_with(router, judge, lasting),
    ):
        yield Addresses(router, generator, judge, pages)
