"""Every personal value in a text."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import re2
from ahocorasick_rs import AhoCorasick, MatchKind

from secondtake_core.privacy.contacts import find_contacts
from secondtake_core.privacy.english_names import find_english_names
from secondtake_core.privacy.korean_names import find_korean_names
from secondtake_core.privacy.numbers import find_numbers
from secondtake_core.text.folding import plain_form
from secondtake_core.text.spans import Span, without_overlaps

# "phone" is a landline or an office's number, which a document may show to anyone; "mobile" is someone's own.
KINDS = (
    *("resident_id", "foreigner_id", "student_id", "ssn", "passport"),
    *("phone", "mobile", "email", "card", "bank_account", "api_key", "name"),
)


def compile_pattern(pattern: str) -> Any:
    """A user's pattern, for RE2, which cannot be made slow. Raises ValueError."""
    options = re2.Options()
    options.log_errors = False
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        raise ValueError(f"not an RE2 pattern: {error.args[0].decode(errors='replace')}") from None
    if compiled.search(""):
        raise ValueError("matches the empty text")
    return compiled


class Detector:
    def __init__(self, patterns: Mapping[str, str] | None = None, public: Iterable[str] = ()) -> None:
        self._patterns = [(kind, compile_pattern(pattern)) for kind, pattern in sorted((patterns or {}).items())]
        phrases = [_lowered(plain_form(phrase).text) for phrase in public if phrase.strip()]
        self._public = AhoCorasick(phrases, MatchKind.LeftmostLongest) if phrases else None
        self._public_numbers = {_national_digits(phrase) for phrase in phrases} - {""}

    def find(self, text: str, names: bool = True) -> list[Span]:
        """In order, and apart."""
        plain = plain_form(text)
        # A task's own kinds come first, so that they win where a built-in one matches the same text.
        spans = [
            Span(match.start(min(1, pattern.groups)), match.end(min(1, pattern.groups)), kind)
            for kind, pattern in self._patterns
            for match in pattern.finditer(plain.text)
        ]
        spans = [span for span in spans if span.start < span.end]
        spans += [*find_contacts(plain.text), *find_numbers(plain.text)]
        if names:
            spans += [*find_korean_names(plain.text), *find_english_names(plain.text)]
        return without_overlaps(map(plain.in_original, self.not_public(plain.text, spans)))

    def not_public(self, text: str, spans: list[Span]) -> list[Span]:
        """The spans that are neither inside a public phrase nor a public number written another way."""
        if not (self._public and spans):
            return spans
        public = bytearray(len(text))
        for _, start, end in self._public.find_matches_as_indexes(_lowered(text)):
            public[start:end] = b"\1" * (end - start)
        return [
            span
            for span in spans
            if 0 in public[span.start : span.end]
            and _national_digits(text[span.start : span.end]) not in self._public_numbers
        ]


def _lowered(text: str) -> str:
    # The one letter whose lower case is longer would shift every position after it.
    return text.replace("İ", "i").lower()


def _national_digits(value: str) -> str:
    """A number's digits without a Korean or North American prefix. Empty for anything but a number."""
    return re.sub(r"^\+(?:82|1)|\D", "", value).lstrip("0") if re.fullmatch(r"[-+.() \d]{7,}", value) else ""


DEFAULT_DETECTOR = Detector()
