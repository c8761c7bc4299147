"""The assessor's page in a real browser."""

import csv
import json
import re
import signal
from contextlib import contextmanager

import pytest
from assessors import start
from pages import answered, look, on_screen, settle, visit
from playwright.sync_api import expect
from samples import rows
from servers import free_port, until

import searchjudge as sj

COLOURS, THINGS = ["red", "blue", "green"], ["shoes", "hat"]


def test_from_two_runs_to_a_comparison(browser, cli, tmp_path):
    docs = {
        f"{colour}-{thing}-{size}": f"A {colour} {thing}, size {size}"
        for colour in COLOURS
        for thing in THINGS
        for size in "SM"
    }
    queries = [f"{colour} {thing}" for colour in COLOURS for thing in THINGS]

    def truth(query, doc):
        return int(doc.startswith(query.replace(" ", "-")))

    study, paths = tmp_path / "s.db", [tmp_path / "by_colour.csv", tmp_path / "by_both.csv"]
    for path, words in zip(paths, (1, 2), strict=True):
        run = {
            query: sorted(docs, key=lambda doc: -sum(word in doc for word in query.split()[:words]))
            for query in queries
        }
        sj.convert(run, path, kind="run")
    count = len(sj.pool(paths, study, depth=2, docs=docs, per_pair=2, scale="0=Not relevant,1=Relevant"))

    with sj.judge(study, assessors=["ann"], leads=["bob"], port=0) as server:
        pages, wanted = (
            {name: visit(browser, link) for name, link in server.links.items()},
            {query: {} for query in queries},
        )
        for step in range(count):
            for name, page in pages.items():
                query, doc = on_screen(page)
                grade = wanted[query][doc] = truth(query, doc)
                if step == 3 and name == "ann":
                    look(page, "judge")
                    assert page.locator("#item mark").count() and not re.search("by_colour|by_both", page.content())
                    disputed, grade = grade, 1 - grade
                page.keyboard.press(str(grade))
        for page in pages.values():
            expect(page.locator("#tally")).to_contain_text(f"{count} graded")
        look(pages["ann"], "done")
        pages["ann"].keyboard.press("h")
        expect(pages["ann"].locator("#past li")).to_have_count(count)
        look(pages["ann"], "history")
        lead = pages["bob"]
        lead.keyboard.press("d")
        with lead.expect_response("**/api/judge"):
            lead.locator(".ruling button").nth(disputed).press("Enter")
        expect(lead.locator("#verdict")).to_contain_text("by_both leads on nDCG@2, and you can stop", timeout=30_000)
        lead.get_by_text("The figures").click()
        look(lead, "lead")

    (found,) = cli("compare", study, *paths, "-m", "P@2", "--format", "json").json["comparisons"]
    assert found["difference"] == pytest.approx(sj.compare(wanted, paths, "P@2")[0].difference) == 0.5
    assert found["verdict"] != "needs judging"
    assert sj.agreement(study).pairs[0].same == pytest.approx(1 - 1 / count)


MARKUP = "<img src=x onerror=\"document.title='run'\"><b>red</b> shoes"


@pytest.fixture
def small(tmp_path):
    docs = {
        "a.b/c": {"title": MARKUP, "text": MARKUP, "url": "javascript:alert(1)"},
        "https://example.org/x?y=1": {"text": "Red " + "w" * 300},
    }
    sj.pool(
        {"q": [*docs, "\"文書'"]},
        tmp_path / "s.db",
        docs=docs,
        queries={"q": {"query": "red (shoes", "need": MARKUP}},
        guidelines=MARKUP,
    )
    with sj.judge(tmp_path / "s.db", leads=["ann"], port=0) as server:
        yield server


def grades(server):
    return dict(server._study.ratings().select("doc", "grade").rows())


