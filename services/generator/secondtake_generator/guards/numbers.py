"""The `number` guard: figures in an answer that no input holds and that the answer does not work out."""

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from typing import cast

from secondtake_core.text.citations import prose_only
from secondtake_core.text.figures import UNITS, Figure, figures
from secondtake_core.text.folding import plain_form
from secondtake_core.text.spans import Span

_Date = tuple[int | None, int | None, int | None]

# Numbers that count the answer's own parts, point at a source, state a scale or belong to a name.
_NOT_A_CLAIM_BEFORE = re.compile(
    r"(?:\b(?:step|passage|document|doc|source|option|method|tip|part|review(?:er)?|question|문서|자료)s? ?#?(?:\d{1,2}(?:, |,? and | & ))*"
    r"|(?<![A-Za-z])(?!usd|krw|eur|gbp|jpy|x\Z)[A-Z]{1,5}|[A-Z]{3}-|://\S*)\Z",
    re.I | re.A,
)
_OUT_OF = re.compile(r"(?:out of (?:a possible )?|\d/)\Z")
_NOT_A_CLAIM_AFTER = re.compile(r"단계|번째|번 문서|가지|인당|인분|점 만점| (?:words|steps)\b")
_EVERY_DAY = re.compile(r"(?:7|seven) days (?:a|of the|per) week|24/7|(?<=24/)7", re.I)
_LIST_NUMBER = re.compile(r"(?:^[ \t*#>-]{0,12}|[.:;!?] |\()\d{1,2}(?=[.)](?!\d))", re.M)
# In a source, the numbers of its own lines and parts.
_LABEL = re.compile(r"^[ \t*#>-]{0,12}\d{1,2}(?=[.)] )|\b(?:[Ss]tep|[Pp]assage|[Dd]ocument) \d{1,2}\b", re.M)
_ADDS = re.compile(
    r"[=+]| [-−] |total|sum|together|difference|more|less|fewer|remain|left|leav|short|need|so\b|남|더|합|총|차이|부족|모두|므로|따라서|빼"
)
_HEDGE = re.compile(
    r"(?:about|around|approximately|roughly|nearly|almost|over|more than|under|less than|약|대략|거의|~) ?\$?\Z", re.I
)
_MULTIPLIES = re.compile(r"[×*÷/%]|\bx\b|times|each|per\b|total|divid|곱|나누|씩|총")
# How many figures around one can be the two that it is worked out from.
_NEIGHBOURS = 4


