"""`GoldenService`."""

import asyncio
import uuid
from functools import partial

import sqlalchemy as sa

from secondtake import InvalidRequest
from secondtake.v1 import golden_pb2 as pb
from secondtake.v1.console_pb2 import GetTraceRequest
from secondtake.v1.inputs_pb2 import Image
from secondtake.v1.task_pb2 import Task
from secondtake.v1.trial_pb2 import GetVersionsResponse
from secondtake_console.books import Books
from secondtake_console.failures.ranking import get_group
from secondtake_console.golden import case_rows, run_rows
from secondtake_console.golden.cases import case_of, make_storable, request_of
from secondtake_console.golden.running import Running
from secondtake_console.peers import Peers
from secondtake_console.traces import record_of
from secondtake_core.images import prepare_images
from secondtake_core.inputs import check_id
from secondtake_core.versions import hash_starting, stored_version


class Golden:
    def __init__(self, books: Books, peers: Peers) -> None:
        self._books = books
        self._database = books.database
        self._peers = peers
        self._running: dict[int, asyncio.Task[None]] = {}
        self._one_start = asyncio.Lock()

    async def AddCase(self, request: pb.AddCaseRequest) -> pb.AddCaseResponse:
        if sum(map(bool, (request.group, request.request_id, request.answer_id))) != 1:
            raise InvalidRequest("group", "name one group, request_id or answer_id")
        return await self._books.read(partial(self._add_case, request=request))

    async def PutCases(self, request: pb.PutCasesRequest) -> pb.PutCasesResponse:
        task = await self._books.task(request.task)
        if len(request.cases) > case_rows.MOST_CASES:
            raise InvalidRequest("cases", f"a set holds up to {case_rows.MOST_CASES:,}", "TOO_LONG")
        await asyncio.to_thread(_make_all_storable, request, task)
        return await self._database.run(
            partial(case_rows.put_cases, task=task.name, given=request.cases, replace=request.replace)
        )

    async def PutImage(self, request: pb.PutImageRequest) -> pb.PutImageResponse:
        await self._books.task(request.task)
        check_id("name", request.name, required=True)
        try:
            await prepare_images([Image(data=request.data)], 64)
        except InvalidRequest as error:
            raise InvalidRequest(f"image {request.name}", error.problem, error.reason) from None
        await self._database.run(partial(case_rows.put_image, request=request))
        return pb.PutImageResponse()

    async def ListCases(self, request: pb.ListCasesRequest) -> pb.ListCasesResponse:
        await self._books.task(request.task)
        stored = await self._database.run(partial(case_rows.cases_of, task=request.task))
        return pb.ListCasesResponse(cases=[one.case for one in stored])

    async def RemoveCase(self, request: pb.RemoveCaseRequest) -> pb.RemoveCaseResponse:
        await self._books.task(request.task)
        check_id("id", request.id, required=True)
        await self._database.run(partial(case_rows.remove_case, task=request.task, case_id=request.id))
        return pb.RemoveCaseResponse()

    async def StartRun(self, request: pb.StartRunRequest) -> pb.StartRunResponse:
        versions = await self._peers.versions(request.task)
        version = await self._hash(request.version or ("candidate" if request.base else "live"), "version", versions)
        base = request.base and await self._hash(request.base, "base", versions)
        if base == version:
            raise InvalidRequest("version", f"is the same as the one to compare it with, {base}")
        wanted = pb.GoldenRun(task=request.task, version=version, base=base, live=versions.live)
        async with self._one_start:
            held = await self._database.run(
                partial(
                    run_rows.claim, wanted=wanted, worker=str(uuid.uuid4()), fresh=request.fresh, own=set(self._running)
                )
            )
            if held.worker:
                work = self._running[held.run.id] = asyncio.create_task(
                    Running(held, self._database, self._peers).to_the_end()
                )
                work.add_done_callback(lambda _: self._running.pop(held.run.id))
        return pb.StartRunResponse(run=held.run)

    async def GetRun(self, request: pb.GetRunRequest) -> pb.GetRunResponse:
        return await self._database.run(partial(run_rows.get_run, request=request))

    async def ListRuns(self, request: pb.ListRunsRequest) -> pb.ListRunsResponse:
        await self._books.task(request.task)
        return pb.ListRunsResponse(runs=await self._database.run(partial(run_rows.list_runs, task=request.task)))

    async def aclose(self) -> None:
        for work in self._running.values():
            work.cancel()
        await asyncio.gather(*self._running.values(), return_exceptions=True)

    async def _hash(self, name: str, field: str, versions: GetVersionsResponse) -> str:
        if name in ("live", "candidate"):
            return versions.live if name == "live" else candidate_in(versions)
        return await self._database.run(partial(hash_starting, task=versions.task.name, start=name, field=field))

    def _add_case(self, connection: sa.Connection, request: pb.AddCaseRequest) -> pb.AddCaseResponse:
        answer_id = get_group(connection, request.group).failures[0].answer.id if request.group else request.answer_id
        record = record_of(
            connection, GetTraceRequest(request_id=request.request_id, id=answer_id), self._books.keyed_hash
        )
        task = stored_version(connection, record.row["version"]).task
        case = case_of(record, task)
        make_storable(case, task)
        earlier = (one.case for one in case_rows.cases_of(connection, task.name))
        case = next((one for one in earlier if request_of(one) == request_of(case) and not one.image), case)
        case.MergeFrom(pb.Case(expected=request.expected, note=request.note))
        make_storable(case, task)
        case_rows.put_cases(connection, task.name, [case], replace=False, user_hash=record.row["user_hash"])
        return pb.AddCaseResponse(task=task.name, case=case)


def candidate_in(versions: GetVersionsResponse) -> str:
    if not versions.candidate:
        problem = f"has none; write the change under tasks.{versions.task.name}.candidate in the config file"
        raise InvalidRequest("candidate", f"{versions.task.name} {problem}", "NO_CANDIDATE")
    return versions.candidate


def _make_all_storable(request: pb.PutCasesRequest, task: Task) -> None:
    numbers: dict[str, int] = {}
    for index, case in enumerate(request.cases):
        try:
            make_storable(case, task)
        except InvalidRequest as error:
            raise InvalidRequest(f"cases[{index}]", str(error), error.reason) from None
        if numbers.setdefault(case.id, index) != index:
            raise InvalidRequest(
                f"cases[{index}]", f"has the same id, {case.id}, or with none the same request, as an earlier case"
            )
