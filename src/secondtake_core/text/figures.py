"""Reading the quantities, dates and times of a text, by value."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from secondtake_core.text import numerals
from secondtake_core.text.numerals import DIGITS


@dataclass(frozen=True)
class Figure:
    start: int
    end: int
    kind: str
    # Whatever it can mean. A quantity: Decimals. A time: minutes after midnight.
    # A date: (year, month, day), each None if not given.
    readings: tuple[object, ...]
    # Small numbers in words are as often figures of speech, so an answer is not held to them.
    casual: bool = False
    # What a quantity counts, where that is one of `UNITS`.
    unit: str | None = None


_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|(?-i:May)|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?!\d)"
_MONTH_NUMBER = r"(?:1[0-2]|0?[1-9])"
_YEAR = r"(?:1[5-9]|20)\d\d(?!\d)"
_HOUR = r"(?:2[0-4]|[01]?\d)"
_HALF = r"[ap]\.?m\b\.?"
_KOREAN_HALF = "오전|오후|아침|낮|저녁|밤|새벽"
_UNIT = re.compile(
    r"[- ](?:percent|dollars?|cents?|won|euros?|pounds?|credits?|stars?|(?:business |working )?days?|weeks?|months?|years?"
    r"|semesters?|terms?|hours?|minutes?|seconds?|books?|courses?|classes|times|grams?|calories|miles?|inch(?:es)?|feet)\b",
    re.I,
)
UNITS = {
    "second": r"sec(?:ond)?s?\b|초",
    "minute": r"min(?:ute)?s?\b|분(?![의께이])",
    "hour": r"h(?:ou)?rs?\b|시간",
    "day": r"(?:business |working )?days?\b|일간",
    "week": r"weeks?\b|주",
    "month": r"months?\b|개월",
    "year": r"years?\b",
    "semester": r"semesters?\b|학기",
    "credit": r"credits?\b|학점",
    "book": r"books?\b|권",
    "percent": r"%|percent|퍼센트",
    "inch": r"inch(?:es)?\b",
    "foot": r"f(?:oo|ee)?t\b",
    "cup": r"cups?\b|컵",
    "spoon": r"(?:tablespoon|teaspoon|tbsp|tsp)s?\b",
    "gram": r"(?:g|grams?)\b|그램",
    "kilogram": r"kg\b|kilo(?:gram)?s?\b",
    "calorie": r"kcal|calories\b|칼로리",
}
# The first figure of a range has the unit of the second.
_UNIT_AFTER = re.compile(
    r"(?: ?(?:[-–~]|to|or) ?[\d.]{1,8})?[- ]?(?:"
    + "|".join(f"(?P<{unit}>{words})" for unit, words in UNITS.items())
    + ")",
    re.I | re.A,
)
_COUNTER = "(?:학기|학점|과목|시간|개월|주일|[권명번개달살장회잔끼곳주])"
_SINO_COUNTER = "(?:학점|학기|개월|퍼센트|칼로리|그램|[원년일명권회점분주])"
_AFTER_COUNTER = "(?=[^가-힣]|$|[은는이가을를의에도만과와로으입까부간씩째당])"


def _time(hour: int, minute: int, half: str | None) -> tuple[int, ...]:
    if half and hour <= 12:
        later = half[0] in "pP" or half in ("오후", "저녁") or (half == "낮" and hour not in (10, 11))
        later = later or (half == "밤" and 6 <= hour < 12)
        return ((hour % 12 + 12 * later) * 60 + minute,)
    both = (hour % 12, hour % 12 + 12) if 1 <= hour <= 12 else (hour % 24,)
    return tuple(one * 60 + minute for one in both)


def _clock(match: re.Match[str]) -> tuple[int, ...]:
    hour, minute, half = int(match["h"]), int(match["m"] or 0), match["half"] or match["before"]
    # 09:00 and 9:0 are how programs write the morning.
    exact = not half and (match["h"][0] == "0" or len(match["m"] or "00") == 1 or match["s"])
    return (hour % 24 * 60 + minute,) if exact else _time(hour, minute, half)


def _korean_clock(match: re.Match[str]) -> tuple[int, ...]:
    hour = int(match["h"] if match["h"].isdigit() else numerals.from_native_korean(match["h"]))
    return _time(hour, 30 if match["thirty"] else int(match["m"] or 0), match["half"])


def _date(match: re.Match[str]) -> tuple[object, ...]:
    parts = match.groupdict()
    month = int(parts["m"]) if parts["m"].isdigit() else _MONTHS.index(parts["m"][:3].lower()) + 1
    return ((int(parts["y"]) if parts.get("y") else None, month, int(parts["d"]) if parts.get("d") else None),)


def _either_order(match: re.Match[str]) -> tuple[object, ...]:
    first, second, year = int(match[1]), int(match[2]), int(match[3])
    return tuple((year + 2000 * (year < 100), *pair) for pair in ((first, second), (second, first)))


def _fraction(match: re.Match[str]) -> tuple[object, ...]:
    return (int(match[1] or 0) + Decimal(match[2]) / Decimal(match[3]),)


def _scaled(match: re.Match[str]) -> tuple[object, ...]:
    return (numerals.from_digits(match[1]).normalize() * Decimal(numerals.SCALES[match[2].lower()]).normalize(),)


def _korean(match: re.Match[str]) -> tuple[object, ...]:
    return (numerals.from_korean(match[0]).normalize(),)


def _english(match: re.Match[str]) -> tuple[object, ...]:
    value = numerals.from_english(match[0])
    return () if value is None else (value,)


_Read = Callable[[re.Match[str]], tuple[object, ...]]
_SMALL = "[십백천]"
# For each way of writing one: its kind, its pattern, and how to read it. The first that fits decides.
_FROM_A_DIGIT: list[tuple[str, str, _Read]] = [
    ("date", rf"(?P<y>{_YEAR})(?:[-/]|\. ?)(?P<m>{_MONTH_NUMBER})(?:[-/]|\. ?)(?P<d>{_DAY})", _date),
    ("date", rf"(?:(?P<y>{_YEAR})년 ?)?(?P<m>{_MONTH_NUMBER})월(?: ?(?P<d>{_DAY})일)?", _date),
    ("date", rf"({_DAY})/({_DAY})/({_YEAR}|\d\d(?!\d))", _either_order),
    ("date", rf"(?P<d>{_DAY})(?:st|nd|rd|th)? (?:of )?(?P<m>{_MONTH})(?:,? (?P<y>{_YEAR}))?", _date),
    ("time", rf"(?P<before>)(?P<h>{_HOUR})(?::(?P<m>[0-5]?\d)(?P<s>:\d\d)?(?!\d)|(?= ?{_HALF}))(?: ?(?P<half>{_HALF}))?", _clock),
    # The 9 of "9-11 am".
    ("time", rf"(?P<h>{_HOUR})(?P<m>)(?P<half>)(?P<thirty>)(?= ?(?:[-–~]|to|and|until) ?{_HOUR}(?::\d\d)? ?(?:{_HALF}|시(?!간)))", _korean_clock),
    ("time", rf"(?P<half>)(?P<h>{_HOUR})(?:시(?!간)| o'clock)(?: ?(?P<m>[0-5]?\d)분| ?(?P<thirty>반)(?![드납영]))?", _korean_clock),
    ("quantity", r"(?:(\d{1,3}) )?([1-7])/([2348])(?![\d/])", _fraction),
    ("quantity", rf"({DIGITS})(?: |(?=k))({'|'.join(numerals.SCALES)})\b", _scaled),
    ("quantity", rf"{DIGITS} ?(?:{_SMALL}?(?:만(?![큼점료])|억|조(?= ?[\d원달]))|{_SMALL})(?: ?{DIGITS}(?:{_SMALL}?[만억]|{_SMALL})){{0,6}}(?: ?{DIGITS}(?= ?원))?", _korean),
    ("quantity", DIGITS, lambda match: (numerals.from_digits(match[0]),)),
]  # fmt: skip
_FROM_A_WORD: list[tuple[str, str, _Read]] = [
    ("date", rf"(?P<m>{_MONTH})(?: (?P<d>{_DAY})(?:st|nd|rd|th)?(?![:\d])|(?=,? {_YEAR}))(?:,? (?P<y>{_YEAR}))?", _date),
    ("time", r"noon\b|정오", lambda _: (12 * 60,)),
    ("time", r"midnight\b|자정", lambda _: (0,)),
    ("time", rf"(?P<before>{_KOREAN_HALF}) ?(?P<h>{_HOUR}):(?P<m>[0-5]\d)(?P<s>)(?P<half>)", _clock),
    ("time", rf"(?:(?P<half>{_KOREAN_HALF}) ?|(?={numerals.NATIVE} 시))(?P<h>{_HOUR}|{numerals.NATIVE}) ?시(?![간험작설스])(?: ?(?P<m>[0-5]?\d)분| ?(?P<thirty>반)(?![드납영]))?", _korean_clock),
    ("quantity", rf"{numerals.ENGLISH}\b", _english),
    ("quantity", rf"{numerals.NATIVE}(?= ?{_COUNTER}{_AFTER_COUNTER})", lambda match: (numerals.from_native_korean(match[0]),)),
    ("quantity", rf"(?=[일이삼사오육칠팔구]?[십백천만억])(?!만[일점회원]|백[분일])(?:[일이삼사오육칠팔구]?[십백천만억] ?){{1,10}}[일이삼사오육칠팔구]?(?<! )(?= ?{_SINO_COUNTER}{_AFTER_COUNTER})|[일이삼사오육칠팔구](?= (?:학점|학기|개월|퍼센트))", _korean),
]  # fmt: skip
_WAYS = {
    by_digit: [(kind, re.compile(pattern, re.I | re.A), read) for kind, pattern, read in ways]
    for by_digit, ways in ((True, _FROM_A_DIGIT), (False, _FROM_A_WORD))
}
_START = re.compile(
    r"[0-9]++|(?<![A-Za-z])(?:[JFMASOND][aepuco][nbrylgptvc]|(?i:noon|midn|a (?:hun|tho|mil|bil)|zer|one|tw[eo]|thi?r|fou?r|fi[fv]"
    r"|six|sev|eig|nin|ten|ele))|[오아낮저밤새정자한두세네다여일열스서마쉰예이삼사육칠팔구십백천만억](?<![가-힣].)"
)


def figures(text: str) -> Iterator[Figure]:
    """In order, and apart."""
    position = 0
    while start := _START.search(text, position):
        position = start.end()
        for kind, pattern, read in _WAYS[start[0].isdigit()]:
            if (match := pattern.match(text, start.start())) and (readings := read(match)):
                yield Figure(*match.span(), kind, readings, _is_casual(match, readings[0]), _unit(text, match.end()))
                position = max(position, match.end())
                break


def _unit(text: str, end: int) -> str | None:
    match = _UNIT_AFTER.match(text, end)
    return match.lastgroup if match else None


def _is_casual(match: re.Match[str], value: object) -> bool:
    if match[0][0].isdigit() or not isinstance(value, Decimal):
        return False
    return value == 1 or (value <= 12 and match[0].isascii() and not _UNIT.match(match.string, match.end()))
