"""An HTTP server that only operators can use, with the process's metrics at /metrics."""

import base64
import hmac
import ipaddress
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from secondtake.channel import TOKEN_VARIABLE, shared_token
from secondtake_core.rpc.server import check_address

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


@asynccontextmanager
async def serving_http(host: str, port: int, app: web.Application | None = None) -> AsyncIterator[str]:
    """Yields the server's URL."""
    check_address(host, port)
    app, token = web.Application() if app is None else app, shared_token()

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        _check_access(request, token)
        return await handler(request)

    app.middlewares.insert(0, guard)
    app.on_response_prepare.append(_add_headers)
    app.router.add_get("/metrics", _metrics)
    # A search's words are in the URL, so there is no access log.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=5)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
        yield f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


def _check_access(request: web.Request, token: str) -> None:
    if token and not hmac.compare_digest(_secret_sent(request), token.encode()):
        raise web.HTTPUnauthorized(
            text=f"Give {TOKEN_VARIABLE} as the password, with any user name, or as a bearer token.",
            headers={"WWW-Authenticate": 'Basic realm="Secondtake"'},
        )
    # With no token, a page elsewhere could point a name of its own at 127.0.0.1 and read the answers.
    if not token and not _names_loopback(request):
        raise web.HTTPForbidden(text=f"Use localhost or 127.0.0.1, or set {TOKEN_VARIABLE} to use another name.")
    origin = request.headers.get("Origin")
    if origin is not None and origin.partition("://")[2] != request.host:
        raise web.HTTPForbidden(text="Requests from other sites are refused.")


def _secret_sent(request: web.Request) -> bytes:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    try:
        return base64.b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else value.encode()
    except ValueError:
        return b""


def _names_loopback(request: web.Request) -> bool:
    try:
        return request.url.host == "localhost" or ipaddress.ip_address(request.url.host or "").is_loopback
    except ValueError:
        return False


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


async def _metrics(_: web.Request) -> web.Response:
    return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})
