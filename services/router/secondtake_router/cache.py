"""Using an answer again: while it is fresh or still being written, and, when no model answers, also when it is not."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from secondtake import Unavailable
from secondtake.v1.generator_pb2 import EmbedRequest
from secondtake.v1.inputs_pb2 import Document
from secondtake.v1.notes_pb2 import Retrieved
from secondtake.v1.router_pb2 import SOURCE_CACHE, SOURCE_SIMILAR, SOURCE_STALE, Source
from secondtake.v1.take_pb2 import VERDICT_PASSED, VERDICT_UNAVAILABLE, Take
from secondtake_core.config import Config
from secondtake_core.stages import CACHE, timed
from secondtake_core.store.database import Database
from secondtake_router import cache_entries as entries
from secondtake_router.cache_keys import is_personal
from secondtake_router.grouped import Grouped
from secondtake_router.peers import Peers
from secondtake_router.run import Run
from secondtake_router.search.retrieval import Retrieval

# An outage reply is not kept waiting for long. A new entry can wait for a model to load.
_EMBED_SECONDS_IN_AN_OUTAGE = 0.3
_EMBED_SECONDS = 120.0
_MOST_EMBEDDINGS_AT_ONCE = 500


class Cache:
    def __init__(self, config: Config, database: Database, peers: Peers, retrieval: Retrieval) -> None:
        self._retrieval = retrieval
        self._threshold = config.embedding.threshold
        self._most_entries = config.cache_entries
        self._database = database
        self._peers = peers
        self._exact = Grouped[tuple[str, float], entries.Entry | None](
            lambda wanted: database.promptly(partial(entries.each_exact, wanted=wanted))
        )
        self._in_flight: dict[str, tuple[Run, asyncio.Future[entries.Entry | None]]] = {}
        self._chores: set[asyncio.Task[None]] = set()
        # So that the first entry also clears out what expired while the router was down.
        self._added_since_pruning = config.cache_entries

    async def fresh(self, run: Run) -> Take | None:
        """The take of the same request, kept or in flight. With none, later requests wait until this run is `done`."""
        if run.keys is None:
            return None
        with timed(run.notes.stages, CACHE):
            return await self._fresh(run, run.keys.exact)

    async def _fresh(self, run: Run, key: str) -> Take | None:
        while (flight := self._in_flight.get(key)) and (run.request.background or not flight[0].request.background):
            # A little time is kept for the rungs below.
            await asyncio.wait([flight[1]], timeout=0.9 * run.deadline.left)
            if not flight[1].done():
                return None
            # If its caller left, one of those waiting takes its place. After an outage each tries for itself.
            if not flight[1].cancelled():
                entry = flight[1].result()
                return await self._reused(run, SOURCE_CACHE, entry) if entry else None
        self._in_flight.setdefault(key, (run, asyncio.Future()))
        return await self._look_up(run, SOURCE_CACHE, self._exact.result((key, run.task.cache.ttl_seconds)))

    async def in_an_outage(self, run: Run) -> Take | None:
        """An expired answer to the same request, or else one to a similar question."""
        keys, policy = run.keys, run.task.cache
        if keys is None:
            return None
        age = max(policy.ttl_seconds, policy.stale_seconds)
        take = await self._look_up(run, SOURCE_STALE, self._exact.result((keys.exact, age)))
        if take or not (family := keys.family):
            return take
        by_wording = partial(entries.same_wording, family=family, wording=keys.wording, max_age=age)
        take = await self._look_up(run, SOURCE_SIMILAR, self._database.promptly(by_wording))
        if take or not policy.by_embeddings:
            return take
        embedded = await self._peers.embed(_question(run), min(_EMBED_SECONDS_IN_AN_OUTAGE, run.deadline.left))
        nearest = partial(
            entries.nearest,
            family=family,
            subject=keys.subject,
            vector=embedded.vector,
            model=embedded.model,
            threshold=self._threshold,
            max_age=age,
        )
        return await self._look_up(run, SOURCE_SIMILAR, self._database.promptly(nearest)) if embedded.vector else None

    def entry_for(self, run: Run, chosen: Take) -> dict[str, Any] | None:
        """The row to commit with the run's record, if its answer is one to keep."""
        if not run.keys or run.source or chosen.verdict != VERDICT_PASSED or any(one.retake for one in chosen.findings):
            return None
        # The search may have shown a word of the question to be a name, and the index to have changed.
        if is_personal(run.admitted):
            return None
        keys = replace(run.keys, index_version=run.notes.retrieved.index_version) if run.searches else run.keys
        run.cache_key, now, policy = keys.exact, time.time(), run.task.cache
        kept = Take(
            verdict=chosen.verdict,
            steps=chosen.steps,
            scores=chosen.scores,
            findings=chosen.findings,
            weighted_score=chosen.weighted_score,
        )
        for step in kept.steps:
            step.ClearField("instruction")
        return {
            "key": keys.exact,
            "task": run.task.name,
            "user_hash": run.admitted.user_hash,
            "family": keys.family,
            "wording": keys.wording,
            "subject": keys.subject,
            "created": now,
            "keep_until": now + max(policy.ttl_seconds, policy.stale_seconds),
            "take": kept.SerializeToString(),
            "retrieved": _sources(run),
        }

    def done(self, run: Run, chosen: Take | None) -> None:
        """Ends a run, however it went. `chosen` is None unless its answer is stored."""
        if run.keys and self._in_flight.get(run.keys.exact, (None,))[0] is run:
            answered = chosen and chosen.verdict != VERDICT_UNAVAILABLE and run.source in (None, SOURCE_CACHE)
            flight = self._in_flight.pop(run.keys.exact)[1]
            if chosen is None:
                flight.cancel()
            else:
                shared = answered and not is_personal(run.admitted)
                flight.set_result(
                    entries.Entry(run.keys.exact, chosen.SerializeToString(), _sources(run)) if shared else None
                )
        if chosen and run.cache_key and not run.source:
            self._added_since_pruning += 1
            embed = run.task.cache.by_embeddings and len(self._chores) < _MOST_EMBEDDINGS_AT_ONCE
            if prune := self._added_since_pruning > self._most_entries // 100:
                self._added_since_pruning = 0
            if embed or prune:
                chore = asyncio.create_task(self._after_adding(run.cache_key, _question(run) if embed else None, prune))
                self._chores.add(chore)
                chore.add_done_callback(self._chores.discard)

    async def aclose(self) -> None:
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(*self._chores, return_exceptions=True)
        await self._exact.aclose()

    async def _after_adding(self, key: str, question: EmbedRequest | None, prune: bool) -> None:
        with suppress(Unavailable):
            if prune:
                await self._database.run(partial(entries.prune, most=self._most_entries))
            if question and (made := await self._peers.embed(question, _EMBED_SECONDS)).vector:
                await self._database.run(partial(entries.set_vector, key=key, vector=made.vector, model=made.model))

    async def _look_up(self, run: Run, source: Source.ValueType, found: Awaitable[entries.Entry | None]) -> Take | None:
        try:
            entry = await found
        except Unavailable:
            return None
        return await self._reused(run, source, entry) if entry else None

    async def _reused(self, run: Run, source: Source.ValueType, entry: entries.Entry) -> Take | None:
        """Makes the entry's take the run's only one. It carries what this run has spent, and nothing of the first's."""
        take, failed = Take.FromString(entry.take), run.take("A")
        if entry.retrieved and not await self._retrieval.recall(run, Retrieved.FromString(entry.retrieved), [take]):
            return None
        take.label, take.problem = "A", failed.problem if failed else take.problem
        for name in ("attempts", "prompts", "stages", "open_breakers"):
            getattr(take, name).clear()
            getattr(take, name).extend(item for own in run.takes for item in getattr(own, name))
        run.takes, run.source, run.cache_key = [take], source, entry.key
        return take


def _sources(run: Run) -> bytes | None:
    """What an entry keeps of the search behind it: enough to list the sources, and to restore their values."""
    if not run.notes.HasField("retrieved"):
        return None
    found = run.notes.retrieved
    documents = [Document(id=one.id, title=one.title, url=one.url) for one in found.documents]
    kept = Retrieved(
        query=found.query, documents=documents, index_version=found.index_version, value_hashes=found.value_hashes
    )
    return kept.SerializeToString()


def _question(run: Run) -> EmbedRequest:
    return EmbedRequest(request_id=run.request.request_id, text=run.inputs.question)
