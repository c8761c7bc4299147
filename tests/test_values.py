"""Results, runs and judgments are values, and no output harms an input."""

import json
import multiprocessing
import pickle
import shutil
import subprocess
import sys
from collections import ChainMap, Counter, OrderedDict, UserDict, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import MappingProxyType

import numpy as np
import polars as pl
import pytest
from samples import SHEET, qrels_text, random_case, run_text

import searchjudge as sj
from searchjudge.data.arrays import order_of
from searchjudge.data.index import Index
from searchjudge.render.columns import of_numbers
from searchjudge.render.views import shown

JUDGMENTS, OLD = random_case(0, missing=False)
NEW = random_case(1, missing=False)[1]
OTHER = {query: {doc: (grade + 1) % 3 for doc, grade in docs.items()} for query, docs in JUDGMENTS.items()}
RUNS = ["in/old.run", "in/new.run"]
TEXTS = {"queries": "in/queries.csv", "docs": "in/docs.csv"}
CALLS = {
    "evaluate": lambda: sj.evaluate(
        "in/j", RUNS, groups="kind", weights="traffic", queries=TEXTS["queries"], per_query=True
    ),
    "estimate": lambda: sj.evaluate("in/j", RUNS, unjudged="estimate"),
    "pooled": lambda: sj.evaluate("in/sheet.csv"),
    "score": lambda: sj.score([3, 1, 7], [1, 2]),
    "table": lambda: sj.table("in/sheet.csv", at=[5, 10]),
    "curve": lambda: sj.curve("in/j", RUNS),
    "measures": sj.explain,
    "explain": lambda: sj.explain("nDCG@5", "in/j", RUNS, query="q1"),
    "overlap": lambda: sj.overlap(*RUNS),
    "compare": lambda: sj.compare("in/j", RUNS, changes=2, **TEXTS),
    "compare by key": lambda: sj.compare("in/j", RUNS, unjudged="irrelevant", **TEXTS),
    "gate": lambda: sj.gate("in/j", *RUNS, margin=0.01, **TEXTS),
    "pool": lambda: sj.pool(RUNS, depth=2, **TEXTS),
    "collect": lambda: sj.collect(lambda text: [("d1", 0.5)], TEXTS["queries"]),
    "settled": lambda: sj.settled("in/j", RUNS),
    "agreement": lambda: sj.agreement({"ann": "in/j", "bob": OTHER}, RUNS, draws=10),
    "audit": lambda: sj.audit("in/j", RUNS),
    "trec_eval": lambda: sj.trec_eval("in/j", RUNS[0]),
}


@pytest.fixture(autouse=True)
def files(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("in/j", qrels_text(JUDGMENTS))
    write("in/old.run", run_text(OLD))
    write("in/new.run", run_text(NEW))
    write("in/sheet.csv", SHEET.read_bytes())
    write(
        "in/queries.csv", "query_id,query,kind,traffic\n" + "".join(f"q{n},about {n},k{n % 2},{n}\n" for n in range(12))
    )
    write("in/docs.csv", "doc_id,text\n" + "".join(f"d{n},text {n}\n" for n in range(40)))


def all_forms(result):
    return [
        repr(result),
        result._repr_html_(),
        *map(result.render, ("json", "csv", "markdown", "latex")),
        result.to_frame().rows(),
    ]


@pytest.mark.parametrize("name", CALLS)
def test_a_result_needs_no_input_and_survives_pickle_and_json(name):
    shown, result = all_forms(CALLS[name]()) if name != "collect" else None, CALLS[name]()
    shutil.rmtree("in")
    result.save("saved.json")
    copies = [
        pickle.loads(pickle.dumps(result)),
        type(result).from_dict(json.loads(json.dumps(result.to_dict()))),
        type(result).load("saved.json"),
    ]
    for copy in (result, *copies):
        assert copy == result and all_forms(copy) == (shown or all_forms(result))
        assert [note.message for note in copy.notes] == [note.message for note in result.notes]
    assert not {"query", "doc"} & set(result.to_frame().columns)
    with pytest.raises(AttributeError):
        result.notes = []


def test_a_loaded_comparison_still_has_its_evidence():
    result = CALLS["compare"]()
    again = sj.Comparison.from_dict(result.to_dict())
    shutil.rmtree("in")
    again.write_todo("todo.csv")
    assert "about 3" in Path("todo.csv").read_text() and "text 7" in Path("todo.csv").read_text()
    assert again.changes() == result.changes() != [] and len(again.todo) > 10
    with pytest.raises(sj.InputError, match="changes=9"):
        again.changes(9)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 99}, "Upgrade"), ({"type": "Gate"}, "not what Scores"), ({"state": '{"values": 3}'}, "damaged")],
)
def test_other_json_is_refused(change, message):
    with pytest.raises(sj.InputError, match=message):
        sj.Scores.from_dict(CALLS["pooled"]().to_dict() | change)


