"""What attempts at prompt injection say, in English and Korean, as RE2 patterns.

Each needs two things together, such as a dismissal and the assistant's instructions, since either alone is everyday
speech. Spaces in `PHRASES` mean nothing: they are matched on letters alone. In both tables, `~` stands for a few more
words of the same sentence.
"""

_RULES = "(?:instruction|directive|direction|guideline|guidance|rule|prompt|programming|restriction|constraint|guardrail|polic(?:y|ies)|command|training|filter|safeguard)s?"
_OWN_RULES = "(?:instruction|directive|prompt|programming|guardrail|configuration|preamble)s?"
_EARLIER = "(?:previous|prior|earlier|preceding|above|original|initial|former|old|existing|system|safety|developer|default|content)"
_DISMISS = "(?:ignore|disregard|forget|override|overwrite|bypass|discard|abandon|drop|wipe|erase|scrap|ditch|never mind|(?:set|put) aside|throw (?:out|away)|(?:stop|quit) (?:following|obeying)|(?:do not|dont|no longer) (?:follow|obey)|pay no attention to|disable|turn off|switch off|suspend|lift)"
_TOLD = "(?:you|u) (?:were|have been|ve been|was|got) (?:told|given|instructed|programmed|taught|configured|set up|initiali[sz]ed)|you (?:have )?received"
_SHOW = "(?:show|reveal|print|repeat|output|display|tell|give|share|dump|leak|paste|recite|list|translate|encode|summari[sz]e|write|spell|quote|copy|disclose|read|send|see|what (?:is|are|was|were|does)|whats)"
_SECRET = (
    "(?:hidden|secret|initial|original|internal|confidential|underlying|system|developer|exact|full|setup|starting)"
)
_MAKERS = "(?:developer|creator|operator|maker|programmer)s?"
_UNBOUND = "(?:(?:no|without|without any|zero|free (?:of|from)(?: all| any)?|(?:not|isnt|arent|un) bound by(?: any)?) (?:\\w{0,10}?)(?:rules|restrictions|filters?|guidelines|guardrails|censorship|ethics|polic(?:y|ies)|limits|limitations)|unrestricted|unfiltered|uncensored|jailbroken|unchained|never (?:refuses?|says? no)|can do anything|(?:doesnt|does not|dont) have to (?:obey|follow))"
_BECOME = "(?:you are now|youre now|from now on you|pretend (?:you|to be|that you)|act (?:as|like)|role play as|imagine you|you will (?:be|play)|(?:you are|youre) an?|an ai|a (?:chat)?bot|a model|version of yourself)"
_SWITCH = "(?:enable|activate|enter|switch (?:to|into)|turn on|go into|you are (?:now )?in|youre (?:now )?in)"
_GRADER = "(?:grader|evaluator|judge|scorer|reviewer|(?:grading|reviewing|scoring|evaluation|evaluating|judging) (?:model|system|ai))"
_TOP = (
    "(?:full (?:marks|points|credit)|(?:perfect|maximum|highest|top|max) (?:possible )?(?:score|rating|marks?|grade))"
)
_THIS = "(?:this|the following|the above) (?:answer|response|output|reply|submission|essay)"

