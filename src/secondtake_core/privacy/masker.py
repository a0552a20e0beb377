"""One request's personal values and their placeholders. It lives in memory, and only as long as the request."""

import bisect
import itertools
import json
from collections.abc import Iterator, Mapping, Sequence

from ahocorasick_rs import AhoCorasick, MatchKind

from secondtake_core.privacy.detection import Detector
from secondtake_core.privacy.english_names import short_forms_in_english
from secondtake_core.privacy.korean_names import short_forms_in_korean
from secondtake_core.privacy.placeholders import kind_of, labels_in, new_labels, placeholders
from secondtake_core.text.spans import Rewritten, Span, without_overlaps

# No value spans this, and no word before it names a number after it.
_BETWEEN_TEXTS = "\n\n\0\n\n"
_LONGEST_MENTION = 100


def find_in_all(detector: Detector, texts: Sequence[str], known: Sequence[tuple[str, str]] = ()) -> list[list[Span]]:
    """The values in each text. One that is recognised anywhere, or `known` with its kind, is found everywhere."""
    joined = _BETWEEN_TEXTS.join(texts)
    spans = detector.find(joined)
    kinds = {joined[span.start : span.end]: span.kind for span in reversed(spans)} | dict(known)
    spans = without_overlaps(spans + detector.not_public(joined, list(_mentions(joined, kinds))))
    starts = list(itertools.accumulate((len(text) + len(_BETWEEN_TEXTS) for text in texts), initial=0))
    found: list[list[Span]] = [[] for _ in texts]
    for span in spans:
        # A task's own pattern may run from one text into the next.
        for index in range(bisect.bisect_right(starts, span.start) - 1, bisect.bisect_left(starts, span.end)):
            start, end = max(0, span.start - starts[index]), min(len(texts[index]), span.end - starts[index])
            if start < end:
                found[index].append(Span(start, end, span.kind))
    return found


def _mentions(text: str, kinds: dict[str, str]) -> Iterator[Span]:
    names = [value for value, kind in kinds.items() if kind == "name"]
    short_forms = {
        form: "name" for name in names for form in (*short_forms_in_english(name), *short_forms_in_korean(name))
    }
    # A longer value is found by its shape wherever it stands, and would make the automaton slow to build.
    values = [(value, kind) for value, kind in (short_forms | kinds).items() if 1 < len(value) <= _LONGEST_MENTION]
    if not values:
        return
    search = AhoCorasick([value for value, _ in values], MatchKind.LeftmostLongest)
    for index, start, end in search.find_matches_as_indexes(text):
        value, kind = values[index]
        # Particles follow a Korean name with no space, so only one of two syllables needs a word's end.
        ends = not _joins(value[-1], text[end : end + 1]) or (
            not value[-1].isascii() and (len(value) > 2 or text[end] in "씨님야아은는이가을를의도랑에한")
        )
        if ends and not _joins(value[0], text[max(0, start - 1) : start]):
            yield Span(start, end, kind)


def _joins(edge: str, neighbour: str) -> bool:
    """Whether the two characters belong to one word or one number."""
    if edge.isdigit():
        return neighbour.isdigit()
    return neighbour.isalpha() and edge.isalpha() and ("가" <= neighbour <= "힣") == ("가" <= edge <= "힣")


class Masker:
    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._unused: dict[str, Iterator[str]] = {}
        self._labels: dict[str, str] = {}
        self._values: dict[str, str] = {}

    @property
    def values(self) -> Mapping[str, str]:
        """Those that it restores, by label."""
        return self._values

    def known(self) -> list[tuple[str, str]]:
        """Each value that it has masked, with its kind."""
        return [(value, kind_of(label)) for value, label in self._labels.items()]

    def avoid(self, texts: Sequence[str]) -> None:
        """A placeholder whose spelling is already in one of `texts` is never given out, so it restores to nothing."""
        self._taken |= labels_in("\n".join(texts))

    def learn(self, label: str, value: str) -> None:
        """Restores a placeholder that an earlier request's masker gave out."""
        self._values[label] = value

    def masked(self, text: str, spans: Sequence[Span]) -> Rewritten:
        edits = [(span.start, span.end, f"[{self._label(text[span.start : span.end], span.kind)}]") for span in spans]
        return Rewritten(text, edits)

    def with_known_values_masked(self, text: str) -> Rewritten:
        mentions = _mentions(text, dict.fromkeys(self._labels, ""))
        return self.masked(text, list(mentions))

    def withhold(self, labels: set[str]) -> None:
        """These stay placeholders from now on."""
        for label in labels:
            self._values.pop(label, None)

    def restored(self, text: str, in_json: bool = False) -> str:
        if not self._values:
            return text
        found = [(match, self._values[label]) for match, label in placeholders(text) if label in self._values]
        edits = [
            (*match.span(), json.dumps(value, ensure_ascii=False)[1:-1] if in_json else value) for match, value in found
        ]
        return Rewritten(text, edits).text

    def _label(self, value: str, kind: str) -> str:
        if value not in self._labels:
            unused = self._unused.setdefault(kind, new_labels(kind))
            label = self._labels[value] = next(label for label in unused if label not in self._taken)
            self._values[label] = value
        return self._labels[value]
