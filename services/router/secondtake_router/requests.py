"""A request's way through the router: check it, answer it once however often it is sent, and store the answer."""

import asyncio
import weakref

import structlog

from secondtake import InvalidRequest, NotFound
from secondtake.v1.inputs_pb2 import Inputs
from secondtake.v1.router_pb2 import AnswerRequest, AnswerResponse
from secondtake.v1.take_pb2 import VERDICT_UNAVAILABLE, Take
from secondtake_core.deadline import Deadline
from secondtake_core.inputs import check_inputs
from secondtake_core.store.keyed_hash import KeyedHash
from secondtake_router.answering import answer
from secondtake_router.records import AWAITING_A_JUDGE, FINAL, Ending, Record, Records
from secondtake_router.responses import for_caller, full_response
from secondtake_router.run import Run
from secondtake_router.takes import Takes
from secondtake_router.versions import Versions

log = structlog.get_logger()

_LONGEST_ID = 200


def inputs_of(request: AnswerRequest) -> Inputs:
    """Raises InvalidRequest for what is wrong with the request whatever its task."""
    _check_id("request_id", request.request_id)
    _check_id("session_id", request.session_id)
    inputs = Inputs(
        question=request.question,
        variables_json=request.variables_json,
        documents=request.documents,
        history=request.history,
        images=request.images,
    )
    check_inputs(inputs)
    return inputs


def _check_id(field: str, value: str) -> None:
    if len(value) > _LONGEST_ID or not value.isprintable():
        raise InvalidRequest(field, f"must be at most {_LONGEST_ID} printable characters")


class Requests:
    def __init__(self, versions: Versions, takes: Takes, records: Records, keyed_hash: KeyedHash) -> None:
        self._versions = versions
        self._takes = takes
        self._records = records
        self._keyed_hash = keyed_hash
        self._turns: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()

    async def answer(self, request: AnswerRequest, seconds: float | None, may_be_repeat: bool) -> AnswerResponse:
        version = self._versions.current(request.task)
        deadline = Deadline.within(version.task.deadline_seconds if seconds is None else seconds)
        fingerprint = self._keyed_hash(request.SerializeToString(deterministic=True))
        run = Run(request, inputs_of(request), fingerprint, version, deadline)
        # A repeat that comes while the first is still running waits for its answer instead of paying for another.
        async with self._turns.setdefault(request.request_id, asyncio.Lock()):
            earlier = await self._earlier(run) if may_be_repeat else None
            if earlier and earlier.standing == FINAL:
                return for_caller(earlier.response)
            if earlier and earlier.standing == AWAITING_A_JUDGE:
                await self._resume(run, earlier.response)
            response = await self._run(run)
            if not await self._records.add(run, response) and (first := await self._earlier(run)):
                response = first.response
        return for_caller(response)

    async def stored(self, request_id: str) -> AnswerResponse:
        _check_id("request_id", request_id)
        if not request_id:
            raise InvalidRequest("request_id", "is required")
        record = await self._records.find(request_id)
        if record is None or record.ending != "answered":
            raise NotFound("request_id", "no answer is stored under this id", "UNKNOWN_REQUEST")
        return for_caller(record.response)

    async def _earlier(self, run: Run) -> Record | None:
        record = await self._records.find(run.request.request_id)
        if record and record.fingerprint != run.fingerprint:
            raise InvalidRequest("request_id", "was already used for a request with other content", "REQUEST_ID_REUSED")
        return record

    async def _resume(self, run: Run, unjudged: AnswerResponse) -> None:
        """Carries on from the takes that are already written, under the version that wrote them."""
        run.version = await self._records.version(unjudged.task_version)
        run.takes = list(unjudged.takes)
        run.inherited_attempts = {take.label: len(take.attempts) for take in run.takes}

    async def _run(self, run: Run) -> AnswerResponse:
        try:
            return full_response(run, await answer(run, self._takes))
        except (asyncio.CancelledError, InvalidRequest) as error:
            ending: Ending = "rejected" if isinstance(error, InvalidRequest) else "cancelled"
            if run.takes or ending == "cancelled":
                self._records.add_unanswered(run, full_response(run, Take(verdict=VERDICT_UNAVAILABLE)), ending)
                log.info(ending)
            raise
