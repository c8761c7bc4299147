"""The lead's page in a real browser, also behind a real HTTPS proxy."""

import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from assessors import Assessor, answer, stored
from pages import answered, look, settle, visit
from playwright.sync_api import expect
from samples import random_case
from servers import free_port, listening, until

import searchjudge as sj
from searchjudge.web import background

SLOW = {"timeout": 30_000}  # an estimate needs a process of its own
MANY_RUNS = {f"run{seed}": random_case(seed, queries=8, missing=False)[1] for seed in range(4)}


def leading(browser, link, **settings):
    page = visit(browser, link, **settings)
    page.get_by_role("button", name=re.compile("^Lead")).click()
    expect(page.locator("#people table")).to_be_visible()
    return page


def row_of(page, name):
    return page.locator("#people tr", has=page.get_by_role("cell", name=name, exact=True))


@pytest.fixture
def server(tmp_path):
    sj.pool({"q": [f"d{number}" for number in range(9)]}, tmp_path / "s.db")
    with sj.judge(tmp_path / "s.db", assessors=["ann"], leads=["lee"], port=0) as running:
        yield running


@pytest.fixture
def disputed(tmp_path):
    """Sixty disputes. By the lower medians `old` leads, and by Bob's grades `new` does."""
    queries = [f"q{number}" for number in range(60)]
    runs = {"old": dict.fromkeys(queries, ("a",)), "new": dict.fromkeys(queries, ("b",))}
    sj.pool(runs, path := tmp_path / "s.db", per_pair=2)
    for name, grade in (("ann", 0), ("bob", 3)):
        sj.convert({query: {"a": 1, "b": grade} for query in queries}, path, assessor=name)
    return path


def test_a_lead_who_looks_reserves_nothing_and_the_page_keeps_up(browser, server):
    looking = visit(browser, server.links["lee"])
    expect(looking.locator("#item article")).to_be_visible()
    lead, ann = leading(browser, server.links["lee"]), visit(browser, server.links["ann"])
    expect(row_of(lead, "ann").locator("li")).to_have_count(3)
    expect(row_of(lead, "lee")).to_contain_text("nothing")
    look(lead, "lead-holds")
    answered(ann, "1" * 9)
    expect(ann.locator("#item h1")).to_have_text("All done")
    expect(lead.locator("#tally")).to_contain_text("9 of 9")
    expect(row_of(lead, "ann").get_by_role("cell", name="9", exact=True)).to_be_visible()


def test_pairs_are_given_up_on_leaving_or_by_the_lead(browser, server):
    def held():
        return len(stored(server._study.path, "SELECT * FROM reservations"))

    page = visit(browser, server.links["lee"])
    answered(page, "1")
    settle(page)
    assert held() == 3
    page.keyboard.press("d")
    until(lambda: held() == 0, 10)
    ann = visit(browser, server.links["ann"])
    page.get_by_role("button", name="Release the pairs of ann").click()
    expect(row_of(page, "ann")).to_contain_text("nothing")
    answered(ann, "1")
    settle(ann)
    assert held() == 3
    ann.goto("about:blank")
    until(lambda: held() == 0, 10)


def test_one_estimate_runs_at_a_time_and_no_request_waits_for_it(browser, server, monkeypatch):
    started = []

    def slow(self):
        started.append(self)
        until(lambda: len(stored(server._study.path, "SELECT * FROM judgments")), 60)
        return {"sentence": "Done.", "parts": []}

    monkeypatch.setattr(background.Worker, "ask", slow)
    page, ann = leading(browser, server.links["lee"]), Assessor(server.links["ann"])
    page.keyboard.type("jd" * 8)
    with ThreadPoolExecutor(8) as clicks:
        assert {reply.status for reply in clicks.map(Assessor(server.links["lee"]).post, ["lead"] * 16)} == {200}
    until(lambda: started, 10)
    assert len(started) == 1 and ann.post("judge", answer(ann.next()[0])).status == 200
    expect(page.locator("#verdict")).to_have_text("Done.")


def test_the_order_is_not_settled_while_rulings_could_reverse_it(browser, disputed, cli):
    status = cli("status", disputed, "--format", "json").json
    assert (status["settled"], status["chance"], status["swappable"]) == (False, 0, [["old", "new"]])
    assert not status["verdicts"][0]["final"] and "100%" not in cli("status", disputed).out
    with sj.judge(disputed, leads=["lee"], port=0) as server:
        page, lead = leading(browser, server.links["lee"]), Assessor(server.links["lee"])
        expect(page.locator("#verdict")).to_have_text(
            re.compile("^old leads on nDCG@10, but do not stop.*60 disputes"), **SLOW
        )
        for left in range(60, 0, -1):
            item = lead.post("review", {"list": "disputes", "more": True}).json()["items"][0]
            lead.post("judge", answer(item, 3) | {"ruling": True})
            if left == 2:  # one more ruling cannot undo that lead
                expect(page.locator("#verdict")).to_have_text(
                    re.compile("^new leads.*you can stop.*1 dispute "), **SLOW
                )
        expect(page.locator("#verdict")).to_have_text(
            "new leads on nDCG@10, and you can stop: the order is settled.", **SLOW
        )


