"""A user's own search, behind `RetrieverService`."""

from contextlib import suppress

import grpc
import sqlalchemy as sa

from secondtake import Unavailable
from secondtake.channel import Tls, async_channel, token_in, token_metadata
from secondtake.v1.retriever_pb2 import SearchRequest, SearchResponse
from secondtake.v1.retriever_pb2_grpc import RetrieverServiceStub
from secondtake.v1.task_pb2 import Task
from secondtake_core.inputs import check_id
from secondtake_core.privacy.detection import DEFAULT_DETECTOR
from secondtake_core.rpc.retries import retried
from secondtake_core.store.database import Database
from secondtake_core.store.engine import insert_or_replace
from secondtake_core.store.keyed_hash import KeyedHash
from secondtake_core.store.tables import indexes

# Its own, since the service token would let the search spend on every model.
_TOKEN_VARIABLE = "SECONDTAKE_RETRIEVER_TOKEN"


class Outside:
    def __init__(self, task: Task, database: Database, keyed_hash: KeyedHash) -> None:
        self._keyed_hash = keyed_hash
        self._key = f"{task.name} {task.retrieval.address}"
        self._database = database
        self._channel = async_channel(
            task.retrieval.address, (Tls.from_environment() or Tls()) if task.retrieval.tls else None
        )
        self._search = RetrieverServiceStub(self._channel).Search
        self._metadata = token_metadata(token_in(_TOKEN_VARIABLE))
        self._version: str | None = None

    async def start(self) -> None:
        await self.version()

    async def version(self) -> str:
        """The last that it reported. It is stored, so that the cache serves after a restart with the search down."""
        if self._version is None:
            query = sa.select(indexes.c.version).filter_by(search=self._key)
            with suppress(Unavailable):
                self._version = await self._database.promptly(lambda connection: connection.scalar(query)) or ""
        return self._version or ""

    async def search(self, request: SearchRequest, seconds: float, traceparent: str) -> SearchResponse:
        metadata = (*self._metadata, *([("traceparent", traceparent)] if traceparent else []))

        async def call() -> SearchResponse:
            return await self._search(request, timeout=seconds, metadata=metadata)

        try:
            found = await retried(call)
        except grpc.aio.AioRpcError as error:
            # Its own words could quote the query, which holds personal values.
            raise Unavailable(f"the search failed ({error.code().name})") from None
        check_id("index_version", found.index_version)
        if DEFAULT_DETECTOR.find(found.index_version):
            found.index_version = self._keyed_hash.hidden_id(found.index_version)
        if found.index_version != self._version:
            self._version, row = found.index_version, {"search": self._key, "version": found.index_version}
            with suppress(Unavailable):
                await self._database.promptly(
                    lambda connection: connection.execute(insert_or_replace(connection, indexes), row)
                )
        return found

    async def aclose(self) -> None:
        await self._channel.close()
