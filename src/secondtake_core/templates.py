"""Step templates: sandboxed Jinja, in which a value is only ever printed and never evaluated."""

from collections.abc import Mapping
from functools import lru_cache
from types import BuiltinMethodType
from typing import Any

import jinja2
import jinja2.meta
import msgspec
from jinja2 import nodes
from jinja2.filters import sync_do_join
from jinja2.sandbox import ImmutableSandboxedEnvironment


class _Environment(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        # `order.items` means the data under "items", not the method that every dict has.
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


def printed_json(value: object, indent: int = 0) -> str:
    # `str` raises the error that names a missing variable, where that is what the encoder met.
    return msgspec.json.format(msgspec.json.encode(value, enc_hook=str), indent=indent).decode()


def _printed(value: object) -> object:
    if isinstance(value, BuiltinMethodType):
        # `user.title` found the method of a string, where the template's author expected data.
        raise jinja2.UndefinedError(f"{value.__name__!r} is undefined")
    return printed_json(value) if value is None or isinstance(value, dict | list | bool) else value


_environment = _Environment(undefined=jinja2.StrictUndefined, finalize=_printed, trim_blocks=True, lstrip_blocks=True)
# Jinja's own is made for HTML: it sorts keys and writes Korean as \uXXXX.
_environment.filters["tojson"] = printed_json


@jinja2.pass_eval_context
def _joined(context: Any, value: Any, *arguments: Any, **named: Any) -> str:
    """A text where a list was expected is one item, and not a list of letters."""
    return value if isinstance(value, str) else sync_do_join(context, value, *arguments, **named)


_environment.filters["join"] = _joined


@lru_cache(maxsize=1024)
def _compiled(source: str) -> jinja2.Template:
    return _environment.from_string(source)


@lru_cache(maxsize=1024)
def names_in(source: str) -> frozenset[str]:
    """The variables that a template reads. Raises ValueError when it is not a template."""
    try:
        _compiled(source)
        return frozenset(jinja2.meta.find_undeclared_variables(_environment.parse(source)))
    except jinja2.TemplateSyntaxError as error:
        raise ValueError(f"line {error.lineno} of the template: {error.message}") from None


def required_names(source: str) -> frozenset[str]:
    """The variables that a template reads with no `default` and no `is defined`."""
    guards = _environment.parse(source).find_all((nodes.Filter, nodes.Test))
    optional = {
        guard.node.name
        for guard in guards
        if guard.name in ("default", "d", "defined", "undefined") and isinstance(guard.node, nodes.Name)
    }
    return names_in(source) - optional


def render(source: str, values: Mapping[str, object]) -> str:
    return _compiled(source).render(values).strip() if source else ""
