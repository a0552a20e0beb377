"""What a question asks, however it is put, and how it stands to an earlier one."""

import itertools
import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from secondtake_core.privacy.placeholders import without_placeholders
from secondtake_core.text.questions import asks_for, particulars, plain_question
from secondtake_core.text.words import content_words

# Nouns that ask what a question word does: "신청 기간" and "언제 신청" are one question.
_ASKING_NOUNS = {
    stem: kind
    for kind, words in {
        "when": "기간 날짜 일정 시간 시기 시 deadline date time hours",
        "where": "위치 장소 어디서 어디야 어디예요 어딘가요 location located",
        "much": "비용 가격 요금 금액 얼마나 얼마야 얼마예요 cost price fee many",
        "why": "이유 reason",
    }.items()
    for stem in content_words(words, whole=True)
}
# They make a sentence of a question, or are good manners, and name no subject.
_FILLERS = frozenset(
    content_words(
        """
        i me my we our m d ll ve re tell know want need like way ways steps procedure process get go help explain show
        possible able exactly actually really again still mean meant asked asking wondering
        hi hello hey thanks thank thx lot ok okay great good got bye goodbye sorry
        방법 법 절차 알려줘 알려줘요 알려주세요 알려 주세요 줘 줘요 알고 싶어 싶어요 싶은데 싶은데요 싶습니다 궁금 궁금해 궁금한데
        하려면 하려고 하면 하는 하는지 하죠 하지 하나 해 해요 해야해 합니까 할 할까 할까요 돼 돼요 되죠 되나 되는지 됩니까 있어 있어요 있나 있는지
        어떡해 어떡해요 어떻게해 어떤 뭐야 뭐예요 뭐에요 뭔가요 뭐죠 뭐지 무엇인가요 언제야 언제예요 언제에요 언제죠 언제까지 가능 혹시 다시 제가 저는
        나 내가 저기 그럼 그러면 그러니까 그니까 근데 그런데 아니 거 건 건가요 거야 거예요 요 대해 대해서 관련 문의 질문 설명 정확히 진짜 정말
        너무 넘 많이 자꾸 요즘 드디어 괜히 아주 완전 엄청 되게 그냥 정도 싶다 하고 하는데 할지 해볼까 뭐하지 어떡하지 어떡하죠 같아 같다 같아요 있을까
        안녕 안녕하세요 감사 감사합니다 고마워 고마워요 고맙습니다 알겠습니다 알겠어요 수고하세요 넵 응 답 답변
        """,
        whole=True,
    )
)
_VERB_ENDINGS = tuple("요죠까니야어아려면고지게데다서래을릴는")
_ASKING_FOR_HELP = ("알려", "가르쳐", "말해", "설명해", "궁금")
_SHORT_FORMS = {"dormitor": "dorm", "laborator": "lab", "professor": "prof", "examin": "exam", "registr": "register"}
# They carry no subject, and still turn "log in" into its opposite.
_OPPOSITE = re.compile(r"\b(?:out|off|down|back)\b")
_MANNER = re.compile(
    r"(?P<how>\bhow (?:do|can|to|should)\b|어떻게|방법)|(?P<what>^what(?: is|'s) an?\b|\bmean\b|[이가] 뭐|무엇|이란)"
)
_COURTESY = re.compile(
    r"\b(?:thank|thx|hi\b|hello|bye|goodbye|ok(?:ay)?\b|got it|great\b)|감사|고마|고맙|안녕|알겠|수고|^[네넵응][\W네넵]*$"
)
_THANKS = re.compile(r"\bthank|감사|고마|고맙")
_REJECTION = re.compile(
    r"(?:(?:그거|그것|그건|이거|그게|그런 ?거) ?(?:말고|아니(?!면)|아닌|아냐)|틀렸|틀린 (?:것 같|거 같|답|정보)|잘못(?:됐|된 답|된 정보| 알)|아닌 ?[것거] ?같"
    r"|(?:물어본|물은|질문한|원하는|원한|찾는) ?(?:게|건|거|것|답)[이은]? ?아[니닌냐]|엉뚱한 ?(?:답|소리|대답)|동문서답|도움이? 안 ?|무슨 소리|뭔 소리)[가-힣]*"
    r"|\bnot (?:that one|that|this|it|right|quite|helpful|correct|true|the answer)\b|\bnot what i\b.*|\b(?:wrong|incorrect)\b"
    r"|\b(?:doesn'?t|didn'?t|does not|did not) (?:help|answer)"
)
# A rejection that goes on to say what was wanted.
_CORRECTION = re.compile(
    r"(?:no|nope)\W+(?:not (?:that|this)\W|i (?:mean|asked|said)|that'?s (?:not|wrong))|아니[요오]?\W+(?:그거 ?말고|그게 ?아니)"
)
_NO = re.compile(r"^(?:no+|nope|nah|아니(?:요|오|야|에요|라고)?|아뇨|아닌데요?|아냐)(?:\W+|$)")
_LONGEST_REJECTION = 60
_CONNECTIVE = re.compile(
    r"그럼|그러면|그리고|그렇다면|그건|그거|거기|또 |(?:and|then|also|so|what about|how about|what if)\b"
)


