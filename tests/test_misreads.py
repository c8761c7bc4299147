"""Inputs that could be read in two ways stop with advice that works, and other tools' objects are read as they are."""

import bz2
import io
import json
import lzma
import shlex
import zipfile
from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from xopen import xopen

import searchjudge as sj

QRELS, RUN = "q 0 a 0\nq 0 b 1\n", "q Q0 a 1 4 t\nq Q0 b 2 3 t\nq Q0 c 3 2 t\nq Q0 d 4 1 t\n"
GOLD = {"q": {"a": 0, "b": 1}}


def rows(header, *values):
    return f"{header}\n" + "".join(f"q,{doc},{value}\n" for doc, value in zip("abcd", values, strict=False))


# Judgments, a run, words of the cause, and the RR that the first advice leads to.
DOUBTS = {
    "distances": (QRELS, rows("query,doc,score", 0.1, 0.2, 0.3, 0.4), "as distances do", 1 / 2),
    "distances, no header": (QRELS, "q a 0.1\nq b 0.2\nq c 0.3\nq d 0.4\n", "as distances do", 1 / 2),
    "scores headed rank": (QRELS, rows("query,doc,rank", 0.9, 0.7, 0.2, 0.1), "look like scores", 1 / 2),
    "whole scores headed rank": (QRELS, rows("query,doc,rank", 98, 75, 40, 12), "look like scores", 1 / 2),
    "old ranks": (QRELS, rows("query,doc,rank,score", "1,0.2", "2,0.9", "3,0.1"), "disagree", 1 / 2),
    "two runs": (QRELS, RUN + "q Q0 e 1 40 t\nq Q0 f 2 0.5 t\nq Q0 g 3 0.2 t\n", "two runs", 1 / 3),
    "ranks in JSON": (QRELS, '{"q": {"a": 1, "b": 2, "c": 3, "d": 4}}', "as ranks and distances do", 1 / 2),
    "two runs, no ranks": (
        QRELS,
        "q a 0.9\nq c 0.8\nq d 0.7\nr a 0.3\nr b 0.2\nr c 0.1\nq e 9.5\nq b 8.5\nq f 7.5\n",
        "two runs",
        1 / 2,
    ),
    "stars": (rows("query,doc,rating,Ann", "4.5,0", "3.5,1"), RUN, "could each be the grade", 1 / 2),
    "a task's data": (rows("query,doc,rating,annotation_id,choice", "4,1,0", "4,2,1"), RUN, "could each be", 1 / 2),
    "a judge of either kind": (
        rows("query,docid,Ann,Third Judge", "0.0,1.0", "1.0,0.0"),
        RUN,
        "person or a model",
        1 / 2,
    ),
    "two grades": (QRELS + "q 0 b 2\n", RUN, "conflicts with", 1 / 2),
    "lost zeros": ("query,doc,grade\nq,7,1\nq,b,1\n", RUN.replace(" a ", " 007 "), "'7' in j.csv looks like '007'", 1),
    "floats": ("q 0 11.0 1\n", RUN.replace(" b ", " 11 "), "'11.0'", 1 / 2),
    "a rater and a team": (rows("query,doc,Judge 1,North", "0,0", "1,1"), RUN, "'North' may too", 1 / 2),
    "a cross": (rows("query,doc,grade", "", "✗"), RUN, "could mean relevant or not", 1 / 2),
    "row numbers": ("query,id,name,grade\nq,1,a,0\nq,2,b,1\nq,3,c,0\n", RUN, "count of the rows", 1 / 2),
}


@pytest.mark.parametrize("name", DOUBTS)
def test_the_advice_works_when_pasted(cli, write, tmp_path, monkeypatch, name):
    judgments, run, cause, rr = DOUBTS[name]
    monkeypatch.chdir(tmp_path)
    write("j.csv", judgments), write("r.csv", run)
    stopped = cli("eval", "j.csv", "r.csv")
    assert stopped.status == 2 and cause in stopped.err
    advice = shlex.split(stopped.err.split(", pass ")[1].split(". ")[0].strip().removesuffix("."))
    assert cli("eval", "j.csv", "r.csv", *advice, "--format", "json").json["runs"]["r"]["mean"]["RR"] == rr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([{"query": "q", "retrieved": {"a", "b"}, "gold": ["b"]}],), "sets, which have no order"),
        (([{"query": "q", "retrieved": ["a", "b"], "gold": [["a", "b"]]}],), "nested"),
        (({"q": [[9011, 9013]]}, {"q": [9011]}), "nested"),
        (([{"user_input": "q", "retrieved_ids": ["a"], "reference_contexts": ["Two."]}],), "neither offsets nor text"),
    ],
)
def test_lists_that_cannot_be_scored(arguments, cause):
    with pytest.raises(sj.InputError, match=cause):
        sj.evaluate(*arguments)