def test_the_order_is_not_settled_while_second_grades_are_due(tmp_path):
    sj.pool({"old": {"q": ["a"]}, "new": {"q": ["b"]}}, path := tmp_path / "s.db", per_pair=2)
    for name, settled in (("ann", False), ("bob", True)):
        sj.convert({"q": {"a": 1, "b": 2}}, path, assessor=name)
        assert sj.settled(path).is_settled == settled


def test_every_dispute_and_ruling_can_be_reached_and_withdrawn(browser, disputed):
    def merged():
        return sj.read_judgments(disputed).to_frame()["grade"].to_list().count(2)

    with sj.judge(disputed, leads=["lee", "max"], port=0) as server:
        page = leading(browser, server.links["lee"])
        for count in (20, 40):
            expect(page.locator(".dispute")).to_have_count(count)
            page.get_by_role("button", name="Show more").click()
        expect(page.locator(".dispute")).to_have_count(60)
        expect(page.locator("#more")).to_be_hidden()
        queries = page.locator(".dispute h3").all_inner_texts()
        for button in page.get_by_role("button", name="Rule: Relevant").all()[-25:]:
            button.press("Enter")
        settle(page)
        expect(page.locator("#lists")).to_contain_text("Ruled 25")
        assert merged() == 25 and page.locator(".dispute h3").all_inner_texts() == queries

        other = leading(browser, server.links["max"])
        other.get_by_role("button", name="Ruled").click()
        expect(other.locator(".dispute")).to_have_count(20)
        other.get_by_role("button", name="Show more").click()
        expect(other.locator(".dispute h3").last).to_have_text(queries[-25])
        other.get_by_role("searchbox").fill(f"{queries[-25]} ")
        expect(other.locator(".dispute")).to_have_count(1)
        look(other, "lead-ruling")
        other.get_by_role("button", name="Withdraw the ruling").click()
        expect(page.locator(".dispute").nth(35)).to_contain_text("No ruling")
        assert merged() == 24


def test_a_lone_cant_tell_is_no_dispute(browser, server):
    answered(ann := visit(browser, server.links["ann"]), "c")
    settle(ann)
    page = leading(browser, server.links["lee"])
    expect(page.locator("#lists button")).to_have_text(["Disputes 0", "Can't tell 1", "Ruled 0"])
    expect(page.locator("#none")).to_be_visible()
    page.get_by_role("button", name="Can't tell 1").click()
    page.get_by_role("button", name="Rule: Perfect").click()
    expect(page.locator("#lists button")).to_have_text(["Disputes 0", "Can't tell 0", "Ruled 1"])


def test_a_known_name_is_handed_over_only_after_a_warning_and_without_its_role(browser, server, cli):
    page = leading(browser, server.links["lee"], permissions=["clipboard-read", "clipboard-write"])
    page.get_by_label("Name of the assessor").fill(" Lee")
    page.get_by_role("button", name="Make a link").click()
    expect(page.locator("#link")).to_contain_text("lee is already in this study as a lead")
    assert len(stored(server._study.path, "SELECT * FROM links")) == 2
    look(page, "lead-warning")
    page.get_by_role("button", name="It is the same person").click()
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    printed = cli("judge", server._study.path, "--links-only", "--assessor", "lee")
    assert "lee is already in this study as a lead" in printed.err
    for link in (page.evaluate("navigator.clipboard.readText()"), printed.out.split()[1]):
        assert Assessor(link).post("start").json()["name"] == "lee" and Assessor(link).post("lead").status == 403


NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off; client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path unused; uwsgi_temp_path unused; scgi_temp_path unused;
    server {{
        listen 127.0.0.1:{public} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
        location {prefix}/ {{ proxy_pass http://127.0.0.1:{port}{rest}; {headers} }}
    }}
}}
"""


@pytest.mark.parametrize(
    ("prefix", "rest", "headers"),
    [("", "", ""), ("/judge", "/", "proxy_set_header Host $host;"), ("/judge", "", "")],
    ids=["at the root", "prefix removed", "prefix kept"],
)
def test_behind_an_https_proxy(browser, tool, tmp_path, cli, prefix, rest, headers):
    public, port = free_port(), free_port()
    certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem"
    subprocess.run([tool("openssl"), *certificate.split()], cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "nginx.conf").write_text(
        NGINX.format(public=public, port=port, prefix=prefix, rest=rest, headers=headers)
    )
    sj.pool({"q": list("abcd")}, path := tmp_path / "s.db")
    url = f"https://localhost:{public}{prefix}"
    with subprocess.Popen([tool("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "error.log"]) as proxy:
        try:
            until(lambda: listening(public), 30)
            with sj.judge(path, leads=["lee"], port=port, public_url=url) as server:
                secret = server.links["lee"].removeprefix(f"{url}/#")
                lead = leading(browser, f"http://127.0.0.1:{port}/#{secret}")
                lead.get_by_label("Name of the assessor").fill("ann")
                lead.keyboard.press("Enter")
                link = lead.get_by_label("The link of ann").input_value()
                assert link.startswith(f"{url}/#")
                assert cli("judge", path, "--links-only", "--assessor", "bob").out.startswith(f"bob: {url}/#")
                page = visit(browser, link, ignore_https_errors=True)
                answered(page, "2")
                settle(page)
            answered(page, "3")
            expect(page.get_by_role("alert")).to_contain_text("Not saved yet. The server cannot be reached (502)")
            with sj.judge(path, port=port, public_url=url):
                settle(page)
        finally:
            proxy.terminate()
    assert sorted(sj.read_judgments(path).to_frame()["grade"]) == [2, 3]


def choosers(study):
    commands = {each.parent.name: each.read_bytes() for each in Path("/proc").glob("[0-9]*/cmdline") if each.exists()}
    return [int(pid) for pid, command in commands.items() if f"chooser\0{study}".encode() in command]


def judge_until(client, count):
    deadline = time.monotonic() + 60
    while (reply := client.post("next").json())["progress"]["mine"] < count:
        assert time.monotonic() < deadline
        if reply["items"]:
            client.post("judge", answer(reply["items"][0], int(reply["items"][0]["doc"][1:]) % 4))


def test_someone_whose_grades_were_imported_gets_new_pairs(browser, tmp_path):
    first = sj.pool(MANY_RUNS, path := tmp_path / "s.db", strategy="adaptive", budget=60, per_pair=2).pairs
    sj.convert(first.select("query_id", "doc_id", grade=1), path, assessor="ann")
    with sj.judge(path, assessors=["ann"], port=0) as server:
        expect(visit(browser, server.links["ann"]).locator("#item article")).to_be_visible(**SLOW)


def test_budgets_add_up_and_the_lead_can_add_more(browser, tmp_path, cli):
    path = tmp_path / "s.db"
    for budget, total in ((25, 25), (30, 55), (5, 60)):
        sj.pool(MANY_RUNS, path, strategy="adaptive", budget=budget)
        with sj.Study(path) as study:
            assert study.progress()["required"] == total
    with sj.judge(path, leads=["lee"], port=0) as server:
        judge_until(lead := Assessor(server.links["lee"]), 60)
        assert "--strategy adaptive --budget" in cli("status", path).out.splitlines()[0]
        page = leading(browser, server.links["lee"])
        expect(page.locator("#verdict")).to_contain_text("so add budget below", **SLOW)
        look(page, "lead-budget")
        page.get_by_label("Pairs to add to the budget").fill("7")
        page.get_by_role("button", name="Add budget").click()
        expect(page.locator("#tally")).to_contain_text("60 of 67")
        judge_until(lead, 67)
    assert "are unjudged" in sj.evaluate(path, MANY_RUNS).notes[0]
    assert not any("too low" in note for note in sj.evaluate(path, MANY_RUNS, unjudged="estimate").notes)


def test_the_chooser_survives_its_death_and_the_working_folder(tmp_path, monkeypatch):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "polars.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    sj.convert(
        {query: dict.fromkeys(docs, 1) for query, docs in MANY_RUNS["run0"].items()}, "labels.csv", kind="judgments"
    )
    sj.pool(MANY_RUNS, "s.db", strategy="adaptive", budget=100, model_labels="labels.csv")
    Path("labels.csv").unlink()
    assert stored("s.db", "SELECT DISTINCT hint FROM pairs WHERE hint") == [(1,)]
    server = sj.judge("s.db", leads=["lee"], port=0)
    monkeypatch.chdir(elsewhere)
    with server:
        judge_until(lead := Assessor(server.links["lee"]), 25)
        subprocess.run(["kill", "-9", *map(str, choosers(tmp_path / "s.db"))], check=True)
        judge_until(lead, 100)
        assert lead.post("lead").json()["problems"] == []
    assert not choosers(tmp_path / "s.db")


def test_the_choosers_troubles_reach_the_lead(browser, tmp_path):
    sj.pool(MANY_RUNS, path := tmp_path / "s.db", strategy="adaptive", budget=100)
    with sj.judge(path, assessors=["ann"], leads=["lee"], port=0) as server:
        server._study.configure(model_labels="moved.csv")  # as format 1 stored it
        page, ann = leading(browser, server.links["lee"]), Assessor(server.links["ann"])
        judge_until(ann, 21)
        expect(page.locator("#problems")).to_contain_text(re.compile("without the model's labels.*moved.csv"))
        server._study.configure(depth="broken")
        while items := ann.next():
            ann.post("judge", answer(items[0]))
        expect(page.locator("#problems")).to_contain_text("could not be chosen", **SLOW)
        waiting = visit(browser, server.links["ann"])
        expect(waiting.locator("#item h1")).to_have_text("The next pairs are held up")
        server._study.configure(depth=10)
        expect(waiting.locator("#item article")).to_be_visible(**SLOW)
