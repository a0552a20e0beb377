"""A request's way through the router: check it, answer it once however often it is sent, and store the answer."""

import asyncio
import uuid
import weakref
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial

import structlog

from secondtake import InvalidRequest, Unavailable
from secondtake.v1.notes_pb2 import Notes
from secondtake.v1.router_pb2 import AnswerRequest, AnswerResponse
from secondtake.v1.take_pb2 import VERDICT_UNAVAILABLE, Take
from secondtake_core.deadline import Deadline
from secondtake_core.inputs import check_id
from secondtake_core.stages import MASK, timed
from secondtake_core.store.keyed_hash import KeyedHash
from secondtake_core.store.record import Record, unknown_request
from secondtake_core.threads import off_the_loop_if_large
from secondtake_core.versions import Version
from secondtake_router.admission import admit
from secondtake_router.answering import answer
from secondtake_router.audience import Audience
from secondtake_router.cache import Cache
from secondtake_router.cache_keys import cache_keys
from secondtake_router.overrides import overridden
from secondtake_router.records import Records
from secondtake_router.responses import for_caller, full_response, sources_for_caller, without_prompts
from secondtake_router.rows import FINAL, Ending
from secondtake_router.run import Call, Purpose, Run
from secondtake_router.search.retrieval import Retrieval
from secondtake_router.takes import Takes
from secondtake_router.trace_ids import TraceIds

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
    def __init__(
        self,
        retrieval: Retrieval,
        takes: Takes,
        cache: Cache,
        records: Records,
        keyed_hash: KeyedHash,
    ) -> None:
        self._retrieval = retrieval
        self._takes = takes
        self._cache = cache
        self._records = records
        self._keyed_hash = keyed_hash
        self._turns: weakref.WeakValueDictionary[tuple[str, str], asyncio.Lock] = weakref.WeakValueDictionary()

    async def answer(self, request: AnswerRequest, call: Call, version: Version) -> tuple[AnswerResponse, Run]:
        deadline = Deadline.within(version.task.deadline_seconds if call.seconds is None else call.seconds)
        run = await self._admitted(request, call, version, deadline)
        structlog.contextvars.bind_contextvars(request_id=run.request.request_id)
        # A repeat that comes while the first is still running waits for its answer instead of paying for another.
        async with _turn(self._turns.setdefault((call.caller, request.request_id), asyncio.Lock()), deadline):
            earlier = await self._earlier(run) if call.may_be_repeat else None
            if earlier and earlier.row["standing"]:
                run = await self._as_it_was(earlier, run)
                if earlier.row["standing"] == FINAL:
                    return for_caller(earlier.response, run), run
                run.resume(earlier.request, earlier.response)
            response, is_first = await self._answer_and_store(run)
            if not is_first and (first := await self._earlier(run)):
                run, response = await self._as_it_was(first, run), first.response
        return for_caller(response, run), run

    async def trial(
        self, given: AnswerRequest, version: Version, purpose: Purpose, user_hash: str = "", caller: str = ""
    ) -> tuple[AnswerResponse, str]:
        """A copy of the request, answered for no caller; and the answer's text as it is stored."""
        request = AnswerRequest()
        request.CopyFrom(given)
        request.request_id, request.background = str(uuid.uuid4()), True
        structlog.contextvars.bind_contextvars(request_id=request.request_id, purpose=purpose)
        call = Call(None, False, Audience(), TraceIds.under({}, exported=False), caller, purpose)
        run = await self._admitted(request, call, version, Deadline.within(version.task.deadline_seconds))
        run.admitted = replace(run.admitted, user_hash=user_hash or run.admitted.user_hash)
        response, _ = await self._answer_and_store(run)
        masked = response.text
        return for_caller(response, run), masked

    async def stored(self, request_id: str, caller: str) -> AnswerResponse:
        check_id("request_id", request_id, required=True)
        record = await self._records.find(self._keyed_hash.stored_ids(request_id), caller)
        if record is None or (record.row["ending"], record.row["purpose"]) != ("answered", "live"):
            raise unknown_request()
        record.response.request_id = request_id
        return without_prompts(record.response)

    async def _admitted(self, request: AnswerRequest, call: Call, version: Version, deadline: Deadline) -> Run:
        def entered() -> Run:
            notes = Notes()
            with timed(notes.stages, MASK):
                admitted = admit(request, version.task, self._keyed_hash, call.may_be_repeat)
            keys = (
                cache_keys(request, admitted, version, call.caller, self._keyed_hash)
                if call.purpose == "live"
                else None
            )
            return Run(
                request,
                call,
                admitted,
                keys,
                overridden(version, admitted.request.overrides),
                deadline,
                notes,
                shown=request.documents,
            )

        run = await off_the_loop_if_large(request, entered)
        if run.searches:
            index_version = await self._retrieval.index_version(run.task)
            run.keys = run.keys and replace(run.keys, index_version=index_version)
        call.audience.begin(partial(sources_for_caller, run), run.masker.restored)
        return run

    async def _as_it_was(self, record: Record, run: Run) -> Run:
        """The request under the record's version and with its documents, so that its placeholders mean the same."""
        if record.row["version"] != run.version.hash:
            run = await self._admitted(
                run.given, run.call, await self._records.version(record.row["version"]), run.deadline
            )
        if record.notes.HasField("retrieved"):
            record.notes.retrieved.documents.extend(record.request.documents)
            await self._retrieval.recall(run, record.notes.retrieved, record.response.takes, must=True)
        run.repeated = True
        return run

    async def _earlier(self, run: Run) -> Record | None:
        try:
            record = await self._records.find(self._keyed_hash.stored_ids(run.given.request_id), run.call.caller)
        except Unavailable:
            # Paying twice is better than not answering.
            return None
        # A request that a provider rejected leaves its id free.
        if record and record.row["ending"] != "rejected" and record.row["fingerprint"] != run.admitted.fingerprint:
            raise InvalidRequest("request_id", "was already used for a request with other content", "REQUEST_ID_REUSED")
        return record

    async def _answer_and_store(self, run: Run) -> tuple[AnswerResponse, bool]:
        """The answer, and whether it is the first that any router has stored for this request."""
        self._records.check_room()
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
            return await answer(run, self._retrieval, self._takes, self._cache)
        except (asyncio.CancelledError, InvalidRequest) as error:
            ending: Ending = "rejected" if isinstance(error, InvalidRequest) else "cancelled"
            if run.takes or run.notes.rewrite_attempts or ending == "cancelled":
                self._records.add_unanswered(run, full_response(run, Take(verdict=VERDICT_UNAVAILABLE)), ending)
                log.info(ending)
            raise
