"""Per-query values from elsewhere, in compare, gate and report."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import searchjudge as sj


@pytest.fixture
def answers():
    rng = np.random.default_rng(3)
    old = rng.uniform(0.3, 0.8, 60)
    values = {"old": old, "new": old + rng.normal(0.05, 0.05, 60)}
    return {
        run: pd.DataFrame({"query": [f"q{n}" for n in range(60)], "faithfulness": each}) for run, each in values.items()
    }


def test_every_shape_gives_scipys_test(answers):
    together = pd.concat([frame.assign(run=run) for run, frame in answers.items()])
    long = together.melt(["run", "query"], var_name="metric")
    expected = stats.ttest_rel(answers["new"]["faithfulness"], answers["old"]["faithfulness"])
    for scores in (answers, together, long):
        row = sj.compare(scores=scores, baseline="old", test="t")[0]
        assert row.p == pytest.approx(expected.pvalue)
        assert row.difference == pytest.approx((answers["new"]["faithfulness"] - answers["old"]["faithfulness"]).mean())


def test_a_minus_says_that_less_is_better(answers):
    assert sj.compare(scores=answers, baseline="old").verdict == "better"
    assert sj.compare(scores=answers, baseline="old", measures=["-faithfulness"]).verdict == "worse"


def test_gate_and_report(answers, cli, write):
    files = [
        part
        for run, frame in answers.items()
        for part in ("--scores", write(f"{run}.csv", frame.to_csv(sep=";", decimal=",")))
    ]
    assert cli("gate", *files, "--margin", 0.01).status == 0
    assert cli("gate", *files[2:], *files[:2], "--margin", 0.01).status == 1
    page = files[1].with_name("report.html")
    assert cli("report", *files, "-o", page).status == 0
    assert "faithfulness" in page.read_text()


def test_a_missing_score_is_no_zero(answers):
    answers["new"].loc[4, "faithfulness"] = np.nan
    with pytest.raises(sj.InputError, match=r"lacks a score for 1 query.*q4"):
        sj.compare(scores=answers)
    assert "Left out 1 query" in str(sj.compare(scores=answers, over="answered").notes)


@pytest.mark.parametrize(("row", "problem"), [("a,q3,high", "line 4.*not a number"), ("a,q1,0.3", "line 4.*again")])
def test_a_bad_row_is_named(row, problem, write):
    with pytest.raises(sj.InputError, match=problem):
        sj.compare(scores=write("scores.csv", f"run,query,f\na,q1,0.5\na,q2,0.5\n{row}\n"))