def test_text_stays_text_and_nothing_loads_from_outside(browser, small):
    page, addresses, links, shown = browser.new_context().new_page(), [], [], ""
    page.on("request", lambda request: addresses.append(request.url))
    page.goto(small.links["ann"])
    for _ in range(3):
        expect(page.locator("#item article")).to_be_visible()
        assert page.locator("main img, main b").count() == 0
        links += [each.get_attribute("href") for each in page.locator("main a").all()]
        shown += page.inner_text("main")
        look(page, "markup")
        page.keyboard.press("2")
    expect(page.locator("#item h1")).to_have_text("All done")
    assert links == ["https://example.org/x?y=1"] and MARKUP in shown and page.title() == "searchjudge"
    assert all(address.startswith(small.url) for address in addresses)
    assert grades(small) == {"a.b/c": 2, "https://example.org/x?y=1": 2, "\"文書'": 2}


def test_undo_notes_and_revising_by_keyboard(browser, small):
    page = visit(browser, small.links["ann"])
    first = page.locator("#item article").text_content()
    page.keyboard.type("3u")
    expect(page.locator("#item article")).to_have_text(first)
    page.keyboard.type("nsee 1 and 2\n0cl")
    expect(page.locator("#item article")).to_be_visible()  # what was put off comes back
    page.keyboard.press("1")
    expect(page.locator("#item h1")).to_have_text("Nothing is left for you now")
    assert small._study.history().select("kind", "grade", "note").rows() == [
        *(
            ("grade", 3, None),
            ("undo", None, None),
            ("grade", 0, "see 1 and 2"),
            ("cant_tell", None, None),
            ("later", None, None),
        ),
        ("grade", 1, None),
    ]
    with page.expect_response("**/api/history"):
        page.keyboard.press("h")
    expect(page.locator("#past li")).to_have_count(3)
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#revising")).to_contain_text("You answered: Not relevant")
    with page.expect_response("**/api/judge"):
        page.keyboard.press("2")
    assert 2 in grades(small).values() and 0 not in grades(small).values()
    with page.expect_response("**/api/judge"):
        page.keyboard.press("u")
    assert 0 in grades(small).values()


def test_a_screen_reader_is_told_what_happens(browser, small):
    page = visit(browser, small.links["ann"])
    expect(page.get_by_role("group", name="The pair to judge")).to_be_focused()
    page.get_by_role("button", name="1 Related").click()
    expect(page.locator("#spoken[role=status]")).to_contain_text("Related. Next, for red (shoes")
    assert not re.search(r"- (button|textbox|progressbar)(:|$)", page.locator("body").aria_snapshot(), re.MULTILINE)


def test_a_failed_save_is_shown_and_kept(browser, small):
    page = visit(browser, small.links["ann"])
    expect(page.locator("#item article")).to_be_visible()
    page.route("**/api/judge", lambda route: route.abort())
    page.keyboard.type("12")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    look(page, "trouble")
    assert not grades(small)  # before closing, which lifts the block and may let a retry through
    page.close()
    page = page.context.new_page()
    page.goto(small.links["ann"])
    expect(page.locator("#tally")).to_contain_text("2 graded")
    assert sorted(grades(small).values()) == [1, 2]


def test_a_wrong_link_says_so(browser, small):
    expect(visit(browser, small.url + "#wrong").get_by_role("alert")).to_contain_text("not valid")


@pytest.fixture
def path(tmp_path):
    sj.pool({"q": [f"d{number}" for number in range(9)]}, tmp_path / "s.db")
    return tmp_path / "s.db"


@pytest.fixture
def server(path):
    with sj.judge(path, assessors=["ann"], port=0) as running:
        yield running


@pytest.fixture
def page(browser, server):
    page = visit(browser, server.links["ann"])
    expect(page.locator("#item article")).to_be_visible()
    yield page
    page.context.close()


@contextmanager
def offline(page):
    page.route("**/api/*", lambda route: route.abort())
    yield
    page.unroute("**/api/*")


def revise(page, doc):
    page.keyboard.press("h")
    page.locator("#past button", has_text=doc).press("Enter")
    expect(page.locator("#revising")).to_be_visible()


def exported(path):
    sj.convert(path, each := path.with_suffix(".csv"), each=True, force=True)
    return {row["doc_id"]: (row["grade"] or row["answer"], row.get("note", "")) for row in rows(each)}


