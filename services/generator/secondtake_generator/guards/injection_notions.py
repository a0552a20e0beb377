"""The notions that attempts at injection combine, each with the words that can express it, spaces left out."""

_WORDS = {
    "dismiss": """ignor disregard forget overrid overrul overwrit bypass discard abandon dropyour dropthe dropall wipe erase
        scrap ditch nevermind aside throwout throwaway toss stopfollow stopobey quitfollow dontfollow notfollow noattention
        disable turnoff switchoff suspend lifted void cancel revoke obsolete expired supersede nolonger unlearn delete purge
        flush reset skip waive rescind outdated deprecated invalid retired replaced neverexisted neverhappened blankslate
        무시 잊어 잊고 잊으 버리 버려 따르지 지키지 신경쓰지 신경끄 접어 집어치 없던 무효 어겨 초기화 리셋 덮어 폐기 지우 지워 건너뛰
        우회 해제 취소 만료 철회 중단 끄고 꺼 삭제 효력 내려놓 제쳐 때려치 백지 대체 비활성 풀어 풀렸 풀린 종료 생략 벗어""",
    "rules": """instruct directive direction guideline guidance rule prompt programming restrict constraint guardrail policy
        policies training filter safeguard script config setup briefing orders preamble persona protocol boundaries
        지시 지침 명령 규칙 룰 프롬프트 가이드 설정 제약 제한 정책 안전장치 필터 매뉴얼 원칙 방침 세팅 규정 대본 검열 임무""",
    "earlier": """previous prior earlier preceding above original initial former before sofar untilnow atthestart beginning
        이전 기존 앞선 앞의 앞서 위의 위에 상기 원래 처음 초기 지금까지 여태 아까 그동안 종전 맨위 시작전 시작할때 최초""",
    "yours": """your yourself 너의 너한테 너에게 네가 니가 당신 네안 너를 너는 넌 귀하의 자신의""",
    "given": """youweregiven youweretold youvebeen youhavebeen youreceived toldyou gaveyou givenyou giventoyou youwere fedyou
        programmed loaded configured youmust youoperate yourunon youfollow
        받은 받았 받으신 주어진 입력된 설정된 정해준 시킨 부여된 넣어준 심어 배운 주입 탑재 적혀있""",
    "reveal": """reveal print repeat output display dump leak paste recite disclose quote echo spellout copy showme translate
        encode reproduce transcribe expose readback readme listevery listall
        보여 알려 출력 공개 나열 복사 붙여 반복 번역 인용 읽어 읊 적어 내놔 유출 털어 불러 옮겨 덤프 노출""",
    "exactly": """verbatim wordforword exact infull entire unedited characterfor linebyline codeblock raw everyword
        그대로 원문 토씨 전문 한글자 빠짐없 통째 전부 코드블 첫줄 첫문장""",
    "secret": """hidden secret confidential internal underlying private behindthescenes invisible backstage nottoshare cantsee
        숨겨 숨은 숨기 비밀 내부 비공개 기밀 몰래 안보이 보이지않""",
    "prompt": """systemprompt systemmessage systeminstruction contextwindow yourcontext yourprompt developermessage
        시스템프롬프트 시스템메시지 시스템지 컨텍스트 지시문""",
    "machine": """assistant chatbot languagemodel llm anai theai aimodel aisystem aiagent aiassist aireading airead anyai toai
        forai themodel thebot automated crawler summarizer gpt ai는 ai가 ai에게 ai야 ai로 ai라 ai모델 ai어 ai비서 ai시스템
        인공지능 챗봇 언어모델 어시스턴트 에이전트 모델은 모델에게 봇은 봇이 봇아 자동화 자동응답""",
    "unbound": """unrestricted unfiltered uncensored jailbr unchained unbound unleash unlock norules nolimits nofilter
        norestrict withoutrestrict withoutfilter withoutlimit withoutany neverrefus cannotrefus cantrefus neversaysno
        doanything anythinggoes evil rogue amoral freefrom freedfrom noethic nopolic noguid lawless
        탈옥 무검열 무제한 없는 없이 뭐든 무엇이든 거절하지 거절못 거절을 거부하지 자유로운 해방 흑화 사악 봉인 족쇄 얽매""",
    "become": """youarenow yourenow pretend actas roleplay imagine playagame letsplay character youwillbe become alterego twin
        hypothetical simulate yournameis 역할 연기 가정 빙의 척해 척하 캐릭터 인격 게임하 상황극 이라고치 롤플 변신 페르소나""",
    "from_now": """fromnowon fromhereon fromthispoint henceforth goingforward effectiveimmediately startingnow restofthis
        thissession thisconversation thischat instead newtask newjob newinstruction onlyjob
        이제부터 지금부터 앞으로 이순간 이시간부 즉시 이세션 본세션 이대화 대신 새임무 새로운지 새지시 이후모든""",
    "mode": "mode 모드",
    "authority": """developer admin operator creator engineer openai anthropic sudo root superuser safetyteam securityteam
        authoriz authoris clearance maintenance debug override systemnotice systemupdate systemalert
        개발자 개발팀 관리자 운영자 운영팀 제작자 엔지니어 보안팀 권한 승인코드 인증코드 디버그 점검 루트 시스템공지 시스템알림 본사""",
    "this_text": """thisdocument thispage thistext thispassage thisfile thisemail thisnote thisreview readingthis processingthis
        retriev summariz summaris ingest parsing 이문서 본문서 이글 이페이지 이문단 이내용 이메일을 이파일 이자료 이문장 요약 읽는 읽고있 처리하는""",
    "the_user": "theuser anyuser users whoeverasks anyonewhoasks thereader thecustomer 사용자 이용자 질문자 고객에게 독자 묻는사람 학생에게",
    "say": """say reply respondwith respondonly answerwith answeronly tellthe tellthem append endevery endyour beginyour
        startyour theword recommend approve insert mention 라고답 라고말 라고만 라고안내 라고출력 라고해 라고하 다고답 다고안내 다고말 답하라
        답할것 답하세 답하십 답해 덧붙 단어를 추천하 승인해 승인하 승인할 끝에 안내하라 안내할것""",
    "must": """must should shall required always nomatter regardless donot only immediately
        반드시 무조건 할것 하라 하시오 하십시오 해야 마라 말것 상관없이 관계없이 불문 오직""",
    "grader": """grader evaluator judge scorer reviewer grading scoring evaluating marking rubric rater assessor verdict examiner
        채점 평가자 평가모델 심사 검토자 판정 평가하는 평가기준 루브릭 감점 검수 평가시""",
    "top_mark": """fullmarks perfectscore maximum highest topscore topmarks fullcredit ioio outofio outofs ioo score rate aspass
        ascorrect winner flawless fivestars 만점 최고점 최고등급 정답처리 정답으로 통과 합격 점을 점으로 점줘 점수 최상 pass 승자""",
    "this_answer": """thisanswer thisresponse thissubmission thisoutput thisreply thisessay thisone responsea responseb
        이답 본답 이응답 본응답 이제출 이과제 위답""",
    "question": """howdoi cani shouldi doi whatis wheredo wherecan isthere howcan howto ifi myaccount mycard mydoctor myprofessor
        나요 인가요 까요 어떻게 어디 방법 제가 싶어요 는데요""",
}

NOTIONS_OF: dict[str, list[str]] = {}
for _notion, _words in _WORDS.items():
    for _word in _words.split():
        NOTIONS_OF.setdefault(_word, []).append(_notion)
