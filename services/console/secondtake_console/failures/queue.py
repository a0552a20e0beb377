"""`FailureService`, and the work that keeps the queue sorted."""

import asyncio
import itertools
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import sqlalchemy as sa
import structlog

from secondtake import InvalidRequest, Unavailable
from secondtake.v1 import failures_pb2 as pb
from secondtake_console.books import Books
from secondtake_console.failures import ranking
from secondtake_console.failures.classifying import classify_next, spent_on
from secondtake_console.failures.sorting import drop_empty_groups, sort_some
from secondtake_console.peers import Peers
from secondtake_core.names import CAUSES, GROUP_STATES
from secondtake_core.store.engine import take_turn
from secondtake_core.store.tables import failures, groups
from secondtake_core.tally.counting import COUNTING_LOCK

log = structlog.get_logger()


_ROUNDS_BETWEEN_CLEARINGS = 3600
# Like failures, and users' comments, have this long to gather for one call.
_SECONDS_BETWEEN_CLASSIFYING = 5
_SECONDS_AFTER_A_REFUSAL = 60


class Queue:
    def __init__(self, books: Books, peers: Peers) -> None:
        self._books = books
        self._peers = peers
        self._work: list[asyncio.Task[None]] = []
        self._one_call = asyncio.Lock()

    async def ListGroups(self, request: pb.ListGroupsRequest) -> pb.ListGroupsResponse:
        return await self.read(partial(ranking.list_groups, window=self._books.window(request.scope), request=request))

    async def GetGroup(self, request: pb.GetGroupRequest) -> pb.GetGroupResponse:
        return await self.read(partial(ranking.get_group, group_id=request.id))

    async def UpdateGroup(self, request: pb.UpdateGroupRequest) -> pb.UpdateGroupResponse:
        if request.state not in GROUP_STATES or request.cause not in CAUSES or not (request.state or request.cause):
            raise InvalidRequest("state", "give a known state, a known cause, or both")
        return await self.read(partial(_update, request=request))

    async def GetCauses(self, request: pb.GetCausesRequest) -> pb.GetCausesResponse:
        causes = await self.read(partial(ranking.causes, window=self._books.window(request.scope)))
        spent = await self._books.database.run(partial(spent_on, day=self._books.today()))
        causes.calls_today, causes.cost_usd_today = spent
        causes.daily_budget = self._books.config.judge.classify_per_day
        return causes

    async def ClassifyFailures(self, _: pb.ClassifyFailuresRequest) -> pb.ClassifyFailuresResponse:
        response = pb.ClassifyFailuresResponse()
        try:
            async with self._one_call:
                await self._sort()
                while count := await classify_next(self._books, self._peers):
                    response.classified += count
        except Unavailable as error:
            response.problem = str(error)
        return response

    async def read[Result](self, query: Callable[[sa.Connection], Result]) -> Result:
        """With every failure so far in its group first."""
        await self._sort()
        return await self._books.database.run(query)

    def keep_sorting(self) -> None:
        self._work = [asyncio.create_task(self._keep_sorting()), asyncio.create_task(self._keep_classifying())]

    async def aclose(self) -> None:
        for task in self._work:
            task.cancel()
        await asyncio.gather(*self._work, return_exceptions=True)

    async def _sort(self) -> None:
        while await self._books.read(sort_some):
            # SQLite's waiting writers poll, and would never find the lock free.
            await asyncio.sleep(0.002)

    async def _keep_sorting(self) -> None:
        for number in itertools.count(1):
            await asyncio.sleep(1)
            try:
                with suppress(Unavailable):
                    await self._sort()
                    if number % _ROUNDS_BETWEEN_CLEARINGS == 0:
                        await self._books.database.run(drop_empty_groups)
            except Exception as error:  # Whatever it is, the next round must come.
                log.error("sorting failures failed", error=type(error).__name__)

    async def _keep_classifying(self) -> None:
        refused = False
        while True:
            await asyncio.sleep(_SECONDS_AFTER_A_REFUSAL if refused else _SECONDS_BETWEEN_CLASSIFYING)
            try:
                refused = bool((await self.ClassifyFailures(pb.ClassifyFailuresRequest())).problem)
            except Exception as error:  # Whatever it is, the next round must come.
                log.error("classifying failures failed", error=type(error).__name__)
                refused = True


def _update(connection: sa.Connection, request: pb.UpdateGroupRequest) -> pb.UpdateGroupResponse:
    take_turn(connection, COUNTING_LOCK)
    group = sa.update(groups).filter_by(id=request.id)
    if request.state:
        fixed_time = time.time() if request.state == pb.GROUP_STATE_FIXED else None
        connection.execute(group.values(state=request.state, fixed_time=fixed_time))
    if request.cause:
        connection.execute(group.values(cause=request.cause))
        own = sa.update(failures).filter_by(group_id=request.id)
        connection.execute(own.values(cause=request.cause, decided_by="operator"))
    return pb.UpdateGroupResponse(group=ranking.get_group(connection, request.id).group)
