"""BM25 over a folder's files, as they were at one moment."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import bm25s
import numpy as np

from secondtake.v1.inputs_pb2 import Document
from secondtake_core.errors import SetupError
from secondtake_core.text.words import content_words
from secondtake_router.search.passages import Passage, folded, passages_of

_SUFFIXES = (".md", ".markdown", ".txt")
_HANGUL = re.compile("[가-힣]{2,}")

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
        content = "\0".join(f"{name}\0{file.digest}" for name, file in files.items() if file.passages)
        self.version = hashlib.sha256(content.encode()).hexdigest()[:16]
        self._passages = [passage for file in files.values() for passage in file.passages]
        self._bm25 = bm25s.BM25()
        # It cannot index a passage with no words.
        self._bm25.index([terms or [" "] for file in files.values() for terms in file.terms], show_progress=False)

    def search(self, query: str, filters: Mapping[str, str], limit: int) -> list[Document]:
        """The passages that share a word with the query, best first."""
        if not (terms := list(dict.fromkeys(_terms(folded(query))))):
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


def index_of(folder: Path, earlier: Index | None = None, on_fault: Callable[[SetupError], None] | None = None) -> Index:
    """`earlier` itself if no file has changed. Raises SetupError, naming the file and the cause.

    With `on_fault`, a file that cannot be read is reported there, once, and keeps the passages that it had.
    """
    known, files = earlier.files if earlier else {}, {}
    try:
        stamps = sorted(_stamps(str(folder)))
    except OSError as error:
        raise SetupError(f"{error.filename}: {error.strerror}") from None
    for name, stamp in stamps:
        before = known.get(name, _File((0, 0, 0), "", [], []))
        try:
            files[name] = before if before.stamp == stamp else _read(folder, name, stamp)
        except SetupError as error:
            if on_fault is None:
                raise
            on_fault(error)
            files[name] = replace(before, stamp=stamp)
    if not any(file.passages for file in files.values()):
        raise SetupError(f"{folder}: has no {', '.join(_SUFFIXES)} file with text in it")
    return earlier if earlier and files == known else Index(files)


def _stamps(folder: str, prefix: str = "") -> Iterator[tuple[str, _Stamp]]:
    with os.scandir(folder) as entries:
        # Hidden files, and the lock files of editors.
        for entry in (entry for entry in entries if not entry.name.startswith((".", "~$"))):
            if entry.is_dir():
                yield from _stamps(entry.path, f"{prefix}{entry.name}/")
            elif entry.name.lower().endswith(_SUFFIXES) and entry.is_file():
                stat = entry.stat()
                yield prefix + entry.name, (stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size)


def _read(folder: Path, name: str, stamp: _Stamp) -> _File:
    try:
        text = (folder / name).read_text("utf-8-sig")
        passages = passages_of(name, text)
    except OSError as error:
        raise SetupError(f"{folder / name}: {error.strerror}") from None
    except UnicodeEncodeError:
        raise SetupError(f"{folder}: the name of {name!a} is not UTF-8; rename it") from None
    except UnicodeDecodeError:
        raise SetupError(f"{folder / name}: is not UTF-8; save it as UTF-8") from None
    except ValueError as error:
        raise SetupError(f"{folder / name}: {error}") from None
    terms = [_terms(f"{one.document.title} {one.document.text}") for one in passages]
    return _File(stamp, hashlib.sha256(text.encode()).hexdigest(), passages, terms)


def _terms(text: str) -> list[str]:
    """Korean joins words with no space, so each pair of syllables is a term too: 졸업요건 then finds 졸업 요건."""
    return content_words(text, whole=True) + [pair for word in _HANGUL.findall(text) for pair in _pairs(word)]


@lru_cache(maxsize=100_000)
def _pairs(word: str) -> list[str]:
    # With a syllable to spare, since the end of 강의 or 평가 looks like a particle.
    kept = [word[: len(stem) + 1] for stem in content_words(word, whole=True)]
    return [one[at : at + 2] for one in kept for at in range(len(one) - 1)]
