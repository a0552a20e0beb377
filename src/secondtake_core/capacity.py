"""Refusing work at once, where it would otherwise queue without end."""

from collections.abc import Iterator
from contextlib import contextmanager

from secondtake import Overloaded

# So that live requests find room beside a batch.
_BACKGROUND_SHARE = 0.5


class Capacity:
    def __init__(self, service: str, most: int) -> None:
        self._service = service
        self._most = most
        self._in_flight = 0

    @contextmanager
    def taken(self, background: bool) -> Iterator[None]:
        if self._in_flight >= self._most * (_BACKGROUND_SHARE if background else 1):
            raise Overloaded(
                f"the {self._service} has {self._in_flight} calls in flight, and no room; try again shortly"
            )
        self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1
