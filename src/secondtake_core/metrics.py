"""The Prometheus metrics that every service has. A label is a name from the config or the code, never a user's text."""

from collections.abc import Callable, Iterable

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from secondtake.v1.attempt_pb2 import Attempt
from secondtake_core.names import OUTCOMES

disable_created_metrics()  # type: ignore[no-untyped-call]

SECONDS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 120)

CALLS = Histogram("secondtake_call_seconds", "Calls served, by how they ended.", ["service", "status"], buckets=SECONDS)
IN_FLIGHT = Gauge("secondtake_calls_in_flight", "Calls being served.", ["service"])
for _service in ("router", "generator", "judge", "console"):
    # A count must have been 0 for its first step to show as an increase.
    CALLS.labels(_service, "crashed")
_ATTEMPTS = Histogram("secondtake_attempt_seconds", "Provider calls.", ["service", "model", "outcome"], buckets=SECONDS)
_TOKENS = Counter("secondtake_tokens", "Tokens read and written.", ["service", "model", "direction"])
_COST = Counter("secondtake_cost_usd", "US dollars spent on models that have a price.", ["service", "model"])
_BREAKERS = Gauge("secondtake_breaker_open", "1 while this replica skips the model.", ["service", "model"])


def count_attempts(service: str, attempts: Iterable[Attempt]) -> None:
    for attempt in attempts:
        model, usage = attempt.model_name, attempt.usage
        _ATTEMPTS.labels(service, model, OUTCOMES[attempt.outcome]).observe(attempt.seconds)
        _TOKENS.labels(service, model, "input").inc(usage.input_tokens)
        _TOKENS.labels(service, model, "output").inc(usage.output_tokens)
        _COST.labels(service, model).inc(usage.cost_usd)


def watch_breakers(service: str, breakers: Callable[[], dict[str, bool]]) -> None:
    def watch(model: str) -> None:
        _BREAKERS.labels(service, model).set_function(lambda: breakers()[model])

    for model in breakers():
        watch(model)
