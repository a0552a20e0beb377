"""Korean names.

A name is shaped like any other three-syllable word, so the less the words around it say, the more it must look like one.
"""

import re
from collections.abc import Iterator

from secondtake_core.text.spans import Span

_COMMON_SURNAMES = "김이박최정강조윤장임한오서신권황안송류전홍고문양손배백허유남심노하곽성차주우구"
_SURNAMES = (
    _COMMON_SURNAMES
    + "민진나지엄채원천방공현함변염여추도소석선설마길연위표명기반라왕금옥육인맹제모탁국어은편용예봉경사부태목피두"
)
_SURNAME = f"(?:남궁|황보|제갈|선우|독고|사공|서문|[{_SURNAMES}])"
# The syllables that given names begin and end with.
_FIRSTS = (
    "가건경관광규근금기길나남다단달대덕도동두라란래만말명문미민범병보복봉빛상새서석선설성세소솔수숙순슬승시신아애양여연영예오옥완용"
    "우원유윤은의이익인일자장재정제종주준중지진찬창채철청초춘충치태하학한해향혁현형혜호홍화환효훈희"
)
_LASTS = (
    "건결겸경곤관교구국권규균근기길나남늘담덕도동라람란래련렬령례록롬룡률름리린림만명모무문미민배범별병보복봄봉비빈빛산상서석선설섭"
    "성세솔수숙순슬승식신실아안애양언엽연열영예오옥온완용우욱운웅원유윤율은이익인일임자재정제조종주준중지진찬창채천철춘태택표필하학한"
    "해혁현형혜호홍화환회효후훈휘흠희"
)
_GIVEN = f"[{_FIRSTS}][{_LASTS}]"
# Given names that need no hint, after a common surname. None makes an everyday word with one.
_FAMILIAR = frozenset(
    """
    가영 가은 건우 경민 경숙 경희 광수 나영 나은 다영 다은 다인 대현 도영 도윤 도현 도훈 동욱 동현 동훈 명숙 미경 미숙 미영 미정 민경
    민규 민기 민서 민석 민성 민수 민아 민영 민우 민재 민정 민준 민지 민철 민혁 민호 민희 보람 상우 상철 상현 상호 상훈 서아 서연 서영
    서우 서윤 서준 서진 서현 선영 선희 성민 성수 성우 성준 성진 성현 성호 성훈 세영 세훈 소연 소영 소희 수빈 수아 수연 수영 수진 수현
    순자 승민 승우 승현 승호 승훈 시우 시윤 아름 아영 연우 영미 영수 영숙 영식 영자 영준 영진 영철 영호 영희 예린 예은 예준 예진 우진
    유나 유빈 유준 유진 윤서 윤아 윤호 은경 은비 은서 은영 은우 은정 은주 은지 은혜 은희 재민 재영 재우 재원 재현 재호 재훈 정민 정숙
    정우 정은 정호 정훈 정희 종현 주연 주원 주현 주희 준서 준영 준우 준혁 준호 지민 지성 지수 지아 지안 지연 지영 지우 지윤 지은 지현
    지혜 지호 지환 지후 지훈 진수 진영 진우 진호 채원 채은 철수 태민 태영 태우 태윤 태준 태현 태호 태훈 하린 하윤 하은 하준 하진 현경
    현숙 현아 현우 현정 현주 현준 현지 현진 혜린 혜영 혜원 혜정 혜진 효진 희정 희진 길동
    """.split()  # noqa: SIM905
)
# Words that have a name's shape and often stand where one would.
_WORDS = frozenset(
    """
    이용자 신청자 지원자 공유자 소유자 소지자 전기자 주문자 임대인 임차인 한국인 조선인 조종자 고용인 고용주 구성원 정회원 연수원
    연구원 조정관 신규 선수 기존 기사 정규 전임 신임 현지 우수 남자 여자 남성 여성 전문 주요 주임 지도 정보 정도 정상 정기 최종 최우수
    최우선 최신 공동 공식 유효 유의 안내 하나 우리 오늘 이상 이하 이용 이유 이미 이제 고유 고정 성인 성명 성별 주의 주소 전화 문의 문서
    변경 신청 배우 배우자 조교 한명 한국 주민 원어민 장학 장애인 장애 장기 안전 안정 조용한 유명한 유일한 성실한 고유한 진정한 인정한
    선정한 지정한 이용한 사용한 사용자 기재한 제시한 소중한 신중한 정중한 고상한 우수한 유용한 예의 도서관 기대한 소유한 소지한 선호한
    연장한 수상한 강의 이수한 이수자 강하게 성장한 안정기 정기권 정수기 주재원 우주인 노동자 노동조 노인 어린이 어려운 반가운 마지막
    이재민 한부모 연예인 소상공 공학도 예정인 진정인 문의한 지원한 유지한 유지비 이미지 정치인 차상위 정해진 기준일 만기일 주기도
    유치원
    """.split()  # noqa: SIM905
)
_TITLES = (
    "교수|선생|조교|학생|강사|박사|총장|학장|원장|교사|고객|회원|환자|기자|작가|감독|선수|변호사|세무사|노무사|회계사|간호사|약사|판사|검사"
    "|사원|주임|대리|과장|차장|부장|팀장|실장|국장|본부장|소장|이사|상무|전무|사장|대표|회장|위원|의원|장관|주무관|사무관|매니저|연구원"
    "|책임|선임|수석|코치|상담사|상담원|경위|경사|경감|순경|선배|후배|지점장|센터장|비서|전문관|서기관"
)
_ROLES = (
    f"{_TITLES}|담당자?|예금주|명의자?|대표자|대표이사|신청[자인]|작성자|예약자|보호자|배우자|수령인|수취인|수신인?|발신인?|받는 ?(?:사람|분)|보[낸내]는? ?(?:사람|분)"
    "|임[대차]인|매[도수]인|채[권무]자|원고|피고인?|청구인|신고인|대리인|보증인|근로자|계약자|가입자|피보험자|수검자|지원자|구매자|주문자"
    "|세대주|소유자|납세자|민원인|대상자|참석자|담임|주치의|담당의|전문의|자녀|아들|딸|남편|아내|친구|동생|룸메이트|본인"
)
_PARTICLE = (
    "(?:입니다|입니까|이에요|이예요|예요|에요|이고요?|이구요|이며|인데요?|이라고|라고|이라는|라는|이야|이다|이요|임|이었|였"
    "|에게서?|한테서?|께서?|이랑|하고|으로|부터|[은는이가을를의와과도로랑야요])"
)
_WORD_END = f"(?={_PARTICLE}?(?![가-힣]))"

