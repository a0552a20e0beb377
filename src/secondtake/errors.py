"""What the clients raise.

SecondtakeError
├── InvalidRequest      the caller's mistake; sending it again will not help
│   └── NotFound        an unknown task or request id
├── Unauthenticated     a missing or wrong token
│   └── Forbidden       a token of another kind
├── Unavailable         the router could not be reached, or ran past the timeout
│   └── Overloaded      it has no room for the request just now
└── NoOutput            `Answer.parsed` on an answer that has no JSON from a model
"""

from typing import Any

import grpc
from google.rpc.error_details_pb2 import ErrorInfo
from grpc_status import rpc_status

from secondtake.v1.take_pb2 import Verdict


class SecondtakeError(Exception):
    """The base of every error that Secondtake raises. Its text is one line that names the cause."""


class InvalidRequest(SecondtakeError):
    """The request is wrong. `field` names the part of it, and `reason` is a constant for programs."""

    def __init__(self, field: str, problem: str, reason: str = "INVALID_FIELD") -> None:
        super().__init__(field, problem, reason)
        self.field = field
        self.problem = problem
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.field}: {self.problem}"


class NotFound(InvalidRequest):
    """The request names a task or a stored answer that does not exist."""


class Unauthenticated(SecondtakeError):
    """The server wants a token, and got none or another."""


class Forbidden(Unauthenticated):
    """The token is known, and does not allow this."""


class Unavailable(SecondtakeError):
    """No answer came back. Repeating the call with the same `request_id` is safe."""


class Overloaded(Unavailable):
    """The request was refused before any work was done. Repeat it after a pause."""


class NoOutput(SecondtakeError):
    """There is nothing to parse. `verdict` is the answer's."""

    def __init__(self, message: str, verdict: Verdict.ValueType) -> None:
        super().__init__(message, verdict)
        self.verdict = verdict

    def __str__(self) -> str:
        return f"{self.args[0]} ({Verdict.Name(self.verdict)})"


def from_rpc_error(error: Any, address: str) -> SecondtakeError:
    """Turn a failed call, blocking or asyncio, into the error that names its cause."""
    code, details = error.code(), error.details()
    if code in (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.NOT_FOUND):
        info = ErrorInfo(metadata={"field": "request"})
        status = rpc_status.from_call(error)
        for detail in status.details if status else ():
            detail.Unpack(info)
        field = info.metadata["field"]
        kind = NotFound if code == grpc.StatusCode.NOT_FOUND else InvalidRequest
        return kind(field, details.removeprefix(f"{field}: "), info.reason)
    if code == grpc.StatusCode.UNAUTHENTICATED:
        return Unauthenticated(f"{address}: {details}")
    if code == grpc.StatusCode.PERMISSION_DENIED:
        return Forbidden(f"{address}: {details}")
    if code == grpc.StatusCode.RESOURCE_EXHAUSTED:
        too_large = "larger than max" in details
        return (
            InvalidRequest("request", "is larger than 64 MB", "TOO_LONG")
            if too_large
            else Overloaded(f"{address}: {details}")
        )
    if code == grpc.StatusCode.DEADLINE_EXCEEDED:
        return Unavailable(f"{address} did not answer in time")
    # A server that is stopping cancels a call that it had not begun.
    if code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
        return Unavailable(f"{address} is unavailable: {details}")
    return SecondtakeError(f"{address}: {code.name}: {details}")
