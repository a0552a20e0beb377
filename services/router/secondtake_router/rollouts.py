"""Following the rollouts in the database: who gets which version, and rolling back a candidate that is worse."""

import asyncio
import collections
import hashlib
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import sqlalchemy as sa
import structlog
from prometheus_client import Counter

from secondtake import NotFound, Unavailable
from secondtake.v1 import rollout_pb2 as pb
from secondtake.v1.router_pb2 import AnswerRequest
from secondtake_core.rollout.evidence import Observation, observe
from secondtake_core.rollout.rows import ROLLOUT_LOCK, latest_rollouts, save_rollout
from secondtake_core.rollout.stages import UNDER_WAY, complaint, in_force, live_hash, move
from secondtake_core.store.database import Database
from secondtake_core.store.engine import take_turn
from secondtake_core.versions import Version, stored_version
from secondtake_router.versions import Versions

log = structlog.get_logger()

_SECONDS_BETWEEN_LOOKS = 0.5
_ASKERS_REMEMBERED = 100_000
_REGRESSIONS_KEPT = 20
_ROLLBACKS = Counter("secondtake_rollbacks", "Canaries that this router rolled back.", ["task"])
# While the database is down.
_MOST_HELD_BACK = 10_000


@dataclass(frozen=True)
class Choice:
    version: Version
    # Set when the answer is to be observed: in a canary, or beside a shadow.
    rollout: pb.Rollout | None = None
    shadow: Version | None = None


@dataclass
class _Seen:
    observations: list[Observation] = field(default_factory=list)
    regressions: list[pb.Regression] = field(default_factory=list)


# A rollout's id, and its stage.
_Batch = dict[tuple[int, int], _Seen]


class Rollouts:
    def __init__(self, written: Versions, database: Database, lasting: bool) -> None:
        """A router that is not `lasting`, such as that of one command, has no say in whether the file has changed."""
        self._written = written
        self._database = database
        self._lasting = lasting
        self._rollouts: dict[str, pb.Rollout] = {}
        self._pinned: dict[str, Version] = {}
        self._seen: _Batch = {}
        self._askers = collections.Counter[int]()
        self._one_look = asyncio.Lock()
        self._task = asyncio.create_task(self._keep_looking())

    def live(self, task: str) -> Version:
        written, rollout = self._written.current(task), self._rollouts.get(task)
        return self._pinned[live_hash(rollout)] if rollout and in_force(rollout, written.hash) else written

    def choose(self, request: AnswerRequest) -> Choice:
        live, rollout = self.live(request.task), self._rollouts.get(request.task)
        if not (rollout and rollout.stage in UNDER_WAY and live.hash == rollout.base):
            return Choice(live)
        candidate = self._pinned[rollout.candidate]
        if rollout.stage == pb.ROLLOUT_STAGE_SHADOW:
            sampled = _place(rollout, request.request_id) < rollout.share
            return Choice(live, rollout, candidate) if sampled else Choice(live)
        return Choice(candidate if _place(rollout, _asker(request)) < rollout.share else live, rollout)

    def observe(self, rollout: pb.Rollout, request: AnswerRequest, version: Version, values: dict[str, float]) -> None:
        if not values:
            return
        is_candidate, weight = version.hash == rollout.candidate, 1.0
        if is_candidate:
            if len(self._askers) >= _ASKERS_REMEMBERED:
                self._askers.clear()
            # One person's questions stand and fall together, so each further one counts for less.
            self._askers[asker := hash((rollout.id, rollout.stage, _asker(request)))] += 1
            weight /= self._askers[asker]
        self._seen_in(rollout).observations.append(Observation(is_candidate, values, weight))

    def note(self, rollout: pb.Rollout, regression: pb.Regression) -> None:
        self._seen_in(rollout).regressions.append(regression)

    async def look(self) -> None:
        """Stores what has been observed, and takes up the rollouts as they then stand."""
        async with self._one_look:
            seen, self._seen = self._seen, {}
            changed = self._changed_in_the_file() if self._lasting else {}
            work = partial(_looked, seen=seen, changed=changed, pinned=self._pinned)
            try:
                self._rollouts, self._pinned = await self._database.run(work)
            except Unavailable:
                for key, own in seen.items():
                    self._seen.setdefault(key, _Seen()).observations[:0] = own.observations[-_MOST_HELD_BACK:]
                raise
            if self._lasting and (unknown := self._with_unknown_models()):
                self._rollouts = {task: one for task, one in self._rollouts.items() if one.id not in unknown}
                await self._database.run(partial(_refuse, unknown=unknown))

    async def aclose(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])
        with suppress(Unavailable):
            if self._seen and not self._database.is_down:
                await self.look()

    def _seen_in(self, rollout: pb.Rollout) -> _Seen:
        return self._seen.setdefault((rollout.id, rollout.stage), _Seen())

    def _changed_in_the_file(self) -> dict[int, str]:
        """The file's version, by the id of each rollout that knows another."""
        changed = {}
        for task, rollout in self._rollouts.items():
            with suppress(NotFound):
                if (
                    rollout.stage != pb.ROLLOUT_STAGE_SUPERSEDED
                    and (now := self._written.current(task).hash) != rollout.base
                ):
                    changed[rollout.id] = now
        return changed

    def _with_unknown_models(self) -> dict[int, str]:
        """A model that was added to the file since the start, by the id of each rollout whose candidate names one."""
        return {
            rollout.id: name
            for rollout in self._rollouts.values()
            if rollout.stage in UNDER_WAY
            for step in self._pinned[rollout.candidate].task.steps
            for name in step.models
            if not self._written.has_model(name)
        }

    async def _keep_looking(self) -> None:
        while True:
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
            try:
                with suppress(Unavailable):
                    await self.look()
            except Exception as error:  # Whatever it is, the next look must come.
                log.error("following the rollouts failed", error=type(error).__name__)