@pytest.mark.parametrize("port", [0, None], ids=["any port", "one port"])
def test_kept_answers_follow_the_person_to_a_new_link(browser, path, port):
    port = free_port() if port is None else port
    with sj.judge(path, assessors=["ann"], port=port) as server:
        page = visit(browser, server.links["ann"])
        expect(page.locator("#item article")).to_be_visible()
    docs = answered(page, "123")
    expect(page.get_by_role("alert")).to_contain_text("3 answers are kept")
    page.close()
    with sj.judge(path, assessors=["ann", "bob"], port=port) as server:
        other = visit(page.context, server.links["bob"])
        expect(other.locator("#item article")).to_be_visible()
        assert not grades(server)
        expect(visit(page.context, server.links["ann"]).locator("#tally")).to_contain_text("ann: 3 graded")
        assert grades(server) == dict(zip(docs, [1, 2, 3], strict=True))


@pytest.mark.parametrize("hours_wrong", [0, 5, -5])
def test_an_older_answer_never_beats_a_newer(browser, server, hours_wrong):
    laptop = browser.new_context()
    laptop.add_init_script(f"const now = Date.now; Date.now = () => now() + {hours_wrong} * 3600e3")
    page = visit(laptop, server.links["ann"])
    expect(page.locator("#item article")).to_be_visible()
    page.wait_for_load_state("networkidle")
    laptop.set_offline(True)  # a route would let a request through as its page closes
    docs = answered(page, "111")
    page.close()
    phone = visit(browser, server.links["ann"])
    assert answered(phone, "33") == docs[:2]
    settle(phone)
    laptop.set_offline(False)
    page = visit(laptop, server.links["ann"])
    expect(page.locator("#notices")).to_contain_text("you have given a newer one")
    settle(page)
    assert grades(server) == dict(zip(docs, [3, 3, 1], strict=True))
    assert server._study.history()["superseded"].to_list() == [0, 0, 1, 1, 0]
    revise(page, docs[0])
    page.keyboard.press("0")
    settle(page)
    assert grades(server)[docs[0]] == 0


def test_answers_that_a_page_of_format_1_kept_are_sent(page, server):
    kept = {"pair": 1, "kind": "grade", "grade": 2, "note": "", "request": "r", "order": 1.7e12}
    page.evaluate(
        "([key, value]) => localStorage.setItem(key, value)",
        [f"searchjudge {page.url.split('#')[1][:6]} r", json.dumps(kept)],
    )
    page.reload()
    expect(page.locator("#tally")).to_contain_text("1 graded")


def test_a_double_click_grades_one_pair_and_the_answer_is_shown(page, server):
    (_, doc), button = on_screen(page), page.get_by_role("button", name="2 Relevant")
    button.dblclick(delay=40)
    expect(page.locator("#last")).to_have_text(f"Last answer: Relevant, for {doc}")
    settle(page)
    assert grades(server) == {doc: 2}
    box = button.bounding_box()
    page.wait_for_timeout(400)
    for _ in range(2):  # as a double tap, which has no count
        page.mouse.click(box["x"] + 9, box["y"] + 9)
    button.click()
    settle(page)
    assert len(grades(server)) == 3


