"""Serving the pages."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path

from aiohttp import web

from secondtake_console.console import Console
from secondtake_console.web import exports, pages
from secondtake_console.web.rendering import CONSOLE, errors_as_pages
from secondtake_core.web import serving_http


def serve_pages(console: Console, host: str, port: int) -> AbstractAsyncContextManager[str]:
    app = web.Application(middlewares=[errors_as_pages])
    app[CONSOLE] = console
    app.add_routes([*pages.routes, *exports.routes, web.static("/static", Path(__file__).with_name("static"))])
    return serving_http(host, port, app)