class Sources:
    """The figures of a request's inputs. They are read only if an answer has a figure to check."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts

    @cached_property
    def _known(self) -> dict[str, set[object]]:
        known: dict[str, set[object]] = {"quantity": set(), "time": set(), "date": set(), "counted": set()}
        text = plain_form("\n".join(self._texts)).text
        for vulgar, fraction in (("½", " 1/2"), ("¼", " 1/4"), ("¾", " 3/4")):
            text = text.replace(vulgar, fraction)
        labels = {match.end() for match in _LABEL.finditer(text)}
        for figure in (figure for figure in figures(text) if figure.end not in labels):
            known[figure.kind].update(figure.readings)
            known["counted"].add((figure.readings[0], figure.unit))
            written = text[figure.start : figure.end]
            if figure.kind == "date":
                # An answer may give any part of a date.
                for year, month, day in cast(tuple[_Date, ...], figure.readings):
                    known["date"].update(itertools.product((year, None), (month, None), (day, None)))
                    known["quantity"].add(year)
            elif "/" in written or (figure.kind == "time" and written.isdigit()):
                known["quantity"].update(map(Decimal, re.findall(r"\d+", written)))
        # 3/2 may be a date, 3.2 a time, and a figure may have run into the one before it.
        for month, day in re.findall(r"(?<![\d./])(\d\d?)[/.] ?(\d\d?)(?![\d/])", text):
            known["date"].add((None, int(month), int(day)))
        return known

    @cached_property
    def _quantities(self) -> list[Decimal]:
        return sorted(Decimal(value) for value in self._known["quantity"] if isinstance(value, Decimal | int))

    def support(self, figure: Figure, text: str) -> bool:
        known = self._known
        if not known[figure.kind].isdisjoint(figure.readings):
            # 14 days do not support 14 books. A figure with no unit that we know supports any.
            units = {unit for unit in (None, *UNITS) if (figure.readings[0], unit) in known["counted"]}
            return not (figure.unit and units) or not units.isdisjoint((None, figure.unit))
        written, after = text[figure.start : figure.end], text[figure.end : figure.end + 9]
        if figure.kind == "date":
            year, month, day = cast(_Date, figure.readings[0])
            # The year may be given apart, as in a title.
            return year in known["quantity"] and (None, month, day) in known["date"] and not self._dated(month, day)
        if figure.kind == "time":
            # "Open 9 to 5", where the source does not say that these are hours.
            return not known["time"] and all(
                Decimal(part) in known["quantity"] for part in re.findall(r"[1-9]\d*", written)
            )
        value = cast(Decimal, figure.readings[0])
        if after.startswith(("%", " percent", "퍼센트")) and value / 100 in known["quantity"]:
            return True
        if re.match(r" ?(?:°|degrees )[CF]", text[figure.end : figure.end + 12]):
            # The same temperature on the other scale, as recipes round it.
            return self._has_near(value * 9 / 5 + 32, Decimal(5)) or self._has_near((value - 32) * 5 / 9, Decimal(3))
        if "/" in written:
            return all(Decimal(part) in known["quantity"] for part in re.findall(r"\d+", written))
        a_day = after.startswith(("일", "st", "nd", "rd", "th")) or re.search(
            r"\d(?:일)? ?(?:[-–~]|to|and) ?\Z", text[max(0, figure.start - 7) : figure.start]
        )
        if a_day and (None, None, value) in known["date"]:
            return True
        return self._rounds_to(value, hedged=bool(_HEDGE.search(text[max(0, figure.start - 16) : figure.start])))

    def _dated(self, month: int | None, day: int | None) -> bool:
        """Whether a source gives this day with a year of its own."""
        return any(year and (m, d) == (month, day) for year, m, d in cast(set[_Date], self._known["date"]))

    def _rounds_to(self, value: Decimal, hedged: bool) -> bool:
        """1.2 million for 1,234,567, and "about 4,000" for 3,950; but not 4 for 4.4 unless it says "about"."""
        exponent = cast(int, (value.normalize() if hedged else value).as_tuple().exponent)
        if exponent == 0 and not hedged:
            return False
        return self._has_near(value, min(Decimal(10) ** exponent / 2, value / (10 if hedged else 25)))

    def _has_near(self, value: Decimal, margin: Decimal) -> bool:
        index = bisect.bisect_left(self._quantities, value - margin)
        return index < len(self._quantities) and self._quantities[index] <= value + margin


def unsupported_figures(answer: str, sources: Sources) -> Iterator[Span]:
    plain = plain_form(answer)
    text = prose_only(plain.text)
    list_numbers = {match.end() for match in _LIST_NUMBER.finditer(text)}
    claims = [one for one in figures(text) if one.end not in list_numbers and _is_a_claim(one, text)]
    supported = [sources.support(figure, text) for figure in claims]
    for index, figure in enumerate(claims):
        around = range(max(0, index - _NEIGHBOURS), min(len(claims), index + _NEIGHBOURS + 1))
        if not supported[index]:
            supported[index] = _is_worked_out(figure, [claims[other] for other in around if supported[other]], text)
        if not (supported[index] or figure.casual):
            yield plain.in_original(Span(figure.start, figure.end, figure.kind))


def _is_a_claim(figure: Figure, text: str) -> bool:
    if figure.kind != "quantity":
        return True
    before = text[max(0, figure.start - 40) : figure.start]
    if figure.readings[0] in (5, 10, 100) and _OUT_OF.search(before):
        return False
    if _EVERY_DAY.match(text, figure.start):
        return False
    return not (_NOT_A_CLAIM_BEFORE.search(before) or _NOT_A_CLAIM_AFTER.match(text, figure.end))


def _is_worked_out(figure: Figure, given: Sequence[Figure], text: str) -> bool:
    """Whether it is the sum, difference or shown product of two figures that stand near it."""
    near = [one for one in given if one.kind == figure.kind == "quantity" and abs(one.start - figure.start) < 120]
    for first, second in itertools.combinations(near, 2):
        a, b = cast(Decimal, first.readings[0]), cast(Decimal, second.readings[0])
        # Among small numbers a sum is often there by chance, so the words must show that one is meant.
        around = text[max(0, min(first.start, figure.start) - 12) : max(second.end, figure.end) + 16]
        results = [a + b, abs(a - b)] if _ADDS.search(around) else []
        if a and b and _MULTIPLIES.search(around):
            results += [a * b, a / b, b / a, a * b / 100]
        value = cast(Decimal, figure.readings[0])
        places = max(0, -cast(int, value.as_tuple().exponent))
        if any(abs(result - value) * 2 * 10**places <= (1 if places else 0) for result in results):
            return True
    return False
