"""What a caller can ask of the router, apart from how it arrives: over gRPC or over HTTP."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass

import structlog

from secondtake.v1 import router_pb2 as pb
from secondtake.v1.take_pb2 import Verdict
from secondtake.v1.task_pb2 import Task
from secondtake_core.capacity import Capacity
from secondtake_core.security import Identity, Role
from secondtake_core.store.database import Database
from secondtake_core.store.keyed_hash import KeyedHash
from secondtake_router.audience import Audience
from secondtake_router.cache_drops import drop_cache
from secondtake_router.feedback import submit_feedback
from secondtake_router.requests import Requests
from secondtake_router.run import Call
from secondtake_router.trace_ids import TraceIds
from secondtake_router.traffic import Traffic
from secondtake_router.versions import Versions

log = structlog.get_logger()


@dataclass(frozen=True)
class Desk:
    written: Versions
    requests: Requests
    traffic: Traffic
    capacity: Capacity
    database: Database
    keyed_hash: KeyedHash
    exports: bool

    async def answer(
        self,
        request: pb.AnswerRequest,
        who: Identity,
        headers: Mapping[str, object],
        seconds: float | None,
        audience: Audience,
    ) -> pb.AnswerResponse:
        who.check_task(request.task)
        call = Call(seconds, bool(request.request_id), audience, TraceIds.under(headers, self.exports), who.name)
        request.request_id = request.request_id or str(uuid.uuid4())
        with self.capacity.taken(request.background):
            response = await self.traffic.answer(request, call)
        log.info("answered", task=request.task, verdict=Verdict.Name(response.verdict), takes=len(response.takes))
        return response

    async def stored(self, request_id: str, who: Identity) -> pb.AnswerResponse:
        return await self.requests.stored(request_id, who.name)

    async def submit_feedback(self, request: pb.SubmitFeedbackRequest, who: Identity) -> None:
        await submit_feedback(self.database, self.keyed_hash, request, who.name)

    async def drop_cache(self, request: pb.DropCacheRequest, who: Identity) -> int:
        if request.task:
            who.check_task(request.task)
        return await drop_cache(self.database, self.keyed_hash, request, who.name if who.role is Role.caller else None)

    def tasks(self, who: Identity) -> list[str]:
        return [name for name in self.written.names() if who.tasks is None or name in who.tasks]

    def task(self, name: str, who: Identity) -> Task:
        who.check_task(name)
        return self.written.current(name).task
