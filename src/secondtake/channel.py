"""How a channel to a Secondtake service is set up, for callers and between the services alike."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import grpc

from secondtake.errors import SecondtakeError, Unauthenticated

ROUTER_ADDRESS = "127.0.0.1:50051"
TOKEN_VARIABLE = "SECONDTAKE_TOKEN"
OPERATOR_VARIABLE = "SECONDTAKE_OPERATOR_TOKEN"

# gRPC's 4 MB would refuse a photo.
MAX_MESSAGE_BYTES = 64 * 1024 * 1024

# A router that is stopping cancels the calls that it has not begun. A caller's own cancelling is never retried.
_PASS_ON = {
    "name": [{"service": "secondtake.v1.RouterService", "method": method} for method in ("Answer", "AnswerStream")],
    "retryPolicy": {
        "retryableStatusCodes": ["CANCELLED"],
        "maxAttempts": 3,
        "initialBackoff": "0.05s",
        "maxBackoff": "0.1s",
        "backoffMultiplier": 2,
    },
}

_OPTIONS: list[tuple[str, int | str]] = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.service_config", json.dumps({"methodConfig": [_PASS_ON]})),
    # Every address that the name resolves to gets its share of the calls.
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.dns_min_time_between_resolutions_ms", 1_000),
    # A frozen peer stays READY unless it is pinged.
    ("grpc.keepalive_time_ms", 5_000),
    ("grpc.keepalive_timeout_ms", 5_000),
    ("grpc.http2.ping_timeout_ms", 5_000),
    ("grpc.http2.max_pings_without_data", 0),
    # The default backoff grows to two minutes, long after a restarted peer is back.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
    # Otherwise a new channel inherits the backoff of an older one to the same address.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_channelz", 0),
    # `https_proxy` is set for reaching providers; the services are neighbours.
    ("grpc.enable_http_proxy", 0),
]


@dataclass(frozen=True)
class Tls:
    """How to reach a server over TLS. The paths are of PEM files.

    With no `ca`, the usual public authorities are trusted. `cert` and `key` are for a server that asks for them.
    """

    ca: str | os.PathLike[str] | None = None
    cert: str | os.PathLike[str] | None = None
    key: str | os.PathLike[str] | None = None

    @classmethod
    def from_environment(cls) -> Tls | None:
        """None unless SECONDTAKE_TLS_CA is set: to a file, or to "public"."""
        ca, cert, key = (os.environ.get(f"SECONDTAKE_TLS_{name}") or None for name in ("CA", "CERT", "KEY"))
        return cls(None if ca == "public" else ca, cert, key) if ca else None

    def credentials(self) -> grpc.ChannelCredentials:
        if bool(self.cert) != bool(self.key):
            raise SecondtakeError("a TLS certificate and its key must be given together")
        return grpc.ssl_channel_credentials(*(pem(path) if path else None for path in (self.ca, self.key, self.cert)))


def pem(path: str | os.PathLike[str]) -> bytes:
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise SecondtakeError(f"cannot read the TLS file {path}: {error.strerror}") from None
    if b"-----BEGIN" not in data:
        raise SecondtakeError(f"the TLS file {path} is not PEM")
    return data


def blocking_channel(address: str, tls: Tls | None) -> grpc.Channel:
    return (
        grpc.secure_channel(address, tls.credentials(), _OPTIONS) if tls else grpc.insecure_channel(address, _OPTIONS)
    )


def async_channel(address: str, tls: Tls | None) -> grpc.aio.Channel:
    if tls:
        return grpc.aio.secure_channel(address, tls.credentials(), _OPTIONS)
    return grpc.aio.insecure_channel(address, _OPTIONS)


def tokens_in(variable: str) -> list[str]:
    """Separated by commas, so that an old and a new one can both hold for a while."""
    return [token.strip() for token in os.environ.get(variable, "").split(",") if token.strip()]


def token_in(variable: str) -> str:
    """The one to send."""
    return next(iter(tokens_in(variable)), "")


def token_metadata(token: str) -> tuple[tuple[str, str], ...]:
    if not (token.isascii() and token.isprintable()):
        raise Unauthenticated("a token must be printable ASCII, since it travels in a header")
    return (("authorization", f"Bearer {token}"),) if token else ()
