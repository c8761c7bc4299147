"""Pooling into sheets and studies, and what a study remembers."""

import csv
import sqlite3
import time

import openpyxl
import pytest
from samples import SHEET, ordered, random_case, rows

import searchjudge as sj
from searchjudge.study import database, oversight, shelf
from searchjudge.study.answers import Answer
from searchjudge.study.desk import Desk
from searchjudge.study.store import Store

RUNS = {name: random_case(seed, queries=5, ties=seed == 0, missing=False)[1] for seed, name in enumerate("abc")}
ODD_IDS = [
    "https://example.org/a.b/c?x=1&y=%20#f",
    "../..",
    "a/b\\c",
    '"it\'s"',
    "文書 1",
    "=1+1",
    "007",
    "1e5",
    "NA",
    "a,b;c",
]


def top_pairs(depth, runs=RUNS):
    return {(query, doc) for run in runs.values() for query, scores in run.items() for doc in ordered(scores)[:depth]}


def pairs_of(pooled):
    return pooled.pairs.select("query_id", "doc_id").rows()


def test_a_depth_pool_holds_each_pair_once_without_the_judged():
    judgments = random_case(9, queries=5)[0]
    judged = {(query, doc) for query, docs in judgments.items() for doc, grade in docs.items() if grade >= 0}
    assert sorted(pairs_of(sj.pool(RUNS, depth=3))) == sorted(top_pairs(3))
    assert sorted(pairs_of(sj.pool(RUNS, depth=3, skip=judgments))) == sorted(top_pairs(3) - judged)


def test_budgets():
    assert set(pairs_of(sj.pool(RUNS, budget=len(top_pairs(2))))) == top_pairs(2)
    weight = dict.fromkeys(top_pairs(100), 0)
    for run in RUNS.values():
        for query, scores in run.items():
            for rank, doc in enumerate(ordered(scores), 1):
                weight[query, doc] += 0.8**rank
    chosen = pairs_of(sj.pool(RUNS, budget=20, strategy="rbp"))
    assert sorted(map(weight.get, chosen)) == pytest.approx(sorted(weight.values())[-20:])


def test_the_order_gives_away_no_rank():
    ranks = [int(doc) for _, doc in pairs_of(sj.pool({"q": list(range(200))}, depth=200))]
    assert 70 < sum(ranks[:50]) / 50 < 130


def test_sheets(cli, write, tmp_path):
    run = write("r.txt", "q1 007\nq1 d2\nq2 d2\n")
    texts = [
        "--queries",
        write("q.tsv", "q1\t=red shoes\n"),
        "--docs",
        write("d.jsonl", '{"_id": "007", "title": "T", "text": "Body"}\n'),
    ]
    outcome = cli("pool", run, *texts, "-o", tmp_path / "p.csv")
    assert "no document text for 1 of 2" in outcome.err and "Left out 1 query" in outcome.err
    assert {
        "query_id": "q1",
        "doc_id": "007",
        "exact_doc_id": "id:007",
        "grade": "",
        "query": "'=red shoes",
        "title": "T",
        "text": "Body",
    } in rows(tmp_path / "p.csv")
    assert cli("pool", run, "-o", tmp_path / "p.csv").status == 2
    assert len(sj.pool(run, skip=[tmp_path / "p.csv", write("empty", "")])) == 3
    cli("pool", run, *texts, "-o", tmp_path / "p.xlsx", "--scale", "0=No,1=Yes")
    book = openpyxl.load_workbook(tmp_path / "p.xlsx")
    assert [(str(each.sqref), each.formula1) for each in book.active.data_validations.dataValidation] == [
        ("C2:C3", '"0,1"')
    ]
    for row in book.active.iter_rows(min_row=2):
        assert (row[1].data_type, row[1].number_format) == ("s", "@")
        row[2].value = int(row[1].value == "007")
    book.save(tmp_path / "p.xlsx")
    assert sj.evaluate(tmp_path / "p.xlsx", run, "RR")["RR"] == 1


@pytest.fixture
def study(tmp_path):
    sj.pool({"q": list("abcde")}, tmp_path / "s.db", per_pair=2, docs={"a": "first text"})
    with Store(tmp_path / "s.db") as opened:
        yield opened


class Judge(Desk):
    def submit(self, *answer, **details):
        return super().submit(Answer(*answer, **details))


def desks(study, names):
    return [Judge(study, study.assessor(name)) for name in names]


def offered(desk):
    return [item["pair"] for item in desk.next()]


