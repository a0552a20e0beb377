"""Undoing the ways in which the same text can be typed, so that patterns need know only one."""

import re
import unicodedata
from collections.abc import Callable

from secondtake_core.text.spans import Rewritten

INVISIBLE = "\u00ad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff"
_UNUSUAL = re.compile(
    f"[{INVISIBLE}]+"
    # Odd spaces and dashes, full-width and styled letters and digits, and Hangul or accents typed in parts.
    "|[\u00a0\u2000-\u200a\u2010-\u2013\u202f\u2212\u3000\uff01-\uff5e\U0001d400-\U0001d7ff]+"
    "|[\u1100-\u11ff]+|[A-Za-z][\u0300-\u0333]+"
)
# A class alone is searched several times faster than the alternatives above.
_ANY_UNUSUAL = re.compile(
    f"[{INVISIBLE}\u00a0\u0300-\u0333\u1100-\u11ff\u2000-\u2013\u202f\u2212\u3000\uff01-\uff5e\U0001d400-\U0001d7ff]"
)
_DASHES = str.maketrans("\u2010\u2011\u2012\u2013\u2212", "-----")
_PIECE = re.compile(f"[{INVISIBLE}]+|[\u1100-\u1112][\u1161-\u1175][\u11a8-\u11c2]?|[A-Za-z][\u0300-\u0333]+|.", re.S)


def plain_form(text: str) -> Rewritten:
    """With invisible characters gone, and full-width and decomposed ones in their usual form."""
    if text.isascii() or not _ANY_UNUSUAL.search(text):
        return Rewritten(text, ())
    pieces = (piece for run in _UNUSUAL.finditer(text) for piece in _PIECE.finditer(text, *run.span()))
    return Rewritten(text, ((*piece.span(), _plain(piece[0])) for piece in pieces))


def _plain(piece: str) -> str:
    invisible = unicodedata.category(piece[0]) in ("Cf", "Mn", "Cn")
    return "" if invisible else unicodedata.normalize("NFKC", piece).translate(_DASHES)


class CharacterTable(dict[int, str]):
    """For `str.translate`: works out each character's replacement when it is first met."""

    def __init__(self, replacement: Callable[[str], str]) -> None:
        self._replacement = replacement

    def __missing__(self, code: int) -> str:
        self[code] = self._replacement(chr(code))
        return self[code]
