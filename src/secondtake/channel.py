"""How a channel to a Secondtake service is set up, for callers and between the services alike."""

import os

from secondtake.errors import Unauthenticated

ROUTER_ADDRESS = "127.0.0.1:50051"
TOKEN_VARIABLE = "SECONDTAKE_TOKEN"

# gRPC's 4 MB would refuse a photo.
MAX_MESSAGE_BYTES = 64 * 1024 * 1024

OPTIONS: list[tuple[str, int | str]] = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # Every address that the name resolves to gets its share of the calls.
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.dns_min_time_between_resolutions_ms", 1_000),
    # A frozen peer stays READY unless it is pinged.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),
    # The default backoff grows to two minutes, long after a restarted peer is back.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
    # Otherwise a new channel inherits the backoff of an older one to the same address.
    ("grpc.use_local_subchannel_pool", 1),
    # `https_proxy` is set for reaching providers; the services are neighbours.
    ("grpc.enable_http_proxy", 0),
]


def shared_token(variable: str = TOKEN_VARIABLE) -> str:
    """The token in the environment, without the line break that a secrets file tends to leave."""
    return os.environ.get(variable, "").strip()


def token_metadata(token: str) -> tuple[tuple[str, str], ...]:
    if not (token.isascii() and token.isprintable()):
        raise Unauthenticated(f"the token ({TOKEN_VARIABLE}) must be printable ASCII, since it travels in a header")
    return (("authorization", f"Bearer {token}"),) if token else ()