def test_reservations_expire(study, monkeypatch):
    ann, bob, cy = desks(study, "ABC")
    first = offered(ann)
    assert offered(bob) == first == offered(ann) and not set(offered(cy)) & set(first)
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert offered(bob) == first and offered(cy)[2] == first[0]
    assert first[0] not in offered(ann)
    ann.submit(first[0], "grade", 1)  # late, and still kept
    assert len(study.ratings()) == 1


def test_later_and_cant_tell_are_no_grades(study):
    (ann,) = desks(study, "A")
    put_off, unclear, _ = offered(ann)
    ann.submit(put_off, "later")
    ann.submit(unclear, "cant_tell")
    seen = []
    while offered(ann):
        seen.append(offered(ann)[0])
        ann.submit(seen[-1], "grade", 2)
    assert len(seen) == 4 and seen[-1] == put_off and unclear not in seen
    assert study.progress() == {"done": 4, "required": 10} and ann.graded() == 4


def test_history_is_only_appended(study):
    ann, bob, lead = desks(study, "ABL")
    pair = offered(ann)[0]

    def merged():
        return sj.read_judgments(study.path).to_frame()["grade"].to_list()

    for _ in range(2):
        ann.submit(pair, "grade", 1, "a note", request="one")
    ann.submit(pair, "undo", request="two")
    ann.submit(pair, "grade", 1, request="one")  # a late retry must not undo the undo
    assert study.ratings().is_empty() and pair in offered(ann)
    ann.submit(pair, "grade", 3)
    bob.submit(pair, "grade", 0)
    assert merged() == [0] and oversight.counts(study)["disputes"] == 1
    lead.submit(pair, "grade", 2, ruling=True)
    assert merged() == [2] and oversight.counts(study)["disputes"] == 0
    assert study.history()["kind"].to_list() == ["grade", "undo", "grade", "grade", "grade"]
    assert [each["grade"] for each in ann.history()] == [3]
    for statement in ("DELETE FROM judgments", "UPDATE judgments SET grade = 0"):
        with pytest.raises(sj.InputError, match="only appended"):
            study.rows(statement)
    with pytest.raises(sj.InputError, match="not on this study's scale"):
        ann.submit(pair, "grade", 7)

    sj.convert(study.path, each := f"{study.path}.csv", each=True)
    assert sj.read_judgments(each).to_frame()["grade"].to_list() == [2] and len(rows(each)) == 3
    sj.convert(study.path, own := f"{study.path}.txt", assessor="A")
    assert sj.read_judgments(own).to_frame()["grade"].to_list() == [3]


def test_pooling_again_adds_and_keeps_the_text_as_shown(study):
    added = sj.pool({"q": list("axy")}, study.path, docs={"a": "second text", "x": "new"})
    assert sorted(pairs_of(added)) == [("q", "x"), ("q", "y")]
    texts = dict(study.texts().select("doc", "text").rows())
    assert (texts["a"], texts["x"], study.progress()["required"]) == ("first text", "new", 14)
    assert list(shelf.tops(study)) == ["run", "run (2)"]


def test_importing(cli, study, write):
    sheet = write("f.csv", "query_id,doc_id,grade,note\nq,a,2,good\nq,b,,\nq,typo,1,\n")
    assert "--assessor" in cli("convert", sheet, study.path).err
    outcome = cli("convert", sheet, study.path, "--assessor", "Ann")
    assert "Added 1 grade" in outcome.out and "f.csv, line 4: 'typo'" in outcome.err
    assert "Added 0 grades" in cli("convert", sheet, study.path, "--assessor", "Ann").out
    assert (
        "line 2: the grade '9.0' is not on"
        in cli("convert", write("g", "q 0 b 1\nq 0 c 9\n"), study.path, "--assessor", "Ann").err
    )
    assert study.ratings().select("doc", "grade", "assessor", "note").rows() == [("a", 2, "Ann", "good")]
    (ann,) = desks(study, ["Ann"])
    ann.submit(ann.history()[0]["pair"], "grade", 3, request="on the page")
    assert sj.convert(sheet, study.path, assessor="Ann")["added"] == 0
    assert "replace" in sj.convert({"q": {"a": 0}}, study.path, assessor="Ann").notes[0]
    sj.convert(study.path, copy := f"{study.path}.copy.db")
    with Store(copy) as other:
        assert other.texts().drop("pair").sort("doc").equals(study.texts().drop("pair").sort("doc"))
    with pytest.raises(sj.InputError, match="lose none"):
        sj.pool({"q": ["z"]}, study.path, scale="0=No,1=Yes")
    assert len(study.pairs()) == 5


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.jsonl"])
def test_odd_ids_survive(tmp_path, name):
    run = dict.fromkeys(ODD_IDS[:5], ODD_IDS)
    sj.pool({"run": run}, tmp_path / "one.db")
    sj.pool({"run": run}, tmp_path / "two.db")
    with Store(tmp_path / "one.db") as study:
        (ann,) = desks(study, "A")
        while items := ann.next():
            ann.submit(items[0]["pair"], "grade", ODD_IDS.index(items[0]["doc"]) % 4)
    sj.convert(tmp_path / "one.db", tmp_path / name)
    assert sj.convert(tmp_path / name, tmp_path / "two.db", assessor="B")["unmatched"] == 0
    wanted = {(query, doc, at % 4) for query in run for at, doc in enumerate(ODD_IDS)}
    assert set(sj.read_judgments(tmp_path / "two.db").to_frame().rows()) == wanted


