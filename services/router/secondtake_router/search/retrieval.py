"""A request's way to its documents: rewrite, search, rerank, and keep the best few."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from secondtake import InvalidRequest, SecondtakeError, Unavailable
from secondtake.v1.generator_pb2 import PrepareRequest, PrepareResponse, RerankRequest
from secondtake.v1.inputs_pb2 import Document
from secondtake.v1.notes_pb2 import Retrieved
from secondtake.v1.retriever_pb2 import SearchRequest, SearchResponse
from secondtake.v1.stage_pb2 import Hit
from secondtake.v1.take_pb2 import VERDICT_ABSTAINED, VERDICT_UNAVAILABLE, Take
from secondtake.v1.task_pb2 import Task
from secondtake_core.config import Config
from secondtake_core.errors import SetupError
from secondtake_core.inputs import raise_if_rejected
from secondtake_core.stages import RERANK, SEARCH, timed
from secondtake_core.store.database import Database
from secondtake_core.store.keyed_hash import KeyedHash
from secondtake_router.peers import Peers
from secondtake_router.run import Run
from secondtake_router.search import found
from secondtake_router.search.outside import Outside
lazy from secondtake_router.search.folder import Folder


class Search(Protocol):
    async def start(self) -> None: ...

    async def version(self) -> str:
        """The index's, as far as it is known without a search."""

    async def search(self, request: SearchRequest, seconds: float, traceparent: str) -> SearchResponse: ...

    async def aclose(self) -> None: ...


class Retrieval:
    def __init__(self, config: Config, database: Database, peers: Peers, keyed_hash: KeyedHash) -> None:
        self._config = config
        self._database = database
        self._peers = peers
        self._keyed_hash = keyed_hash
        self._searches: dict[str | tuple[str, str, bool], Search] = {}

    async def start(self) -> None:
        """Reads the config's folders. Raises SetupError."""
        for name, task in self._config.tasks.items():
            try:
                if task.retrieve:
                    await self._search_of(task.resolved(name)).start()
            except SetupError as error:
                raise SetupError(f"tasks.{name}.retrieve.folder: {error}") from None

    async def index_version(self, task: Task) -> str:
        return await self._search_of(task).version()

    async def find(self, run: Run) -> None:
        """Gives the run its documents; or, when there is nothing to write from, a take A that says why."""
        request = PrepareRequest(rewrite=run.task.retrieval.rewrite)
        run.fill(request.request)
        try:
            prepared = await self._peers.prepare(request, run.deadline)
        except Unavailable as error:
            prepared = PrepareResponse(take=Take(verdict=VERDICT_UNAVAILABLE, problem=str(error)))
        take = prepared.take
        run.notes.stages.extend(take.stages)
        run.notes.rewrite_attempts.extend(take.attempts)
        raise_if_rejected(take)
        if not take.verdict:
            take.problem = await self._search_and_keep(run, prepared.query)
        if not run.inputs.documents:
            verdict = take.verdict or (VERDICT_UNAVAILABLE if take.problem else VERDICT_ABSTAINED)
            ended = Take(label="A", verdict=verdict, problem=take.problem, findings=take.findings)
            ended.open_breakers.extend(take.open_breakers)
            run.takes.append(ended)

    async def recall(self, run: Run, earlier: Retrieved, takes: Sequence[Take], must: bool = False) -> bool:
        """Gives the run an earlier search's documents, unless a personal value that they brought cannot be had.

        No such value is stored, so it is searched for again. With `must`, one that is not found stays a placeholder.
        """
        wanted, values = found.values_needed(earlier, takes), dict[str, str]()
        if wanted:
            with suppress(SecondtakeError):
                query = f"{run.masker.restored(earlier.query)} {run.masker.restored(run.inputs.question)}"
                documents = (await self._search(run, query)).documents
                values = await asyncio.to_thread(found.values_in, documents, earlier, run.task, self._keyed_hash)
        if not (must or wanted <= values.keys()):
            return False
        # The run's own search, if it made one, gave out the same labels.
        run.masker.withhold(set(run.notes.retrieved.value_hashes))
        for label, value in values.items():
            run.masker.learn(label, value)
        run.adopt(earlier)
        return True

    async def aclose(self) -> None:
        for search in self._searches.values():
            await search.aclose()

    async def _search_and_keep(self, run: Run, query: str) -> str:
        """What went wrong, if anything did."""
        # Apart from the run's own until they are masked, since a cancelled run is stored as it stands.
        raw, plain_query = Take().stages, run.masker.restored(query)
        try:
            with timed(raw, SEARCH, query) as stage:
                result = await self._search(run, plain_query)
                usable = [one for one in result.documents if one.text.strip()][: run.task.retrieval.candidates]
                stage.hits.extend(_hits(usable))
            if run.task.retrieval.rerank and usable:
                with timed(raw, RERANK) as reranking:
                    usable, reranking.error = await self._reranked(run, plain_query, usable)
                    reranking.hits.extend(() if reranking.error else _hits(usable))
            kept = usable[: run.task.retrieval.keep]
            for hit in (hit for one in raw for hit in one.hits):
                hit.kept = any((hit.id, hit.title) == (one.id, one.title) for one in kept)
            retrieved = Retrieved(query=query, documents=kept, index_version=result.index_version)
            await found.take_in(run, retrieved, raw, self._keyed_hash)
        except SecondtakeError as error:
            problem = f"the search's result is unfit: {error}" if isinstance(error, InvalidRequest) else str(error)
            run.notes.stages.add(
                name=SEARCH, start_time=stage.start_time, seconds=stage.seconds, input=query, error=problem
            )
            return problem
        return ""

    async def _search(self, run: Run, query: str) -> SearchResponse:
        settings = run.task.retrieval
        request = SearchRequest(
            request_id=run.request.request_id,
            task=run.task.name,
            query=query,
            filters={**settings.filters, **run.given.filters},
            limit=settings.candidates,
        )
        return await self._search_of(run.task).search(request, _seconds(run), run.call.trace_ids.for_search())

    async def _reranked(self, run: Run, query: str, documents: list[Document]) -> tuple[list[Document], str]:
        """A reranker that fails leaves the search's order, and says why."""
        texts = [f"{one.title}\n{one.text}".strip() for one in documents]
        request = RerankRequest(
            request_id=run.request.request_id, model=run.task.retrieval.rerank, query=query, texts=texts
        )
        try:
            scores = (await self._peers.rerank(request, _seconds(run))).scores
        except SecondtakeError as error:
            return documents, str(error)
        for document, score in zip(documents, scores, strict=True):
            document.score = round(score, 4)
        return sorted(documents, key=lambda document: -document.score), ""

    def _search_of(self, task: Task) -> Search:
        key = task.retrieval.folder or (task.name, task.retrieval.address, task.retrieval.tls)
        if key not in self._searches and isinstance(key, str):
            self._searches[key] = Folder(self._config.path_of(key))
        elif key not in self._searches:
            self._searches[key] = Outside(task, self._database, self._keyed_hash)
        return self._searches[key]


def _seconds(run: Run) -> float:
    return min(run.task.retrieval.timeout_seconds, run.deadline.left / 2)


def _hits(documents: Sequence[Document]) -> list[Hit]:
    return [Hit(id=one.id, title=one.title, score=one.score if one.HasField("score") else None) for one in documents]
