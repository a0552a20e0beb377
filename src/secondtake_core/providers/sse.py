"""Server-sent events, a network read at a time."""

from secondtake.v1.attempt_pb2 import OUTCOME_FAILED
from secondtake_core.providers.failures import Failure

_MAX_LINE_BYTES = 8 * 1024 * 1024


class EventData:
    """Splits bytes, never text, so a character cut by a read or a U+2028 in a string does no harm.

    Both wire formats put each event's whole JSON on one `data:` line, and repeat the event's name inside it.
    """

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, read: bytes) -> list[bytes]:
        """The data of each line that this read completes."""
        *lines, self._unfinished = (self._unfinished + read).split(b"\n")
        if len(self._unfinished) > _MAX_LINE_BYTES:
            raise Failure(OUTCOME_FAILED, "the reply is not an event stream")
        return [data for line in lines if line.startswith(b"data:") and (data := line[5:].strip())]