def test_a_sheet_becomes_a_study(tmp_path):
    sj.convert(SHEET, tmp_path / "s.db", assessor="me")
    assert sj.evaluate(tmp_path / "s.db", SHEET).to_frame().equals(sj.evaluate(SHEET).to_frame())
    assert [path.name for path in tmp_path.iterdir()] == ["s.db"]


def test_versions(tmp_path, monkeypatch, write):
    sj.convert({"q": {"a": 1}}, path := tmp_path / "s.db", assessor="me")
    with monkeypatch.context() as later:
        later.setattr(
            database, "MIGRATIONS", [*database.MIGRATIONS, "CREATE TABLE added (x); SELECT no_such_function();"]
        )
        with pytest.raises(sj.InputError):
            Store(path)
        later.setattr(database, "MIGRATIONS", [*database.MIGRATIONS[:-1], "CREATE TABLE added (x);"])
        assert len(sj.read_judgments(path)) == 1
    with pytest.raises(sj.InputError, match=r"format version 4.*Upgrade"):
        sj.read_judgments(path)
    other = sqlite3.connect(tmp_path / "other.db")
    other.execute("CREATE TABLE theirs (x)")
    other.close()
    for path in (tmp_path / "other.db", write("text.db", "q 0 a 1\n" * 20)):
        before = path.read_bytes()
        with pytest.raises(sj.InputError):
            sj.pool(RUNS, path)
        assert path.read_bytes() == before


def test_a_filled_sheet_joins_the_old_judgments(cli, write, tmp_path):
    old, run = write("old", "q 0 a 0\n"), write("r", "q a\nq b\n")
    cli("pool", run, "--skip", old, "-o", tmp_path / "p.csv")
    with (tmp_path / "f.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [["query_id", "doc_id", "grade"], *([*[*row.values()][:2], "yes"] for row in rows(tmp_path / "p.csv"))]
        )
    assert cli("eval", old, run, "-j", tmp_path / "f.csv", "--format", "json").json["runs"]["r"]["mean"]["RR"] == 0.5


def test_a_scale_keeps_the_meaning_of_its_grades(study):
    sj.convert({"q": {"a": 3}}, study.path, assessor="Ann")
    with pytest.raises(sj.InputError, match="no name can move"):
        sj.pool({"q": ["a"]}, study.path, scale="0=Perfect,1=Relevant,2=Related,3=Junk")
    assert (
        "Perfect as Superb"
        in sj.pool({"q": ["a"]}, study.path, scale="0=Not relevant,1=Related,2=Relevant,3=Superb").notes[-1]
    )


def test_nothing_that_is_imported_or_pooled_is_passed_over_in_silence(study, write):
    sheet = write("f.csv", "query_id,doc_id,grade,note\nq,a,2,\nq,b,,cannot open it\n")
    sj.convert(sheet, study.path, assessor="ann")
    assert study.remarks().select("doc", "note").rows() == [("b", "cannot open it")]
    assert "Ann counts as another person" in sj.convert(sheet, study.path, assessor="Ann").notes[0]
    assert (
        "is not used"
        in sj.convert(write("g.csv", "query,doc,grade,assessor\nq,a,1,cy\n"), study.path, assessor="zed").notes[0]
    )
    sj.pool({"q": ["a"]}, study.path, queries={"q": "red shoes"})
    assert "new text of 1 query" in sj.pool({"q": ["a"]}, study.path, queries={"q": "blue hats"}).notes[-1]
