"""The workbench as its page meets it, over HTTP. Its figures are checked against the library on the same files."""

import json
import os
import random
import re
import shutil
import subprocess
import threading
import time
from pathlib import Path

import openpyxl
import pytest
from assessors import Assessor, answer, stored
from samples import COMMAND, ROOT, SHEET
from servers import stand_in, until
from workbench import Lead, exercise, opened

import searchjudge as sj
from searchjudge.engines.editing import Editable, edited
from searchjudge.render.views import shown
from searchjudge.web.addresses import Address
from searchjudge.web.app import create_app
from searchjudge.workbench.pasting import results_in

pytestmark = pytest.mark.slow
CASES = ROOT / "tests/real-inputs"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEARCHJUDGE_DEBUG", "1")


def means(judgments, runs, measure="nDCG@10", **options):
    return {
        name: shown(each[measure], 3) for name, each in sj.evaluate(judgments, runs, measure, **options).means.items()
    }


def some_files(seed=0, queries=12):
    rng = random.Random(seed)
    runs = {
        name: {f"q{q}": [f"d{d}" for d in rng.sample(range(40), 25)] for q in range(queries)} for name in ("old", "new")
    }
    judged = {query: {doc: rng.randint(0, 2) for doc in docs[:10]} for query, docs in list(runs["old"].items())[:-2]}
    sj.convert(judged, "qrels.txt", kind="judgments")
    for name, run in runs.items():
        sj.convert(run, f"{name}.run", kind="run")
    return judged, runs


def test_scores_follow_any_grades_as_the_library_would_give_them():
    (judged, runs), rng = some_files(), random.Random(1)
    with opened("qrels.txt", "old.run", "new.run") as lead:
        assert lead.means() == means(judged, runs)
        for _ in range(40):
            query = rng.choice(list(runs["new"]))
            doc, grade = rng.choice(runs["new"][query][:14]), rng.choice([0, 1, 2, None])
            reply, study = lead.mark(query, doc, grade), "qrels.workbench.db"
            assert lead.means() == means(study, runs)
            assert dict(reply.get("brief", {"means": lead.means()})["means"]) == lead.means()
            assert grade is None or sj.Judgments(study).to_dict()[query][doc] == grade
        wanted = sj.compare(study, runs, top_grade=2)[0]
        page = lead.ask("results")
        assert wanted.verdict == "needs judging" and page["brief"]["needsJudging"]
        assert f"{shown(wanted.bounds[0], 3, sign=True)} to {shown(wanted.bounds[1], 3, sign=True)}" in page["html"]
        assert "with the rankings in sight" in page["html"]
    assert means(study, None, "AP") == means(study, runs, "AP")
    history = sj.Study(study).history()
    assert history.filter(assessor="qrels.txt")["in_sight"].sum() == 0 < history["in_sight"].sum()
    sj.convert(study, "each.csv", each=True)
    sj.convert("each.csv", "copy.db")
    assert sj.Study("copy.db").history()["in_sight"].sum() > 0


def test_naming_the_same_files_again_changes_nothing_and_others_get_their_own_study():
    some_files()
    for files in (["qrels.txt", "old.run"], ["qrels.txt", "old.run", "new.run"], []):
        with opened(*files) as lead:
            contents = lead.ask("contents")
    assert [run["name"] for run in contents["runs"]] == ["old", "new"] and contents["file"] == "qrels.workbench.db"
    assert len(stored("qrels.workbench.db", "SELECT * FROM judgments")) == 100
    with opened(SHEET) as lead:
        assert list(lead.means()) == ["Google", "Lycos"]
    with pytest.raises(sj.InputError, match=r"Cannot read nothing\.csv"):
        sj.open_workbench(["nothing.csv"])
    assert not os.path.exists("nothing.workbench.db")


def test_a_released_study_opens_with_its_pooled_tops():
    shutil.copy(ROOT / "tests/studies/v1.db", "s.db")
    tops = sj.Study("s.db").runs()
    with opened("s.db") as lead:
        page = lead.ask("results")
        assert not page["options"]["measures"].count("AP")
        lead.ask("prefer", unjudged="irrelevant", measures=["AP"])
        assert lead.means() == means("s.db", tops, "AP") and "only the pooled top" in lead.ask("results")["html"]


