"""What is known about one request while it is being answered."""

import time
from dataclasses import dataclass, field

from secondtake.v1.attempt_pb2 import Attempt
from secondtake.v1.inputs_pb2 import Inputs
from secondtake.v1.router_pb2 import AnswerRequest, AnswerResponse, Source
from secondtake.v1.take_pb2 import Take
from secondtake.v1.task_pb2 import Task
from secondtake_core.deadline import Deadline
from secondtake_router.admission import Admitted
from secondtake_router.audience import Audience
from secondtake_router.cache_keys import CacheKeys
from secondtake_router.versions import Version


@dataclass
class Run:
    admitted: Admitted
    keys: CacheKeys | None
    version: Version
    deadline: Deadline
    audience: Audience
    takes: list[Take] = field(default_factory=list)
    # For each take, how many of its attempts an earlier run of this request made and paid for.
    inherited_attempts: dict[str, int] = field(default_factory=dict)
    pick_reason: str = ""
    # Set when the chosen take is an earlier request's: which rung gave it, and from which entry.
    source: Source.ValueType | None = None
    cache_key: str | None = None
    start_time: float = field(default_factory=time.time)

    @property
    def task(self) -> Task:
        return self.version.task

    @property
    def request(self) -> AnswerRequest:
        return self.admitted.request

    @property
    def inputs(self) -> Inputs:
        return self.admitted.inputs

    def take(self, label: str) -> Take | None:
        return next((take for take in self.takes if take.label == label), None)

    def own_attempts(self) -> list[Attempt]:
        return [one for take in self.takes for one in take.attempts[self.inherited_attempts.get(take.label, 0) :]]

    def resume(self, unjudged: AnswerResponse) -> None:
        """Carries on from the takes that an earlier run of this request wrote."""
        self.takes = list(unjudged.takes)
        self.inherited_attempts = {take.label: len(take.attempts) for take in self.takes}
