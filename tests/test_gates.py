"""Releases that must not pass, the queries that count, and deciding from a sample."""

import csv
import random
import shlex
import subprocess

import numpy as np
import pytest
from samples import ROOT
from scipy import stats
from test_estimates import simulated

import searchjudge as sj
from searchjudge.cli import cli as commands

QUERIES = [f"q{number}" for number in range(100)]
JUDGED = {query: {"good": 1, "bad": 0} for query in QUERIES}
GOOD, BAD = (dict.fromkeys(QUERIES, docs) for docs in (["good", "bad"], ["bad", "good"]))


def test_weights_in_every_command(tmp_path):
    new, weights = GOOD | {"q0": ["bad"]}, dict.fromkeys(QUERIES, 1) | {"q0": 99}
    assert sj.gate(JUDGED, GOOD, new, "RR", margin=0.05).passed
    result = sj.gate(JUDGED, GOOD, new, "RR", margin=0.05, weights=weights)
    assert not result.passed and result.checks[0].difference == pytest.approx(-0.5)
    assert "'q0' has 50% of the weight, and fell from 1.00 to 0.00" in str(result)
    assert result.checks[0].limits[0] >= -1
    runs, groups = {"old": GOOD, "new": new}, {query: "head" if query < "q2" else "tail" for query in QUERIES}
    compared = sj.compare(JUDGED, runs, "RR", weights=weights, groups=groups)
    assert compared.to_dict()["runs"]["new"]["mean"] == pytest.approx(
        sj.evaluate(JUDGED, new, "RR", weights=weights).mean
    )
    assert [(each.group, each.difference) for each in compared.by_group] == [("head", pytest.approx(-0.9)), ("tail", 0)]
    sj.report(JUDGED, runs, "RR", weights=weights, groups=groups, output=tmp_path / "r.html")
    assert ">0.500<" in (page := (tmp_path / "r.html").read_text()) and "Means by group" in page


def test_copies_keep_their_places_but_chunks_merge(tmp_path):
    page = {"q": ["bad"] * 10 + ["good"]}
    assert sj.evaluate({"q": ["good"]}, page, ["RR", "P@10"]).mean == {"RR": 1 / 11, "P@10": 0}
    assert sj.evaluate({"q": ["good"]}, {"q": ["bad#1", "bad#1", "bad#2", "good#1"]}, "RR", chunks="#")["RR"] == 0.5
    for name in ("r.run", "r.csv"):
        sj.convert(page, tmp_path / name, kind="run")
        assert sj.evaluate({"q": ["good"]}, tmp_path / name, "RR")["RR"] == 1 / 11
    assert sj.pool(page).pairs["doc_id"].to_list() == ["bad"]


@pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet", "json", "xlsx"])
def test_a_query_that_found_nothing_counts(tmp_path, ending):
    path = tmp_path / f"old.{ending}"
    collected = sj.collect(lambda text: ["good"] if text == "tea" else [], {"q0": "tea", "new": "rugs"}, path)
    for run in (path, collected, sj.Run(path)):
        assert sj.evaluate({"q0": JUDGED["q0"]}, run, "RR")["RR"] == 0.5
    mended = sj.compare({"q0": JUDGED["q0"]}, {"old": path, "mended": {"q0": ["good"], "new": ["rug"]}}, "RR")
    assert mended[0].bounds == (0, 0.5)


def test_over():
    judged, run = {"a": ["x"], "b": ["x"], "c": ["x"]}, {"a": ["x"], "b": ["y"], "d": ["x"], "e": ["x"]}
    means = [sj.evaluate(judged, run, "RR", over=over)["RR"] for over in ("judged", "answered", "all", ["a", "d", "z"])]
    assert means == [1 / 3, 1 / 2, 1 / 4, 1 / 3]
    with pytest.raises(sj.InputError, match="judged, answered, all"):
        sj.evaluate(judged, run, over="every")


def test_a_query_that_is_pooled_but_not_graded_is_open(tmp_path):
    new, half = GOOD | dict.fromkeys(QUERIES[50:], ("junk",)), {query: JUDGED[query] for query in QUERIES[:50]}
    sj.pool({"old": GOOD, "new": new}, study := tmp_path / "s.db")
    sj.convert(half, study, assessor="ann")
    assert sj.gate(study, GOOD, new, margin=0.05).status == "needs judging"
    assert len(sj.evaluate(study, new).queries) == 50


