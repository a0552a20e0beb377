"""Sending traces over OpenTelemetry, by its GenAI conventions. The router sends every service's spans, as one tree."""

import asyncio
import json
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.util.types import AttributeValue
lazy from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as OverGrpc
lazy from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

from secondtake.v1.trace_pb2 import Span
from secondtake_core.config import Config
from secondtake_core.stages import SEARCH
from secondtake_core.store.record import Record
from secondtake_core.traces import INPUT, OUTPUT, SYSTEM_PROMPT, USER_PROMPT, tree_of
from secondtake_router.trace_ids import TraceIds

_MOST_SPANS_WAITING = 50_000
_ROLES = {"earlier user turn": "user", "earlier assistant turn": "assistant", USER_PROMPT: "user", INPUT: "user"}


class _Ids(RandomIdGenerator):
    """Gives out the ids that were drawn before the tree was known."""

    trace_id = 0
    span_id = 0

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self.span_id or super().generate_span_id()


class Export:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._ids = _Ids()
        self._batches = BatchSpanProcessor(_exporter(config), _MOST_SPANS_WAITING, schedule_delay_millis=1000)
        self._tracers = {name: self._tracer(name) for name in ("router", "generator", "judge", "caller")}
        # One, since `_ids` holds one tree's at a time.
        self._thread = ThreadPoolExecutor(1, "export")

    def send(self, record: Record, ids: TraceIds) -> None:
        self._thread.submit(lambda: self._emit(tree_of(record), trace.NonRecordingSpan(ids.parent), ids))

    async def aclose(self) -> None:
        await asyncio.to_thread(self._thread.shutdown)
        await asyncio.to_thread(self._batches.shutdown)

    def _tracer(self, service: str) -> trace.Tracer:
        resource = Resource.create({"service.name": f"secondtake-{service}"})
        provider = TracerProvider(resource=resource, id_generator=self._ids, shutdown_on_exit=False)
        provider.add_span_processor(self._batches)
        return provider.get_tracer("secondtake")

    def _emit(self, span: Span, parent: trace.Span, ids: TraceIds) -> None:
        self._ids.trace_id = ids.trace_id
        self._ids.span_id = ids.search_id if (span.name, span.service) == (SEARCH, "router") else 0
        attributes, is_call = dict(self._attributes(span)), span.kind in ("attempt", "hedge")
        if self._config.traces.text:
            attributes |= _texts(span)
        sent = self._tracers[span.service].start_span(
            f"chat {attributes.get('gen_ai.request.model', '')}".strip() if is_call else span.name,
            trace.set_span_in_context(parent),
            trace.SpanKind.CLIENT
            if is_call
            else trace.SpanKind.SERVER
            if span.kind == "answer"
            else trace.SpanKind.INTERNAL,
            attributes,
            start_time=int(span.start_time * 1e9),
        )
        if span.error:
            # A caller's own message is text like any other.
            sent.set_status(
                trace.StatusCode.ERROR, span.error if span.service != "caller" or self._config.traces.text else None
            )
        for child in span.children:
            self._emit(child, sent, ids)
        sent.end(int((span.start_time + span.seconds) * 1e9))

    def _attributes(self, span: Span) -> Iterator[tuple[str, AttributeValue]]:
        facts = {fact.name: fact.value for fact in span.facts}
        yield "secondtake.kind", span.kind
        yield from ((f"secondtake.{name.replace(' ', '_')}", value) for name, value in facts.items())
        if span.usage.HasField("cost_usd"):
            yield "secondtake.cost_usd", span.usage.cost_usd
        if span.error:
            yield "error.type", facts.get("outcome", "_OTHER")
        if "session id" in facts:
            yield "gen_ai.conversation.id", facts["session id"]
        if span.kind == "answer":
            yield from {"gen_ai.operation.name": "invoke_workflow", "gen_ai.workflow.name": facts["task"]}.items()
        elif span.kind == "stage" and span.name == SEARCH:
            yield "gen_ai.operation.name", "retrieval"
        elif span.kind == "score" and "value" in facts:
            yield "gen_ai.evaluation.name", span.name.removeprefix("score ")
            yield "gen_ai.evaluation.score.value", float(facts["value"])
        elif span.kind in ("attempt", "hedge"):
            # Tokens go on calls alone, since a backend adds them up over the tree.
            model = self._config.models.get(facts.get("model name", ""))
            yield "gen_ai.operation.name", "chat"
            yield "gen_ai.provider.name", model.provider if model else "unknown"
            yield "gen_ai.request.model", model.model if model else facts.get("model", "")
            yield "gen_ai.response.model", facts.get("model", "")
            yield "gen_ai.usage.input_tokens", span.usage.input_tokens
            yield "gen_ai.usage.output_tokens", span.usage.output_tokens


def _texts(span: Span) -> dict[str, AttributeValue]:
    def parts(text: str) -> list[dict[str, str]]:
        return [{"type": "text", "content": text}]

    texts = {fact.name: fact.value for fact in span.texts}
    values: dict[str, object] = {
        "gen_ai.retrieval.documents": [{"id": hit.id, "score": hit.score, "kept": hit.kept} for hit in span.hits],
        "gen_ai.system_instructions": SYSTEM_PROMPT in texts and parts(texts[SYSTEM_PROMPT]),
        "gen_ai.input.messages": [
            {"role": _ROLES[one.name], "parts": parts(one.value)} for one in span.texts if one.name in _ROLES
        ],
        "gen_ai.output.messages": OUTPUT in texts and [{"role": "assistant", "parts": parts(texts[OUTPUT])}],
    }
    query = {"gen_ai.retrieval.query.text": texts[INPUT]} if span.name == SEARCH and INPUT in texts else {}
    return {**{name: json.dumps(value, ensure_ascii=False) for name, value in values.items() if value}, **query}


def _exporter(config: Config) -> SpanExporter:
    """Each reads OpenTelemetry's own variables for what the config leaves out, such as headers."""
    endpoint = config.traces.endpoint
    protocol = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL")
    if (config.traces.protocol or protocol) == "grpc":
        return OverGrpc(endpoint)
    return OTLPSpanExporter(endpoint and f"{endpoint.rstrip('/').removesuffix('/v1/traces')}/v1/traces")
