"""TrialService."""

from functools import partial

import sqlalchemy as sa

from secondtake.v1 import trial_pb2 as pb
from secondtake.v1 import trial_pb2_grpc
from secondtake_core.inputs import check_id
from secondtake_core.rpc.calls import Context, handling
from secondtake_core.store.database import Database
from secondtake_core.versions import Version, hash_starting, judged_like, store_version, stored_version
from secondtake_router.requests import Requests
from secondtake_router.rollouts import Rollouts
from secondtake_router.versions import Versions


class Trials(trial_pb2_grpc.TrialServiceServicer):
    def __init__(self, requests: Requests, written: Versions, rollouts: Rollouts, database: Database) -> None:
        self._requests = requests
        self._written = written
        self._rollouts = rollouts
        self._database = database

    async def GetVersions(self, request: pb.GetVersionsRequest, context: Context) -> pb.GetVersionsResponse:
        with handling(context, "router", ""):
            await self._rollouts.look()
            written, candidate = self._written.current(request.task), self._written.candidate(request.task)
            live = self._rollouts.live(request.task)
            for version in filter(None, (written, candidate)):
                await self._database.run(partial(store_version, version=version))
            return pb.GetVersionsResponse(
                live=live.hash, written=written.hash, candidate=candidate.hash if candidate else "", task=live.task
            )

    async def RunTrial(self, request: pb.RunTrialRequest, context: Context) -> pb.RunTrialResponse:
        with handling(context, "router", ""):
            check_id("user_hash", request.user_hash)
            version = await self._database.run(partial(_version, request=request))
            answer, masked = await self._requests.trial(request.request, version, "golden", request.user_hash)
            return pb.RunTrialResponse(answer=answer, masked_text=masked)


def _version(connection: sa.Connection, request: pb.RunTrialRequest) -> Version:
    check_id("task", request.request.task, required=True)
    own, judged_as = (
        stored_version(connection, hash_starting(connection, request.request.task, hash, field))
        for field, hash in (("version", request.version), ("judged_as", request.judged_as or request.version))
    )
    return judged_like(own, judged_as)
