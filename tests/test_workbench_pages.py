"""The workbench in a real browser, as a student and an engineer use it."""

import csv
import os
import random
import re
import runpy
from pathlib import Path

import pytest
import servers
from pages import look, settle, visit
from playwright.sync_api import expect
from samples import ROOT, SHEET
from workbench import browsing, cells, exercise, press, tab

import searchjudge as sj

WORKED = ROOT / "tests/worked"
SCRIPT = "<img src=x onerror=document.title=1></script>"
PIXEL = (
    b'<svg xmlns="http://www.w3.org/2000/svg" width="80" height="80"><circle cx="40" cy="40" r="36" fill="#c64"/></svg>'
)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEARCHJUDGE_DEBUG", "1")
    expect.set_options(timeout=15_000)


def check_worked_example(page):
    expect(page.locator("#results .headline")).to_contain_text("No clear difference")
    shown = {
        name: {row[0]: dict(zip(cells(page, name)[0], row, strict=True)) for row in cells(page, name)}
        for name in ("Precision at rank", "Recall at rank", "Interpolated")
    }
    with open(WORKED / "two-engines.by-rank.csv") as ranks, open(WORKED / "two-engines.interpolated.csv") as levels:
        for row in csv.DictReader(ranks):
            column = f"{row['run']}: about {row['query']}"
            assert (
                shown["Precision at rank"][row["k"]][column] == f"{row['hits']}/{row['k']} = {row['precision_shown']}"
            )
            assert (
                shown["Recall at rank"][row["k"]][column] == f"{row['hits']}/{row['relevant']} = {row['recall_shown']}"
            )
        for row in csv.DictReader(levels):
            query = row["query"] if row["query"] == "mean" else f"about {row['query']}"
            assert shown["Interpolated"][row["recall"]][f"{row['run']}: {query}"] == row["shown"]


def fits_paper(page, name):
    """A browser shrinks a page that is wider than the paper."""
    page.set_viewport_size({"width": 680, "height": 900})
    page.emulate_media(media="print")
    too_wide = "[...document.querySelectorAll('main *')].filter((each) => each.getBoundingClientRect().right > 680)"
    assert page.evaluate(f"{too_wide}.map((each) => each.outerHTML.slice(0, 90))") == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 680
    if folder := os.environ.get("SEARCHJUDGE_SCREENS"):
        page.pdf(path=f"{folder}/{name}.pdf", format="A4")
    page.emulate_media(media="screen")


def test_the_two_engine_exercise_from_pasted_links(browser):
    links, relevant = exercise()
    with browsing(browser) as page:
        look(page, "bench-start")
        press(page, "Paste links")
        for number, name in enumerate(("Google", "Lycos"), 1):
            page.get_by_label(f"Name of engine {number}").fill(name)
        for number, (query, lists) in enumerate(links.items(), 1):
            page.get_by_label(f"Query {number}", exact=True).fill(f"about {query}")
            for at, own in enumerate(lists.values(), 1):
                page.get_by_label(f"Links of engine {at} for query {number}").fill("\n".join(own))
            press(page, "Add a query")
        look(page, "bench-paste")
        press(page, "Save, and mark")
        for query, lists in links.items():
            expect(page.locator("#mark h1")).to_have_text(f"about {query}")
            for link in relevant & {*lists["Google"], *lists["Lycos"]}:
                cards = page.locator(".result", has=page.get_by_text(link, exact=True))
                cards.first.get_by_role("button", name="Relevant", exact=True).click()
                expect(cards.last).to_have_class(re.compile("relevant"))
            press(page, "Mark the other")
            settle(page)
            look(page, "bench-mark-links")
            page.keyboard.press("n")
        expect(page.locator("#mark-brief")).to_contain_text("0.650 Google")
        expect(page.locator("#marking")).to_contain_text("The pool has 8 relevant results")
        press(page, "Recall 0.875")
        expect(page.locator("dialog")).to_contain_text("Hits = 7, NumRel = 8")
        look(page, "bench-working")
        page.keyboard.press("Escape")
        tab(page, "results")
        check_worked_example(page)
        look(page, "bench-results-small")
        fits_paper(page, "bench-printout")
        page.locator("#cutoffs").fill("5, 10")
        page.keyboard.press("Enter")
        expect(page.locator("#results")).to_contain_text("Only the ranks 5, 10")
        page.locator("#cutoffs").fill("")
        page.keyboard.press("Enter")
        expect(page.locator("#results")).not_to_contain_text("Only the ranks 5, 10")
    with browsing(browser) as page:
        check_worked_example(page)
        press(page, "Download")
        look(page, "bench-download")
        with page.expect_download() as report:
            press(page, "Report")
        report.value.save_as("report.html")
        page.keyboard.press("Escape")
        tab(page, "start")
        expect(page.get_by_label("Name of engine 2")).to_have_value("Lycos")
    assert "7/10 = 0.70" in Path("report.html").read_text()


