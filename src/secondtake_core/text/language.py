"""Korean or English: the two languages that have default replies."""

import re

_HANGUL = re.compile("[가-힣ㄱ-ㅣᄀ-ᇿ]+")
_LATIN = re.compile("[A-Za-z]{2,}")


def is_korean(text: str) -> bool:
    """By words, leaning to Korean, which borrows English terms far more often than the other way round."""
    start = text[:2000]
    korean = len(_HANGUL.findall(start))
    return korean > 0 and 2 * korean >= len(_LATIN.findall(start))
