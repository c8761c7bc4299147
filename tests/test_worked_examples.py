import re
from fractions import Fraction

import pytest
from samples import ROOT, SHEET, rows

import searchjudge as sj

BY_RANK = rows(ROOT / "tests/worked/two-engines.by-rank.csv")
INTERPOLATED = rows(ROOT / "tests/worked/two-engines.interpolated.csv")


def tables(text):
    """Printed tables by title, each as a list of {header: cell}."""
    found = {}
    for block in text.split("\n\n"):
        title, headers, _, *body = (re.split(r"\s{2,}", line.strip()) for line in block.splitlines())
        found[title[0]] = [dict(zip(headers, row, strict=True)) for row in body if len(row) == len(headers)]
    return found


def test_one_search_in_the_library():
    score = sj.score(retrieved=[3, 1, 7, 2, 9], relevant=[1, 2, 3, 5])
    assert (score.precision, score.recall, score.f1) == (3 / 5, 3 / 4, pytest.approx(2 / 3))
    assert score.by_rank()["precision"].to_list() == [1, 1, 2 / 3, 3 / 4, 3 / 5]
    assert score.by_rank()["recall"].to_list() == [1 / 4, 2 / 4, 2 / 4, 3 / 4, 3 / 4]
    assert "Precision 3/5 = 0.60, recall 3/4 = 0.75, F 0.67" in repr(score)


def test_one_search_on_the_command_line(cli, write):
    files = write("key.txt", "q 1\nq 2\nq 3\nq 5\n"), write("run.txt", "q 3\nq 1\nq 7\nq 2\nq 9\n")
    means = cli("eval", *files, "-m", "P", "-m", "R", "-m", "F", "--format", "json").json["runs"]["run"]["mean"]
    assert means == pytest.approx({"P": 3 / 5, "R": 3 / 4, "F": 2 / 3})
    shown = tables(cli("table", *files).out)
    assert [row["run: q"][:3] for row in shown["Precision at rank k"]] == ["1/1", "2/2", "2/3", "3/4", "3/5"]
    assert [row["run: q"][:3] for row in shown["Recall at rank k"]] == ["1/4", "2/4", "2/4", "3/4", "3/4"]


@pytest.mark.parametrize(("retrieved", "relevant"), [([], [1]), ([1], []), ([], []), ([2], {1})])
def test_an_empty_side_scores_zero(retrieved, relevant):
    score = sj.score(retrieved, relevant)
    assert (score.precision, score.recall, score.f1, len(score.by_rank())) == (0, 0, 0, len(retrieved))


def test_a_repeated_result_counts_once():
    score = sj.score(["a", "a", "b"], {"a"})
    assert score.precision == 1 / 3
    assert "duplicate" in score.notes[0]


def test_two_engines_by_rank(cli):
    for found in (
        sj.table(SHEET).rows.rename({"query_id": "query"}).to_dicts(),
        cli("table", SHEET, "--format", "json").json["rows"],
    ):
        for row, wanted in zip(found, BY_RANK, strict=True):
            assert all(str(row[key]) == wanted[key] for key in ("run", "query", "k", "hits", "relevant"))
            assert (row["precision"], row["recall"]) == (row["hits"] / row["k"], row["hits"] / row["relevant"])
    for shown in map(tables, (cli("table", SHEET).out, sj.table(SHEET).render())):
        for row in BY_RANK:
            at, column = int(row["k"]) - 1, f"{row['run']}: {row['query']}"
            assert shown["Precision at rank k"][at][column] == f"{row['hits']}/{row['k']} = {row['precision_shown']}"
            assert shown["Recall at rank k"][at][column] == f"{row['hits']}/{row['relevant']} = {row['recall_shown']}"
        assert [row["relevant"] for row in shown["The pool"]] == ["7", "8"]
        assert len(shown["Who found what"]) == 15


def test_two_engines_interpolated(cli):
    for found, text in (
        (sj.curve(SHEET).to_dict(), sj.curve(SHEET).render()),
        (cli("curve", SHEET, "--format", "json").json, cli("curve", SHEET).out),
    ):
        shown = tables(text)["Interpolated precision"]
        for row in INTERPOLATED:
            run, at = found["runs"][row["run"]], found["levels"].index(float(row["recall"]))
            value = (run["mean"] if row["query"] == "mean" else run["per_query"][row["query"]])[at]
            assert value == pytest.approx(float(Fraction(row["exact"])), abs=1e-15)
            assert shown[at][f"{row['run']}: {row['query']}"] == row["shown"]


def test_interpolating_from_cutoffs_alone():
    # Google's q1 has 3 of 7 at rank 5 and 6 of 7 at rank 10; Lycos's q2 has 3 of 8 and 4 of 8.
    curves = sj.curve(SHEET, at=[5, 10]).per_query
    assert curves["Google"]["q1"] == [0.6] * 9 + [0, 0]
    assert curves["Lycos"]["q2"] == [0.6] * 4 + [0.4] * 2 + [0] * 5
    assert sj.table(SHEET, at=[15]).rows["precision"].to_list() == [6 / 15, 7 / 15, 3 / 15, 4 / 15]


def test_a_link_marked_under_one_engine_counts_under_all(write):
    sheet = write("s.csv", "engine,query,rank,url,relevant\nA,q,1,x,yes\nA,q,2,y,no\nB,q,1,z,no\nB,q,2,x,\n")
    assert sj.evaluate(sheet, measures=["RR"])["B"]["RR"] == 0.5


def test_conflicting_marks_name_both_rows(cli, write):
    outcome = cli("table", write("s.csv", "engine,query,rank,url,relevant\nA,q,1,x,yes\n\nB,q,1,x,no\n"))
    assert outcome.status == 2
    assert "s.csv, line 2" in outcome.err and "s.csv, line 4" in outcome.err


@pytest.mark.parametrize(("ending", "start"), [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_plots_are_saved(cli, tmp_path, ending, start):
    assert cli("curve", SHEET, "-o", tmp_path / f"plot.{ending}").status == 0
    assert (tmp_path / f"plot.{ending}").read_bytes().startswith(start)


def test_plots_hold_the_right_points_and_need_no_colour():
    raw, interpolated, *_, mean = sj.curve(SHEET).plot().axes
    google, lycos = raw.lines
    assert google.get_xydata()[0].tolist() == [1 / 7, 1 / 2]  # no point before the first relevant result
    assert google.get_marker() != lycos.get_marker() and google.get_linestyle() != lycos.get_linestyle()
    assert interpolated.lines[0].get_ydata().tolist() == [0.75] * 9 + [0, 0]
    assert mean.lines[0].get_ydata()[3] == pytest.approx(45 / 56)