def _asker(request: AnswerRequest) -> str:
    return request.user_id or request.session_id or request.request_id


def _place(rollout: pb.Rollout, key: str) -> float:
    """From 0 to 1, and the same on every router. A wider share keeps everyone that a narrower one had."""
    return (
        int.from_bytes(hashlib.blake2b(f"{rollout.id} {rollout.candidate} {key}".encode(), digest_size=6).digest())
        / 2**48
    )


def _looked(
    connection: sa.Connection, seen: _Batch, changed: dict[int, str], pinned: dict[str, Version]
) -> tuple[dict[str, pb.Rollout], dict[str, Version]]:
    if seen or changed:
        take_turn(connection, ROLLOUT_LOCK)
    records = latest_rollouts(connection)
    for record in records.values():
        rollout = record.rollout
        if own := seen.get((rollout.id, rollout.stage)):
            _weigh(record, own)
        if written := changed.get(rollout.id):
            _follow_the_file(rollout, written)
        if own or written:
            save_rollout(connection, record)
    rollouts = {task: record.rollout for task, record in records.items()}
    hashes = {hash for rollout in rollouts.values() for hash in (rollout.base, rollout.candidate)}
    return rollouts, {hash: pinned.get(hash) or stored_version(connection, hash) for hash in hashes}


def _refuse(connection: sa.Connection, unknown: dict[int, str]) -> None:
    take_turn(connection, ROLLOUT_LOCK)
    for record in latest_rollouts(connection).values():
        if record.rollout.stage in UNDER_WAY and (name := unknown.get(record.rollout.id)):
            why = f"Rolled back: the running services have no model named {name}. Restart them, and start again."
            move(record.rollout, pb.ROLLOUT_STAGE_ROLLED_BACK, 0, why)
            save_rollout(connection, record)


def _weigh(record: pb.RolloutRecord, seen: _Seen) -> None:
    # A counter must have been 0 for its first step to show as an increase.
    _ROLLBACKS.labels(record.rollout.task)
    record.regressions.extend(seen.regressions)
    del record.regressions[:-_REGRESSIONS_KEPT]
    for observation in seen.observations:
        observe(record, observation)
    if record.rollout.stage == pb.ROLLOUT_STAGE_CANARY and (why := complaint(record)):
        move(record.rollout, pb.ROLLOUT_STAGE_ROLLED_BACK, 0, f"Rolled back: {why}.")
        _ROLLBACKS.labels(record.rollout.task).inc()
        log.warning("rolled back", task=record.rollout.task, candidate=record.rollout.candidate, why=why)


def _follow_the_file(rollout: pb.Rollout, written: str) -> None:
    """For good, so that going back to an older file does not bring a candidate back with it."""
    if rollout.stage != pb.ROLLOUT_STAGE_SUPERSEDED:
        why = f"a router's config gives version {written}. The task has changed, or `models` has and needs a restart"
        why = "the config file has the candidate as the task" if written == rollout.candidate else why
        move(rollout, pb.ROLLOUT_STAGE_SUPERSEDED, 0, f"Ended: {why}.")
