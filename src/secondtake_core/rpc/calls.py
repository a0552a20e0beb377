"""What every servicer does around a call: names it in the logs, and turns errors into statuses."""

import asyncio
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import grpc
import structlog
from google.rpc.error_details_pb2 import ErrorInfo
from google.rpc.status_pb2 import Status

from secondtake import InvalidRequest, NotFound, Overloaded, SecondtakeError, Unavailable
from secondtake_core import metrics
from secondtake_core.deadline import Deadline
from secondtake_core.inputs import is_random_id
from secondtake_core.privacy.detection import DEFAULT_DETECTOR

log = structlog.get_logger()

Context = grpc.aio.ServicerContext[Any, Any]

_DEFAULT_SECONDS = 120
_CODES: dict[type, grpc.StatusCode] = {
    Overloaded: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Unavailable: grpc.StatusCode.UNAVAILABLE,
}
# A write to a caller who has just left. gRPC gives that error no public name.
_CALLER_LEFT = (asyncio.InvalidStateError, grpc.aio.BaseError, grpc._cython.cygrpc.ExecuteBatchError)  # type: ignore[attr-defined]


def deadline_of(context: Context) -> Deadline:
    seconds = context.time_remaining()
    return Deadline.within(_DEFAULT_SECONDS if seconds is None else seconds)


def _for_logs(request_id: str) -> str:
    return (
        request_id
        if not request_id or is_random_id(request_id) or not DEFAULT_DETECTOR.find(request_id)
        else "(personal)"
    )


@contextmanager
def observed(service: str, request_id: str) -> Iterator[None]:
    """Logs and counts a call. An error that has no name of ours becomes a plain `SecondtakeError`."""
    structlog.contextvars.bind_contextvars(service=service, request_id=_for_logs(request_id[:200]))
    began, status, in_flight = time.monotonic(), "cancelled", metrics.IN_FLIGHT.labels(service)
    in_flight.inc()
    try:
        yield
        status = "ok"
    except InvalidRequest as error:
        status = "refused"
        log.info("refused", field=error.field, reason=error.reason)
        raise
    except Unavailable as error:
        status = "overloaded" if isinstance(error, Overloaded) else "unavailable"
        raise
    except _CALLER_LEFT:
        log.info("the caller left")
    except Exception as error:
        status = "crashed"
        # The exception's own text can quote a user's, so only its type and place are logged.
        log.error("crashed", error=type(error).__name__, where="".join(traceback.format_tb(error.__traceback__)))
        raise SecondtakeError(f"the {service} failed; its log has the cause") from None
    finally:
        in_flight.dec()
        metrics.CALLS.labels(service, status).observe(time.monotonic() - began)


@contextmanager
def handling(context: Context, service: str, request_id: str) -> Iterator[None]:
    try:
        with observed(service, request_id):
            yield
    except InvalidRequest as error:
        code = grpc.StatusCode.NOT_FOUND if isinstance(error, NotFound) else grpc.StatusCode.INVALID_ARGUMENT
        # A status travels in a header, which clients refuse beyond 8 KB.
        message = str(error)[:500]
        details = Status(code=code.value[0], message=message)
        details.details.add().Pack(ErrorInfo(reason=error.reason, domain="secondtake", metadata={"field": error.field}))
        context.set_trailing_metadata((("grpc-status-details-bin", details.SerializeToString()),))
        _end(context, code, message)
    except SecondtakeError as error:
        _end(context, _CODES.get(type(error), grpc.StatusCode.INTERNAL), str(error))


def _end(context: Context, code: grpc.StatusCode, message: str) -> None:
    # `abort` leaves a reference cycle that keeps the request, of up to 64 MB, until the collector happens to run.
    context.set_code(code)
    context.set_details(message)
