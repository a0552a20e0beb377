"""BM25 over a folder's files, as they were at one moment."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import bm25s
import numpy as np

from secondtake.v1.inputs_pb2 import Document
from secondtake_core.errors import SetupError
from secondtake_core.text.words import content_words
from secondtake_router.search.passages import Passage, folded, passages_of

_SUFFIXES = (".md", ".markdown", ".txt")

_Stamp = tuple[int, int, int]


@dataclass(frozen=True)
class _File:
    stamp: _Stamp
    digest: str
    passages: list[Passage]
    terms: list[list[str]]


class Index:
    def __init__(self, files: dict[str, _File]) -> None:
        self.files = files
        content = "\0".join(f"{name}\0{file.digest}" for name, file in files.items())
        self.version = hashlib.sha256(content.encode()).hexdigest()[:16]
        self._passages = [passage for file in files.values() for passage in file.passages]
        self._bm25 = bm25s.BM25()
        # It cannot index a passage with no words.
        self._bm25.index([terms or [" "] for file in files.values() for terms in file.terms], show_progress=False)

    def search(self, query: str, filters: Mapping[str, str], limit: int) -> list[Document]:
        """The passages that share a word with the query, best first."""
        if not (terms := list(dict.fromkeys(_terms(query)))):
            return []
        scores, found = self._bm25.get_scores(terms), list[Document]()
        wanted = {folded(name): folded(value) for name, value in filters.items() if value.strip()}
        matching = np.flatnonzero(scores > 0)
        for place in matching[np.argsort(-scores[matching], kind="stable")]:
            if (passage := self._passages[place]).passes(wanted):
                found.append(Document(score=round(float(scores[place]), 4)))
                found[-1].MergeFrom(passage.document)
                if len(found) == limit:
                    break
        return found


def index_of(folder: Path, earlier: Index | None = None) -> Index:
    """`earlier` itself if no file has changed. Raises SetupError, naming the file and the cause."""
    known = earlier.files if earlier else {}
    try:
        files = {
            name: known[name] if name in known and known[name].stamp == stamp else _read(folder, name, stamp)
            for name, stamp in sorted(_stamps(str(folder)))
        }
    except OSError as error:
        raise SetupError(f"{error.filename}: {error.strerror}") from None
    if not any(file.passages for file in files.values()):
        raise SetupError(f"{folder}: has no {', '.join(_SUFFIXES)} file with text in it")
    return earlier if earlier and files == known else Index(files)


def _stamps(folder: str, prefix: str = "") -> Iterator[tuple[str, _Stamp]]:
    with os.scandir(folder) as entries:
        # Hidden files, and the lock files of editors.
        for entry in (entry for entry in entries if not entry.name.startswith((".", "~$"))):
            if entry.is_dir():
                yield from _stamps(entry.path, f"{prefix}{entry.name}/")
            elif entry.name.lower().endswith(_SUFFIXES):
                stat = entry.stat()
                yield prefix + entry.name, (stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size)


def _read(folder: Path, name: str, stamp: _Stamp) -> _File:
    try:
        text = (folder / name).read_text("utf-8-sig")
        passages = passages_of(name, text)
    except UnicodeError:
        raise SetupError(f"{folder / name}: is not UTF-8; save it as UTF-8") from None
    except ValueError as error:
        raise SetupError(f"{folder / name}: {error}") from None
    terms = [_terms(f"{one.document.title} {one.document.text}") for one in passages]
    return _File(stamp, hashlib.sha256(text.encode()).hexdigest(), passages, terms)


def _terms(text: str) -> list[str]:
    """Korean joins words with no space, so each pair of syllables is a term too: 졸업요건 then finds 졸업 요건."""
    words = content_words(text, whole=True)
    joined = [word for word in words if len(word) > 2 and "가" <= word[0] <= "힣"]
    return words + [word[at : at + 2] for word in joined for at in range(len(word) - 1)]
