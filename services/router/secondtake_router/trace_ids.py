"""Where an answer's trace hangs in its caller's, as W3C Trace Context tells it."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field

from opentelemetry import trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

_PROPAGATOR = TraceContextTextMapPropagator()


@dataclass(frozen=True)
class TraceIds:
    """They are drawn first, since the tree is only exported once the answer is stored."""

    # Invalid when the caller sent none.
    parent: trace.SpanContext
    exported: bool
    trace_id: int
    search_id: int = field(default_factory=lambda: secrets.randbits(64))

    @classmethod
    def under(cls, metadata: Mapping[str, object], exported: bool) -> TraceIds:
        parent = trace.get_current_span(_PROPAGATOR.extract(metadata)).get_span_context()
        return cls(parent, exported, parent.trace_id or secrets.randbits(128))

    def for_search(self) -> str:
        """The `traceparent` for an outside search: beneath our span of it, or else the caller's."""
        if not (self.exported or self.parent.is_valid):
            return ""
        flags = self.parent.trace_flags if self.parent.is_valid else trace.TraceFlags.SAMPLED
        return f"00-{self.trace_id:032x}-{self.search_id if self.exported else self.parent.span_id:016x}-{flags:02x}"
