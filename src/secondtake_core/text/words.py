"""The words of a text that carry its content, in a form that survives inflection."""

import re
import unicodedata
from functools import lru_cache

_WORD = re.compile(r"[가-힣]+|\d+(?:[.,]\d+)*|[^\W\d_가-힣]+")

_EMPTY_WORDS = frozenset(
    """
    a about above according additionally after again all also although am an and another answer any are as at based be
    because been before being below between both but by can could did do does document documents doing during each
    either following for from further furthermore given had has have having here how however if in include includes
    including information into is it its just may might more most much must of off on once only or other out over
    overall own passage passages please provided question s same shall should so some such t than that the their them
    then there therefore these they this those through to too under until up us very was were what when where whether
    which while who whom why will with would yes you your
    그 이 저 수 것 등 및 또 더 좀 그리고 또한 하지만 그러나 따라서 그래서 문서 따르면 네 예
    어떻게 언제 어디 무엇 뭐 몇 얼마
    은 는 가 을 를 에 의 로 와 과 도 부터 까지 입니다 합니다 됩니다 있습니다 하나요 되나요 인가요 있나요 하세요 해야
    """.split()  # noqa: SIM905
)
_ENGLISH_ENDING = re.compile(r"(?<=...)(?:(?:ic)?ations?|ingly|y?ings?|edly|ie[sd]|e[sd]|(?<!p)ly|[sey])$")
_KOREAN_ENDING = re.compile(
    "(?<=.)(?:(?:하|되|이|합|됩|입|습|했|였|었|았)[가-힣]*(?:니다|니까|나요|세요|어요|가요|에요|다|요)|인가요|해요|해야"
    "|에서|에게|으로|부터|까지|보다|이나|하는|하고|하면|하여|은|는|이|가|을|를|에|의|로|와|과|도|만|한|할|된)+$"
)


def content_words(text: str, whole: bool = False) -> list[str]:
    """Unless `whole`, each is cut short: that forgives more inflection, and takes 졸업요건 for 졸업사진."""
    words = _WORD.findall(unicodedata.normalize("NFKC", text).lower())
    stems = [stem for word in words if word not in _EMPTY_WORDS and (stem := _stem(word[:30])) not in _EMPTY_WORDS]
    return stems if whole else [stem if stem[0].isdigit() else stem[: 7 if stem.isascii() else 2] for stem in stems]


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    if word[0].isdigit():
        return word.replace(",", "").lstrip("0") or "0"
    if "가" <= word[0] <= "힣":
        return _KOREAN_ENDING.sub("", word[:10])
    return _ENGLISH_ENDING.sub("", word)