def test_two_lists_as_one_types(browser):
    with browsing(browser) as page:
        press(page, "Type two lists")
        page.locator("#relevant").press_sequentially("1, 2, 3, 5")
        page.locator("#retrieved").press_sequentially("3, 1, 7")
        expect(page.locator("#list-score")).to_contain_text("Precision 2/3")
        page.locator("#retrieved").press_sequentially(", 2, 9")
        expect(page.locator("#list-score")).to_have_text("Precision 3/5 = 0.60, recall 3/4 = 0.75, F 0.67")
        expect(page.locator("#list-table tbody tr")).to_have_count(5)
        look(page, "bench-lists")


def judge_rounds(page, view, grade):
    """Press the button until there is a verdict. Returns how many pairs that took."""
    count = 0
    while True:
        expect(page.locator(f"#{view} .verdict button").first).to_be_visible()
        if not page.locator(f"#settle-{view}").count():
            return count
        press(page, "Judge what would settle it")
        expect(page.locator("#round")).to_be_visible()
        for _ in range(int(re.search(r"\d+", page.inner_text("#round"))[0])):
            expect(page.locator("#item article")).to_be_visible()
            page.keyboard.press(str(grade(page.inner_text("#item h1"), page.inner_text("#item h2"))))
            count += 1
        expect(page.locator(f"#{view}")).to_be_visible()


def test_an_engineer_improves_a_real_opensearch_query(browser, tool, write):
    rng, colours, kinds = (
        random.Random(0),
        "red blue green black grey".split(),
        "boots scarf hat gloves coat bag".split(),
    )
    documents = [
        {"id": f"{colour}{kind}{at}", "title": f"{colour} {kind}", "text": " ".join(rng.choices(colours + kinds, k=6))}
        for colour in colours
        for kind in kinds
        for at in range(8)
    ]
    queries = write("queries.txt", "".join(f"{colour} {kind}\n" for colour in colours for kind in kinds))

    def grade(query, title):
        return 3 if query == title else int(query.split()[1] in title)

    with servers.opensearch(tool("opensearch", "opensearch"), documents) as url:
        engine = write(
            "shop.toml", f'engine = "opensearch"\nurl = "{url}"\nindex = "docs"\nfields = ["text"]\ndepth = 20'
        )
        with browsing(browser, engine, queries) as page:
            press(page, "Run all 30 queries")
            expect(page.locator("#releases")).to_contain_text("shop 1")
            page.get_by_label("fields").fill("title^2, text")
            page.locator("#request").fill(
                page.input_value("#request").replace('"fields"', '"type": "most_fields", "fields"')
            )
            press(page, "Try it live")
            expect(page.locator("#trial .side").last.locator(".title").first).to_have_text("red boots")
            page.locator("#trial .side").last.get_by_role("button", name="Perfect").first.click()
            expect(page.locator("#trial .side").last).to_contain_text("nDCG@10 1.000")
            look(page, "bench-improve")
            press(page, "Run all 30 queries")
            expect(page.locator("#moved")).to_contain_text("too early to say whether shop 2 is better than shop 1")
            assert 0 < judge_rounds(page, "improve", grade) <= 100
            expect(page.locator("#moved .headline")).to_have_text("shop 2 is better than shop 1.")
            assert url.rpartition(":")[2] not in page.content() and os.getcwd() not in page.content()
            look(page, "bench-moved")
    with browsing(browser, engine, queries) as page:
        expect(page.locator("#results .headline")).to_have_text("shop 2 is better than shop 1.")
        tab(page, "improve")
        expect(page.locator("#request")).to_have_value(re.compile("most_fields"))
        expect(page.locator("#releases")).to_contain_text("fields = title^2, text")
        press(page, "Start from shop 1")
        expect(page.get_by_label("fields")).to_have_value("text")


