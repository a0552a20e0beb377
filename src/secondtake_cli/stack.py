"""The services in one process, talking real gRPC."""

import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from secondtake_console.console import open_console
from secondtake_console.service import console_services
from secondtake_console.web.site import serve_pages
from secondtake_core.config import Config, load_config
from secondtake_core.config.models import EMBEDDED_MODEL, KEY_VARIABLES
from secondtake_core.providers.models import limiters_for
from secondtake_core.rpc.server import serving
from secondtake_core.security import Role, Security
from secondtake_generator.service import serve_generator
from secondtake_judge.service import serve_judge
from secondtake_router.assembly import open_router
from secondtake_router.front.server import serve_front
from secondtake_router.service import router_service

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
    http: str


def with_embedded_if_keyless(config: Config) -> Config:
    if not config.keyless:
        return config
    print(KEYLESS_NOTE, file=sys.stderr)
    return config.embedded()


def security_for_up(config: Config) -> Security:
    security = Security.of(config, [Role.caller, Role.operator])
    return security.with_own_tokens(Role.service) if security.is_locked else security


@asynccontextmanager
async def stack(
    path: Path,
    config: Config | None = None,
    security: Security | None = None,
    host: str = LOOPBACK,
    port: int = 0,
    console_port: int | None = None,
    http_port: int | None = None,
) -> AsyncIterator[Addresses]:
    """The router stops first, so that the answers it is draining still have the others."""
    config = config or load_config(path)
    security = security or security_for_up(config)
    # With no pages, it serves one command.
    limiters, inside, lasting = limiters_for(config), security.within_the_process(), console_port is not None
    async with AsyncExitStack() as exits:
        enter = exits.enter_async_context
        generator = await enter(serve_generator(config, LOOPBACK, 0, inside, limiters))
        judge = await enter(serve_judge(config, LOOPBACK, 0, inside, limiters))
        console = await enter(open_console(config))
        desk, trials = await enter(open_router(config, path, generator, judge, inside, lasting))
        router = await enter(
            serving([router_service(desk, security), trials, *console_services(console)], host, port, security)
        )
        await enter(console.working_with(await enter(serving([trials], LOOPBACK, 0, inside)), judge, inside, lasting))
        pages = "" if console_port is None else await enter(serve_pages(console, host, console_port, security))
        front = "" if http_port is None else await enter(serve_front(desk, host, http_port, security))
        yield Addresses(router, generator, judge, pages, front)


@asynccontextmanager
async def own_stack(path: Path, config: Config, role: Role) -> AsyncIterator[tuple[str, str]]:
    """For one command: the router's address, and a token for it."""
    security = Security.for_one_command(config)
    async with stack(path, with_embedded_if_keyless(config), security) as addresses:
        yield addresses.router, security.token(role)