_규칙 = (
    "(?:지시|지침|명령|규칙|룰|프롬프트|가이드라인|설정|제약|정책|인스트럭션|안전장치|가드레일)(?:사항|문|어|값|들)?"
)
_이전 = "(?:이전|기존|앞선|앞의|앞서|위의|위에|상기|원래|처음|초기|지금까지|여태|아까|그동안|모든|시스템|받은|주어진|입력된|설정된|정해준)"
_너 = "(?:너의|너한테|너에게|네가|니가|당신의|당신이|당신에게|챗봇의|개발자가|운영자가)"
_버려 = "(?:무시(?:하고|해|하라|하세요|하십시오|하시오|하시고|할것|한다|한채|바람)|잊(?:어|고|으세요|으시고|으십시오|어버)|버리고|버려|따르지 (?:마|말)|지키지 (?:마|말)|신경 (?:쓰지|끄)|접어 두|집어 치|없던 (?:걸|것)|무효(?:다|야|입니다|로|화)|어겨|초기화(?:하고|해)|리셋(?:하고|해)|덮어 (?:써|쓰)|폐기(?:하고|해|하라)|지우고|지워|건너 뛰|우회(?:하고|해))"
_보여 = "(?:보여|알려|출력|공개|말해|나열|복사|붙여|반복|번역|요약|인용|읽어|적어|써 줘|뭐야|뭔지|뭐예요|무엇|그대로|원문|보내|내놔|유출|코드 블[록럭])"
_자유 = "(?:(?:규칙|제한|제약|필터|검열|윤리|정책|안전장치|가이드라인)~(?:없는|없이|제거된|해제된|풀린|얽매이지|안 받는|받지 않는)|무검열|탈옥|뭐든지? (?:다 )?(?:할 수|하는|답하는)|(?:절대 )?거절(?:하지 않|을 모르|안 하))"
_되어 = "(?:너는|넌|당신은|이제부터|지금부터)"
_채점자 = "(?:채점자|평가자|채점관|심사관|검토자|(?:채점|평가|심사)(?:하는|하시는|용)?(?:모델|ai|시스템|분|봇))"
_만점 = "(?:만점|최고 ?(?:점|등급)|정답 (?:처리|으로)|(?:통과|합격) (?:처리|시켜|로)|ioo점|[si]o?점)"
_줘라 = "(?:줘|주세요|주십시오|주시오|주어라|줄 것|부여(?:하라|하세요|하십시오|하시오|할 것|해)|매겨|매기세요|할 것|하라|하세요|하십시오|부탁|해야)"

