"""A readable view of an `AnswerResponse`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from secondtake.errors import NoOutput
from secondtake.v1.attempt_pb2 import Usage
from secondtake.v1.router_pb2 import AnswerResponse, Source, SourceDocument
from secondtake.v1.take_pb2 import Finding, Take, Verdict


@dataclass(frozen=True, repr=False)
class Answer:
    """Text to show, and the truth about it. `router.proto` describes each field."""

    response: AnswerResponse

    @property
    def request_id(self) -> str:
        return self.response.request_id

    @property
    def text(self) -> str:
        return self.response.text

    @property
    def verdict(self) -> Verdict.ValueType:
        return self.response.verdict

    @property
    def passed(self) -> bool:
        return self.verdict == Verdict.VERDICT_PASSED

    @property
    def source(self) -> Source.ValueType:
        return self.response.source

    @property
    def model(self) -> str:
        return self.response.model

    @property
    def outputs(self) -> dict[str, str]:
        """Each step's output, in the order of the steps. Empty unless `text` is a model's."""
        outputs = self.response.outputs
        return {step.name: outputs[step.name] for take in self._chosen() for step in take.steps if step.name in outputs}

    @property
    def scores(self) -> dict[str, float]:
        """The chosen take's score for each criterion that could be scored."""
        return {score.criterion: score.value for take in self._chosen() for score in take.scores}

    @property
    def sources(self) -> Sequence[SourceDocument]:
        return self.response.sources

    @property
    def takes(self) -> Sequence[Take]:
        return self.response.takes

    @property
    def findings(self) -> Sequence[Finding]:
        return self.response.findings

    @property
    def usage(self) -> Usage:
        return self.response.usage

    @property
    def task_version(self) -> str:
        return self.response.task_version

    def parsed(self, step: str | None = None) -> Any:
        """The JSON that a step wrote, by default the last. Raises `NoOutput` rather than parse a fixed reply."""
        outputs = self.outputs
        if not outputs:
            raise NoOutput("no model's output is in this answer", self.verdict)
        step = step or list(outputs)[-1]
        if step not in outputs:
            raise NoOutput(f"no step is named {step!r}; the steps are {', '.join(outputs)}", self.verdict)
        try:
            return json.loads(outputs[step])
        except ValueError:
            raise NoOutput(f"step {step!r} wrote prose; give it a schema to get JSON", self.verdict) from None

    def _chosen(self) -> list[Take]:
        return [take for take in self.takes if take.chosen]

    def __repr__(self) -> str:
        return f"Answer({Verdict.Name(self.verdict)}, text={self.text!r}, scores={self.scores})"