def test_dropping_files_and_answering_doubts(browser, write):
    marks = write(
        "marks.csv",
        "engine,query,rank,url,relevant\n"
        + "".join(f"A,q,{at},https://a.org/{at},{mark}\n" for at, mark in enumerate(["meh", "wow", "meh"], 1)),
    )
    with browsing(browser) as page:
        page.locator("#drop input").set_input_files([marks, write("junk.txt", b"\x00\x01\x02")])
        expect(page.locator(".doubt")).to_have_count(2)
        look(page, "bench-doubts")
        page.get_by_label("meh").fill("0")
        page.get_by_label("wow").fill("2")
        page.keyboard.press("Enter")
        expect(page.locator("#tray")).to_contain_text("3 grades from 0 to 2")
        press(page, "Remove junk.txt")
        look(page, "bench-read")
        press(page, "Add to the study")
        expect(page.locator("#results .headline")).to_have_text("A scores 0.631 on nDCG@10, over 1 query.")
        press(page, "Options")
        page.get_by_label("Measures").fill("RR, nothing")
        page.keyboard.press("Enter")
        expect(page.locator("dialog")).to_contain_text("There is no measure")
        look(page, "bench-options")
        page.get_by_label("Measures").fill("RR, P(rel=2)@2")
        page.keyboard.press("Enter")
        expect(page.locator("#results .headline")).to_contain_text("0.500 on RR")


def test_by_keyboard_alone_in_the_dark(browser):
    def tab_to(text):
        for _ in range(120):
            page.keyboard.press("Tab")
            if text in page.evaluate("document.querySelector('button:focus')?.textContent ?? ''"):
                return page.keyboard.press("Enter")
        pytest.fail(f"cannot reach {text}")

    with browsing(browser, settings={"color_scheme": "dark"}) as page:
        expect(page.locator("#kept-in")).not_to_be_empty()
        tab_to("Try the example")
        expect(page.locator("#results .headline")).to_contain_text("Title boost is better than Today")
        look(page, "bench-dark-results")
        tab_to("0.908")
        expect(page.locator("dialog")).to_contain_text("It is the mean of 30 queries")
        tab_to("See each query")
        expect(page.locator("#results .all-queries [aria-sort]")).to_have_text("Title boost")
        tab_to("copper saucepan")
        expect(page.locator("#mark .result:focus")).to_have_class(re.compile("unjudged"))
        before = page.inner_text("#mark-brief")
        page.keyboard.press("2")
        expect(page.locator("#mark-brief")).not_to_have_text(before, use_inner_text=True)
        for key in ("ArrowLeft", "ArrowLeft", "ArrowUp", "1"):
            page.keyboard.press(key)
        settle(page)
        look(page, "bench-dark-mark")
        assert sj.Study("new.workbench.db").history().filter(in_sight=1).select("grade", "ruling").rows() == [
            (2, 0),
            (1, 1),
        ]
        tab_to("Judge blind instead")
        expect(page.locator("#item article")).to_be_visible()
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(21, 24, 28)"


