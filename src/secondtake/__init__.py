"""Clients for the Secondtake router. The generated messages and stubs are in `secondtake.v1`."""

from secondtake.answer import Answer
from secondtake.channel import Tls
from secondtake.client import AsyncClient, Client, Event
from secondtake.errors import (
    Forbidden,
    InvalidRequest,
    NoOutput,
    NotFound,
    Overloaded,
    SecondtakeError,
    Unauthenticated,
    Unavailable,
)
from secondtake.request import DocumentDict, StageDict, TurnDict
from secondtake.v1.router_pb2 import Progress, Source, Sources
from secondtake.v1.stream_pb2 import Delta, Restart
from secondtake.v1.take_pb2 import Method, Verdict

__all__ = [
    "Answer",
    "AsyncClient",
    "Client",
    "Delta",
    "DocumentDict",
    "Event",
    "Forbidden",
    "InvalidRequest",
    "Method",
    "NoOutput",
    "NotFound",
    "Overloaded",
    "Progress",
    "Restart",
    "SecondtakeError",
    "Source",
    "Sources",
    "StageDict",
    "Tls",
    "TurnDict",
    "Unauthenticated",
    "Unavailable",
    "Verdict",
]
