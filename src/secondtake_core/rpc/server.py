"""A gRPC server with health checking, reflection, the shared token, and a drain at the end."""

import asyncio
import hmac
import ipaddress
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, NoReturn

import grpc
import structlog
from google.protobuf.descriptor import FileDescriptor
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from secondtake.channel import MAX_MESSAGE_BYTES, TOKEN_VARIABLE, shared_token, token_metadata
from secondtake_core.errors import SetupError

log = structlog.get_logger()

DRAIN_SECONDS = 120

_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # Or a second server would share the port in silence, and get half the calls.
    ("grpc.so_reuseport", 0),
    # Clients look the name up again only when a connection ends; this is how they find new replicas.
    ("grpc.max_connection_age_ms", 30_000),
    # Allow the clients' keepalive pings.
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
    ("grpc.keepalive_permit_without_calls", 1),
    # The default starts cancelling calls once 1,000 arrive faster than they are picked up.
    ("grpc.server.max_pending_requests", 10_000),
    ("grpc.server.max_pending_requests_hard_limit", 20_000),
]


@dataclass(frozen=True)
class Service:
    contract: FileDescriptor
    add_to: Callable[[grpc.aio.Server], None]


def check_address(host: str, port: int) -> None:
    """Raises SetupError unless a server may, and can, listen there."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        if not shared_token() and not all(ipaddress.ip_address(entry[4][0]).is_loopback for entry in found):
            raise SetupError(f"{host} is reachable from other machines, so {TOKEN_VARIABLE} must be set")
        # gRPC would only say that binding failed, and log lines of its own about it.
        socket.create_server((host, port), family=found[0][0]).close()
    except OSError as error:
        raise SetupError(f"cannot listen on {host}:{port}: {str(error.strerror).split(' (')[0]}") from None


@asynccontextmanager
async def serving(services: Sequence[Service], host: str, port: int) -> AsyncIterator[str]:
    """Yields the address. Leaving waits for the calls in flight."""
    check_address(host, port)
    token = shared_token()
    server = grpc.aio.server(options=_OPTIONS, interceptors=[_TokenCheck(token)] if token else None)
    for service in services:
        service.add_to(server)
    names = [one.full_name for service in services for one in service.contract.services_by_name.values()]
    checks = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    for name in names:
        await checks.set(name, health_pb2.HealthCheckResponse.SERVING)
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    host = f"[{host}]" if ":" in host else host
    address = f"{host}:{server.add_insecure_port(f'{host}:{port}')}"
    await server.start()
    log.info("serving", service=names[0], address=address)
    try:
        yield address
    except asyncio.CancelledError:
        await server.stop(0)
        raise
    finally:
        log.info("draining", service=names[0])
        await checks.enter_graceful_shutdown()
        await server.stop(DRAIN_SECONDS)


class _TokenCheck(grpc.aio.ServerInterceptor):
    def __init__(self, token: str) -> None:
        self._expected = token_metadata(token)[0][1].encode()

    async def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]],
        handler_call_details: grpc.HandlerCallDetails,
    ) -> Any:
        sent = str(dict(handler_call_details.invocation_metadata).get("authorization", ""))
        # Probes carry no secrets, and learn none.
        probe = handler_call_details.method.startswith(f"/{health.SERVICE_NAME}/")
        if probe or hmac.compare_digest(sent.encode(), self._expected):
            return await continuation(handler_call_details)
        return grpc.stream_stream_rpc_method_handler(_refuse)


async def _refuse(_requests: object, context: grpc.aio.ServicerContext[Any, Any]) -> NoReturn:
    await context.abort(grpc.StatusCode.UNAUTHENTICATED, f"the token is missing or wrong; set {TOKEN_VARIABLE}")