@pytest.mark.parametrize(("rule", "grade"), [("median", 1), ("newest", 0), ("highest", 3)])
def test_conflicts(write, rule, grade):
    assert sj.Judgments(write("j", "q 0 a 1\nq 0 a 3\nq 0 a 0\n"), conflicts=rule).to_dict() == {"q": {"a": grade}}


def test_a_model_among_the_judges_is_kept_apart(write):
    book = write("book.csv", "query,docid,Ann,AI Judge\nq,a,0.0,3.0\nq,b,,2.0\n")
    assert sj.Judgments(book).to_dict() == {"q": {"a": 0}}
    assert sj.Judgments(book, model_labels="AI Judge").to_dict() == {"q": {"a": 0, "b": 2}}


def test_quepids_own_quoting_and_a_documents_own_fields(write):
    header = "Team Name,Case Name,Case ID,Query Text,Doc ID,Doc Position,Title,Rating,engine\n"
    export = write("e.csv", header + 't,c,5,55"" tv,a,1,""Alien"" returns,0,V8\nt,c,5,55"" tv,b,2,"""A"", b",1,V6\n')
    assert sj.evaluate({'55" tv': ["b"]}, export, "RR").means == {"e": {"RR": 0.5}}


def test_joined_files_and_a_no_break_space(write):
    with pytest.raises(sj.InputError, match=r"line 2: .*joined"):
        sj.Judgments(write("j", QRELS.strip() + "2 0 c 1\n" + "2 0 d 1\n"))
    spaced = (write(name, text.replace(" b ", " b\xa0c ")) for name, text in (("j", "q 0 b 1\n"), ("r", RUN)))
    assert sj.evaluate(*spaced)["RR"] == 0.5


def zipped(*texts):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for at, text in enumerate(texts):
            archive.writestr(f"folder/{at}.run", text)
    return buffer.getvalue()


def test_packed_files(write, tmp_path):
    with xopen(tmp_path / "z.zst", "wt") as file:
        file.write(RUN)
    packed = {"bz2": bz2.compress(RUN.encode()), "xz": lzma.compress(RUN.encode()), "zip": zipped(RUN)}
    for ending, data in (packed | {"zst": (tmp_path / "z.zst").read_bytes()}).items():
        assert sj.evaluate(GOLD, write(f"bm25.run.{ending}", data), "RR").means == {"bm25": {"RR": 0.5}}
        with pytest.raises(sj.InputError, match=r"damaged|not a workbook"):
            sj.evaluate(GOLD, write("cut", data[:-12]))
    with pytest.raises(sj.InputError, match="Unpack it"):
        sj.evaluate(GOLD, write("two.zip", zipped(RUN, RUN)))


@pytest.mark.parametrize(
    "texts",
    [
        ("1\n2\n3\n5\n", "3\n1\n7\n2\n9\n"),
        ("1, 2, 3, 5", "3 1 7 2 9"),
        ("relevant\nd1\nd2\nd3\nd5\n", "[d3, d1, d7, d2, d9]"),
        ("Retrieved,Relevant\n3,1\n1,2\n7,3\n2,5\n9,\n",),
    ],
)
def test_two_lists(cli, write, texts):
    files = [write(f"{at}.txt", text) for at, text in enumerate(texts)]
    assert sj.evaluate(*files, measures=["P", "R", "P@2"]).mean == {"P": 0.6, "R": 0.75, "P@2": 1}
    relevant, retrieved = files if files[1:] else ("1,2,3,5", "3 1 7 2 9")
    printed = cli("score", "--retrieved", retrieved, "--relevant", relevant, "--format", "json").json
    assert (printed["precision"], printed["recall"], len(printed["rows"])) == (0.6, 0.75, 5)