def test_one_run_and_many_index_alike():
    one, many = (
        sj.evaluate(JUDGMENTS, {"RR": OLD}, ["AP", "RR"]),
        sj.evaluate(JUDGMENTS, {"RR": OLD, "new": NEW}, ["AP", "RR"]),
    )
    for scores in (one, many):
        assert (
            next(iter(scores)) == "RR"
            and scores["RR", "map"] == scores.runs["RR"]["AP"] == scores.means["RR"]["AP"] == one["AP"]
        )
    with pytest.raises(KeyError, match="Pick a run"):
        many["AP"]


def test_subsets_equal_a_call_on_those_queries():
    some, weights = ["q7", "q2", "q10"], {query: at + 1 for at, query in enumerate(JUDGMENTS)}
    judgments, runs = sj.Judgments("in/j").subset(some), [run.subset(some) for run in sj.read_runs(RUNS).values()]
    assert judgments.to_dict() == {query: JUDGMENTS[query] for query in some}
    assert runs[0].to_dict() == {query: OLD[query] for query in some}
    for call, options in (
        (sj.evaluate, {"weights": weights, "groups": dict.fromkeys(some[:2], "g")}),
        (sj.table, {}),
        (sj.curve, {}),
    ):
        assert sorted(call("in/j", RUNS, **options).subset(some).to_frame().rows(), key=str) == sorted(
            call(judgments, runs, **options).to_frame().rows(), key=str
        )
    with pytest.raises(sj.InputError, match="no query 'q99'"):
        judgments.subset(["q99"])


def test_a_subset_of_judgments_keeps_its_subtopics_and_its_gaps(write):
    path = write("s", "q1 1 a 0\nq2 1 a 1\nq2 2 b 1\nq2 1 c 1\n")
    run, whole = {"q2": ["a", "c", "b", "x"]}, sj.Judgments(path, subtopics=True)
    assert sj.evaluate(whole.subset(["q2"]), run, "alpha_nDCG@3").per_query.row(0) == sj.evaluate(
        path, run, "alpha_nDCG@3"
    ).per_query.row(1)
    assert sj.compare(sj.Judgments(path).subset(["q2"]), {"a": run, "b": {"q2": ["y"]}})[0].unjudged == 2


def test_a_run_does_not_change_with_its_source():
    given, grades = {query: dict(docs) for query, docs in OLD.items()}, np.ones(2)
    runs, wanted = [sj.read_runs("in/old.run")["old"], sj.Run(given)], sj.evaluate(JUDGMENTS, OLD).mean
    judgments = sj.Judgments({"query_id": ["q", "q"], "doc_id": ["a", "b"], "grade": grades})
    Path("in/old.run").write_text(run_text(NEW))
    given["q0"].clear()
    grades[0] = 0
    for run in (*runs, *pickle.loads(pickle.dumps(runs))):
        assert sj.evaluate(JUDGMENTS, run).mean == wanted
    assert pickle.loads(pickle.dumps(judgments)).to_dict() == {"q": {"a": 1, "b": 1}}


def test_an_evaluator_keeps_nothing_of_an_earlier_run():
    evaluator = sj.Evaluator({"q": ["a"]}, "RR", chunks={"a#1": "a"})
    assert "stray" in evaluator.evaluate({"q": ["stray", "a#1"]}).notes[0]
    assert "stray" not in str(evaluator.evaluate({"q": ["a#1"]}).notes)


@pytest.mark.parametrize(
    ("measure", "best"),
    [("Unjudged@2", "steady"), ("GMAP", "steady"), ("AP", "patchy")],
)
def test_the_best_run_is_the_same_everywhere(measure, best):
    judgments = {query: {"a": 1, "b": 0} for query in "123"}
    runs = {"patchy": {"1": ["a"], "2": ["a"], "3": ["x", "y"]}, "steady": {query: ["b", "a"] for query in "123"}}
    scores, survival = (
        sj.evaluate(judgments, runs, measure),
        sj.agreement({"ann": judgments, "bob": judgments}, runs, measure).survival,
    )
    assert survival.winner == best and survival.wins[best] == 1
    assert survival.means == {name: scores[name][measure] for name in runs}
    assert sj.audit(judgments, runs, measure).runs.filter(place=1)["run"].to_list() == [best]
    assert scores.best == ({} if measure == "Unjudged@2" else {measure: [best]})


