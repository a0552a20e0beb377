"""Email addresses and API keys."""

from collections.abc import Iterator

import re2

from secondtake_core.text.spans import Span

_EMAIL = re2.compile(r"[\p{Latin}0-9][\p{Latin}0-9._%+'-]*(?:@|%40)(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}")
_KEY = re2.compile(
    r"\b(?:sk-[\w-]{20,}|[sr]k_(?:live|test)_\w{16,}|A[KS]IA[A-Z0-9]{16}|gh[opsur]_\w{30,}|github_pat_\w{30,}"
    r"|glpat-[\w-]{20,}|xox[abeprs]-[\w-]{10,}|AIza[\w-]{30,}|hf_[A-Za-z0-9]{30,}|npm_[A-Za-z0-9]{30,}"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=\\]*(?:-----END [A-Z ]*PRIVATE KEY-----)?"
)
_NAMED_KEY = re2.compile(
    r"(?i)(?:api[ _-]?(?:key|키)|(?:secret|access)[ _-]?(?:key|token)|client[ _-]secret|bearer)"
    r"""(?:[\s"':=는은]|\bis\b){1,6}([\w+/.=-]{15,}[\w=])"""
)


def find_contacts(text: str) -> Iterator[Span]:
    if "@" in text or "%40" in text:
        yield from (Span(match.start(), match.end(), "email") for match in _EMAIL.finditer(text))
    yield from (Span(match.start(), match.end(), "api_key") for match in _KEY.finditer(text))
    for match in _NAMED_KEY.finditer(text):
        # With no digit it is the name of a variable, such as YOUR_API_KEY_HERE.
        if any(map(str.isdigit, match[1])):
            yield Span(match.start(1), match.end(1), "api_key")
