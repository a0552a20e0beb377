"""Telling the outside of each live answer: Prometheus always, and an OpenTelemetry receiver if there is one."""

import os

from prometheus_client import Counter, Histogram

from secondtake_core.config import Config
from secondtake_core.metrics import SECONDS
from secondtake_core.names import SOURCES, VERDICTS
from secondtake_core.store.record import Record
from secondtake_router.trace_ids import TraceIds
lazy from secondtake_router.export import Export

_ENDPOINT_VARIABLES = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")

_ANSWERS = Histogram("secondtake_answer_seconds", "Live answers.", ["task", "verdict", "source"], buckets=SECONDS)
_RETAKES = Counter("secondtake_retakes", "Live answers with a second take.", ["task"])
_FINDINGS = Counter("secondtake_findings", "Live answers in which a guard found something.", ["task", "guard"])


class Reports:
    def __init__(self, config: Config) -> None:
        self._export: Export | None = None
        if config.traces.endpoint or any(map(os.environ.get, _ENDPOINT_VARIABLES)):
            self._export = Export(config)

    @property
    def exports(self) -> bool:
        return self._export is not None

    def stored(self, record: Record, ids: TraceIds) -> None:
        row, answer = record.row, record.response
        if row["purpose"] != "live":
            return
        if row["ending"] == "answered":
            _ANSWERS.labels(row["task"], VERDICTS[answer.verdict], SOURCES[answer.source]).observe(row["seconds"])
            _RETAKES.labels(row["task"]).inc(len(answer.takes) == 2)
            for guard in {finding.guard for finding in record.findings}:
                _FINDINGS.labels(row["task"], guard).inc()
        if self._export:
            self._export.send(record, ids)

    async def aclose(self) -> None:
        if self._export:
            await self._export.aclose()
