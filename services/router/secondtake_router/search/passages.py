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
_KEY = re.compile(r"^([^\W\d][\w -]{0,40}):(?!//) ?", re.M)
# A code fence, or else lines up to an empty one, a heading or a fence.
_BLOCK = re.compile(r"^```(?s:.*?)\n```.*|^.*\S.*(?:\n(?!#{1,6} |```).*\S.*)*", re.M)
_TABLE_HEADER = re.compile(r"^\|.{1,400}\n\|[-:| ]{1,400}$", re.M)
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
    match = _FRONT_MATTER.match(text)
    # Otherwise they are two horizontal rules.
    if not (match and _KEY.search(match[1])):
        return {}, text
    try:
        # The base loader keeps every value as it was typed: 2027, no and 1.10 are all text.
        fields = YAML(typ="base").load(_KEY.sub(r"\1: ", match[1]))
    except YAMLError as error:
        cause = str(getattr(error, "problem", "")).split(" with value")[0]
        raise ValueError(f"its front matter is not valid YAML ({cause}); a value with a colon needs quotes") from None
    values = {folded(str(key)): value for key, value in fields.items() if value} if isinstance(fields, dict) else {}
    return {key: _listed(value) for key, value in values.items()}, text[match.end() :]


def _listed(value: object) -> list[str]:
    """People leave out a list's brackets, so `2026, 2027` is each year, after the whole."""
    return list(map(str, value)) if isinstance(value, list) else [str(value), *str(value).split(",")]


def _pieces(body: str) -> Iterator[tuple[str, str]]:
    """Runs of whole paragraphs, each with the heading that it begins under."""
    heading = begun_under = piece = ""
    for paragraph in (part for block in _BLOCK.findall(body) for part in _cut(block.strip())):
        match = _HEADING.match(paragraph)
        # A short section shares a passage with the next.
        if piece and len(piece) + len(paragraph) > (_LONGEST_PASSAGE // 3 if match else _LONGEST_PASSAGE):
            yield begun_under, piece
            piece = ""
        heading = match[1].strip() if match else heading
        begun_under, piece = (begun_under, f"{piece}\n\n{paragraph}") if piece else (heading, paragraph)
    if piece:
        yield begun_under, piece


def _cut(paragraph: str) -> Iterator[str]:
    """In parts that fit a passage. Each part of a table has the table's header."""
    table = _TABLE_HEADER.search(paragraph) if len(paragraph) > _LONGEST_PASSAGE else None
    part = ""
    for line in paragraph.splitlines():
        for run in [line] if len(line) <= _LONGEST_PASSAGE else textwrap.wrap(line, _LONGEST_PASSAGE):
            if part and len(part) + len(run) > _LONGEST_PASSAGE:
                yield part
                part = table[0] if table and run.startswith("|") else ""
            part = f"{part}\n{run}" if part else run
    yield part
