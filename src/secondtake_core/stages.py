"""Timing a piece of work for the trace."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from google.protobuf.internal.containers import RepeatedCompositeFieldContainer

from secondtake.v1.stage_pb2 import Stage

Stages = RepeatedCompositeFieldContainer[Stage]

MASK, CACHE, REWRITE, SEARCH, RERANK = "mask", "cache", "rewrite", "search", "rerank"
WRITE, JUDGE, REQUEST_GUARDS, ANSWER_GUARDS = "write", "judge", "request guards", "answer guards"


@contextmanager
def timed(stages: Stages, name: str, input: str = "") -> Iterator[Stage]:
    stage, began = stages.add(name=name, start_time=time.time(), input=input), time.monotonic()
    try:
        yield stage
    finally:
        stage.seconds = time.monotonic() - began
