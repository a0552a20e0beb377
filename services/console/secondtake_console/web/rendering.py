"""A template and its values to a page. Every value is escaped."""

from collections import defaultdict
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

import jinja2
from aiohttp import web
from aiohttp.typedefs import Handler

from secondtake import InvalidRequest, NotFound, SecondtakeError
from secondtake.v1.console_pb2 import Scope
from secondtake_console.console import Console
from secondtake_core import names, wording
from secondtake_core.text.language import is_korean

CONSOLE = web.AppKey("console", Console)
SCOPE_FIELDS = ("first_day", "last_day", "task", "version")


def link(path: str, scope: Scope | None = None, **more: object) -> str:
    values = {name: getattr(scope, name) for name in SCOPE_FIELDS if scope} | more
    query = urlencode({name: value for name, value in values.items() if value})
    return f"{path}?{query}" if query else path


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals.update(link=link, names=names, wording=wording)
_TEMPLATES.filters.update(
    pair=lambda value: (value, value),
    unit=wording.in_unit,
    value=wording.value_of,
    spent=wording.spent,
    language=lambda text: "ko" if is_korean(text[:500]) else "en",
    optional=lambda message, field: getattr(message, field) if message.HasField(field) else None,
)


def page(request: web.Request, template: str, status: int = 200, **values: Any) -> web.Response:
    zone = request.app[CONSOLE].books.config.timezone

    def when(moment: float, form: str = "%Y-%m-%d %H:%M:%S") -> str:
        return datetime.fromtimestamp(moment, zone).strftime(form)

    html = _TEMPLATES.get_template(template).render(
        {"simulated": False} | values, when=when, zone=zone, path=request.path
    )
    return web.Response(text=html, status=status, content_type="text/html", headers={"Cache-Control": "no-store"})


def download(name: str, text: str) -> web.Response:
    kind = "text/csv" if name.endswith(".csv") else "application/jsonl"
    return web.Response(text=text, content_type=kind, headers={"Content-Disposition": f'attachment; filename="{name}"'})


async def form_of(request: web.Request) -> defaultdict[str, str]:
    """A form's text fields. One that it lacks is empty."""
    fields = (await request.post()).items()
    return defaultdict(str, {name: value.replace("\r\n", "\n") for name, value in fields if isinstance(value, str)})


def scope_of(request: web.Request) -> Scope:
    return Scope(**{name: request.query.get(name, "").strip() for name in SCOPE_FIELDS})


@web.middleware
async def errors_as_pages(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except SecondtakeError as error:
        status = 404 if isinstance(error, NotFound) else 400 if isinstance(error, InvalidRequest) else 503
        return page(request, "error.html", status, problem=str(error))
    except web.HTTPNotFound:
        return page(request, "error.html", 404, problem="There is no such page.")
