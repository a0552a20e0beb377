"""The results so far, kept on disk so that a batch that is killed can go on."""

import fcntl
import json
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from secondtake import InvalidRequest

_ENDED = b"\nended"
# After that, a run of the same rows is the next night's, and wants answers of its own.
_SECONDS_TO_MEND = 12 * 3600


@dataclass(frozen=True)
class Journal:
    path: Path
    # Part of every request id, so that tomorrow's batch of the same rows gets answers of its own.
    batch_id: str
    # By each job's key.
    results: dict[str, dict[str, Any]]
    _file: IO[bytes]

    def request_id(self, key: str) -> str:
        return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{self.batch_id} {key}"))

    def add(self, key: str, result: dict[str, Any]) -> None:
        """Not synced: what a power cut takes, the router gives again for the same request id."""
        self._file.write(b"\n" + json.dumps([key, result], ensure_ascii=False).encode())
        self._file.flush()

    def end(self) -> None:
        """Notes that every row was tried."""
        self._file.write(_ENDED)


@contextmanager
def open_journal(path: Path, fresh: bool) -> Iterator[Journal]:
    try:
        # It holds answers with personal values restored.
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
    except OSError as error:
        raise InvalidRequest(str(path), f"{error.strerror}; --output chooses where progress is kept") from None
    with os.fdopen(descriptor, "a+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InvalidRequest(str(path), "another process is running this batch") from None
        file.seek(max(0, file.seek(0, os.SEEK_END) - len(_ENDED)))
        if fresh or (file.read() == _ENDED and time.time() - path.stat().st_mtime > _SECONDS_TO_MEND):
            file.truncate(0)
        file.seek(0)
        batch_id, results = file.readline().strip().decode(errors="replace"), {}
        if not batch_id:
            file.write((batch_id := uuid.uuid4().hex[:16]).encode())
            file.flush()
            os.fsync(descriptor)
        for line in file:
            # A kill may have cut the last one.
            with suppress(ValueError):
                key, result = json.loads(line)
                results[key] = result
        yield Journal(path, batch_id, results, file)