_HONOURED = re.compile(
    rf" {{0,2}}(?:님|씨(?![앗름])|귀하|드림|올림|(?:부|정|조)?(?:{_TITLES})(?:님|{_WORD_END}))| [군양]{_WORD_END}"
)
_SELF = re.compile(r"(?:입니다|이에요|예요|인데요|이?라고 (?:합니다|해요?|하는데))")
_DETAILS = re.compile(
    r" ?[(/,]? ?(?:0\d\d?-|\d{6}-|\d{8}|학번)| ?[(/,] ?(?:연락처|서명|[인印]\)|[남여][,/)]|만? ?\d\d세)"
)
_AFTER_A_ROLE = re.compile(
    rf"(?:{_ROLES}|서명|전결|팀|[가-힣][자인원](?=\)?:)|학번 ?:? ?\d{{6,10}},?|\d{{8}},?)명?[은는]?(?: ?[:：)\]] *| +)\Z"
)
_AFTER_I = re.compile(r"(?:저는|나는|(?<![가-힣])[전난저]|안녕하세요[.,!]?|학과|학년|학번) \Z")
_CANDIDATE = re.compile(rf"(?<![가-힣])(?:{_SURNAME})[가-힣]{{1,12}}")
_NAME_SHAPE = re.compile(f"{_SURNAME}{_GIVEN}")
_ENDS_A_WORD = re.compile(_WORD_END)

# Here the writer says that it is a name, so it may look like anything.
_INTRODUCED = re.compile(
    r"(?:(?<![가-힣])(?:(?:제|내|저의|나의|본인의?|학생|아이|고객|환자) ?(?:이름|성명|성함)(?:은 *|(?:이|[ ]?[:：])? +)"
    r"|(?:성명|성함|고객명|환자명|학생명|예금주명?)(?:은 |[ )]?[:：] *)|(?P<bare>이름(?:은 | ?[:：] *))))"
    rf"[\"'‘“]?(?P<name>(?(bare)(?!)|[가-힣]{{1,4}}(?:(?<![고데며요다은는]) [가-힣]{{1,5}}?){{1,3}}?(?=입니다|이에요|예요|이?라고))|[가-힣]{{2,8}}?|(?:{_SURNAME}) [가-힣]{{2}}|[A-Za-z]{{2,20}}(?:[ -][A-Za-z]{{1,20}}){{0,3}})"
    r"(?P<ending>입니다|이에요|이예요|예요|에요|이고|이구요|이며|인데|이?라고|이야|이다|이요|임(?![가-힣])|(?<=...)[고야요](?![가-힣])|님|(?![가-힣A-Za-z]))"
)
_NOT_A_NAME = re.compile(
    r"뭐|뭔|무엇|무슨|어떻|어디|왜|누구|잘못|바뀌|바꾸|바꿔|변경|수정|없|있|아니|다르|달라|틀[리렸려]|나[오와왔]|빠[져졌지]|누락|비밀|몰라|모르|기억|말[고해했씀하]"
    r"|너무|정말|진짜|아직|영문|한글|영어|명단|검색|확인|입력|표시|등록|필수|반드시|그대로|예[쁘뻐]|[안못]$|본인|실명|학번|생년|모두|계속|이상[하해]"
)
_SAYS_NAME = re.compile("이름|성[명함]|[객자생주]명|예금주")
_CALLED = re.compile(
    rf"(?:저는|나는|[전난]) (?P<name>{_SURNAME}[가-힣]{{1,3}}?|[가-힣]{{2,4}}?)이?라고 (?:합니다|해요|해(?![가-힣]))"
)


