"""The built-in search: a folder's index, kept up with its files."""

import asyncio
import time
from pathlib import Path

import structlog

from secondtake import Unavailable
from secondtake.v1.retriever_pb2 import SearchRequest, SearchResponse
from secondtake_core.errors import SetupError
from secondtake_router.search.index import Index, index_of

log = structlog.get_logger()

_LOOK_EVERY = 1.0
# A request does not wait for a large folder to be read again: the older index answers it.
_WAIT_FOR_A_LOOK = 0.1


class Folder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._index: Index | None = None
        self._problem = "it is still being read"
        self._next_look = 0.0
        self._looking: asyncio.Task[None] | None = None

    async def start(self) -> None:
        self._index = await asyncio.to_thread(index_of, self._path)

    async def version(self) -> str:
        return index.version if (index := await self._current(_WAIT_FOR_A_LOOK)) else ""

    async def search(self, request: SearchRequest, seconds: float, traceparent: str) -> SearchResponse:
        if not (index := self._index or await self._current(seconds)):
            raise Unavailable(f"the folder cannot be searched: {self._problem}")
        documents = index.search(request.query, request.filters, request.limit)
        return SearchResponse(documents=documents, index_version=index.version)

    async def aclose(self) -> None:
        if self._looking:
            self._looking.cancel()

    async def _current(self, patience: float) -> Index | None:
        if not self._looking and time.monotonic() >= self._next_look:
            self._looking = asyncio.create_task(self._look())
        if self._looking:
            await asyncio.wait([self._looking], timeout=patience)
        return self._index

    async def _look(self) -> None:
        began, before = time.monotonic(), self._index
        try:
            self._index, self._problem = await asyncio.to_thread(index_of, self._path, before, _report), ""
        except SetupError as error:
            if str(error) != self._problem:
                log.error("the folder cannot be read; its last index, if any, goes on serving", error=str(error))
            self._problem = str(error)
        finally:
            now, self._looking = time.monotonic(), None
            # Looking at a large folder that has not changed takes at most a twentieth of the time.
            self._next_look = now + max(_LOOK_EVERY, 20 * (now - began) if self._index is before else 0)


def _report(error: SetupError) -> None:
    log.error("a file cannot be read; its last good version, if any, goes on serving", error=str(error))