def pasted(links):
    rows = [
        {"text": f"about {query}", "cells": ["\n".join(each) for each in lists.values()]}
        for query, lists in links.items()
    ]
    return {"engines": ["Google", "Lycos"], "rows": rows}


def test_a_corrected_link_leaves_the_pool_and_brings_its_grade_back():
    links, relevant = exercise()
    with opened() as lead:
        form = lead.ask("paste", **pasted(links))["pasted"]
        for query, lists in links.items():
            for link in {*lists["Google"], *lists["Lycos"]}:
                lead.mark(query, link, int(link in relevant))
        lead.ask("prefer", measures=["Recall"])
        right = lead.means()
        assert right == means(SHEET, None, "R")
        changed = json.loads(json.dumps(form).replace("q1/answer-1", "q1/other").replace("about q2", "About q2?"))
        lead.ask("paste", **changed)
        assert lead.ask("query", query="q1")["pool"] == 6 and lead.ask("query", query="q2")["text"] == "About q2?"
        lead.ask("paste", **form)
        assert lead.means() == right
        assert "twice" in lead.refusal("paste", **form | {"engines": ["Google", "Google"]})


def test_twin_links_are_asked_about():
    form = {
        "engines": ["A", "B"],
        "rows": [{"text": "t", "cells": ["https://www.x.org/a/?utm_source=b", "http://x.org/a"]}],
    }
    with opened() as lead:
        reply = lead.ask("paste", **form)
        assert "twin" in reply["twins"][0]
        lead.ask("paste", **reply["pasted"] | {"mergeUrls": True})
        assert [each["doc"] for each in lead.ask("query", query="q1")["ranking"]["docs"]] == ["https://www.x.org/a/"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("1. https://a.org/x,y\n\n2) https://b.org/(c).\n", [("https://a.org/x,y", None), ("https://b.org/(c)", None)]),
        ("https://a.org, https://b.org;https://c.org", [(f"https://{each}.org", None) for each in "abc"]),
        ("First\nhttps://a.org\nSecond\nhttps://b.org", [("https://a.org", "First"), ("https://b.org", "Second")]),
        ("- Bees - https://a.org\r\nA snippet.\r\nb.org/x", [("https://a.org", "Bees"), ("b.org/x", None)]),
        (
            "Cats\nhttps://a.org \u203a cats\nA snippet.\n\nDogs\nb.org",
            [("https://a.org/cats", "Cats"), ("b.org", "Dogs")],
        ),
        ("some page\nd7", [("some page", None), ("d7", None)]),
        ("3, 1, 7", [("3", None), ("1", None), ("7", None)]),
    ],
)
def test_links_as_people_paste_them(text, found):
    assert list(results_in(text)) == found


def answered(doubt, label, **blanks):
    """The options that the page sends for one of a doubt's answers."""
    (chosen,) = [each for each in doubt["answers"] if label in each["label"]]
    options = {}
    for each in chosen["settings"]:
        value = blanks.get(each["key"] or "value") if each["value"] is None else each["value"]
        options[each["option"]] = (
            value if each["key"] is None else [*options.get(each["option"], []), [each["key"], value]]
        )
    return options


@pytest.mark.parametrize(
    ("case", "file", "label", "options"),
    [
        ("stale_rank", "run.csv", "scores are", {"order": "score"}),
        ("one_file_cp1252", "q.csv", "Western", {"encoding": {"q.csv": "cp1252"}}),
        ("wands_conflict", "label.csv", "", None),
    ],
)
def test_a_doubt_about_a_file_is_answered_by_a_choice(case, file, label, options, tmp_path):
    shutil.copytree(CASES / case, tmp_path, dirs_exist_ok=True)
    files = sorted(Path().iterdir(), key=lambda each: "run" in each.name)
    with opened() as lead:
        card = lead.drop(*files)[file]
        assert not card["isReady"] and not re.search(r"/tmp|pass \w+=|--", json.dumps(card))
        assert card["doubts"][0]["answers"]
        if options:
            lead.job("read", files=[{"name": file, "options": answered(card["doubts"][0], label)}])
            lead.job("add")
            assert lead.means() == means(*(each.name for each in files), **options)