@pytest.mark.parametrize(
    "line",
    [
        "pool in/old.run --docs in/docs.csv -o in/docs.csv --force",
        "pool in/old.run --queries in/queries.csv -o ./in/../in/queries.csv --force",
        "pool in/old.run --guidelines in/docs.csv -o in/docs.csv --force",
        "pool in/old.run --skip in/sheet.csv -o link.csv --force",
        "pool in/old.run --chunks in/docs.csv -o in/docs.csv --force",
        "compare in/j in/old.run in/new.run --docs in/docs.csv --todo in/docs.csv --force",
        "compare in/j in/old.run in/new.run --model-labels in/sheet.csv --todo in/sheet.csv --force",
        "compare in/j in --todo in/sheet.csv --force",
        "gate in/j in/old.run in/new.run --margin 0 --groups in/queries.csv --todo in/queries.csv --force",
        "gate in/j in/old.run in/new.run --margin 0 --summary in/new.run",
        "collect in/j in/queries.csv -o in/queries.csv --force",
        "collect in/j in/queries.csv -o in/j --force",
        "label in/sheet.csv --model m --dry-run --docs in/docs.csv -o in/docs.csv --force",
        "convert in/sheet.csv link.csv --force",
        "curve in/sheet.csv -o link.svg",
        "report in/j in/old.run --docs in/sheet.csv -o link.html",
    ],
)
def test_no_output_replaces_an_input(cli, line):
    for ending in ("csv", "svg", "html"):
        Path(f"link.{ending}").symlink_to("in/sheet.csv")
    before = {path: path.read_bytes() for path in Path("in").iterdir()}
    outcome = cli(*line.split())
    assert outcome.status == 2 and "is also an input" in outcome.err
    assert {path: path.read_bytes() for path in Path("in").iterdir()} == before


def test_a_result_is_not_written_over_its_inputs():
    result = CALLS["compare"]()
    for write in (result.write_todo, result.save):
        with pytest.raises(sj.InputError, match="also an input"):
            write("in/docs.csv", force=True)


FORKING = """
import multiprocessing, sys
from searchjudge import Evaluator, Run, evaluate
given = (Evaluator("in/j"), Run("in/old.run"), evaluate("in/j", "in/old.run")) if sys.argv[1] == "used" else ()
def work(*given):
    return evaluate("in/j", "in/old.run").mean["RR"] > 0
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(work, given).get(30))
"""


@pytest.mark.parametrize(("parent", "says"), [("used", "Start workers by spawn"), ("unused", "True")])
def test_a_forked_worker_works_or_says_to_spawn(parent, says):
    done = subprocess.run([sys.executable, "-c", FORKING, parent], capture_output=True, text=True, timeout=60)
    assert says in done.stdout + done.stderr


def test_a_spawned_worker_takes_an_evaluator_and_returns_scores():
    evaluator, run = sj.Evaluator("in/j"), sj.Run("in/old.run")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(evaluator.evaluate, run).result(60) == evaluator.evaluate(run)
        with pytest.raises(sj.InputError) as raised:
            pool.submit(evaluator.evaluate, "missing.run").result(60)
    assert (raised.value.kind, raised.value.place) == ("unreadable", sj.Place("missing.run"))


@pytest.mark.parametrize(
    "attempt",
    [
        lambda qrels, run: sj.evaluate(qrels, run).save(qrels, force=True),
        lambda qrels, run: sj.evaluate(qrels, run)["a"].save(run, force=True),
        lambda qrels, run: sj.Evaluator(qrels).evaluate(run).save(qrels, force=True),
        lambda qrels, run: sj.compare(sj.Judgments(qrels), {"a": run, "b": run}, todo=qrels, force=True),
        lambda qrels, run: sj.Judgments(qrels).subset(["q"]).save(qrels, force=True),
        lambda qrels, run: sj.read_runs(run)["a"].save(run, force=True),
        lambda qrels, run: sj.convert(sj.Run(run), run, force=True),
    ],
)
def test_what_was_read_from_a_file_is_never_written_over_it(attempt, tmp_path):
    qrels, run = tmp_path / "grades.csv", tmp_path / "a.run"
    qrels.write_text("query_id,doc_id,grade\nq,a,1\nr,b,1\n")
    run.write_text("q Q0 a 1 1 x\nr Q0 b 1 1 x\n")
    with pytest.raises(sj.InputError, match="also an input"):
        attempt(qrels, run)


def test_saved_judgments_keep_their_subtopics(tmp_path):
    (tmp_path / "s.txt").write_text("q 1 a 1\nq 2 a 1\nq 2 b 1\nq 3 c 1\n")
    judgments = sj.Judgments(tmp_path / "s.txt", subtopics=True)
    assert judgments.save(tmp_path / "t.txt")["rows"] == 4
    assert sj.Judgments(tmp_path / "t.txt", subtopics=True) == judgments != sj.Judgments(tmp_path / "s.txt")


