"""When two questions are the same one."""

import re
import unicodedata

from secondtake_core.text.figures import figures
from secondtake_core.text.words import content_words

_NEGATION = re.compile(
    r"n't\b|\b(?:not|no|never|cannot|(?:ca|do|does|did|is|are|wo|was|should)nt|without|except|unless|non|neither|nor)\b|\bun(?=[a-z]{4})(?!der|i)"
    r"|[안못](?=[되돼됐])|(?<![가-힣])[안못](?= |[하해했가갔와왔오먹들받내냈나보봐좋])|[않없]|아[니닌닐님냐]|못[하해했]|지 ?[마말]|불가|불합격|금지|제외|미(?=[납이제등신])"
)
# Words that an embedding takes for each other, and that change the answer.
_PARTICULAR = re.compile(
    r"[가-힣]+?(?:학과|학부|전공|대학원|대학|캠퍼스)|[가-힣]{2,}과(?=[ 는의에]|$)|(?<![가-힣])[가-힣]{1,3}대(?![가-힣]{2})|대학원|학부생|신입생|편입생|유학생|휴학|복학|자퇴|전과"
    r"|\b\w+(?= (?:engineering|science|studies|department|major|majors|faculty|campus|students?)\b)|(?<=department of )\w+|(?<=school of )\w+"
    r"|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day|\bweek(?:day|end)|[월화수목금토일]요일|주말|평일"
    r"|\b(?:today|tomorrow|yesterday|tonight|next|last|spring|summer|fall|autumn|winter|before|after|open|clos)"
    r"|\b(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b|(?<=in )may\b"
    r"|\b(?:under|post)?graduate|\b(?:first|second|third|fourth|fifth|sixth|final|minimum|maximum|freshm|sophomore|junior|senior)"
    r"|오늘|내일|어제|모레|올해|작년|내년|이번|다음|지난|봄|여름|가을|겨울|최소|최대"
)
_NOT_PARTICULAR = frozenset(
    ("a", "an", "the", "my", "for", "do", "can", "of", "to", "on", "all", "are", "should", "may")
)
# "From savings to checking" is not its reverse.
_DIRECTION = re.compile(
    r"\bfrom (?:my |the |an? )?(\w+)|(\w+) (?:in)?to (?:my |the |an? )?(\w+)|([가-힣]+)에서 ([가-힣]+?)으?로(?![가-힣])"
)
_BEFORE_A_VERB = frozenset(("how", "want", "need", "like", "have", "able", "where", "when", "what", "way", "possible"))


# Spaces, quotes, emoticons, and punctuation that ends a word; but 5! is a factorial.
_TYPING = re.compile(r"""[\s'"“”‘]|(?:[.,?~]|(?<!\d)!)++(?=[\s가-힣]|$)|[ᄏ휴ᅮ^]{2,}""")


_ASKS = re.compile(
    r"(?P<when>\bwhen\b|언제|몇 ?시(?!간))|(?P<where>\bwhere\b|어디)|(?P<who>\bwho\b|누[구가])|(?P<why>\bwhy\b|왜)|(?P<much>how m(?:uch|any)|얼마|몇)"
)


def plain_question(question: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", question).lower().replace("’", "'").split())


def wording(question: str) -> str:
    """Without what typing varies: case, width, spaces and punctuation. Signs that mean something stay, as in A+."""
    return _TYPING.sub("", plain_question(question))


def asks_for(question: str) -> set[str]:
    return {match.lastgroup or "" for match in _ASKS.finditer(plain_question(question))}


def subject(question: str) -> str:
    """Its content words in no order, and whether it asks when, where, who or why: what a question is about, however it is put."""
    return " ".join(sorted({*content_words(question, whole=True), *asks_for(question)}))


def particulars(question: str) -> str:
    """What must be equal however alike two questions are: figures, dates, negation, department and direction."""
    text = plain_question(question)
    values = [str(one.readings[0]) for one in figures(unicodedata.normalize("NFKC", question))]
    words = sorted(set(_PARTICULAR.findall(text)) - _NOT_PARTICULAR)
    ways = ["".join(way) for way in _DIRECTION.findall(text) if way[1] not in _BEFORE_A_VERB]
    return repr((values, len(_NEGATION.findall(text)), words, ways))


def is_close(cosine: float, same_subject: bool, threshold: float) -> bool:
    """An embedding takes related words for the same, so with other content words it must be far surer."""
    return cosine >= (threshold if same_subject else 1 - (1 - threshold) / 10)
