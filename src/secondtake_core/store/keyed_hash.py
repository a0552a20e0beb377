"""Hashes that cannot be reversed by trying likely values, such as every student number."""

import hashlib
import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from secondtake_core.errors import SetupError
from secondtake_core.store.engine import sqlite_path

KEY_VARIABLE = "SECONDTAKE_HASH_KEY"


@dataclass(frozen=True)
class KeyedHash:
    _key: bytes = field(repr=False)

    def __call__(self, data: bytes) -> str:
        return hashlib.blake2b(data, key=self._key, digest_size=16).hexdigest()

    def hidden_id(self, given: str) -> str:
        """What is stored for a request id or session id that holds a personal value."""
        return f"hashed-{self(given.encode())}"

    def stored_ids(self, given: str) -> tuple[str, str]:
        """The forms that a caller's id may be stored in."""
        return given, self.hidden_id(given)


def keyed_hash_for(database: str) -> KeyedHash:
    """Keyed from the environment, or from a file that is made beside a SQLite database."""
    secret = os.environ.get(KEY_VARIABLE, "").strip()
    if not secret:
        path = sqlite_path(database)
        if path is None:
            raise SetupError(f"{KEY_VARIABLE} must be set with PostgreSQL, to the same secret for every router")
        secret = _secret_in(path.with_name(f"{path.name}.key"))
    return KeyedHash(hashlib.sha256(secret.encode()).digest())


def _secret_in(path: Path) -> str:
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            # Linked into place whole, so that processes that start together end up with one key.
            with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as new, suppress(FileExistsError):
                new.write(secrets.token_hex(32).encode())
                os.fsync(new.fileno())
                path.hardlink_to(new.name)
        return path.read_text().strip()
    except OSError as error:
        raise SetupError(f"cannot keep the hash key in {path}: {error.strerror}") from None