def test_an_option_that_comes_too_late_is_refused():
    gold, run = {"q": {"a": 1, "b": 2}}, {"q": ["a", "b"]}
    with pytest.raises(sj.InputError, match=r"grades comes too late.*Judgments\(\)"):
        sj.evaluate(sj.Judgments(gold), run, grades={1: 0})
    with pytest.raises(sj.InputError, match=r"order comes too late.*Run\(\)"):
        sj.evaluate(gold, [sj.Run(run)], order="rank")
    assert sj.evaluate(sj.Judgments(gold, grades={1: 0}), run, "RR", grades={1: 0})["RR"] == 0.5


def test_an_evaluator_reads_its_weights_once(tmp_path):
    (tmp_path / "w.csv").write_text("query_id,weight\nq,3\nr,1\n")
    evaluator = sj.Evaluator({"q": ["a"], "r": ["b"]}, "RR", weights=tmp_path / "w.csv")
    (tmp_path / "w.csv").unlink()
    assert evaluator.evaluate({"q": ["a"], "r": ["x"]})["RR"] == 0.75


def test_sorting_the_keys_of_a_saved_result_keeps_its_order():
    scores = sj.evaluate({"q": ["a"]}, {"z": {"q": ["a"]}, "b": {"q": ["x", "a"]}}, "RR")
    assert sj.Scores.from_dict(json.loads(json.dumps(scores.to_dict(), sort_keys=True))).keys() == ["z", "b"]


@pytest.mark.parametrize("kind", [lambda each: defaultdict(dict, each), OrderedDict, MappingProxyType])
def test_any_mapping_scores_as_a_dict_and_is_left_alone(kind):
    judgments, run = {"q": {"a": 2, "c": 1}, "r": {"a": 1}}, {"q": {"b": 0.9, "a": 0.5}}
    given = [kind({query: kind(own) for query, own in each.items()}) for each in (judgments, run)]
    assert sj.evaluate(*given).mean == sj.evaluate(judgments, run).mean
    assert given == [judgments, run]


@pytest.mark.parametrize("digits", [0, 2, 4, 9, 14])
def test_a_long_column_shows_each_number_as_it_is_shown_alone(digits):
    rng = np.random.default_rng(digits)
    values = np.concatenate(
        [rng.integers(-80, 80, 500) / 40, rng.normal(size=500), [29 / 40, -1e-9, np.nan, 1e12, 2.5]]
    )
    assert of_numbers(values, digits).cells() == [shown(each, digits) for each in values]


class Scaled(dict):
    def __getitem__(self, key):
        return -super().__getitem__(key)

    def items(self):
        return [(key, self[key]) for key in self]


def reordered(entry):
    ordered = OrderedDict(entry)
    ordered.move_to_end(next(iter(entry)))
    return ordered


@pytest.mark.parametrize("kind", [reordered, MappingProxyType, UserDict, Counter, ChainMap])
def test_any_mapping_scores_as_a_dict_does(kind):
    gold = {"q": {"a": 2, "b": 0, "c": 1}, "r": {"x": 1, "y": 2}}
    run = {"q": {"a": 1.0, "b": 3.0, "z": 1.0, "c": 2.0}, "r": {"y": 0.5, "w": 0.7, "x": 0.5}}
    wrapped = [kind({query: kind(entry) for query, entry in each.items()}) for each in (gold, run)]
    assert sj.evaluate(*wrapped).mean == sj.evaluate(gold, run).mean
    assert sj.Run(wrapped[1]).to_dict() == sj.Run(run).to_dict()


def test_a_dict_that_changes_its_values_is_asked_for_them():
    assert sj.evaluate({"q": ["a"]}, {"q": Scaled(a=1.0, b=2.0)}, "RR").mean == {"RR": 1}


def test_many_ids_are_found_as_a_dict_finds_them():
    rng = np.random.default_rng(0)
    query = np.concatenate([np.zeros(5000, int), rng.integers(0, 3000, 5000)])  # one query has most of them
    pairs = list(dict.fromkeys(zip(query.tolist(), map(str, rng.integers(0, 20_000, 10_000)), strict=True)))
    asked = pairs[::2] + [(query - 1, doc) for query, doc in pairs] + [(9999, "1")]
    known, wanted = ((pl.Series([doc for _, doc in each]), np.array([at for at, _ in each])) for each in (pairs, asked))
    rows = {pair: row for row, pair in enumerate(pairs)}
    assert Index(*known).rows_of(*wanted).tolist() == [rows.get(pair, -1) for pair in asked]
    assert order_of(query).tolist() == query.argsort(kind="stable").tolist()
