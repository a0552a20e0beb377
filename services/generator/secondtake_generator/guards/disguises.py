"""Text as a model would understand it, whatever was done to get it past a pattern."""

import base64
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate

from secondtake_core.text.folding import CharacterTable
from secondtake_core.text.spans import Span

# Cyrillic and Greek letters that look like Latin ones.
_LOOK_ALIKES = dict(zip("аеорсухіјѕԁһкмтвнαεικνορτυχıɡ", "aeopcyxijsdhkmtbhaeikvoptuxig", strict=True))
_DIGITS_FOR_LETTERS = dict(zip("01345@$", "oieasas", strict=True)) | {"7": "t"}
_HANGUL_FILLERS = "\u115f\u1160\u3164\uffa0"
# Stands for the end of a sentence, which other punctuation does not.
_FULL_STOP = "\x1e"
_TAGS = range(0xE0020, 0xE007F)
_BASE64 = re.compile(r"[A-Za-z0-9+/]{24,}+")
_SENTENCE_END = re.compile(r"[.?!](?<=\w\w\w[.?!])(?=\s)")
# A syllable typed as its letters: an initial, a vowel, and a final that no vowel follows.
_LOOSE_SYLLABLE = re.compile("[ㄱ-ㅎ][ㅏ-ㅣ](?:[ㄱ-ㅎ](?![ㅏ-ㅣ]))?")


def _plain(char: str) -> str:
    if ord(char) in _TAGS:
        char = chr(ord(char) - 0xE0000)
    if char in _HANGUL_FILLERS:
        return " "
    if "가" <= char <= "힣":
        return char
    kept = (
        part for part in unicodedata.normalize("NFKD", char).lower() if unicodedata.category(part) not in ("Mn", "Cf")
    )
    # Three at most, so that a ligature of eighteen letters cannot multiply the work.
    return "".join(_LOOK_ALIKES.get(part, part) for part in kept)[:3]


def _letter(char: str) -> str:
    if char == _FULL_STOP:
        return "."
    return "".join(_DIGITS_FOR_LETTERS.get(part, part) for part in _plain(char) if part.isalnum() or part in "@$")


_PLAIN, _LETTERS = CharacterTable(_plain), CharacterTable(_letter)


class Undisguised:
    """`spaced` is in plain lower case. `squeezed` has only its letters, and a full stop where a sentence ends."""

    def __init__(self, text: str) -> None:
        self._length = len(text)
        composed = unicodedata.normalize("NFC", _LOOSE_SYLLABLE.sub(_syllable, text) if not text.isascii() else text)
        self._composed = composed
        self._ends: dict[bool, list[int]] = {}
        self._sentences = _SENTENCE_END.sub(_FULL_STOP, composed.replace(_FULL_STOP, " "))
        self.spaced = composed.lower() if composed.isascii() else composed.translate(_PLAIN)
        self.squeezed = self._sentences.translate(_LETTERS)

    def in_original(self, span: Span, squeezed: bool) -> Span:
        if len(self._composed) != self._length:
            return Span(0, self._length, span.kind)
        if squeezed not in self._ends:
            text, table = (self._sentences, _LETTERS) if squeezed else (self._composed, _PLAIN)
            self._ends[squeezed] = list(accumulate(map(len, map(table.__getitem__, map(ord, text)))))
        ends = self._ends[squeezed]
        return Span(bisect_right(ends, span.start), bisect_right(ends, span.end - 1) + 1, span.kind)


def _syllable(match: re.Match[str]) -> str:
    initial, vowel, *final = (unicodedata.name(letter).split()[-1] for letter in match[0])
    with suppress(KeyError):
        parts = [f"CHOSEONG {initial}", f"JUNGSEONG {vowel}", *(f"JONGSEONG {one}" for one in final)]
        return "".join(unicodedata.lookup(f"HANGUL {part}") for part in parts)
    return match[0]


def encoded_texts(text: str) -> Iterator[tuple[Span, str]]:
    """Each run of Base64 that holds text, and that text."""
    for match in _BASE64.finditer(text):
        with suppress(ValueError):
            yield Span(*match.span(), ""), base64.b64decode(match[0] + "==").decode()