@dataclass(frozen=True)
class Asked:
    words: frozenset[str]
    # "when", "where", "who", "why" and "much". "How" and "what" are any question's.
    kinds: frozenset[str]
    particulars: str
    # The words in order with no spaces, since Korean spacing varies.
    joined: str
    # "how" or "what", where the question says which.
    manner: frozenset[str]

    def new_beside(self, other: Asked) -> frozenset[str]:
        return frozenset(word for word in self.words - other.words if not other._holds(word))

    def asks_like(self, other: Asked) -> bool:
        """Whether only their words can still set them apart."""
        manners_differ = self.manner and other.manner and not self.manner & other.manner
        return (self.kinds, self.particulars) == (other.kinds, other.particulars) and not manners_differ

    def _holds(self, word: str) -> bool:
        return not word.isascii() and (
            (len(word) > 1 and word in self.joined) or any(_one_verb(word, own) for own in self.words)
        )


@lru_cache(maxsize=4096)
def asked(question: str) -> Asked:
    text = without_placeholders(question)
    plain = plain_question(text)
    stems = [
        one for one in content_words(text, whole=True) if one not in _FILLERS and not one.startswith(_ASKING_FOR_HELP)
    ]
    words = [_SHORT_FORMS.get(stem, stem) for stem in stems if stem not in _ASKING_NOUNS]
    kinds = asks_for(text) | {_ASKING_NOUNS[stem] for stem in stems if stem in _ASKING_NOUNS}
    manner = frozenset(match.lastgroup or "" for match in _MANNER.finditer(plain))
    apart = particulars(text) + " ".join(sorted(set(_OPPOSITE.findall(plain))))
    return Asked(frozenset(words), frozenset(kinds), apart, "".join(words), manner)


def repeats(later: Asked, earlier: Asked) -> bool:
    """Whether it asks the same, and adds nothing. Of five words, it may leave one out."""
    if not (later.words and later.asks_like(earlier)):
        return False
    return not later.new_beside(earlier) and 5 * len(earlier.new_beside(later)) <= len(earlier.words)


def is_courtesy(message: str) -> bool:
    """A greeting or thanks that asks nothing, and so cannot be answered badly."""
    text = plain_question(message)
    if "?" in text or len(text) > _LONGEST_REJECTION or not _COURTESY.search(text):
        return False
    question = asked(_NO.sub("", text))
    closes = _THANKS.match(text) or text.rstrip(".!~ ").endswith(("감사합니다", "고마워요", "고맙습니다"))
    asks = (
        question.kinds or question.manner or any(word in text for word in (*_ASKING_FOR_HELP, "please", "tell", "need"))
    )
    return not asks and bool(closes or not question.words)


def rewords(later: Asked, earlier: Asked) -> bool:
    """Whether it trades some words for others and keeps more. Only its haste can show it to be the same question."""
    dropped = len(earlier.new_beside(later))
    added = len(later.new_beside(earlier))
    return later.asks_like(earlier) and min(dropped, added) > 0 and len(earlier.words) - dropped > max(dropped, added)


def goes_deeper(question: str, later: Asked, earlier: Asked) -> bool:
    new = later.new_beside(earlier)
    return bool(new or not later.asks_like(earlier)) and (
        new != later.words or _CONNECTIVE.match(question.strip().lower()) is not None
    )


def rejects(message: str, answers_a_question: bool) -> bool:
    text = plain_question(message)
    if len(text) > _LONGEST_REJECTION or _THANKS.search(text):
        return False
    if _NO.fullmatch(text):
        return not answers_a_question
    # "비밀번호 틀렸을 때" is about something else that is wrong.
    rest, count = _REJECTION.subn(" ", _NO.sub("", text))
    return bool(_CORRECTION.match(text) or (count and not asked(rest).words and not asked(rest).kinds))


def _one_verb(one: str, other: str) -> bool:
    """빌릴 and 빌려요 share their first four letters, and end as verbs do."""
    short, long = sorted((unicodedata.normalize("NFD", word) for word in (one, other)), key=len)
    shared = len(list(itertools.takewhile(bool, map(str.__eq__, short, long, strict=False))))
    return shared >= max(4, len(short) - 3) and unicodedata.normalize("NFC", long).endswith(_VERB_ENDINGS)