def test_the_lower_limit_counts_a_quarter_of_a_lost_query():
    (check,) = sj.gate(JUDGED, GOOD, GOOD | {"q0": BAD["q0"]}, "RR", margin=0.01).checks
    diffs, counts = np.array([-0.5, 0, -1]), np.array([1, 99, 0.25])
    mean = np.average(diffs, weights=counts)
    error = np.sqrt((counts * (diffs - mean) ** 2).sum() / 99.25 / 100.25)
    assert check.status == "inconclusive" and check.limits[0] == pytest.approx(mean - stats.t.ppf(0.95, 99) * error)
    assert sj.gate(JUDGED, GOOD, GOOD | {"q0": BAD["q0"]}, "RR", margin=check.margin_needed).passed
    many = [f"q{number}" for number in range(-(-check.queries_needed // 100) * 100)]
    new = {query: BAD["q0"] if at % 100 == 0 else GOOD["q0"] for at, query in enumerate(many)}
    assert sj.gate(dict.fromkeys(many, JUDGED["q0"]), dict.fromkeys(many, GOOD["q0"]), new, "RR", margin=0.01).passed


def test_a_margin_for_each_measure():
    new = GOOD | {query: BAD[query] for query in QUERIES[:20]}
    result = sj.gate(JUDGED, GOOD, new, margin={"RR": 0.2, "P@1": 0.05})
    assert [(each.measure, each.status) for each in result.checks] == [("RR", "pass"), ("P@1", "fail")]
    with pytest.raises(sj.InputError, match="names AP"):
        sj.gate(JUDGED, GOOD, new, "RR", margin={"": 0.1, "AP": 0.1})


def test_rules_and_what_needs_no_judgments(cli, write, tmp_path):
    def run(name, results, latency):
        rows = (
            f"{query},{doc},{rank},{latency}\n" for query, docs in results.items() for rank, doc in enumerate(docs, 1)
        )
        return write(name, "query_id,doc_id,rank,latency_ms\n" + "".join(rows))

    sj.convert(JUDGED, judgments := tmp_path / "j.txt", kind="judgments")
    old = run("old.csv", GOOD | {"lost": ["a"], "moved": ["a", "b"]}, 10)
    new = run("new.csv", GOOD | {"q1": BAD["q1"], "q2": ["unknown"], "moved": ["a", "c"]}, 30)

    def gate(*options):
        return cli("gate", judgments, old, new, "--margin", 0.1, "-m", "RR", *options)

    seen = gate("--format", "json", "--summary", tmp_path / "s.md").json
    assert (seen["status"], seen["newly_empty"]) == ("pass", ["lost"])
    assert seen["most_changed"] == [{"query": "moved", "kept": 1, "of": 2}]
    assert "Note: old: left out 2 queries" in (tmp_path / "s.md").read_text()
    statuses = {
        "--must-hold q0": 0,
        "--must-hold q0 --must-hold q1": 1,
        "--must-hold q2": 3,
        "--max-newly-empty 0": 1,
        "--max-newly-empty 1": 0,
        "--max-latency 20": 1,
        "--max-latency 30 --max-slowdown 3": 0,
        "--max-slowdown 2": 1,
    }
    assert {options: gate(*options.split()).status for options in statuses} == statuses


def test_changes_tell_a_fall_from_a_loss():
    filler = [f"d{number}" for number in range(21)]
    runs = {"old": {"q": ["good", "bad"]}, "new": {"q": [*filler, "good"]}}
    shown = sj.compare({"q": JUDGED["q0"]}, runs, "RR", changes=1).render().splitlines()
    assert [line.split("  ")[0] for line in shown if "now at rank 22" in line or "gone" in line] == ["good", "bad"]


def test_a_changed_document_is_reported_and_judged_again(write, tmp_path):
    judged = write("j.csv", "query_id,doc_id,grade,title\nq,a,1,Red shoe\nq,b,0,Hose\n")
    run = write("r.csv", "query_id,doc_id,rank,title\nq,a,1,Garden chair\nq,b,2,hose\n")
    assert "1 document has changed since it was judged ('a')" in sj.evaluate(judged, run).notes[0]
    assert not len(sj.pool(run, skip=judged))
    sj.pool(run, again := tmp_path / "again.csv", skip=judged, rejudge=True)
    again.write_text(again.read_text().replace("q,a,,", "q,a,0,"))
    scores = sj.evaluate([judged, again], run, "RR")
    assert scores["RR"] == 0 and not any("has changed" in note for note in scores.notes)


def test_a_catalogue():
    assert sj.evaluate({"q": ["a", "sold out"]}, {"q": ["a"]}, "R", catalogue=["a", "b"])["R"] == 1


def judged(known, pairs, truth):
    for query, doc in pairs:
        known.setdefault(query, {})[doc] = truth[query].get(doc, 0)
    return known


def top_ten(run):
    return [(query, doc) for query, docs in run.items() for doc in docs[:10]]


@pytest.mark.parametrize("sort", [False, True])
def test_judgments_chosen_for_being_relevant_do_not_mislead(sort):
    """The truth lies on the lower bound, which is the hardest place for an interval to reach."""
    held = 0
    for seed in range(10):
        truth, runs = simulated(seed, runs=2, queries=60)
        known = {query: {doc: grade for doc, grade in docs.items() if grade} for query, docs in truth.items()}
        wanted = sj.evaluate(truth, runs["run1"], "P@10")["P@10"]
        before = sj.evaluate(known, runs["run1"], "P@10", unjudged="estimate")
        assert before.intervals["P@10"] == pytest.approx([wanted, 1]) and before["P@10"] > wanted + 0.2
        known = judged(known, before.todo.head(60).rows(), truth)
        known = {query: dict(sorted(docs.items())) for query, docs in known.items()} if sort else known
        low, high = sj.evaluate(known, runs["run1"], "P@10", unjudged="estimate").intervals["P@10"]
        held += low - 1e-9 <= wanted <= high
        assert sort or high - low < (1 - wanted) / 2
    assert held >= 8


def test_deciding_early_through_a_sheet(cli, tmp_path):
    truth, runs = simulated(4, runs=2, queries=40)
    files = [tmp_path / name for name in ("j.txt", "old.run", "new.run")]
    sj.convert(judged({}, top_ten(runs["run1"]), truth), files[0], kind="judgments")
    for path, run in zip(files[1:], (runs["run1"], runs["run0"]), strict=True):
        sj.convert(run, path, kind="run")
    assert "--unjudged estimate" in cli("compare", *files).out
    first = cli("compare", *files, "--unjudged", "estimate", "--todo", todo := tmp_path / "todo.csv")
    assert "needs judging" in first.out and "Judge the first 20" in first.out
    header, *rows = csv.reader(todo.read_text().splitlines())
    for row in rows[:30]:
        row[2] = truth[row[0]][row[1]]
    with todo.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    done = cli("compare", *files, "-j", todo, "--unjudged", "estimate")
    assert len(rows) > 200 and "new is better" in done.out and "sure that full judging" in done.out


def test_a_whole_log_through_a_study(tmp_path):
    truth, runs = simulated(5, runs=2, queries=600)
    changed = random.Random(0).sample(sorted(truth), 60)
    old, study = runs["run0"], tmp_path / "s.db"
    new = old | {query: runs["run1"][query] for query in changed}
    sj.convert(judged({}, top_ten(old)[:200], truth), study, assessor="ann")
    options, spent = {"margin": 0.005, "over": "all", "unjudged": "estimate", "todo": study}, 0
    while (result := sj.gate(study, old, new, **options)).status == "needs judging":
        pairs = result.todo.head(result.next_round).rows()
        assert {query for query, _ in pairs} <= set(changed)
        with sj.Study(study) as opened:
            assert opened.progress()["required"] - opened.progress()["done"] == len(pairs)
        sj.convert(judged({}, pairs, truth), study, assessor="ann")
        spent += len(pairs)
    assert result.status == sj.gate(truth, old, new, margin=0.005).status == "fail" and 20 <= spent < 200


def test_the_workflow(tool):
    path = ROOT / "examples/search-gate.yml"
    subprocess.run([tool("actionlint", "actionlint"), path], check=True)
    assert path.read_text() in (ROOT / "docs/engineer.md").read_text()
    arguments = shlex.split(path.read_text().split("searchjudge gate")[1].split("- name")[0])
    commands.commands["gate"].make_context("gate", arguments, **commands.context_settings)


def test_what_matters_counts_though_it_is_unjudged():
    old, new = GOOD | {"head": ["a"]}, GOOD | {"head": ["junk"]}
    weights, groups = dict.fromkeys(old, 1) | {"head": 100}, dict.fromkeys(GOOD, "tail") | {"head": "head"}
    assert sj.gate(JUDGED, old, new, margin=0.05).passed
    assert not sj.gate(JUDGED, old, new, margin=0.05, weights=weights) and not sj.gate(
        JUDGED, old, new, margin=0.05, groups=groups
    )


def test_latency_counts_the_queries_that_found_nothing(write):
    rows = "".join(f"{query},good,1,1\n" for query in QUERIES[10:]) + "".join(
        f"{query},,,300\n" for query in QUERIES[:10]
    )
    run = write("r.csv", "query_id,doc_id,rank,latency_ms\n" + rows)
    assert sj.gate(JUDGED, run, run, margin=0.1, max_latency=100).rules[0].found == 300


def test_a_query_that_could_still_hold_needs_judging():
    judged = JUDGED | {"q0": {"good": 1, "also": 1, "third": 1}}
    old, new = (GOOD | {"q0": ["good", "also", last]} for last in ("third", "unknown"))
    assert sj.gate(judged, old, new, "P@5", margin=0.1, must_hold="q0").status == "needs judging"


def test_a_document_that_is_gone_is_not_open():
    old = {query: ["sold out", "good"] for query in QUERIES}
    assert sj.gate(JUDGED, old, GOOD, margin=0.05, catalogue=["good", "bad"]).passed
