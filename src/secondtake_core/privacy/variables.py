"""Personal values in JSON, where a key says what its value is."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from secondtake_core.privacy.english_names import looks_like_an_english_name
from secondtake_core.privacy.korean_names import looks_like_a_korean_name

_PEOPLE = "user|student|customer|client|patient|member|owner|person|applicant|employee|guardian|parent|profile|contact"
_KEYS = {
    "name": rf"(?:{_PEOPLE}|full|first|last|given|family|middle|real|legal|sur|nick)name|성명|성함|(?:고객|학생|환자|회원)(?:명|이름)",
    "student_id": "student(?:id|no|num|number)|학번",
    "mobile": r"\w*(?:mobile|cell|phone)(?:no|num|number)?|휴대폰(?:번호)?|핸드폰(?:번호)?|전화번호|연락처",
    "resident_id": "rrn|주민(?:등록)?번호",
    "ssn": "ssn|socialsecurity(?:no|number)?",
    "passport": "passport(?:no|number)?|여권번호",
    "bank_account": "(?:bank)?account(?:no|number)|bankaccount|iban|계좌(?:번호)?",
    "card": "(?:credit|debit)?card(?:no|number)|카드번호",
    "api_key": r"\w*(?:apikey|secretkey|accesstoken|password)|비밀번호",
}
_KEY = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KEYS.items()))
_ABOUT_A_PERSON = re.compile(f"|me|(?:{_PEOPLE})s?(?:info|data)?|사용자|학생|고객|환자|회원")
# A shorter number is an age, a weight or a price.
_FEWEST_DIGITS = 6


def leaves(value: Any, key: str = "", parent: str = "") -> Iterator[tuple[str, str | None]]:
    """Each key, string and long number as text, with the kind that its key gives it."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield name, None
            yield from leaves(item, name, key)
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, key, parent or key)
    elif (text := _as_text(value)) is not None:
        yield text, kind_by_key(text, key, parent)


def with_leaves(value: Any, replaced: Callable[[], str]) -> Any:
    """The same value with each leaf replaced, in the order of `leaves`. An unchanged number stays a number."""
    if isinstance(value, dict):
        return {replaced(): with_leaves(item, replaced) for item in value.values()}
    if isinstance(value, list):
        return [with_leaves(item, replaced) for item in value]
    text = _as_text(value)
    return value if text is None or (new := replaced()) == text else new


def kind_by_key(text: str, key: str, parent: str = "") -> str | None:
    key = _bare(key)
    if not 1 < len(text.strip()) <= 100:
        return None
    if key in ("name", "이름"):
        # Dishes and courses have names too.
        a_person = _ABOUT_A_PERSON.fullmatch(_bare(parent))
        return "name" if a_person or looks_like_a_korean_name(text) or looks_like_an_english_name(text) else None
    named = _KEY.fullmatch(key)
    if named and (named.lastgroup in ("name", "api_key") or sum(map(str.isdigit, text)) >= 4):
        return named.lastgroup
    return None


def _bare(key: str) -> str:
    return re.sub(r"[\W_]", "", key[:60].lower())


def _as_text(value: object) -> str | None:
    if isinstance(value, str):
        return value
    # A spreadsheet's export writes a student number as 20231234.0.
    whole = type(value) is int or (type(value) is float and value.is_integer())
    return text if whole and len(text := str(value).removesuffix(".0")) >= _FEWEST_DIGITS else None
