"""A gRPC server with health checking, reflection, tokens, TLS, and a drain at the end."""

import asyncio
import ipaddress
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, NoReturn

import grpc
import structlog
from google.protobuf.descriptor import FileDescriptor
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from secondtake import Forbidden, Unauthenticated
from secondtake.channel import MAX_MESSAGE_BYTES
from secondtake_core.errors import SetupError
from secondtake_core.security import Role, Security, bearer

log = structlog.get_logger()

DRAIN_SECONDS = 120
_MAY_REFLECT = (Role.caller, Role.operator, Role.service)

_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # Or a second server would share the port in silence, and get half the calls.
    ("grpc.so_reuseport", 0),
    # Clients look the name up again only when a connection ends; this is how they find new replicas.
    ("grpc.max_connection_age_ms", 30_000),
    ("grpc.enable_channelz", 0),
    # Allow the clients' keepalive pings.
    ("grpc.http2.min_ping_interval_without_data_ms", 2_000),
    ("grpc.keepalive_permit_without_calls", 1),
    # The default starts cancelling calls once 1,000 arrive faster than they are picked up.
    ("grpc.server.max_pending_requests", 10_000),
    ("grpc.server.max_pending_requests_hard_limit", 20_000),
]


@dataclass(frozen=True)
class Service:
    contract: FileDescriptor
    add_to: Callable[[grpc.aio.Server], None]
    # Who may call it; and, by their names, its methods that others may call too.
    roles: Collection[Role]
    wider: Mapping[str, Collection[Role]] = field(default_factory=dict)


def check_address(host: str, port: int, security: Security) -> None:
    """Raises SetupError unless a server may, and can, listen there."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        if not security.is_locked and not all(ipaddress.ip_address(entry[4][0]).is_loopback for entry in found):
            variables = ", ".join(role.value for role in (Role.caller, Role.operator, Role.service))
            raise SetupError(f"{host} is reachable from other machines, so tokens must be set ({variables})")
        # gRPC would only say that binding failed, and log lines of its own about it.
        socket.create_server((host, port), family=found[0][0]).close()
    except OSError as error:
        raise SetupError(f"cannot listen on {host}:{port}: {str(error.strerror).split(' (')[0]}") from None


@asynccontextmanager
async def serving(services: Sequence[Service], host: str, port: int, security: Security) -> AsyncIterator[str]:
    """Yields the address. Leaving waits for the calls in flight."""
    check_address(host, port, security)
    server = grpc.aio.server(options=_OPTIONS, interceptors=[_TokenCheck(services, security)] * security.is_locked)
    for service in services:
        service.add_to(server)
    names = [one.full_name for service in services for one in service.contract.services_by_name.values()]
    checks = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    for name in names:
        await checks.set(name, health_pb2.HealthCheckResponse.SERVING)
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    host, tls = f"[{host}]" if ":" in host else host, security.server_tls
    port = (
        server.add_secure_port(f"{host}:{port}", tls.for_grpc()) if tls else server.add_insecure_port(f"{host}:{port}")
    )
    await server.start()
    log.info("serving", services=names, address=f"{host}:{port}")
    try:
        yield f"{host}:{port}"
    except asyncio.CancelledError:
        await server.stop(0)
        raise
    finally:
        log.info("draining", services=names)
        await checks.enter_graceful_shutdown()
        await server.stop(DRAIN_SECONDS)


class _TokenCheck(grpc.aio.ServerInterceptor):
    def __init__(self, services: Sequence[Service], security: Security) -> None:
        self._security = security
        self._roles = {
            f"/{contract.full_name}/{method.name}": service.wider.get(method.name, service.roles)
            for service in services
            for contract in service.contract.services_by_name.values()
            for method in contract.methods
        }

    async def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]],
        handler_call_details: grpc.HandlerCallDetails,
    ) -> Any:
        method, token = (
            handler_call_details.method,
            bearer(dict(handler_call_details.invocation_metadata).get("authorization")),
        )
        try:
            # Probes carry no secrets, and learn none.
            if not method.startswith(f"/{health.SERVICE_NAME}/"):
                self._security.identify(token, self._roles.get(method, _MAY_REFLECT))
        except Unauthenticated as error:
            code = (
                grpc.StatusCode.PERMISSION_DENIED if isinstance(error, Forbidden) else grpc.StatusCode.UNAUTHENTICATED
            )
            return grpc.stream_stream_rpc_method_handler(_refusing(code, str(error)))
        return await continuation(handler_call_details)


def _refusing(code: grpc.StatusCode, why: str) -> Callable[..., Awaitable[NoReturn]]:
    async def refuse(_requests: object, context: grpc.aio.ServicerContext[Any, Any]) -> NoReturn:
        await context.abort(code, why)

    return refuse