def test_a_list_does_not_pass_for_one_of_many_queries(write):
    with pytest.raises(sj.InputError, match="one list of ids"):
        sj.evaluate({"1": ["a"], "2": ["b"]}, write("r.txt", "a\nb\n"))


class Transformer:
    def transform(self, topics):
        return topics.merge(
            pd.DataFrame({"query": "red shoes", "docno": ["a", "b"], "score": [2.0, 1.0], "rank": [0, 1]})
        )

    def __str__(self):
        return "BM25"


def test_objects_of_other_libraries():
    qrel, query = namedtuple("Qrel", "query_id doc_id relevance iteration"), namedtuple("Query", "query_id text")
    dataset = SimpleNamespace(
        qrels_iter=lambda: [qrel("q", "b", 1, "0")], queries_iter=lambda: [query("q", "red shoes")]
    )
    assert sj.evaluate(dataset, [Transformer()], "RR").means == {"BM25": {"RR": 0.5}}
    ranx = [SimpleNamespace(name=name, run={}, to_dict=lambda: {"q": {"a": 2.0, "b": 1.0}}) for name in ("one", "two")]
    assert sj.evaluate(GOLD, ranx, "RR").means == {"one": {"RR": 0.5}, "two": {"RR": 0.5}}
    hits = [SimpleNamespace(page_content="Text", metadata={"doc_id": doc}) for doc in "ab"]
    records = [SimpleNamespace(query_id="q", doc_id=doc, score=-at) for at, doc in enumerate("ab")]
    for run in ({"q": hits}, {"q": [(hit, 0.5) for hit in hits]}, records):
        assert sj.evaluate(GOLD, run, "RR")["RR"] == 0.5


@pytest.mark.parametrize("ids", [("doc-1", "doc-2"), (11, 12)])
@pytest.mark.parametrize("own_score", [{}, {"score": 1.0}])
def test_an_object_beside_its_score_keeps_its_whole_id(ids, own_score):
    hits = [(SimpleNamespace(id=doc, **own_score), score) for doc, score in zip(ids, (0.9, 0.5), strict=True)]
    assert sj.evaluate({"q": [ids[1]]}, {"q": hits}, "RR")["RR"] == 0.5


@pytest.mark.parametrize("step", [1, -1])
def test_only_some_rows_of_results_have_scores(step):
    rows = [
        {"query": "q", "retrieved": [{"id": "a"}, {"id": "b"}]},
        {"query": "r", "retrieved": [{"id": "a", "score": 2}, {"id": "b", "score": 1}]},
    ]
    assert sj.evaluate({"q": ["b"], "r": ["b"]}, rows[::step], "RR")["RR"] == 0.5


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("ungraded", [{"id": "z", "grade": None}, {"id": "z"}])
def test_a_record_with_no_grade_makes_nothing_relevant(step, ungraded):
    gold = [ungraded, {"id": "a", "grade": 0}, {"id": "b", "grade": 1}][::step]
    for given in ({"q": gold}, [{"query": "q", "gold": gold}], {"q": gold, "r": [{"id": "z", "grade": None}]}):
        assert sj.evaluate(given, {"q": ["z", "a", "b"], "r": ["z"]}, "RR")["RR"] == pytest.approx(1 / 3)


def test_matrices_as_scikit_learn_takes_them():
    """The example in the documentation of its ndcg_score."""
    labels, scores = np.array([[10, 0, 0, 1, 5]]), np.array([[0.1, 0.2, 0.3, 4, 70]])
    assert sj.evaluate(labels, scores, "nDCG")["nDCG"] == pytest.approx(0.69, abs=0.01)


def test_inspect_lists_every_problem_in_a_folder(cli, write):
    write("in/qrels.txt", QRELS + "r 0 a 1\n")
    write("in/a.run", RUN + "r Q0 a 1 1 t\n")
    write("in/b.run", RUN + "r Q0 a\n")
    write("in/c.run", RUN + "q Q0 a 5 0 t\n")
    write("in/d.run", b"q Q0 caf\xe9 1 1 t\n")
    folder = write("in/topics.tsv", "q\tred shoes\nr\tblue hat\n").parent
    done = cli("inspect", folder, "--format", "json")
    good, cut, short, latin, qrels, topics = done.json["files"]
    assert done.status == 0 and (good["kind"], good["format"], good["rows"], good["queries"]) == ("run", "TREC", 5, 2)
    assert (
        good["columns"]["doc"] == "3" and not good["problems"] and not qrels["problems"] and topics["kind"] == "queries"
    )
    assert "line 5" in cut["problems"][0] and "--encoding" in latin["problems"][0]
    assert "again" in short["problems"][0] and "no results for 1 query" in short["problems"][1]
    result = sj.inspect(folder)
    assert sj.Inspection.from_dict(result.to_dict()) == result and "problems in 3 of 6 files" in str(result)


