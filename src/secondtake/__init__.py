"""Clients for the Secondtake router. The generated messages and stubs are in `secondtake.v1`."""

from secondtake.answer import Answer
from secondtake.client import AsyncClient, Client
from secondtake.errors import InvalidRequest, NoOutput, NotFound, SecondtakeError, Unauthenticated, Unavailable
from secondtake.request import DocumentDict, TurnDict
from secondtake.v1.router_pb2 import Source
from secondtake.v1.take_pb2 import Method, Verdict

__all__ = [
    "Answer",
    "AsyncClient",
    "Client",
    "DocumentDict",
    "InvalidRequest",
    "Method",
    "NoOutput",
    "NotFound",
    "SecondtakeError",
    "Source",
    "TurnDict",
    "Unauthenticated",
    "Unavailable",
    "Verdict",
]