def find_korean_names(text: str) -> Iterator[Span]:
    if text.isascii():
        return
    if _SAYS_NAME.search(text):
        yield from (
            Span(*match.span("name"), "name") for match in _INTRODUCED.finditer(text) if _is_introduction(match)
        )
    if "라고 " in text:
        yield from (Span(*match.span("name"), "name") for match in _CALLED.finditer(text))
    for word in _CANDIDATE.finditer(text):
        start = word.start()
        if word[0][2:].startswith(("이라고", "이에요")):
            # The third syllable belongs to the ending, and a name of two is found where it is introduced.
            continue
        if name := _NAME_SHAPE.match(word[0]):
            if name[0] not in _WORDS and _is_meant(text, name[0], start, start + name.end()):
                yield Span(start, start + name.end(), "name")
        elif _is_a_short_name(text, word[0], start):
            yield Span(start, start + 2, "name")
        elif _is_a_rare_name(text, word[0], start):
            yield Span(start, start + min(3, len(word[0])), "name")


def short_forms_in_korean(name: str) -> list[str]:
    """김민수 is 민수 further on."""
    return [name[1:]] if name[1:] in _FAMILIAR else []


def looks_like_a_korean_name(value: str) -> bool:
    return bool(_NAME_SHAPE.fullmatch(value)) and value[0] in _COMMON_SURNAMES and value not in _WORDS


def _is_introduction(match: re.Match[str]) -> bool:
    name = match["name"]
    if _NOT_A_NAME.match(name) and not looks_like_a_korean_name(name):
        return False
    if match["bare"]:
        # Dishes, courses and files have names too.
        label_alone = not re.search(r"[가-힣] \Z", match.string[max(0, match.start() - 2) : match.start()])
        return looks_like_a_korean_name(name) or (label_alone and (name[0] in _SURNAMES or name.isascii()))
    # "제 이름이 길어서…" introduces nobody.
    return bool(match["ending"]) or ":" in match[0] or name.isascii() or (name[0] in _SURNAMES and len(name) <= 3)


def _is_meant(text: str, name: str, start: int, end: int) -> bool:
    common = name[0] in _COMMON_SURNAMES
    if common and name[1:] in _FAMILIAR:
        return bool(_ENDS_A_WORD.match(text, end) or _HONOURED.match(text, end))
    # "우리도 학생", "정상인 환자": a word and its particle or ending.
    if name[:2] in _WORDS and name[2] in "은이도인한의나만해":
        return False
    if _HONOURED.match(text, end) or _DETAILS.match(text, end):
        return True
    if not _ENDS_A_WORD.match(text, end):
        return False
    before = text[max(0, start - 20) : start]
    if role := _AFTER_A_ROLE.search(before):
        # A rare surname needs more: a label with a colon, or a field of its own.
        return common or ":" in role[0] or text[end : end + 2] in ("", "  ") or text[end] == "\n"
    return common and bool(_SELF.match(text, end) and _AFTER_I.search(before))


def _is_a_short_name(text: str, word: str, start: int) -> bool:
    shaped = word[0] in _COMMON_SURNAMES and word[1] in _LASTS and word[:2] not in _WORDS
    return shaped and word[2:] == "입니다" and bool(_AFTER_I.search(text[max(0, start - 20) : start]))


def _is_a_rare_name(text: str, word: str, start: int) -> bool:
    """A name of two syllables, or of unusual ones, counts only between a role's label and the end of its field."""
    if len(word) > 3 or word[0] not in _COMMON_SURNAMES or word in _WORDS or ":" not in text[max(0, start - 3) : start]:
        return False
    ends_field = re.match(r" ?(?:[\n(/,]|님|\Z)", text[start + len(word) : start + len(word) + 3])
    return bool(ends_field and word[-1] in _LASTS and _AFTER_A_ROLE.search(text[max(0, start - 20) : start]))