def awkward(write, host="http://127.0.0.1:9"):
    names = ["bm25-with-a-very-long-name-that-differs-only-at-" + end for end in ("k1", "k2")] + [
        "検索エンジンの評価実験における新しい順位付け方式",
        SCRIPT,
    ]
    rng, rows = random.Random(0), [["engine", "query", "rank", "url", "title", "image", "relevant"]]
    for name in names:
        for query in ("東京 ラーメン おすすめ", SCRIPT, "q" * 150):
            for rank, doc in enumerate(rng.sample(range(7), 5), 1):
                rows.append(
                    [
                        name,
                        query,
                        rank,
                        f"https://example.org/{'long-path-' * 30}{doc}",
                        SCRIPT,
                        f"{host}/{doc}.svg",
                        doc % 2,
                    ]
                )
    with open("awkward.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return "awkward.csv", names


def test_long_names_cjk_markup_and_pictures(browser, write):
    asked = []
    with servers.stand_in(
        lambda request: (asked.append(request.path), request.reply(PIXEL, Content_Type="image/svg+xml"))
    ) as host:
        sheet, names = awkward(write, host)
        with browsing(browser, sheet) as page:
            expect(page.locator("#results .legend li")).to_have_text(names)
            look(page, "bench-long-results")
            fits_paper(page, "bench-long")
            tab(page, "improve")
            expect(page.locator("#releases")).to_contain_text(SCRIPT)
            look(page, "bench-long-history")
            tab(page, "start")
            expect(page.locator("#contents")).to_contain_text(SCRIPT)
            look(page, "bench-long-start")
            tab(page, "mark")
            expect(page.locator(".result .title").first).to_have_text(SCRIPT)
            assert not asked and page.locator("img").count() == 0 and page.title() == "searchjudge"
            press(page, "Show pictures from 127.0.0.1")
            expect(page.locator(".result img").first).to_have_js_property("naturalWidth", 80)
            look(page, "bench-long-mark")


def test_evidence_is_highlighted_and_kept(browser):
    handbook = ROOT / "examples/handbook"
    gold, retriever = handbook / "questions.csv", runpy.run_path(handbook / "retriever.py")["retriever"]
    runs = [Path(f"size-{size}.csv") for size in (60, 250)]
    for path, size in zip(runs, (60, 250), strict=True):
        sj.collect(retriever(size), gold, depth=20, output=path)
    docs = sorted((handbook / "docs").iterdir())
    with browsing(browser, Path("study.db"), gold, *runs, *docs) as page:
        tab(page, "results")
        expect(page.locator("#results .headline")).to_have_text("size-250 is better than size-60.")
        look(page, "bench-evidence-results")
        tab(page, "mark")
        expect(page.locator(".passages .found:visible").first).to_contain_text("Bring a ph")
        look(page, "bench-evidence")
    assert sj.evaluate("study.db").means == sj.evaluate(gold, runs, docs=handbook / "docs").means


def test_a_grade_that_cannot_be_sent_waits(browser):
    with browsing(browser, SHEET) as page:
        tab(page, "mark")
        page.route("**/bench/mark", lambda route: route.abort())
        page.get_by_role("button", name="Relevant", exact=True).first.click()
        expect(page.locator("#trouble")).to_contain_text("Not saved yet")
        page.unroute("**/bench/mark")
        page.reload()
        settle(page)
        expect(page.locator("#marking")).to_contain_text("The pool has 8")


def test_an_assessor_gets_only_the_judging_page(browser):
    with browsing(browser, SHEET) as page:
        other = visit(browser, page.lead.post("invite", {"name": "ann"}).json()["link"])
        expect(other.locator("nav button:visible")).to_have_count(2)
        assert "Google" not in other.content()
        other.context.close()


@pytest.fixture
def report(browser, tmp_path):
    pages = []

    def opened(*arguments, **options):
        sj.report(*arguments, output=tmp_path / "r.html", **options)
        pages.append(visit(browser, (tmp_path / "r.html").as_uri(), offline=True))
        return pages[-1]

    yield opened
    for page in pages:
        page.context.close()


def test_a_report_sorts_opens_queries_and_prints(report, write):
    sheet, names = awkward(write)
    page = report(sheet, title=SCRIPT, digits=5)
    assert page.title() == SCRIPT and page.locator("img").count() == 0
    expect(page.locator(".legend li")).to_have_text(names)
    page.locator(".standings").get_by_role("button", name="Run", exact=True).click()
    assert page.locator(".standings tbody th").all_inner_texts() == [SCRIPT, *names[:3]]
    assert re.fullmatch(r"0\.\d{5}", page.locator(".standings .figure").first.inner_text())
    page.locator(".all-queries .link").first.click()
    expect(page.locator("dialog .side")).to_have_count(4)
    look(page, "report-query")
    page.keyboard.press("Escape")
    look(page, "report-long")
    fits_paper(page, "report-long")


def test_ten_losses_among_five_thousand_are_drawn_and_named(report):
    judged, old = {f"q{at}": {"a": 1, "b": 0} for at in range(5000)}, {f"q{at}": ["a"] for at in range(5000)}
    page = report(judged, {"old": old, "new": old | {f"q{at}": ["b"] for at in range(4000, 4010)}})
    box = page.locator("rect.loss").bounding_box()
    assert box["width"] >= 2 and box["height"] > 80
    page.locator(".named .link", has_text="q4000").first.click()
    expect(page.locator("dialog")).to_contain_text("gone")
    page.keyboard.press("Escape")
    page.get_by_label("Which queries").select_option("worse")
    expect(page.locator(".all-queries tbody tr")).to_have_count(10)
    look(page, "report-large")


def test_a_report_says_what_is_unjudged_what_only_moved_and_what_is_relevant(report):
    docs, queries = [f"d{at}" for at in range(12)], [f"q{at}" for at in range(30)]
    judged = {query: {doc: 2 - at // 4 for at, doc in enumerate(docs)} for query in queries}
    runs = {"old": docs, "new": ["x", "y", *docs[::-1]], **{f"other {at}": docs[at:] for at in range(1, 5)}}
    page = report(
        judged, {name: dict.fromkeys(queries, each) for name, each in runs.items()}, ["P(rel=2)@10"], baseline="old"
    )
    text = page.inner_text("main")
    assert "new has no grade for 60 of its 300" in page.inner_text(".verdict") and "up to 0.200" in text
    assert "relevant means a grade of 2" in text and "three runs that gain most against old" in text
    page.locator(".all-queries .link").first.click()
    sides = page.locator("dialog .side")
    assert sides.first.locator(".relevant").count() == 4 and "▲ from 12" in sides.nth(1).inner_text()