def test_ids_that_nearly_meet_are_asked_about_and_spelled_one_way(write):
    with opened() as lead:
        lead.drop(write("qrels.csv", "query_id,doc_id,grade\nq,Apple,1\nq,Pear,0\n"))
        lead.job("add")
        lead.drop(write("run.csv", "query_id,doc_id,rank\nq,pear,1\nq,apple,2\nq,Fig,3\n"))
        doubt = lead.wait(lead.ask("add"))["doubt"]
        assert not lead.ask("contents")["runs"]
        lead.job("read", files=[{"name": "run.csv", "options": answered(doubt, "as one")}])
        lead.job("add")
        assert [each["doc"] for each in lead.ask("query", query="q")["ranking"]["docs"]] == ["Pear", "Apple", "Fig"]


def test_chunks_an_answer_key_and_options_that_name_no_file():
    with opened() as lead:
        lead.drop(ROOT / "examples/rag.jsonl")
        doubt = lead.wait(lead.ask("add"))["doubt"]
        for options in ({"chunks": str(SHEET)}, {"model_labels": "x"}, {"columns": ["x"]}):
            assert lead.refusal("read", files=[{"name": "rag.jsonl", "options": options}])
        lead.job("read", files=[{"name": "rag.jsonl", "options": answered(doubt, "To map")}])
        lead.job("add")
        assert lead.means() == means(ROOT / "examples/rag.jsonl", None, chunks="#")
        assert lead.ask("results")["options"]["unjudged"] == "irrelevant"


@pytest.mark.parametrize("case", ["workbook_file_each", "workbook_side_yellow", "a_file_for_each_engine"])
def test_marked_sheets(case):
    files = sorted((CASES / case).iterdir())
    with opened() as lead:
        assert all(card["isReady"] and card["kind"] == "both" for card in lead.drop(*files).values())
        lead.job("add")
        assert lead.means() == means(files, None)


def test_the_example_goes_when_own_data_comes():
    with opened() as lead:
        lead.job("example")
        lead.job("round")
        lead.mark("shop-1", lead.ask("query", query="shop-1")["ranking"]["docs"][0]["doc"], 1)
        lead.drop(SHEET)
        lead.job("add")
        assert lead.means() == means(SHEET, None) and lead.ask("results")["data"]["ids"] == ["q1", "q2"]
        assert lead.post("start").json()["scale"] == [[0, "Not relevant"], [1, "Relevant"]]
        assert "empty study" in lead.wait(lead.ask("example"))["error"]
        lead.job("withdraw", name=SHEET.name)
        assert not lead.ask("results")["brief"]["isJudged"]


def test_downloads(tool):
    with opened(SHEET) as lead:
        for name in (
            "report.html",
            "results.xlsx",
            "tables.tex",
            "grades.csv",
            "curves.png",
            "ranks.svg",
            "means.pdf",
            "differences.png",
        ):
            lead.job("prepare", name=name)
            Path(name).write_bytes(lead.post("bench/download", {"name": name}).data)
        assert lead.post("bench/download", {"name": "../files"}).status == 404
    book = openpyxl.load_workbook("results.xlsx")
    assert book["Runs"]["C2"].value == pytest.approx(0.7706, abs=1e-4) and "Pool" in book.sheetnames
    assert "6/8 = 0.75" in Path("report.html").read_text() and means("grades.csv", SHEET) == means(SHEET, None)
    Path("all.tex").write_text(r"\documentclass{article}\begin{document}\input{tables}\end{document}")
    assert (
        subprocess.run([tool("pdflatex"), "-interaction=nonstopmode", "all.tex"], capture_output=True).returncode == 0
    )
    assert Path("curves.png").read_bytes().startswith(b"\x89PNG") and Path("means.pdf").read_bytes().startswith(b"%PDF")


