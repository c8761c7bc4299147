"""The judging page in a real browser."""

import math
import os
import re
from collections import Counter

import pytest
from playwright.sync_api import expect
from samples import lines, read_trec

import searchjudge as sj


def look(page, name):
    """Every screen must fit a phone. With SEARCHJUDGE_SCREENS set to a folder, pictures of it are saved there."""
    for width, height in ((390, 720), (1000, 620)):
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if folder := os.environ.get("SEARCHJUDGE_SCREENS"):
            page.screenshot(path=f"{folder}/{name}-{width}.png", full_page=name == "lead")


def visit(browser, link):
    page = browser.new_context().new_page()
    page.on("pageerror", lambda error: pytest.fail(str(error)))
    page.goto(link)
    return page


def word_runs(folder):
    """Two simple engines over vaswani: shared words counted, and weighted by rarity."""
    documents = {
        doc: set(text.split())
        for doc, text in re.findall(r"<DOCNO>(\d+)</DOCNO>([^<]*)", " ".join(lines(folder / "doc-text.trec.gz")))
    }
    queries = re.findall(r"<num>(\d+)</num><title>([^<]*)", " ".join(lines(folder / "query-text.trec")))[:7]
    spread = Counter(word for words in documents.values() for word in words)
    weights = {"counted": lambda word: 1, "weighted": lambda word: math.log(len(documents) / spread[word])}
    return {
        name: {
            query: {doc: sum(map(weight, words & set(text.lower().split()))) for doc, words in documents.items()}
            for query, text in queries
        }
        for name, weight in weights.items()
    }


def test_from_two_runs_to_a_comparison(browser, data, cli, tmp_path):
    folder, study = data / "vaswani", tmp_path / "s.db"
    paths, truth = [], read_trec(folder / "qrels", 3)
    for name, run in word_runs(folder).items():
        sj.convert(run, path := tmp_path / f"{name}.run", kind="run")
        paths.append(path)
    texts = ["--queries", folder / "query-text.trec", "--docs", folder / "doc-text.trec.gz"]
    assert (
        cli(
            "pool", *paths, "--depth", 3, *texts, "--per-pair", 2, "--scale", "0=Not relevant,1=Relevant", "-o", study
        ).status
        == 0
    )
    with sj.Study(study) as opened:
        pairs = opened.texts()
    queries = dict(pairs.select("query_text", "query").rows())

    with sj.judge(study, assessors=["ann"], leads=["bob"], port=0) as server:
        pages = {name: visit(browser, link) for name, link in server.links.items()}
        for step in range(len(pairs)):
            for name, page in pages.items():
                doc = page.locator("#item article .quiet").inner_text().split()[1]
                grade = truth[queries[page.locator("#item h1").text_content()]].get(doc, 0)
                if step == 3 and name == "ann":
                    look(page, "judge")
                    assert page.locator("#item mark").count() and not re.search("counted|weighted", page.content())
                    grade = 1 - grade
                    disputed = 1 - grade
                page.keyboard.press(str(grade))
        for page in pages.values():
            expect(page.locator("#tally")).to_contain_text(f"{len(pairs)} graded")
        look(pages["ann"], "done")
        pages["ann"].keyboard.press("h")
        expect(pages["ann"].locator("#past li")).to_have_count(len(pairs))
        look(pages["ann"], "history")
        lead = pages["bob"]
        lead.keyboard.press("d")
        expect(lead.locator("#settled")).to_contain_text("The order of the runs")
        look(lead, "lead")
        with lead.expect_response("**/api/judge"):
            lead.locator(".ruling button").nth(disputed).press("Enter")

    wanted = {query: {} for query in queries.values()}
    for query, doc in pairs.select("query", "doc").rows():
        wanted[query][doc] = truth[query].get(doc, 0)
    (found,) = cli("compare", study, *paths, "-m", "P@3", "--format", "json").json["comparisons"]
    assert found["difference"] == pytest.approx(sj.compare(wanted, paths, "P@3")[0].difference) != 0
    assert found["verdict"] != "needs judging"
    assert sj.agreement(study).pairs[0].same == pytest.approx(1 - 1 / len(pairs))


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
    return dict(server.study.ratings().select("doc", "grade").rows())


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
    assert small.study.history().select("kind", "grade", "note").rows() == [
        *(
            ("grade", 3, None),
            ("undo", None, None),
            ("grade", 0, "see 1 and 2"),
            ("cant_tell", None, None),
            ("later", None, None),
        ),
        ("grade", 1, None),
    ]
    page.keyboard.press("h")
    expect(page.locator("#past li")).to_have_count(3)
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#item")).to_contain_text("You answered: Not relevant")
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
    page.close()
    assert not grades(small)
    page = page.context.new_page()
    page.goto(small.links["ann"])
    expect(page.locator("#tally")).to_contain_text("2 graded")
    assert sorted(grades(small).values()) == [1, 2]


def test_a_wrong_link_says_so(browser, small):
    expect(visit(browser, small.url + "#wrong").get_by_role("alert")).to_contain_text("not valid")
