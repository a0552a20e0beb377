"""A request's way through the router: check it, answer it once however often it is sent, and store the answer."""

import asyncio
import weakref
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import structlog

from secondtake import InvalidRequest, NotFound
from secondtake.v1.router_pb2 import AnswerRequest, AnswerResponse
from secondtake.v1.take_pb2 import VERDICT_UNAVAILABLE, Take
from secondtake_core.deadline import Deadline
from secondtake_core.guards.entry import off_the_loop_if_large
from secondtake_core.store.keyed_hash import KeyedHash
from secondtake_router.admission import admit, check_id, hashed_id
from secondtake_router.answering import answer
from secondtake_router.audience import Audience
from secondtake_router.cache import Cache
from secondtake_router.cache_keys import cache_keys
from secondtake_router.records import FINAL, Ending, Record, Records
from secondtake_router.responses import for_caller, full_response, sources_for_caller, without_prompts
from secondtake_router.run import Run
from secondtake_router.takes import Takes
from secondtake_router.versions import Version, Versions

log = structlog.get_logger()


@asynccontextmanager
async def _turn(lock: asyncio.Lock, deadline: Deadline) -> AsyncIterator[None]:
    """Holds the lock; or, when the deadline comes first, goes on without it to whatever reply needs no time."""
    async with AsyncExitStack() as held:
        with suppress(TimeoutError):
            async with asyncio.timeout(deadline.left):
                await held.enter_async_context(lock)
        yield


class Requests:
    def __init__(self, versions: Versions, takes: Takes, cache: Cache, records: Records, keyed_hash: KeyedHash) -> None:
        self._versions = versions
        self._takes = takes
        self._cache = cache
        self._records = records
        self._keyed_hash = keyed_hash
        self._turns: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()

    async def answer(
        self, request: AnswerRequest, seconds: float | None, may_be_repeat: bool, audience: Audience
    ) -> AnswerResponse:
        version = self._versions.current(request.task)
        deadline = Deadline.within(version.task.deadline_seconds if seconds is None else seconds)

        async def run_under(version: Version) -> Run:
            def entered() -> Run:
                admitted = admit(request, version.task, self._keyed_hash, may_be_repeat)
                return Run(
                    admitted, cache_keys(request, admitted, version, self._keyed_hash), version, deadline, audience
                )

            return await off_the_loop_if_large(request, entered)

        async def run_under_its_version(record: Record) -> Run:
            # Its placeholders mean what they meant under that version's guards.
            theirs = record.response.task_version
            return run if theirs == run.version.hash else await run_under(await self._records.version(theirs))

        run = await run_under(version)
        structlog.contextvars.bind_contextvars(request_id=run.request.request_id)
        if audience.is_watching:
            audience.begin(sources_for_caller(run, request), run.admitted.entered.masker.restored)
        # A repeat that comes while the first is still running waits for its answer instead of paying for another.
        async with _turn(self._turns.setdefault(request.request_id, asyncio.Lock()), deadline):
            earlier = await self._earlier(request, run) if may_be_repeat else None
            if earlier and earlier.standing:
                run = await run_under_its_version(earlier)
                if earlier.standing == FINAL:
                    return for_caller(earlier.response, run, request)
                run.resume(earlier.response)
            response, is_first = await self._answer_and_store(run)
            if not is_first and (first := await self._earlier(request, run)):
                run, response = await run_under_its_version(first), first.response
        return for_caller(response, run, request)

    async def stored(self, request_id: str) -> AnswerResponse:
        check_id("request_id", request_id)
        if not request_id:
            raise InvalidRequest("request_id", "is required")
        record = await self._find(request_id)
        if record is None or record.ending != "answered":
            raise NotFound("request_id", "no answer is stored under this id", "UNKNOWN_REQUEST")
        record.response.request_id = request_id
        return without_prompts(record.response)

    async def _find(self, request_id: str) -> Record | None:
        return await self._records.find(request_id, hashed_id(request_id, self._keyed_hash))

    async def _earlier(self, request: AnswerRequest, run: Run) -> Record | None:
        record = await self._find(request.request_id)
        if record and record.fingerprint != run.admitted.fingerprint:
            raise InvalidRequest("request_id", "was already used for a request with other content", "REQUEST_ID_REUSED")
        return record

    async def _answer_and_store(self, run: Run) -> tuple[AnswerResponse, bool]:
        """The answer, and whether it is the first that any router has stored for this request."""
        stored = None
        try:
            chosen = await self._chosen(run)
            response = full_response(run, chosen)
            is_first = await self._records.add(run, response, self._cache.entry_for(run, chosen))
            stored = chosen
            return response, is_first
        finally:
            self._cache.done(run, stored)

    async def _chosen(self, run: Run) -> Take:
        try:
            return await answer(run, self._takes, self._cache)
        except (asyncio.CancelledError, InvalidRequest) as error:
            ending: Ending = "rejected" if isinstance(error, InvalidRequest) else "cancelled"
            if run.takes or ending == "cancelled":
                self._records.add_unanswered(run, full_response(run, Take(verdict=VERDICT_UNAVAILABLE)), ending)
                log.info(ending)
            raise