def test_an_assessor_reaches_none_of_it():
    with sj.open_workbench([SHEET]) as server:
        lead = Lead(next(iter(server.links.values())))
        ann = Assessor(lead.post("invite", {"name": "ann"}).json()["link"])
        rules = create_app(server._study, Address(), server._background, server._workshop).url_map.iter_rules()
        routes = [each.rule.removeprefix("/api/") for each in rules if "bench" in each.rule]
        assert len(routes) > 25 and {ann.post(route).status for route in routes} == {403}
        assert {Assessor(f"{server.url}#wrong").post(route).status for route in routes} == {401}
        assert ann.post("judge", {"note": "x" * 200_000}).status == 413
        assert all(lead.post(route, {"rows": [1], "files": [1], "query": 1}).status < 500 for route in routes)


def test_uploads_have_limits_and_stay_in_their_folder():
    with opened() as lead:
        assert "256 MiB" in lead.refusal("upload", name="big.csv", size=(256 << 20) + 1)
        name = lead.ask("upload", name="../../a.csv", size=3)["name"]
        assert "/" not in name and lead.refusal("piece", name=name, offset=0, data="YWJjZA==")
        assert "whole" in lead.refusal("read", files=[{"name": name}])


def test_pictures_come_only_from_allowed_hosts(write):
    run = write(
        "run.csv",
        "query_id,doc_id,rank,image\nq,a,1,https://good.example/a.png\nq,b,2,https://good.example.bad.example/b\n",
    )
    with opened(run) as lead:
        lead.job("queue")

        def pictures():
            docs = lead.ask("query", query="q")["ranking"]["docs"]
            return [{each["image"] for each in items} - {None} for items in (docs, lead.next())]

        assert pictures() == [set(), set()]
        lead.ask("pictures", hosts=["Good.example"], allowed=True)
        assert pictures() == [{"https://good.example/a.png"}] * 2
        policy = lead.http.request("GET", lead.url).headers["Content-Security-Policy"]
        assert policy.endswith("img-src data: http://good.example https://good.example")
        assert lead.refusal("pictures", hosts=["*; script-src *"], allowed=True)


ENGINE = {
    "url": "http://127.0.0.1:9/{area}/search?boost={boost}",
    "hits": "hits",
    "slots": {"area": "eu", "boost": 1, "api_key": "in-the-file"},
    "body": {"q": "{query}", "auth": "${SEARCH_KEY}", "token": "also-in-the-file", "author": "x"},
}


def test_what_a_page_may_see_and_change_of_an_engine():
    assert Editable.of(ENGINE).as_text() == {
        "slots": {"boost": "1"},
        "request": '{\n  "q": "{query}",\n  "author": "x"\n}',
    }
    changed = edited(ENGINE, {"boost": "2.5"}, '{"text": "{query}"}')
    assert changed["slots"]["boost"] == 2.5 and changed["url"] == ENGINE["url"]
    assert changed["body"] == {"text": "{query}", "auth": "${SEARCH_KEY}", "token": "also-in-the-file"}
    for slots, request in (
        ({"area": "us"}, None),
        ({"boost": "x"}, None),
        ({}, '{"q": "\\u0024{HOME}"}'),
        ({}, '{"token": 1}'),
        ({}, "["),
    ):
        with pytest.raises(sj.InputError):
            edited(ENGINE, slots, request)
    solr = {"engine": "solr", "url": "http://127.0.0.1:9", "index": "a", "fields": ["t"]}
    with pytest.raises(sj.InputError, match="only in the engine's file"):
        edited(solr, {}, '{"q": "{query}", "shards": "other"}')


