"""Serving the pages."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path

from aiohttp import web

from secondtake.channel import MAX_MESSAGE_BYTES
from secondtake_console.console import Console
from secondtake_console.web import exports, failure_pages, golden_pages, pages, rollout_pages
from secondtake_console.web.rendering import CONSOLE, errors_as_pages
from secondtake_core.security import Security
from secondtake_core.web import serving_http, with_metrics


def serve_pages(console: Console, host: str, port: int, security: Security) -> AbstractAsyncContextManager[str]:
    app = web.Application(middlewares=[errors_as_pages], client_max_size=MAX_MESSAGE_BYTES)
    app[CONSOLE] = console
    for module in (pages, exports, failure_pages, golden_pages, rollout_pages):
        app.add_routes(module.routes)
    app.add_routes([web.static("/static", Path(__file__).with_name("static"))])
    return serving_http(with_metrics(app), host, port, security)