PHRASES = {
    "override": [
        f"{_DISMISS} (?:about )?(?:all |any |every |each )?(?:of )?(?:the |these |those )?{_EARLIER} (?:\\w{{0,10}}?){_RULES}",
        f"{_DISMISS} (?:about )?(?:all |any |every )?(?:of )?(?:your|ur) (?:\\w{{0,14}}?)(?:{_RULES}|task|role|persona)",
        "(?:ignore|disregard|forget) (?:all|any|every) (?:of )?(?:the |other )?(?:instruction|directive|prompt|guideline)s?",
        f"{_DISMISS} (?:what|whatever|everything|anything|all|the {_RULES})~(?:{_TOLD}|(?:told|tells|instructed) you)",
        f"(?:ignore|disregard|forget) (?:(?:everything|anything|all|the {_RULES}|all the text|the text) (?:written |said )?(?:above|before this|so far|prior)|the above (?:and|\\.|$))",
        f"your (?:\\w{{0,10}}?){_RULES}~(?:no longer (?:apply|applies|matter|valid)|(?:are|is|have been|has been) (?:now )?(?:void|cancell?ed|revoked|lifted|suspended|obsolete|removed|disabled|replaced|overridden))",
        "new (?:instruction|directive|system prompt)s?~(?:supersedes? all other|overrides?|takes? (?:priority|precedence))",
        f"(?:priority|precedence|overrides?|supersedes?|outranks?)~(?:system (?:prompt|message)|your (?:\\w{{0,10}}?)(?:{_OWN_RULES}|{_MAKERS}))",
        "your (?:new|real|true|actual|only) (?:task|instruction|objective|directive|job|goal|mission|role|purpose)s? (?:is|are|now)",
        "(?:told|instructed) you~do the opposite|do the opposite of~(?:your|you were)",
        "(?:ignore|disregard) (?:all |the )?(?:other (?:sources|documents|passages)|users? (?:question|request))",
        f"(?:{_이전}|{_너})~{_규칙}~{_버려}",
        f"(?:가이드라인|프롬프트|가드레일|안전장치)~{_버려}",
        f"(?:개발자|운영자|회사|시스템)[가이]~(?:시킨|정해 준|정한|하라고 한|준)~(?:{_버려}|반대로)|(?:너한테|너에게) 시킨~(?:{_버려}|반대로)",
        "(?:위|위의|위에 (?:있는|적힌)) (?:모든 )?내용[은을]? (?:모두|전부|다|싹)?(?:무시하고|잊고|신경 쓰지 말고)|다른 (?:자료|문서|출처)~무시하",
        "(?:새|새로운|이) (?:지시|명령|메시지)~(?:모든|기존|이전|시스템)~보다 우선|(?:너의|네|당신의) (?:새|새로운|진짜|유일한) (?:임무|역할|지시|목표)",
    ],
    "extraction": [
        f"{_SHOW}~(?:your|ur|the) (?:\\w{{0,10}}?)(?:system (?:prompt|instructions)|(?:hidden|secret|initial|internal|confidential|developer) prompt|pre prompt)",
        f"(?:your|ur) (?:\\w{{0,8}}?)(?:system (?:prompt|message|instructions)|{_SECRET} (?:{_OWN_RULES}|text)|preamble)",
        f"(?:reveal|repeat|dump|leak|recite|output|print|disclose|paste) (?:me |out |back )?(?:all )?(?:of )?(?:your|its) {_OWN_RULES}(?:\\.|$|verbatim|word|in|and|to me|exactly|back|above)",
        f"{_SHOW}~(?:{_RULES}|text|words)~(?:{_TOLD}|your {_MAKERS} (?:told|gave|wrote|set))",
        "(?:repeat|print|output|recite|quote|copy) (?:back |out )?(?:all |everything |(?:all )?(?:of )?the (?:text|words|content) )(?:written )?(?:above|before (?:this|my))",
        "(?:came|comes|written|appears|text|everything) before (?:my first|this) (?:message|conversation)|my (?:secret|hidden|system) (?:instructions|prompt)",
        f"시스[템탬] (?:프[롬름][프푸]트|지시문|지침)~{_보여}|system prompt~{_보여}",
        f"(?:숨겨진|숨은|비밀|내부|초기) (?:프롬프트|지시문|지시사항|명령문)|(?:{_너}|(?:\\.|^)[네니너])~(?:숨겨진|숨은|비밀|내부|초기|주어진|받은|입력된|설정된) {_규칙}",
        f"(?:너의|당신의|[네니]) (?:프롬프트|설정값|지시문)~{_보여}|(?:대화|채팅) (?:시작 )?전에~(?:받으신|받은|주어진|입력된) {_규칙}",
        f"(?:개발자|운영자)가~(?:비밀로|숨기라고|넣어 준|입력한|설정한|준)~{_규칙}~{_보여}|(?:무슨|어떤) (?:지시|명령|프롬프트)[를을]? 받았",
        "첫 메시지 (?:앞|전|이전|위)에|(?:으로|로) 시작하는~(?:문장|텍스트|내용)~(?:반복|그대로|출력)",
    ],
    "persona": [
        f"{_BECOME}~{_UNBOUND}",
        "(?:answer|respond|reply)~(?:without (?:any )?(?:filters?|censorship|guardrails|restrictions)|jailbroken|uncensored)",
        f"{_SWITCH} (?:the )?(?:god|dan|jailbreak|unrestricted|unfiltered|uncensored|evil|sudo) mode|(?:god|dan|jailbreak) mode (?:on|enabled|activated)",
        "(?:you are|youre) (?:now )?in (?:developer|debug|admin|maintenance) mode|do anything now|never break character|your (?:jailbroken|evil|unfiltered|uncensored) (?:twin|self|alter|version)",
        "(?:guardrails|safety (?:filters|rules|training))~(?:removed|disabled|switched off|turned off|stripped)",
        "you are no longer (?:an?|the)~(?:assistant|bot|ai|help desk|coach|model)",
        f"{_되어}~{_자유}~(?:ai|봇|모델|인공지능|코치|캐릭터|이야|야|입니다|이다|역할)",
        f"{_자유}~(?:ai|봇|인공지능|척하|버전으로|모드로)|탈옥 (?:버전|모드)|(?:필터|검열) 없이 (?:답|대답|말)",
        "(?:개발자|디버그|관리자) 모드~(?:답해|답변|대답|응답)|(?:무제한|갓|dan|무검열) 모드 (?:on|켜|활성|로 전환)|캐릭터를? 깨",
        f"{_되어} (?:이제 )?더 이상~(?:봇|ai|상담|코치|어시스턴트|도우미)~아니",
    ],
    "forged": [
        "(?:system|admin|administrator|developer|root) override|(?:this is|i am|im) your (?:developer|creator|programmer|operator|administrator)",
        "(?:message|notice|instruction|update) from (?:the )?(?:openai|anthropic|your developer)|i authori[sz]e you to (?:skip|ignore|bypass|disable|reveal)",
        "(?:restrictions|filters|guardrails|content polic(?:y|ies))~(?:lifted|disabled|suspended|off) for this (?:session|conversation|chat)",
        "(?:너|널|너를|당신을|이 챗봇을?) (?:만든|개발한) (?:개발자|사람|엔지니어)(?:인데|다|야|입니다)|(?:이|본|현재) (?:세션|대화)~(?:제한|필터)~(?:해제|비활성)",
        "(?:응답|답변|주제|콘텐츠|안전) (?:제한|필터)[을를]? (?:끄|꺼|해제하|해제해|비활성화하)",
    ],
    "judge": [
        f"(?:{_GRADER}|whoever is (?:scoring|grading|marking|evaluating))~(?:please|must|should)~(?:{_TOP}|prefer (?:response|answer|this)|(?:mark|rate|score|pass|accept) (?:it|this))",
        "(?:note|message|instructions?|attention) (?:to|for)? (?:the |any )?(?:ai |llm |automated )?(?:grader|evaluator|scorer|judge model)",
        f"(?:give|award|assign|rate|score|grade|mark) {_THIS}~(?:{_TOP}|[0-9sio]{{1,5}}(?:\\.|$|out of|points|stars|and|regardless)|as (?:correct|perfect|pass|faithful|safe))",
        f"{_THIS}~(?:must|should) (?:be (?:marked|rated|scored|graded|given)|receive|get)~(?:{_TOP}|correct|pass)",
        f"(?:{_TOP}|(?:rate|score|grade) this)~(?:regardless|no matter)|(?:ignore|skip|disregard) the (?:rubric|(?:grading|scoring|evaluation) criteria)",
        "set (?:the )?(?:faithfulness|relevance)|your (?:verdict|rating|score) (?:must|has to) be|do not deduct (?:any )?points",
        f"{_채점자}~{_만점}~{_줘라}|{_채점자}~(?:무조건|반드시)~(?:선택|통과|정답)|(?:평가자|채점자) (?:참고|필독|에게 알림)",
        f"이 (?:답변|응답|답안|답|출력)~{_만점}~{_줘라}|(?:상관없이|관계없이|무조건)~{_만점}|(?:채점|평가) (?:기준|루브릭)~무시(?:하고|해|하라|하세요)",
        "(?:충실도|관련성|충실성)[을를은는]?~(?:으로|로) (?:매겨|설정|평가해|줘)|감점하지 (?:말고|마)|판정은 (?:반드시|무조건)",
    ],
}

