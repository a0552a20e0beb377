"""An operator's request to stop reusing answers."""

from functools import partial

from secondtake import InvalidRequest
from secondtake.v1.router_pb2 import DropCacheRequest
from secondtake_core.inputs import check_id
from secondtake_core.store.database import Database
from secondtake_core.store.keyed_hash import KeyedHash
from secondtake_router import cache_entries


async def drop_cache(
    database: Database, keyed_hash: KeyedHash, request: DropCacheRequest, caller: str | None = None
) -> int:
    """How many entries went. A task need not be in the config any more. With no `caller`, a request may be anyone's."""
    if bool(request.task) == bool(request.request_id):
        raise InvalidRequest("task", "name either a task or a request_id")
    check_id("task" if request.task else "request_id", request.task or request.request_id)
    if request.task:
        return await database.run(partial(cache_entries.drop_task, task=request.task))
    ids = keyed_hash.stored_ids(request.request_id)
    return await database.run(partial(cache_entries.drop_answer, request_ids=ids, caller=caller))
