"""A Markdown or text file as passages that can be found and cited one by one."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePath

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from secondtake.v1.inputs_pb2 import Document

_LONGEST_PASSAGE = 1500
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.S | re.M)
_HEADING = re.compile(r"#{1,6} +(.+)")


@dataclass(frozen=True)
class Passage:
    document: Document
    # From the front matter, folded. A passage passes a filter that it has no value for.
    labels: Mapping[str, frozenset[str]]

    def passes(self, filters: Mapping[str, str]) -> bool:
        return all(value in self.labels.get(name, (value,)) for name, value in filters.items())


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()


def passages_of(name: str, text: str) -> list[Passage]:
    """Raises ValueError for front matter that cannot be read: without it, a filter would let the file through."""
    # macOS saves Hangul file names in parts.
    name, text = unicodedata.normalize("NFC", name), unicodedata.normalize("NFC", text)
    fields, body = _front_matter(text)
    first_line = _HEADING.match(body.lstrip())
    title = fields.pop("title", [""])[0] or (first_line[1].strip() if first_line else PurePath(name).stem)
    url = fields.pop("url", [""])[0]
    labels = {key: frozenset(map(folded, values)) for key, values in fields.items()}
    return [
        Passage(
            Document(
                id=name if number == 1 else f"{name}#{number}",
                title=title if heading in ("", title) else f"{title}: {heading}",
                text=piece,
                url=url,
            ),
            labels,
        )
        for number, (heading, piece) in enumerate(_pieces(body), 1)
    ]


def _front_matter(text: str) -> tuple[dict[str, list[str]], str]:
    if not (match := _FRONT_MATTER.match(text)):
        return {}, text
    try:
        # The base loader keeps every value as it was typed: 2027, no and 1.10 are all text.
        fields = YAML(typ="base").load(match[1]) or {}
    except YAMLError:
        raise ValueError("its front matter is not valid YAML; put a value that holds a colon in quotes") from None
    if not isinstance(fields, dict):
        # Two horizontal rules.
        return {}, text
    lists = {folded(str(key)): value if isinstance(value, list) else [value] for key, value in fields.items() if value}
    return {key: list(map(str, values)) for key, values in lists.items()}, text[match.end() :]


def _pieces(body: str) -> Iterator[tuple[str, str]]:
    """Runs of whole paragraphs, each with the heading that it begins under."""
    heading = begun_under = piece = ""
    for paragraph in _paragraphs(body):
        match = _HEADING.match(paragraph)
        # A short section shares a passage with the next.
        if piece and len(piece) + len(paragraph) > (_LONGEST_PASSAGE // 3 if match else _LONGEST_PASSAGE):
            yield begun_under, piece
            piece = ""
        heading = match[1].strip() if match else heading
        begun_under, piece = (begun_under, f"{piece}\n\n{paragraph}") if piece else (heading, paragraph)
    if piece:
        yield begun_under, piece


def _paragraphs(body: str) -> Iterator[str]:
    for paragraph in filter(None, map(str.strip, re.split(r"\n\s*\n|\n(?=#{1,6} )", body))):
        for line in [paragraph] if len(paragraph) <= _LONGEST_PASSAGE else paragraph.splitlines():
            yield from [line] if len(line) <= _LONGEST_PASSAGE else textwrap.wrap(line, _LONGEST_PASSAGE)