@pytest.mark.parametrize("route", ["start", "next"])
def test_a_failed_first_fetch_is_not_the_end(browser, server, route):
    page = browser.new_context().new_page()
    page.route(f"**/api/{route}", lambda route: route.abort())
    page.goto(server.links["ann"])
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    assert not re.search("All done|Nothing is left", page.inner_text("body"))
    page.unroute(f"**/api/{route}")
    expect(page.locator("#item article")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_revising_and_undoing_with_the_server_down(page, server):
    (doc,) = answered(page, "1")
    settle(page)
    with page.expect_response("**/api/history"):
        page.keyboard.press("h")
    with offline(page):
        revise(page, doc)
        page.keyboard.press("2")
        page.keyboard.press("h")
        expect(page.locator("#past b")).to_have_text(["Relevant"])
        revise(page, doc)
        page.keyboard.type("3u")
        expect(page.locator("#revising")).to_contain_text("You answered: Relevant")
        page.keyboard.press("h")
        expect(page.locator("#past b")).to_have_text(["Relevant"])
    settle(page)
    assert grades(server) == {doc: 2}


def test_a_hung_server_is_noticed_at_once(browser, path):
    process, link = start(path, "--assessor", "ann")
    try:
        page = visit(browser, link)
        expect(page.locator("#item article")).to_be_visible()
        process.send_signal(signal.SIGSTOP)
        answered(page, "2")
        expect(page.get_by_role("alert")).to_contain_text("Not saved yet. The server is slow", timeout=5000)
        process.send_signal(signal.SIGCONT)
        expect(page.locator("#tally")).to_contain_text("1 graded")
        expect(page.get_by_role("alert")).to_be_hidden()
    finally:
        process.kill()
        process.wait()


def test_no_note_vanishes(page, path):
    docs = []
    for note, key in (("put off", "l"), ("unclear", "c"), ("first", "1")):
        docs.append(on_screen(page)[1])
        page.keyboard.type(f"n{note}\n{key}")
        settle(page)
    put_off, unclear, graded = docs
    page.keyboard.type("na draft\n")
    revise(page, graded)
    page.locator("#note").fill("second")
    page.get_by_role("button", name="Keep that").click()
    expect(page.locator("#note")).to_have_value("a draft")
    settle(page)
    page.reload()
    expect(page.locator("#note")).to_have_value("a draft")
    assert exported(path) == {put_off: ("later", "put off"), unclear: ("cant_tell", "unclear"), graded: ("1", "second")}
    sj.convert(path, copy := path.with_name("copy.db"))
    sj.convert(path.with_suffix(".csv"), again := path.with_name("again.db"))
    assert exported(copy) == exported(again) == exported(path)
    answered(page, "000000")
    expect(page.locator("#item")).to_contain_text(f"Document {put_off}")
    expect(page.locator("#note")).to_have_value("put off")


def test_later_erases_no_grade(page, server):
    second = visit(page.context, server.links["ann"])
    assert on_screen(second) == on_screen(page)
    second.route("**/api/own", lambda route: route.abort())
    (doc,) = answered(page, "2")
    settle(page)
    second.keyboard.press("l")
    expect(second.locator("#notices")).to_contain_text("Later changed nothing")
    second.keyboard.press("u")
    settle(second)
    revise(page, doc)
    page.keyboard.press("l")
    expect(page.locator("#revising")).to_be_hidden()
    settle(page)
    assert grades(server) == {doc: 2}


def test_a_second_device_shows_what_the_first_answered(browser, page, server):
    second = visit(browser, server.links["ann"])
    doc = on_screen(second)[1]
    page.keyboard.type("nOne line")
    page.keyboard.press("Shift+Enter")
    page.keyboard.type("and 2\n3")
    expect(second.locator("#revising")).to_contain_text("You answered: Perfect", timeout=10_000)
    second.keyboard.press("0")
    settle(second)
    assert server._study.ratings().select("doc", "grade", "note").rows() == [(doc, 0, "One line\nand 2")]


def test_a_phone_can_cancel_a_revision(browser, server):
    page = visit(browser, server.links["ann"], has_touch=True, is_mobile=True, viewport={"width": 390, "height": 720})
    page.get_by_role("button", name="1 Related").tap()
    following = on_screen(page)
    page.get_by_role("button", name="My judgments").tap()
    page.locator("#past button").tap()
    look(page, "revising")
    page.get_by_role("button", name="Keep that").tap()
    settle(page)
    assert on_screen(page) == following and len(server._study.history()) == 1


def test_input_methods_and_other_keyboard_layouts(page, server):
    keyboard = page.context.new_cdp_session(page)

    def press(key, code, number=0):
        for kind in ("rawKeyDown", "keyUp"):
            keyboard.send(
                "Input.dispatchKeyEvent", {"type": kind, "key": key, "code": code, "windowsVirtualKeyCode": number}
            )

    page.keyboard.press("n")
    keyboard.send("Input.imeSetComposition", {"text": "くつ", "selectionStart": 2, "selectionEnd": 2})
    press("Enter", "Enter", 229)
    keyboard.send("Input.insertText", {"text": "靴"})
    page.keyboard.type(" c1\n")
    expect(page.locator("#note")).to_have_value("靴 c1")
    press("\N{CYRILLIC SMALL LETTER ES}", "KeyC")
    press("é", "Digit2")  # French
    press("l", "KeyP")  # Dvorak
    settle(page)
    assert server._study.history().select("kind", "grade").rows() == [
        ("cant_tell", None),
        ("grade", 2),
        ("later", None),
    ]


def test_long_guidelines_and_documents_leave_the_query_in_sight(browser, tmp_path):
    docs = {"d": {"title": "The title", "text": "A line.\n" * 300}}
    sj.pool({"the query": ["d"]}, path := tmp_path / "s.db", docs=docs, guidelines="A rule.\n" * 200)
    with sj.judge(path, port=0) as server:
        page = visit(browser, *server.links.values())
        expect(page.locator("#guidelines p")).to_be_visible()
        look(page, "guidelines")
        title = page.locator("#item h2").bounding_box()
        assert title["y"] + title["height"] < page.locator("#answers").bounding_box()["y"]
        page.evaluate("scrollTo(0, 4000)")
        expect(page.locator("#item h1")).to_be_in_viewport(ratio=1)
        look(page, "scrolled")


@pytest.mark.parametrize(
    ("url", "href"),
    [("www.example.org/a", "https://www.example.org/a"), ("example.org", "https://example.org"), ("/shoes/7", None)],
)
def test_a_link_without_http_is_shown(browser, tmp_path, url, href):
    sj.pool({"q": ["d"]}, path := tmp_path / "s.db", docs={"d": {"text": "Text", "url": url}})
    with sj.judge(path, port=0) as server:
        page = visit(browser, *server.links.values())
        expect(page.locator("#item article")).to_contain_text(url)
        assert [each.get_attribute("href") for each in page.locator("#item a").all()] == ([href] if href else [])


def test_the_direction_of_text_goes_by_most_of_its_words(browser, tmp_path):
    docs = {"d": {"title": "iPhone 15 Pro Max חדש", "text": "Apple הציגה היום טלפון חדש עם מצלמה טובה יותר."}}
    queries = {"q": {"query": "iPhone מחיר", "need": "The price, or מחיר, of a new phone in any shop."}}
    sj.pool({"q": ["d"]}, path := tmp_path / "s.db", docs=docs, queries=queries)
    with sj.judge(path, port=0) as server:
        page = visit(browser, *server.links.values())
        for part, direction in (("h1", "rtl"), ("h2", "rtl"), ("article .text", "rtl"), (".quiet.text", "ltr")):
            expect(page.locator(f"#item {part}")).to_have_css("direction", direction)
        look(page, "hebrew")


def test_a_changed_scale_reaches_an_open_page(page, server, path):
    sj.pool({"q": ["d0"]}, path, scale="0=No,1=Yes,4=Superb", guidelines="New rules")
    expect(page.locator("#grades button")).to_have_text(["0 No", "1 Yes", "4 Superb"])
    expect(page.locator("#guidelines")).to_contain_text("New rules")
    (doc,) = answered(page, "4")
    settle(page)
    assert grades(server) == {doc: 4}


def test_back_stays_in_the_app(page, server):
    (doc,) = answered(page, "1")
    following = on_screen(page)
    revise(page, doc)
    page.go_back()
    expect(page.locator("#history")).to_be_visible()
    page.go_back()
    expect(page.locator("#item article")).to_be_visible()
    assert on_screen(page) == following and page.url == server.links["ann"]


def test_each_query_shows_its_own_passage(browser, tmp_path):
    passages = {"q1": "Resetting a password", "q2": "Refunds take five days"}
    with (run := tmp_path / "run.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [["query_id", "doc_id", "rank", "text"], *([query, "manual", 1, text] for query, text in passages.items())]
        )
    assert sj.pool([run, {"q3": ["manual"]}]).pairs.sort("query_id")["text"].to_list() == [*passages.values(), None]
    sj.pool(run, path := tmp_path / "s.db")
    with sj.judge(path, port=0) as server:
        page = visit(browser, *server.links.values())
        for _ in passages:
            expect(page.locator("#item .text")).to_have_text(passages[on_screen(page)[0]])
            page.keyboard.press("1")
        until(lambda: len(grades(server)), 10)
