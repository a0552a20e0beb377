"""The value of a number written in digits, in Korean or in English, or in a mix such as 3만 5천 and 1.2 million."""

import re
from decimal import Decimal

from text_to_num import text2num

DIGITS = r"(?:\d{1,3}(?:,\d{3}){1,8}(?!\d)|\d{1,24}+)(?:\.\d{1,12}+)?"

_SINO = dict(zip("일이삼사오육칠팔구", range(1, 10), strict=True))
_SMALL_UNITS = {"십": 10, "백": 100, "천": 1000}
_LARGE_UNITS = {"만": 10**4, "억": 10**8, "조": 10**12}
_NATIVE_TENS = {
    "열": 10,
    "스물": 20,
    "스무": 20,
    "서른": 30,
    "마흔": 40,
    "쉰": 50,
    "예순": 60,
    "일흔": 70,
    "여든": 80,
    "아흔": 90,
}
_NATIVE_ONES = {"한": 1, "두": 2, "세": 3, "네": 4, "다섯": 5, "여섯": 6, "일곱": 7, "여덟": 8, "아홉": 9}
NATIVE = f"(?:(?:{'|'.join(_NATIVE_TENS)}) ?(?:{'|'.join(_NATIVE_ONES)})?|{'|'.join(_NATIVE_ONES)})"

SCALES = {"hundred": 100, "thousand": 10**3, "k": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_ENGLISH_WORD = (
    r"(?:(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    r"|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)"
)
_ENGLISH_SCALE = "(?:hundred|thousand|million|billion)"
ENGLISH = (
    rf"(?:{_ENGLISH_WORD}|a(?= {_ENGLISH_SCALE}))(?:(?:[- ]|(?<=d) and )(?:{_ENGLISH_WORD}|{_ENGLISH_SCALE})\b){{0,12}}"
)


def from_digits(text: str) -> Decimal:
    return Decimal(text.replace(",", ""))


def from_korean(text: str) -> Decimal:
    """3만 5천, 삼만 오천, 1억 2,500만, 2.5만."""
    total, group, pending = Decimal(0), Decimal(0), Decimal(0)
    for token in re.findall(rf"{DIGITS}|\S", text):
        if token in _SMALL_UNITS:
            group, pending = group + (pending or 1) * _SMALL_UNITS[token], Decimal(0)
        elif token in _LARGE_UNITS:
            total, group, pending = total + (group + pending or 1) * _LARGE_UNITS[token], Decimal(0), Decimal(0)
        else:
            pending = Decimal(_SINO[token]) if token in _SINO else from_digits(token)
    return total + group + pending


def from_native_korean(text: str) -> Decimal:
    """세, 열두, 스물 다섯."""
    return Decimal(sum(value for word, value in (_NATIVE_TENS | _NATIVE_ONES).items() if word in text))


def from_english(text: str) -> Decimal | None:
    """None for words that are several numbers, as "two three"."""
    try:
        return Decimal(text2num(re.sub("^a ", "one ", text.lower()), "en"))
    except ValueError:
        return None