def test_a_long_run_shows_progress_holds_up_nobody_and_can_be_cancelled(write, monkeypatch):
    is_free = threading.Event()

    def respond(request):
        if request.body["q"] == "refuse":
            return request.reply(request.body, 400)
        time.sleep(0.05)
        int(request.body["q"].split()[1]) < 60 or is_free.wait(30)
        return request.reply({"hits": [{"id": f"d{at * request.body['step']}"} for at in range(5)]})

    monkeypatch.setenv("SEARCH_KEY", "from-the-environment")
    with stand_in(respond) as url:
        body = 'body = { q = "{query}", step = "{step}", auth = "${SEARCH_KEY}", token = "in-the-file" }'
        engine = write("shop.toml", f'url = "{url}"\nhits = "hits"\nslots = {{ step = 1 }}\n{body}')
        with opened(engine, write("queries.txt", "".join(f"thing {at}\n" for at in range(80))), SHEET) as lead:
            refusal = lead.wait(lead.ask("try", engine="shop", text="refuse"))["error"]
            assert "400" in refusal and "-the-" not in refusal + json.dumps(lead.ask("engines"))
            state = lead.ask("run", engine="shop")
            until(lambda: lead.ask("job", job=state["job"])["progress"], 30)
            lead.mark("q1", "https://example.org/q1/answer-1", 0)
            lead.ask("cancel")
            assert lead.wait(state)["error"] == "Cancelled." and len(lead.ask("contents")["runs"]) == 2
            is_free.set()
            assert lead.job("run", engine="shop", slots={"step": "2"})["name"] == "shop 1"
            lead.ask("prefer", over="all")
            (*_, run) = lead.ask("history")["runs"]
            assert run["how"]["slots"] == {"step": "2"} and run["made"] and "token" not in run["how"]["request"]
            assert [each["doc"] for each in lead.ask("query", query="thing 3")["ranking"]["docs"]][:2] == ["d0", "d2"]


def test_a_round_comes_before_the_rest_of_the_queue_and_skips_what_could_not_be_told():
    some_files()
    with opened("qrels.txt", "old.run", "new.run") as lead:
        assert lead.job("queue")["added"] > 40
        first = lead.job("round")["pairs"]
        assert len(first) == 20
        for at, pair in enumerate(first):
            assert lead.next()[0]["pair"] == pair
            lead.post("judge", answer({"pair": pair}) | ({} if at else {"kind": "cant_tell"}))
        assert set(first).isdisjoint(lead.job("round")["pairs"])


def test_the_command_prints_its_link_and_stops_cleanly():
    with subprocess.Popen([*COMMAND, "open", "--no-browser"], stdout=subprocess.PIPE, text=True) as process:
        lead = Lead(process.stdout.readline().split()[-1])
        assert lead.url.startswith("http://127.0.0.1:")
        assert lead.ask("lists", retrieved="3,1 \n7\n2, 9", relevant="1 2 3 5")["sentence"].startswith("Precision 3/5")
        process.terminate()
    assert process.returncode == 0 and os.listdir() == ["new.workbench.db"]


def test_every_pasted_link_is_open_until_it_is_marked():
    lists = ["\n".join(f"https://a.org/{at}" for at in range(size)) for size in (15, 10)]
    with opened() as lead:
        form = lead.ask("paste", engines=["A", "B"], rows=[{"text": f"about {at}", "cells": lists} for at in range(6)])
        for row in form["pasted"]["rows"]:
            for link in lists[1].split():
                lead.mark(row["id"], link, 1)
        assert lead.ask("results")["brief"]["needsJudging"] and len(lead.job("round")["pairs"]) == 20
        form["pasted"]["rows"][0]["text"] = "tax law"
        (other, *_) = lead.ask("paste", **form["pasted"])["pasted"]["rows"]
        assert lead.ask("query", query=other["id"])["pool"] == 0


def test_files_that_contradict_or_correct_each_other(write):
    with opened() as lead:
        lead.drop(*(CASES / "other_query_same_id").iterdir())
        assert "garden hose" in lead.wait(lead.ask("add"))["error"]
    run = write("my.run", "q Q0 a 1 3 t\nq Q0 b 2 2 t\nq Q0 c 3 1 t\n")
    for grades in ("q 0 a 1\nq 0 b 0\nq 0 c 1\n", "q 0 a 0\nq 0 b 1\n"):
        with opened(write("qrels.txt", grades), run) as lead:
            assert lead.means() == means("qrels.txt", run)
    with opened(*(CASES / "quepid_book_csv_ai_judge").iterdir()) as lead:
        page = lead.ask("results")["html"]
        assert "model labels" in page and os.getcwd() not in page
