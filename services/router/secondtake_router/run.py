"""What is known about one request while it is being answered."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from secondtake.v1.attempt_pb2 import Attempt
from secondtake.v1.generator_pb2 import GenerateRequest
from secondtake.v1.inputs_pb2 import Document, Inputs
from secondtake.v1.notes_pb2 import Notes, Retrieved
from secondtake.v1.router_pb2 import AnswerRequest, AnswerResponse, Source
from secondtake.v1.take_pb2 import Take
from secondtake.v1.task_pb2 import Task
from secondtake_core.deadline import Deadline
from secondtake_core.privacy.masker import Masker
from secondtake_core.versions import Version
from secondtake_router.admission import Admitted, searches
from secondtake_router.audience import Audience
from secondtake_router.cache_keys import CacheKeys
from secondtake_router.trace_ids import TraceIds

Purpose = Literal["live", "shadow", "golden"]


@dataclass(frozen=True)
class Call:
    """What comes with a request, beside its content."""

    # The caller's deadline, if it set one.
    seconds: float | None
    may_be_repeat: bool
    audience: Audience
    trace_ids: TraceIds
    # Its name in the config.
    caller: str = ""
    purpose: Purpose = "live"
    start_time: float = field(default_factory=time.time)


@dataclass
class Run:
    # As it came. It is never stored or logged.
    given: AnswerRequest
    call: Call
    admitted: Admitted
    keys: CacheKeys | None
    version: Version
    deadline: Deadline
    notes: Notes
    # The documents as the caller may see them.
    shown: Sequence[Document]
    takes: list[Take] = field(default_factory=list)
    # For each take, how many of its attempts an earlier run of this request made and paid for.
    inherited_attempts: dict[str, int] = field(default_factory=dict)
    pick_reason: str = ""
    # Whether an earlier run of this request wrote the answer.
    repeated: bool = False
    # Set when the chosen take is an earlier request's: which rung gave it, and from which entry.
    source: Source.ValueType | None = None
    cache_key: str | None = None

    @property
    def task(self) -> Task:
        return self.version.task

    @property
    def request(self) -> AnswerRequest:
        return self.admitted.request

    @property
    def inputs(self) -> Inputs:
        return self.admitted.inputs

    @property
    def masker(self) -> Masker:
        return self.admitted.entered.masker

    @property
    def audience(self) -> Audience:
        return self.call.audience

    @property
    def searches(self) -> bool:
        return searches(self.task, self.given)

    def take(self, label: str) -> Take | None:
        return next((take for take in self.takes if take.label == label), None)

    def fill(self, request: GenerateRequest) -> None:
        """In place, since a message that is wrapped afterwards is held twice."""
        request.request_id, request.background, request.masked = self.request.request_id, self.request.background, True
        request.steps.extend(self.task.steps)
        request.inputs.CopyFrom(self.inputs)
        request.guards.CopyFrom(self.task.guards)

    def own_attempts(self) -> list[Attempt]:
        own = [one for take in self.takes for one in take.attempts[self.inherited_attempts.get(take.label, 0) :]]
        return [*self.notes.rewrite_attempts, *own]

    def adopt(self, retrieved: Retrieved, shown: Sequence[Document] | None = None) -> None:
        """Makes a search's masked documents the run's own."""
        self.notes.retrieved.CopyFrom(retrieved)
        self.inputs.ClearField("documents")
        self.inputs.documents.extend(retrieved.documents)
        restored = self.masker.restored
        self.shown = shown or [Document(id=restored(one.id), url=restored(one.url)) for one in retrieved.documents]

    def resume(self, asked: AnswerRequest, unjudged: AnswerResponse) -> None:
        """Carries on from the takes that an earlier run of this request wrote."""
        # Its search may have shown more of the request to be personal.
        self.inputs.question, self.inputs.variables_json = asked.question, asked.variables_json
        self.inputs.ClearField("history")
        self.inputs.history.extend(asked.history)
        self.takes, self.notes.resumed = list(unjudged.takes), True
        self.inherited_attempts = {take.label: len(take.attempts) for take in self.takes}