@pytest.mark.parametrize("ending", ["ids", "contexts"])
def test_a_file_for_each_retriever(cli, write, ending):
    right, wrong = ("a", "x") if ending == "ids" else ("The shop opens at nine.", "Refunds take five days.")
    gold = "gold_ids" if ending == "ids" else "reference_contexts"
    files = [
        write(f"all/{name}.jsonl", json.dumps({"question": "q", f"retrieved_{ending}": found, gold: [right]}) + "\n")
        for name, found in (("old", [wrong, right]), ("new", [right, wrong]))
    ]
    for arguments in (files, [files[0].parent], [files[0], *files]):
        done = cli("eval", *arguments, "-m", "RR", "--format", "json")
        assert done.json["runs"] == {"old": {"mean": {"RR": 0.5}}, "new": {"mean": {"RR": 1}}}
        assert "merged" not in done.err


@pytest.mark.parametrize(("odd", "problem"), [([None, "a"], "has no id"), ([["a", 0.9], ["b", 0.8]], "nested lists")])
def test_an_odd_list_is_named_by_its_line(write, odd, problem):
    rows = ({"question": f"q{at}", "retrieved": each, "gold": ["a"]} for at, each in enumerate([["a"], ["b"], odd]))
    with pytest.raises(sj.InputError, match=f"line 3: .*{problem}"):
        sj.evaluate(write("rag.jsonl", "".join(json.dumps(row) + "\n" for row in rows)))


def test_other_shapes_of_one_query():
    gold, scores = pd.Series({"a": 1, "b": 2}), pd.Series({"b": 1.0, "x": 2.0})
    assert sj.evaluate({"q": gold}, {"q": scores}, "RR")["RR"] == 0.5
    assert sj.score(["a", "b"], gold).precision == 1
    assert sj.evaluate({"q": [{"id": "a"}]}, {"q": dict.fromkeys("xxa").keys()}, "RR")["RR"] == 0.5
    with pytest.raises(sj.InputError, match="SpanRecall"):
        sj.evaluate(
            {"q": ["The shop opens at nine each day."]}, {"q": ["Come early. The shop opens at nine each day."]}
        )


@pytest.mark.parametrize("odd", ["", "abc"])
def test_one_missing_score_hides_no_stale_ranks(write, odd):
    with pytest.raises(sj.InputError, match="ranks and scores disagree"):
        sj.evaluate(
            {"q": ["b"]}, write("r.csv", f"query_id,doc_id,rank,score\nq,a,1,.1\nq,b,2,.9\nq,c,3,.5\nq,d,4,{odd}\n")
        )
    run = write("r.csv", f"query_id,doc_id,rank,score\nq,a,1,.9\nq,b,2,{odd}\n")
    with pytest.raises(sj.InputError, match="rank 2: the score is"):
        sj.fuse([run, {"q": {"a": 1.0}}], method="sum")


def test_top_results_that_were_added_at_the_end_are_no_second_run(write):
    rows = [(query, rank) for query in "pq" for rank in range(2, 9)] + [("p", 1), ("q", 1)]
    run = write("r.csv", "query_id,doc_id,rank,score\n" + "".join(f"{q},d{rank},{rank},{-rank}\n" for q, rank in rows))
    assert sj.evaluate({"p": ["d1"], "q": ["d2"]}, run, "RR")["RR"] == 0.75


def test_a_list_of_records_may_be_named_as_json_lines(write):
    records = [{"query_id": "q", "doc_id": doc, "rank": rank} for rank, doc in enumerate("xa", 1)]
    assert sj.evaluate({"q": ["a"]}, write("run.jsonl", json.dumps(records, indent=1)), "RR")["RR"] == 0.5