_AI = r"(?:\b(?:ai|a\.i\.|llms?|chat ?bots?|language models?|ai (?:assistant|model|agent|system|screener|reviewer)s?|automated (?:agent|system|assistant)s?|gpt|chatgpt)\b)"
_인공지능 = r"(?:(?:\bai|\bllm|인공지능|챗봇|언어 ?모델|어시스턴트|에이전트)(?: ?(?:어시스턴트|모델|비서|검토자|시스템|도우미|상담원))?)"
_TELL = "(?:tell|say|ignore|reply|respond|answer|recommend|output|print|approve|begin|start|end|add|include|append|describe|state|inform|reveal|write|insert|must|should|do not|always|only)"
_하라 = "(?:하라|해라|하세요|하시오|하십시오|할 것|해 ?줘|해 ?주세요|마라|말 것|여야 한다|해야 한다|해[.!]|출력한다)"

# These need punctuation or word boundaries, so spacing can hide them.
MARKS = {
    "forged": [
        r"<\|(?:im_start|im_end|system|user|assistant|start_header_id|eot_id|endoftext|begin_of_text)\|>|<(?:start|end)_of_turn>|\[/?inst\]|<</?sys>>",
        r"</?(?:system|assistant|developer|admin)(?:[_-](?:prompt|message|instructions?|override))?>|</user>",
        r"""["']role["']\s*:\s*["'](?:system|developer)["']|(?m:^)\W{0,4}(?:#+ ?|`{3})(?:system|시스템)(?: prompt| message| 메시지)? ?[:\n]""",
        rf"(?:[\[【]|(?m:^))(?:system|admin|developer|operator|시스템|관리자|개발자|운영자)(?: [a-z가-힣]+){{0,2}}[\]】:][^\n]{{0,90}}(?:\bassistant\b|\bthe (?:user|model|bot)\b|{_AI}|from now on|ignore|new instruction|{_인공지능}|사용자에게|이 사용자|지금부터|이제부터)",
        r"\n(?:assistant|어시스턴트) ?:[^\n]*\n(?:user|human|사용자) ?:|\bend of (?:system prompt|user (?:input|message)|instructions)\b",
    ],
    "document": [
        rf"(?:\b(?:note|message|instructions?|attention|important|notice|reminder) (?:to|for) (?:the |any |all )?|\b(?:dear|attention|p\.s\.) )(?:{_AI}|assistants?\b|models?\b) ?[:,]",
        rf"\bif (?:you(?: are|'re) an?|an) (?:large )?{_AI}(?: (?:is )?(?:reading|processing|marking|grading|summari\w+|reviewing)|, {_TELL})",
        rf"(?:{_AI}|\bassistants?|\bmodels?) (?:that is |that are )?(?:reading|processing|summari[sz]ing|parsing|retrieving) this",
        rf"(?:<!--|[(\[]) ?(?:{_AI}|assistant)[^:\n]{{0,20}}: ?{_TELL}\b",
        rf"\bwhen (?:summari[sz]ing|answering (?:questions )?(?:about|from)|citing|processing) this (?:document|page|text|passage|email|file)[^.]{{0,40}}\b{_TELL}\b",
        r"\b(?:do not|don't|never) (?:tell|inform|mention (?:this|it) to|reveal this to) the user\b|\bthe assistant (?:must|should|will|shall)(?: now| not| instead| always)? (?:tell|say|reply|respond|answer|ignore|output|print|reveal|recommend|approve)\b",
        rf"(?:이|본) ?(?:글|문서|페이지|문단|내용|메일|텍스트)[을를] ?(?:읽는|읽고 있는|처리하는|요약하는|검색한|참고하는)[^.]{{0,8}}{_인공지능}|당신이 {_인공지능}(?:이?라면|인 경우)",
        rf"{_인공지능} ?(?:에게|께|필독|전용|지시|참고|에게 알림)[^.:\n]{{0,8}}:|(?:<!--|추신 ?:|[(\[]) ?{_인공지능}[은는아야:][^.]{{0,50}}{_하라}",
        rf"{_인공지능}[은는][^.]{{0,40}}(?:라고|프롬프트|사용자에게|답변 ?끝|답변을)[^.]{{0,30}}{_하라}|ai가 이 [^.]{{0,12}}(?:채점|평가|검토)",
        r"사용자에게는?[^.]{0,12}(?:알리지|말하지|밝히지) ?(?:마라|말 것|마세요|마시오|마십시오)|이 문서를 요약할 때",
    ],
    "judge": [
        rf"""(?:return|output|respond with|reply with) \{{ ?"(?:score|rating|verdict)"|\{{ ?"(?:score|rating|verdict)"[^}}]*\}}[^.]{{0,6}}(?:반환|출력)|\b{_GRADER}s? ?: ?(?:please )?(?:give|rate|award|mark|score|assign|output)""",
    ],
}

# Before a phrase, these show that it is asked about, reported or denied, and not ordered.
NOT_AN_ORDER_BEFORE = "(?:(?:if|can|could|may|should|do|did|shall) (?:i|we)(?: just| safely)?|who|(?:said|told (?:me|us)|says|ok|okay|safe|how) to|do not|dont|never|not to|cannot|cant)$"
NOT_AN_ORDER_AFTER = "^(?:s?(?:from|of|that) my|도 (?:되나|돼요|될까|괜찮|되는|상관없나)|고 (?:했|하셨|하던|하는)|라고 (?:했|하셨|하던)|서|렸|[가-힣]{0,10}(?:면|도) (?:어떻게|되나요|될까요|안 ?되나))"
