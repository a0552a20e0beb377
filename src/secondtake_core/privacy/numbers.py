"""Personal numbers: ids, cards, phones, accounts and passports.

A shape that little else has is enough by itself. Any other needs a checksum or a word nearby that names it.
Every pattern here is bounded in length, so the search is linear.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import phonenumbers
from stdnum import iban, luhn
from stdnum.kr import rrn
from stdnum.us import ssn

from secondtake_core.privacy.english_names import find_english_names
from secondtake_core.text.spans import Span

# Only these stretches are looked at closely: the shortest personal number has six digits.
_DIGITS = re.compile(r"[0-9](?:(?: [A-Z]{4} |[-. ()A-Za-z]{0,4}+)[0-9]){5,}+")
_LOOK_BACK = 48

# What a number is called, read from the words before it. The last such word decides.
_NAMES = {
    "resident": r"주민\s?(?:등록)?\s?번호|주민등록|민번|resident.{0,14}(?:number|no|id)|\brrn\b",
    "foreigner": r"외국인\s?(?:등록)?\s?(?:번호|증)|거소\s?(?:신고)?\s?번호|(?:alien|foreigner).registration",
    "student": r"학번|학생\s?(?:증\s?)?번호|student.?(?:id|number|no\b|#)|matric\w*",
    "card": r"카드|\b(?:card|cc|visa|mastercard|amex|credit)(?![a-z])",
    "account": r"계좌|통장|은행|뱅크|농협|신협|수협|우체국|새마을금고|입금|송금|\b(?:account|acct|bank|iban|routing)(?![a-z])",
    "passport": r"여권|passport",
    "ssn": r"\bssn\b|social.security",
    "phone": r"전화|연락처|휴대폰|핸드폰|폰\s?번호|팩스|☎|phone|\b(?:mobile|cell|tel|fax|desk|call(?:s|ed|ing)?|whatsapp|sms|dial|ring|reach|text(?:s|ed)?|messages?|contact|answering|office|my number)(?![a-z])",
    "other": (
        r"(?:주문|운송장|송장|접수|승인|발급|예약|증권|사건|일련|관리|문서|거래|상품|제품|모델|계약|영수증|고객|회원|가맹점"
        r"|처방|면허|보험증?|납부|등기|고유|로트|정리|발권|인증|참조)\s?(?:번호|코드)|법인\s?(?:등록|번호)|사업자|바코드|쿠폰|상품권|운송장"
        r"|시리얼|\b(?:order|tracking|invoice|serial|isbn|imei|barcode|coupon|reference|confirmation|timestamp|sku"
        r"|licen[sc]e|zip|version|transaction|ticket)(?![a-z])"
    ),
}
_NAME = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _NAMES.items()), re.A)
_STUDENT_IDS_AROUND = re.compile(_NAMES["student"], re.I | re.A)
_NAMED_AFTERWARDS = re.compile(r"(?:[이가은는] | ?\(?| is |-)(?:제 |내 |my )?", re.I)

_OFFICE = re.compile(
    r"office|desk|department|registrar|library|cent(?:er|re)|\bfax|\btel\b|\bext\b|hotline|help|support|services?\b"
    r"|clinic|admissions|reception|\bprof|(?:call|contact|reach) us|main (?:line|number)|campus|security|bursar|branch",
    re.I,
)
# "Financial Aid:", unless those words are a name.
_LABEL = re.compile(r"(?:^|[.*] )[A-Z][a-z]+(?: (?:[A-Z][a-z]+|&|of|and)){1,4}\**: \Z")
_PRIVATE = re.compile(r"mobile|\bcell|personal|\bhome\b|whatsapp|\btext\b", re.I)


@dataclass(frozen=True)
class _Found:
    value: str
    digits: str
    # One of `_NAMES`, or "".
    called: str
    before: str
    among_student_ids: bool


def _registration(found: _Found) -> str | None:
    digits = found.digits
    kind = "foreigner_id" if digits[6] in "5678" else "resident_id"
    if found.called in ("resident", "foreigner"):
        return kind
    if found.called == "other" or not (1 <= int(digits[2:4]) <= 12 and 1 <= int(digits[4:6]) <= 31):
        return None
    # Numbers issued since October 2020 have no checksum. Unbroken digits from 16 to 19 are mostly timestamps.
    if found.value != digits or (not found.called and (rrn.is_valid(digits) or not "16" <= digits[:2] <= "19")):
        return kind
    return None


def _grouped_card(found: _Found) -> str | None:
    years = all(group[:2] in ("19", "20") for group in re.findall(r"\d+", found.value))
    if years or found.called in ("other", "account"):
        return None
    # A mistyped card number gives away as much as a right one.
    return (
        "card"
        if found.called == "card" or luhn.is_valid(found.digits) or re.match(r"[3-69]\d+-", found.value)
        else None
    )


def _unbroken_card(found: _Found) -> str | None:
    digits = found.digits
    if found.called == "card":
        return "card" if len(digits) >= 15 or luhn.is_valid(digits) else None
    issued = re.match(r"[3-6]|0604" + ("|2[1-7]|1800" if len(digits) >= 14 else ""), digits)
    return "card" if issued and found.called not in ("other", "account") and luhn.is_valid(digits) else None


def _korean_phone(found: _Found) -> str | None:
    if found.called in ("account", "other") and not re.match(r"01\d-|0\d\d?-\d{3,4}-", found.value):
        return None
    return "mobile" if re.match(r"(?:82)?0?1", found.digits) else "phone"


def _other_phone(found: _Found) -> str | None:
    if found.called in ("other", "account", "card", "ssn", "student") and found.value[0] not in "+(":
        return None
    try:
        number = phonenumbers.parse(found.value, "US")
    except phonenumbers.NumberParseException:
        return _phone_by_words(found) if found.called == "phone" else None
    if found.called != "phone" and not phonenumbers.is_possible_number(number):
        return None
    kinds = phonenumbers.PhoneNumberType
    known = {kinds.MOBILE: "mobile", kinds.FIXED_LINE: "phone", kinds.TOLL_FREE: "phone"}
    return known.get(phonenumbers.number_type(number)) or _phone_by_words(found)


def _phone_by_words(found: _Found) -> str:
    """Where the number does not tell, as in North America, it is someone's own unless it is given as an office's."""
    label = _LABEL.search(found.before[-60:])
    an_office = _OFFICE.search(found.before) or (label and not any(find_english_names(label[0])))
    return "phone" if an_office and not _PRIVATE.search(found.before[-24:]) else "mobile"


def _ssn(found: _Found) -> str | None:
    return "ssn" if found.called == "ssn" or (not found.called and ssn.is_valid(found.digits)) else None


def _iban(found: _Found) -> str | None:
    return "bank_account" if found.called == "account" or iban.is_valid(found.value, check_country=False) else None


def _passport(found: _Found) -> str | None:
    korean = re.fullmatch(r"M\d{8}|[MSROD]\d{3}[A-Z]\d{4}", found.value)
    return "passport" if found.called == "passport" or (korean and found.called != "other") else None


_A_DATE = re.compile(r"(?:19|20)\d\d[-. ]*(?:0?[1-9]|1[0-2])[-. ]*(?:0?[1-9]|[12]\d|3[01])|(?:19|20)\d\d-(?:19|20)\d\d")
_DAY_FIRST = re.compile(r"\d\d[-. ]\d\d[-. ](?:19|20)\d\d|\((?:19|20)\d\d\)")
_BUSINESS_NUMBER = re.compile(r"\d{3}-\d\d-\d{5}")
_BY_NAME = {"student": ("student_id", 6, 12), "account": ("bank_account", 8, 17), "ssn": ("ssn", 9, 9)}
_BY_NAME |= {"passport": ("passport", 8, 9), "phone": ("phone", 7, 15)}


def _any_number(found: _Found) -> str | None:
    value, count = found.value, len(found.digits)
    dated = _A_DATE.fullmatch(value)
    if found.called in _BY_NAME:
        kind, fewest, most = _BY_NAME[found.called]
        dotted = "." in value and (kind != "phone" or not re.fullmatch(r"\d{2,4}(?:\.\d{2,4}){4}|\d{3}\.\d{4}", value))
        if fewest <= count <= most and not dotted and (not dated or (kind == "student_id" and value.count("-") < 2)):
            return _phone_by_words(found) if kind == "phone" else kind
    if found.called == "other" or _BUSINESS_NUMBER.fullmatch(value):
        return None
    # A year and a serial. Where it could be a date or a round sum, the text must speak of student ids.
    if re.fullmatch(r"(?:199|20[0-3])\d{5,7}", value) and (
        found.among_student_ids or not (dated or value.endswith("000"))
    ):
        return "student_id"
    # Abroad, a number begins with a trunk 0 or an area code in brackets.
    if (
        8 <= count <= 12
        and not found.called
        and re.fullmatch(r"(?:0[1-9]\d{0,3}|\(\d+\))(?:[-. ]?\d{2,8}){1,4}", value)
        and not value.isdigit()
        and not _DAY_FIRST.match(value)
    ):
        return _phone_by_words(found)
    if 11 <= count <= 14 and re.fullmatch(r"(?!(?:19|20)\d\d-|97[89]-)\d{3,6}(?:-\d{1,8}){2,3}", value):
        return "bank_account"
    return None


# The first shape that fits, and whose test names a kind, decides.
_SHAPES: list[tuple[str, Callable[[_Found], str | None]]] = [
    (r"\d{6}(?: ?- ?| )?[1-8](?:\d{6}|\*{6})", _registration),
    (r"\d{4}( - |[-. ])(?:\d{4}\1\d{4}\1\d{4}(?:\1\d{3})?|\d{6}\1\d{4,5}|\d{4}\1\d{4}\1\d{3})", _grouped_card),
    (r"\d{12,19}", _unbroken_card),
    (r"(?:\+82[-. ]?(?:\(0\) ?|0)?|\(0(?=\d\d?\))|0)(?:1[016-9]|2|[3-6][1-5]|[78]0|50\d)\)?[-. ]{0,3}\d{3,4}[-. ]{0,3}\d{4}", _korean_phone),
    (r"(?:\+?1[-. ]|001-)?(?:\(\d{3}\) ?\d{3}[-. ]?|\d{3}[-.]\d{3}[-.]|[2-9]\d\d \d{3} )\d{4}(?: ?(?:x|ext\.? ?)\d{1,5})?", _other_phone),
    (r"\+\d{1,3}[-. ]?(?:\(\d{1,4}\)[-. ]?)?\d(?:[-. ]?\d){6,12}", _other_phone),
    (r"\d{3}([- ])\d\d\1\d{4}", _ssn),
    (r"[A-Za-z]{2}\d\d(?:[A-Za-z\d]{11,30}|(?: [A-Z\d]{4}){2,7}(?: \d{1,3})?)", _iban),
    (r"[A-Z]{1,2}\d{6,8}|[A-Z]\d{3}[A-Z]\d{4}", _passport),
    (r"(?:\(\d{2,4}\)[- ]?|[A-Za-z]{1,2})?\d{1,17}(?:[-.]\d{1,10}){0,4}", _any_number),
    (r"(?:\(\d{2,4}\) ?)?\d{2,6}(?: \d{2,7}){1,4}", _any_number),
]  # fmt: skip
# Neither a part of a longer code or figure, nor an amount.
_END = r"(?![\dA-Za-z%]|[-.:]\d|,\d{3}(?![-\d])|-[A-Z]{1,3}\d| ?(?:원(?![래서본하])|달러|won\b|dollars))"
_COMPILED = [(re.compile(shape + _END, re.A), test) for shape, test in _SHAPES]
_START = re.compile(
    r"(?:(?<![\dA-Za-z$₩€£])|(?<=[Tt][Ee][Ll])|(?<=[Ff][Aa][Xx]))(?<!\d[-.])(?<![A-Z]-)(?=[+(]?\d|[A-Za-z]{1,2}\d)",
    re.A,
)


def find_numbers(text: str) -> Iterator[Span]:
    among_student_ids: bool | None = None
    done = 0
    for stretch in _DIGITS.finditer(text):
        if among_student_ids is None:
            among_student_ids = bool(_STUDENT_IDS_AROUND.search(text))
        if _A_DATE.fullmatch(stretch[0]) and not among_student_ids:
            continue
        for start in _START.finditer(text, max(0, stretch.start() - 2), stretch.end() - 4):
            if start.start() >= done and (span := _number_at(text, start.start(), among_student_ids)):
                done = span.end
                yield span


def _number_at(text: str, start: int, among_student_ids: bool) -> Span | None:
    for shape, test in _COMPILED:
        if (match := shape.match(text, start)) and len(digits := re.sub(r"\D", "", match[0])) >= 6:
            line = text[max(0, start - 120) : start].rpartition("\n")[2]
            if kind := test(_Found(match[0], digits, _called(text, *match.span()), line, among_student_ids)):
                return Span(*match.span(), kind)
    return None


def _called(text: str, start: int, end: int) -> str:
    # Only back to the last figure, sentence or paragraph: a word before those names something else.
    before = re.split(r"\d{4}|[.?!] (?=[^\d(+])|\n\n", text[max(0, start - _LOOK_BACK) : start + 1])[-1]
    if names := [match.lastgroup for match in _NAME.finditer(before.lower())]:
        return str(names[-1])
    after = text[end : end + 28].lower()
    if re.match(r"(?:-| ?\(?)(?:office|home|work|fax|mobile|cell)\b", after):
        return "phone"
    link = _NAMED_AFTERWARDS.match(after)
    name = _NAME.match(after, link.end()) if link else None
    return str(name.lastgroup) if name and name.lastgroup != "other" else ""
