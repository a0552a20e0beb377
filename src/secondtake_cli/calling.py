"""A client for a command: of a running router, or of services in this process."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from secondtake import AsyncClient
from secondtake_cli.progress import log_only_errors
from secondtake_core.config import Config
lazy from secondtake_cli.stack import own_stack
lazy from secondtake_core.security import Role


@asynccontextmanager
async def own_client(path: Path, config: Config) -> AsyncIterator[AsyncClient]:
    log_only_errors()
    async with (
        own_stack(path, config, Role.caller) as (address, token),
        AsyncClient(address, token=token, tls=False) as client,
    ):
        yield client
