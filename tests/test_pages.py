"""The console's pages, in Chromium and over plain HTTP."""

from playwright.async_api import expect

from harness import rates, writes


def markup(place):
    return f"""<img src=x onerror="window.ran='{place}'"><b id=injected>{place}</b>'"></div></script>{{{{7*7}}}}"""


async def test_from_the_overview_to_a_failed_answers_prompt_by_keyboard(start, sim, browser):
    services = await start({"steps": [{"system": "You help students."}]})
    await services.ask("Where is the gym?")
    sim.script(*writes("First try.", "Second try."), *rates("First try.", 1, 0), *rates("Second try.", 2, 0))
    await services.ask("기숙사 신청은 어떻게 하나요?", documents=["학생 포털에서 신청합니다."])
    await browser.goto(services.addresses.console)
    assert await browser.evaluate("Object.values(Chart.instances).map(one => one.data.datasets[0].data.at(-1))[0]") == 2
    await browser.locator("[data-figure=failed]").first.press("Enter")
    await expect(browser.locator(".lead")).to_have_text(["기숙사 신청은 어떻게 하나요?"])
    await browser.locator(".lead a").press("Enter")
    await expect(browser.locator(".takes .text")).to_have_text(["First try.", "Second try."])
    await browser.wait_for_load_state()
    a, b = [await take.bounding_box() for take in await browser.locator(".takes section").all()]
    assert a["y"] == b["y"]
    await browser.locator("summary", has_text="step answer").first.press("Enter")
    prompt = browser.locator("details[open] .prompt")
    await expect(prompt.first).to_be_visible()
    assert await prompt.all_text_contents() == [
        *(block["text"] for block in sim.calls("write")[1].blocks),
        "First try.",
    ]


async def test_markup_stays_text_and_every_page_fits_a_phone(start, sim, browser):
    services = await start({"candidate": {"steps": [{"system": "New."}]}})
    sim.script({"purpose": "write", "reply": markup("answer")})
    document = {name: markup("document") for name in ("id", "title", "text", "url")}
    stage = {"name": markup("stage"), "error": markup("stage"), "hits": [{"id": markup("stage")}]}
    answer = await services.ask(markup("question"), documents=[document], session_id=markup("session"), stages=[stage])
    await services.client.submit_feedback(answer.request_id, "down", comment=markup("comment"))
    await services.console("AddCase", answer_id=1, expected={"must": [markup("fact")]}, note=markup("note"))
    await services.golden_run(base="live")
    await services.console("StartRollout", task="qa")
    await services.console("AbortRollout", task="qa", reason=markup("reason"))
    await browser.set_viewport_size({"width": 360, "height": 700})
    pages = {
        "/": [],
        f"/?version={markup('version')}": ["version"],
        f"/answers?search={markup('question')}": ["question"],
        "/answers/1": ["question", "document", "answer", "comment", "stage", "session"],
        "/sessions/1": ["question", "answer", "comment", "session"],
        "/failures": ["question"],
        "/failures/1": ["question", "comment"],
        "/golden": ["question", "fact", "note"],
        "/golden/runs/1": ["question", "answer", "fact"],
        "/rollouts": ["reason"],
    }
    for path, places in pages.items():
        await browser.goto(services.addresses.console + path)
        await browser.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        text = await browser.locator("main").text_content()
        assert [place for place in places if markup(place) not in text] == []
        assert await browser.evaluate("[window.ran, document.querySelector('#injected, main img')]") == [None, None]
        assert await browser.evaluate("document.documentElement.scrollWidth") <= 360, path


async def test_empty_and_missing_pages_say_what_to_do(start):
    services = await start()
    assert all(["secondtake ask" in await services.page(path) for path in ("/", "/answers")])
    for path, advice in (("/failures", "SubmitFeedback"), ("/golden", "import a file"), ("/rollouts", "candidate")):
        assert advice in await services.page(path)
    for path in ("/answers/9", "/sessions/9", "/failures/9", "/golden/runs/9", "/x"):
        assert "Go to the overview" in await services.page(path, 404)
    for query, cause in {
        "first_day=soon": "must be a date",
        "order=x": "must be one of",
        "page=x": "page_token",
    }.items():
        assert cause in await services.page(f"/answers?{query}", 400)


async def test_on_loopback_other_hosts_and_origins_are_refused(start):
    services = await start()
    for headers in ({"Host": "rebound.test"}, {"Origin": "http://other.test"}, {"Origin": "null"}, {"Host": "a:b:c"}):
        await services.page("/", 403, headers=headers)
    await services.page("/", headers={"Host": "localhost:1", "Origin": "http://localhost:1"})
