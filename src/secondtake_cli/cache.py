"""`secondtake drop-cache`."""

import json
from contextlib import aclosing
from pathlib import Path

import uvloop

from secondtake import Client
from secondtake.channel import OPERATOR_VARIABLE, token_in
from secondtake.v1.router_pb2 import DropCacheRequest
lazy from secondtake_core.config import load_config
lazy from secondtake_core.store.database import Database
lazy from secondtake_core.store.keyed_hash import keyed_hash_for
lazy from secondtake_router.cache_drops import drop_cache


def run_drop(path: Path, address: str | None, task: str, request_id: str, as_json: bool) -> None:
    if address:
        with Client(address, token=token_in(OPERATOR_VARIABLE) or None) as client:
            dropped = client.drop_cache(task=task, request_id=request_id)
    else:
        dropped = uvloop.run(_drop_here(path, DropCacheRequest(task=task, request_id=request_id)))
    print(json.dumps({"dropped": dropped}) if as_json else f"Cache entries dropped: {dropped}")


async def _drop_here(path: Path, request: DropCacheRequest) -> int:
    # Routers keep no entry in memory, so this holds whether or not any is running.
    url = load_config(path).database
    async with aclosing(Database(url)) as database:
        return await drop_cache(database, keyed_hash_for(url), request)
