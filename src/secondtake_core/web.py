"""An HTTP server behind the same tokens and TLS as the gRPC ones."""

import base64
import ipaddress
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from secondtake import Forbidden, Unauthenticated
from secondtake_core.rpc.server import check_address
from secondtake_core.security import Identity, Role, Security, bearer

IDENTITY = web.RequestKey("identity", Identity)

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def _ask_for_a_password(error: Unauthenticated) -> web.Response:
    if isinstance(error, Forbidden):
        return web.Response(status=403, text=str(error))
    text = f"{error}. Give it as the password, with any user name, or as a bearer token."
    return web.Response(status=401, text=text, headers={"WWW-Authenticate": 'Basic realm="Secondtake"'})


def with_metrics(app: web.Application) -> web.Application:
    app.router.add_get("/metrics", _metrics)
    return app


@asynccontextmanager
async def serving_http(
    app: web.Application,
    host: str,
    port: int,
    security: Security,
    roles: Collection[Role] = (Role.operator,),
    refusal: Callable[[Unauthenticated], web.Response] = _ask_for_a_password,
    drain_seconds: float = 5,
) -> AsyncIterator[str]:
    """Yields the server's URL."""
    check_address(host, port, security)

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if (route := request.match_info.handler) is not _health:
                request[IDENTITY] = _identify(request, security, (*roles, Role.metrics) if route is _metrics else roles)
        except Unauthenticated as error:
            return refusal(error)
        return await handler(request)

    app.middlewares.insert(0, guard)
    app.on_response_prepare.append(_add_headers)
    app.router.add_get("/health", _health)
    # A search's words are in the URL, so there is no access log.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=drain_seconds, handler_cancellation=True)
    await runner.setup()
    try:
        tls = security.server_tls
        await web.TCPSite(runner, host, port, ssl_context=tls.for_http() if tls else None, backlog=2048).start()
        yield f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


def _identify(request: web.Request, security: Security, roles: Collection[Role]) -> Identity:
    # With no token, a page elsewhere could point a name of its own at 127.0.0.1 and read the answers.
    if not security.is_locked and not _names_loopback(request):
        raise Forbidden("use localhost or 127.0.0.1, or set tokens to use another name")
    origin = request.headers.get("Origin")
    if origin is not None and origin.partition("://")[2] != request.host:
        raise Forbidden("requests from other sites are refused")
    return security.identify(_secret_sent(request), roles)


def _secret_sent(request: web.Request) -> str:
    authorization = request.headers.get("Authorization", "")
    scheme, _, value = authorization.partition(" ")
    try:
        return (
            base64.b64decode(value).decode().partition(":")[2] if scheme.lower() == "basic" else bearer(authorization)
        )
    except ValueError:
        return ""


def _names_loopback(request: web.Request) -> bool:
    try:
        return request.url.host == "localhost" or ipaddress.ip_address(request.url.host or "").is_loopback
    except ValueError:
        return False


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


async def _health(_: web.Request) -> web.Response:
    return web.Response(text="serving")


async def _metrics(_: web.Request) -> web.Response:
    return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})
