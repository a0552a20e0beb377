"""Running a batch."""

import asyncio
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import uvloop
from rich.console import Console

from secondtake import AsyncClient, InvalidRequest, NotFound, Overloaded, SecondtakeError, Unavailable
from secondtake_cli.batch import results
from secondtake_cli.batch.jobs import Job, Jobs
from secondtake_cli.batch.journal import Journal, open_journal
from secondtake_cli.batch.results import Result
from secondtake_cli.calling import own_client
from secondtake_cli.progress import progress_bar
from secondtake_cli.request_file import only_task
from secondtake_cli.show import plain, write_file
from secondtake_core.config import Config, load_config
from secondtake_core.steps import variables_read
from secondtake_core.versions import resolve
from secondtake_core.wording import in_unit

# A minute in all, for a router that is restarting.
_PAUSES = (0.5, 1, 2, 4, 8, 15, 30)
_ERRORS_SHOWN = 20


@dataclass(frozen=True)
class Options:
    file: Path
    output: Path | None
    task: str
    at_once: int
    fresh: bool
    address: str | None
    config: Path
    as_json: bool


def run_batch(options: Options) -> bool:
    """Whether every row has an answer."""
    config = load_config(options.config) if not options.address or options.config.exists() else None
    source, output = _jobs(options, config), options.output
    jobs = source.read()
    if output and output.resolve() == options.file.resolve():
        raise InvalidRequest("--output", "is the file that the rows are read from")
    if output and (output.is_dir() or output.suffix.lower() in (".xlsx", ".xls", ".ods")):
        raise InvalidRequest("--output", "must be a file for JSON Lines, or end in .csv, which a spreadsheet opens")
    if unread := source.unread(jobs):
        _say(f"No step reads these columns: {', '.join(unread)}")
    with open_journal(Path(f"{output or options.file}.progress"), options.fresh) as journal:
        if known := sum(job.key in journal.results for job in jobs):
            _say(f"Resuming: {known:,} of {len(jobs):,} rows have their answers in {journal.path}")
        batch = _Batch(source, jobs, journal, prints=options.as_json or not output)
        uvloop.run(batch.run(options, config))
        if output:
            is_csv, whole = output.suffix.lower() == ".csv", Path(f"{output}.new")
            write_file(whole, results.as_csv(batch.done) if is_csv else "".join(map(results.as_line, batch.done)))
            whole.replace(output)
        if failed := sum(bool(result["error"]) for result in batch.done):
            journal.end()
        else:
            journal.path.unlink()
    verdicts = Counter(result["verdict"] or "wrong" for result in batch.done)
    counts = ", ".join(f"{count:,} {verdict.replace('_', ' ')}" for verdict, count in verdicts.most_common())
    again = " For 12 hours, the same command tries only the rows with an error, and any that you change."
    _say(f"{len(jobs):,} rows: {counts}. Cost: {batch.cost()}.{again * bool(failed)}")
    return not failed


def _say(text: str) -> None:
    Console(stderr=True, soft_wrap=True).print(plain(text))


def _jobs(options: Options, config: Config | None) -> Jobs:
    if config is None or (options.address and options.task not in ("", *config.tasks)):
        return Jobs(options.file, options.task)
    task = options.task or (only_task(config) if len(config.tasks) == 1 else "")
    versions = [resolve(config, name) for name in ([task] if task else config.tasks)]
    steps = [step for version in versions for step in version.task.steps]
    return Jobs(options.file, task, variables_read(steps), [version.hash for version in versions])


class _Batch:
    def __init__(self, source: Jobs, jobs: list[Job], journal: Journal, prints: bool) -> None:
        self._source = source
        self._jobs = jobs
        self._journal = journal
        self._prints = prints
        # In the file's order. Those that came early wait in `_early`.
        self.done: list[Result] = []
        self._early: dict[int, Result] = {}
        self._cost, self._unpriced = 0.0, False
        self._errors = itertools.count(1)

    def cost(self) -> str:
        return in_unit(self._cost, "usd") + " and more, since a model has no price" * self._unpriced

    async def run(self, options: Options, config: Config | None) -> None:
        if not (self._source.task or any(job.row.fields.get("task") for job in self._jobs)):
            raise InvalidRequest("task", "choose one with --task, or give the file a `task` column")
        opened = (
            AsyncClient(options.address)
            if options.address
            else own_client(options.config, config or load_config(options.config))
        )
        async with opened as client:
            with progress_bar("Answering", lambda: f"for {self.cost()}") as show:
                queue = enumerate(self._jobs)
                try:
                    async with asyncio.TaskGroup() as group:
                        for _ in range(options.at_once):
                            group.create_task(self._work(client, queue, show))
                except* SecondtakeError as errors:
                    raise SecondtakeError(f"{errors.exceptions[0]}. The same command resumes the batch") from None

    async def _work(
        self, client: AsyncClient, queue: Iterator[tuple[int, Job]], show: Callable[[int, int], None]
    ) -> None:
        for index, job in queue:
            result = self._journal.results.get(job.key) or await self._answered(client, job)
            ids = {name: job.row.fields.get(name) for name in ("id", "user_id")}
            self._early[index] = result | ids | {"row": index + 1}
            self._cost += result["cost_usd"] or 0
            self._unpriced |= result["cost_usd"] is None and not result["error"]
            while (turn := len(self.done)) in self._early:
                self.done.append(self._early.pop(turn))
                if self._prints:
                    print(results.as_line(self.done[-1]), end="", flush=True)
            show(len(self.done) + len(self._early), len(self._jobs))

    async def _answered(self, client: AsyncClient, job: Job) -> Result:
        pauses = iter(_PAUSES)
        while True:
            try:
                task, question, options = self._source.request_of(job.row)
                options["request_id"] = options.get("request_id") or self._journal.request_id(job.key)
                result = results.result_of(await client.answer(task, question, **options))
            except InvalidRequest as error:
                if isinstance(error, NotFound) and not job.row.fields.get("task"):
                    raise
                why = str(error) if error.field == job.row.place else f"{job.row.place}: {error}"
                if next(self._errors) <= _ERRORS_SHOWN:
                    _say(why)
                return results.failure(why)
            except Unavailable as error:
                # Live traffic may keep a router full for longer.
                if (pause := 1 if isinstance(error, Overloaded) else next(pauses, None)) is None:
                    raise
                await asyncio.sleep(pause)
            else:
                if not result["error"]:
                    self._journal.add(job.key, result)
                return result
