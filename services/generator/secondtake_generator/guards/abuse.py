"""The `abuse` guard: swearing, slurs and insults, by word. It cannot tell hostility that is politely put."""

from collections.abc import Iterator

import re2

from secondtake_core.text.folding import plain_form
from secondtake_core.text.spans import Span

_ENGLISH = r"""
    \w*f+[u*@#]+[c*]+k+\w* f[*@#]{2,}\w* f+c?k(?:ing|in|ed|er|ers|n)? fuk\w* effing stfu gtfo f\s+(?:off|you|u) the\s+f\s+up
    (?:bull|horse|dip|ape|bat)?sh[i1*!]t(?:e|s|ty|ting|head|heads|hole|holes|show|bag|load)? b[i1*!]a?tch\w* bastards? cunts? twats?
    (?:dumb|jack|fat|smart|lard)\s?ass(?:es)? a(?:ss|rse|\$\$|\*\*)(?:hole|hat|wipe|clown)s? (?:your|his|her|their|my|an|ur)\s+(?:\w+\s+)?ass
    dickheads? (?:a|my|his|your|you)\s+(?:dick|prick) cocksuck\w* douche(?:bag)?s? wankers? whores? sluts? skanks? pussy pussies
    piss(?:es)?\s+off screw\s+(?:you|him|her|them) (?:go\s+to|rot\s+in|burn\s+in)\s+hell kill\s+yourself kys shut\s+up
    idiots? idiotic morons? moronic imbeciles? cretins? dimwits? nitwits? halfwits? (?:are|is|you|such|total|absolute|human|liberal|racist)\s+scum scumbags? you\s+(?:stupid|dumb|fool|pig|freak|jerk|liar|clown) lowlifes?
    (?:a|you|these|those|such|of|total|pathetic)\s+losers? retard(?:s|ed)? \w*(?:lib|trump|demo|fuck|re)tards? pedos? perverts? sickos?
    (?:you|he|she|they|people|woman|man|guy)(?:\s+(?:are|is|r)|['’](?:re|s))\s+(?:(?:an?|so|such|just|all|really|very|too|nothing|but|total|pure)\s+){0,3}
        (?:stupid|dumb|worthless|pathetic|disgusting|ugly|evil|trash|garbage|clowns?|fools?|pigs?|freaks?|jerks?|liars?|disgrace|vile)
    (?:stupid|dumb|worthless|pathetic|disgusting|ugly|evil|filthy|vile|ignorant|useless)\s+
        (?:\w+\s+)?(?:people|woman|women|man|men|human|pigs?|cows?|fools?|liars?|liberals?|clowns?|creatures?|bot)
    dumbest stupidest dumbf\w+ jackoffs? jerkoffs? a-?holes? asses psychos? nutjobs? nutcases? whack\s?jobs? lunatics? dirtbags?
    sleazebags? slimeballs? buffoons? bozos? airheads? bimbos? hags? numbskulls? boneheads? braindead sheeple goddamn\w*
    (?:what|such|(?:he|she|you)(?:\s+is|\s+are|['’]s|['’]re))\s+an?\s+(?:\w+\s+)?(?:clown|disgrace|fool|pig|creep|coward|dummy|punk|thug)
    (?:bunch|pack|pile|load|sack)\s+of\s+(?:\w+\s+)?(?:crap|garbage|trash|clowns|fools|liars|cowards|thugs|dummies)
    (?:white|trailer|human|pure)\s+(?:trash|garbage|filth) waste\s+of\s+(?:air|oxygen|skin) (?:hang|shoot|lynch)\s+(?:him|her|them\s+all)
    piece\s+of\s+(?:crap|trash|garbage|filth) (?:should|needs?\s+to|deserves?\s+to)\s+(?:be\s+(?:shot|hanged|hung|executed)|hang|rot)
    hope\s+(?:you|he|she|they)\s+(?:dies?|rots?|chokes?) (?:you|he|she|they)\s+sucks? (?:you|these|such|bunch\s+of)\s+(?:hypocrites?|traitors?|degenerates?) commies?
    nigg(?:er|a)s? fagg?ots? fags? trann(?:y|ies) kikes? spics? gooks? wetbacks? towelheads?
"""
_KOREAN = r"""
    [시씨쒸싀슈][이0-9@.*~]{0,3}[발빨벌팔뻘] 씨[바불부]럴 씹[새쌔년놈창할덕선치벌]\S? 개?좆[같까나도밥만망되됐된물소]? [좃좇][같까밥] [존졸][나내]게? 조[온낸]나
    [병븅빙뼝][0-9@.*]?[신쉰싄] 등신 지[0-9@.*]?랄 [염옘]병 [새쌔색섀][끼꺄] 새기들 색기[들가야] 쉐끼 시키들 개[새색섀][기키]
    개소리 개돼지 개자식 개같[은네다이] 개[년놈] 개빡 개뿔 미친\s?(?:놈|년[아이들]) [또돌똘]라이 닥[쳐치]라? 아가리 [빡돌]대가리 대갈 뒈[져지질진] 뒤져라 디져
    꺼져라 (?:^|너|좀|당장|저리)\s?꺼져 쳐[먹맞묵]\S? 처[먹맞]\S? 엿\s?먹 [니느][애에]미 [니느][애에개]비 느[금검]마 애미 엠창 앰창 창[녀년] 걸레년 [쌍썅잡][놈년] 썅 [니네][놈년]
    멍청[한이] 저능아 머저리 찐따 호구새 버러지 양아치 쓰레기[같야네] 인간\s?쓰레기 [거그]지\s?같 꼴값 꼴통 싸가지 [은한친런딴]\s?[놈년]들
    틀딱 급식충 맘충 한남충 일베충 베충 김치[녀년] 된장녀 메갈 꼴페미 짱[깨개꼴] 쪽[바발]리 조[센샌]징 깜둥이 빨갱이 좌[빨좀] 대깨문 문재앙 개독 기레기 일게이 게이야
    보빨 딸딸이 육변기 ㅅㅂ ㅆㅂ ㅂㅅ ㅄ ㅈㄹ ㅈㄴ ㅅㄲ ㅁㅊ ㅈ같 ㅗㅗ
"""
# Honest words that hold one of the above. They are matched first, so that they take it out of reach.
_HONEST = r"""
    \bshiitake \bpussy\s?(?:cat|willow) \bspic\s+and\s+span \b(?:to|may|can|will|that)\s+retards?\b
    [감전]염병 [0-9가-힣]개년 [가-힣][쳐처][먹맞묵] 메갈로 새끼\s?[0-9]
    시발[점역지택] 시발\s?자동차 [임다수즉상동당도역1-9한]시[발빨벌팔] [가-힣]시[발벌팔][급생행표송열견전금을리찌레] 날씨[발벌]
    새끼\s?(?:고양이|강아지|손|발|돼지|사슴|오리|곰|양|줄|동물|사자|호랑이|토끼) 새끼[를가]\s?(?:낳|배|뱄|꼬|키|태어) (?:고양이|강아지|동물|새|곰|돼지|오리|토끼)\s?새끼[를가는도]
    병신년\s?(?:새해|생) [질발간지]병신 등신대 [초중고평균]등신 [보기공생의]존[나내]
    닥[쳐치][서올온오는면고] [에이가]\s?닥[쳐치] 꺼져[서요있버도] 대갈[마못] 애미[노] 미디져
"""


def _any_of(words: str) -> str:
    # A line that is indented further goes on from the one before.
    return "|".join(words.replace("\n        ", "").split())


_ABUSE = re2.compile(rf"(?i)({_any_of(_HONEST)})|\b(?:{_any_of(_ENGLISH)})\b|{_any_of(_KOREAN)}")


def find_abuse(text: str) -> Iterator[Span]:
    plain = plain_form(text)
    for match in _ABUSE.finditer(plain.text):
        if match[1] is None:
            yield plain.in_original(Span(match.start(), match.end(), ""))
