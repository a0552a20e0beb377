"""`secondtake golden`."""

import asyncio
import sys
from datetime import datetime
from pathlib import Path

from rich.console import Console

from secondtake import InvalidRequest, SecondtakeError
from secondtake.v1 import golden_pb2 as pb
from secondtake_cli import run_reports
from secondtake_cli.operating import Target
from secondtake_cli.progress import progress_bar
from secondtake_cli.show import table_of, write_file
from secondtake_console.golden import files
from secondtake_core.names import RUN_STATES
from secondtake_core.rows import bytes_of
from secondtake_core.wording import gate_verdict, with_interval
lazy from secondtake_console.console import Console as Served

_SECONDS_BETWEEN_LOOKS = 0.1


class Golden(Target):
    def add(self, request: pb.AddCaseRequest) -> None:
        added = self.call(lambda console: console.golden.AddCase(request))
        expects = files.expectations(added.case) or [
            "It only has to pass the criteria; --must or --reference says more."
        ]
        self.print(
            added, "\n  ".join([f"{added.case.id} is in the set of {added.task}: {added.case.question}", *expects])
        )

    def import_file(self, task: str, file: Path, replace: bool) -> None:
        task, placed = self.task(task), files.cases_in(file, bytes_of(file))
        places = {case.image: place for place, case in reversed(placed) if case.image}
        for name, place in places.items():
            if not (file.parent / name).is_file():
                raise InvalidRequest(place, f"the image {file.parent / name} is not there")

        async def put(console: Served) -> pb.PutCasesResponse:
            for name in places:
                await console.golden.PutImage(
                    pb.PutImageRequest(task=task, name=name, data=bytes_of(file.parent / name))
                )
            return await files.put_all(console.golden.PutCases, task, placed, replace)

        done = self.call(put)
        self.print(
            done, f"Added {done.added}, changed {done.changed}, removed {done.removed}. The set holds {done.total}."
        )

    def export(self, task: str, file: Path) -> None:
        if file.suffix.lower() not in ("", ".csv", ".jsonl"):
            raise InvalidRequest(str(file), "must end in .csv, which a spreadsheet opens, or in .jsonl")
        found = self._cases(task)
        if not (self.as_json and str(file) == "-"):
            write_file(file, (files.as_csv if file.suffix.lower() == ".csv" else files.as_json_lines)(found.cases))
        if self.as_json or str(file) != "-":
            self.print(found, f"Wrote {len(found.cases)} cases to {file}.")

    def cases(self, task: str) -> None:
        found = self._cases(task)
        rows = [(one.id, one.question or one.image, "\n".join(files.expectations(one))) for one in found.cases]
        empty = "The set is empty. `golden add` and `golden import` fill it."
        self.print(
            found, (lambda console: console.print(table_of(("Id", "Question", "Expected"), rows))) if rows else empty
        )

    def remove(self, task: str, case_id: str) -> None:
        request = pb.RemoveCaseRequest(task=self.task(task), id=case_id)
        self.print(self.call(lambda console: console.golden.RemoveCase(request)), f"Removed {case_id}.")

    def run(
        self, task: str, version: str, base: str, fresh: bool, junit: Path | None = None, markdown: Path | None = None
    ) -> bool:
        request = pb.StartRunRequest(task=self.task(task), version=version, base=base, fresh=fresh)
        reports = {
            path: report for path, report in ((junit, run_reports.junit), (markdown, run_reports.markdown)) if path
        }
        for path in reports:
            # Before anything is paid for; and an earlier run's report must not stand if this one breaks off.
            write_file(path, "")
        found = self.call(lambda console: run_to_the_end(console, request), calls_models=True)
        for path, report in reports.items():
            write_file(path, report(found))
        self.print(found, lambda console: run_reports.show(console, found))
        return found.run.passed

    def runs(self, task: str) -> None:
        request = pb.ListRunsRequest(task=self.task(task))
        found = self.call(lambda console: console.golden.ListRuns(request))

        def row(run: pb.GoldenRun) -> tuple[object, ...]:
            finished, began = run.state == pb.RUN_STATE_FINISHED, datetime.fromtimestamp(run.start_time)
            rate = (
                with_interval(run.figures[0]) if finished else f"{RUN_STATES[run.state]} at {run.done} of {run.total}"
            )
            return (
                run.id,
                f"{began:%Y-%m-%d %H:%M}",
                run.version[:8],
                rate,
                gate_verdict(run) * (finished and bool(run.base)),
            )

        def in_words(console: Console) -> None:
            console.print(table_of(("Run", "Began", "Version", "Pass rate", "Gate"), map(row, found.runs)))

        self.print(found, in_words if found.runs else "No runs yet. `golden run` makes one.")

    def show(self, run: int) -> None:
        found = self.call(lambda console: console.golden.GetRun(pb.GetRunRequest(id=run)))
        self.print(found, lambda console: run_reports.show(console, found))

    def _cases(self, task: str) -> pb.ListCasesResponse:
        request = pb.ListCasesRequest(task=self.task(task))
        return self.call(lambda console: console.golden.ListCases(request))


async def run_to_the_end(console: Served, request: pb.StartRunRequest) -> pb.GetRunResponse:
    run = (await console.golden.StartRun(request)).run
    try:
        with progress_bar(f"Run {run.id}") as show:
            while run.state == pb.RUN_STATE_RUNNING:
                await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
                run = (await console.golden.GetRun(pb.GetRunRequest(id=run.id, brief=True))).run
                show(run.done, run.total)
    except asyncio.CancelledError:
        print(f"The same command takes run {run.id} up again. On a server, it goes on by itself.", file=sys.stderr)
        raise
    if run.state != pb.RUN_STATE_FINISHED:
        raise SecondtakeError(
            f"run {run.id} broke off at {run.done} of {run.total}: {run.problem}. The same command resumes it"
        )
    return await console.golden.GetRun(pb.GetRunRequest(id=run.id))
