"""Figures that others published or computed, on real runs."""

import subprocess

import pytest
from samples import by_query, lines, rows

import searchjudge as sj

NEAR = {("TUA1-1", "AP"), ("SABIR03BASE", "Rprec"), ("THUIRr0301", "Rprec")}
QRELS = {"robust03": "qrels.txt.gz", "dl19-passage": "qrels.txt"}


def test_nist_figures(data):
    figures = rows(data / "published.tsv", "\t")
    assert len(figures) == 1047
    for track, qrels in QRELS.items():
        own = [figure for figure in figures if figure["set"] == track]
        scores = sj.evaluate(data / track / qrels, data / track / "runs", {figure["measure"] for figure in own})
        for figure in own:
            value = scores[figure["run"]][figure["measure"]]
            if (figure["run"], figure["measure"]) in NEAR:
                assert abs(round(value, 4) - float(figure["value"])) < 1.0001e-4
            else:
                assert f"{value:.4f}" == figure["value"], figure


STORED = {
    "qrels.test results.test": "out.test",
    "qrels.test.with-comments results.test": "out.test",
    "qrels.comment.test results.comment.test": "out.comment.test",
    "-m all_trec qrels.test results.test": "out.test.a",
    "-m all_trec -q qrels.test results.test": "out.test.aq",
    "-m all_trec -q -c qrels.test results.trunc": "out.test.aqc",
    "-m all_trec -q -c -M100 qrels.test results.trunc": "out.test.aqcM",
    "-m all_trec -mrelstring.20 -q -l2 qrels.rel_level results.test": "out.test.aql",
    "-q -miprec_at_recall..10,.20,.25,.75,.50 -m P.5,7,3 -m recall.20,2000 -m Rprec_mult.5.0,0.2,0.35 "
    "-mutility.2,-1,0,0 -m 11pt_avg..25,.5,.75 -mndcg.1=3,2=9,4=4.5 -mndcg_cut.10,20,23.4 -msuccess.2,5,20 "
    "qrels.test results.test": "out.test.meas_params",
}


@pytest.mark.parametrize("arguments", STORED, ids=STORED.values())
def test_trec_eval_10_stored_outputs(cli, data, monkeypatch, arguments):
    monkeypatch.chdir(data / "trec_eval")
    assert cli("trec-eval", *arguments.split()).out == (data / "trec_eval" / STORED[arguments]).read_text()


def test_trec_eval_9_on_all_real_runs(cli, data, tool, write):
    program, compared = tool("trec_eval", "trec_eval"), 0
    for track, name in QRELS.items():
        qrels = write("qrels", "\n".join(lines(data / track / name)) + "\n")
        for run in (data / track / "runs").iterdir():
            plain = write("run", "\n".join(lines(run)) + "\n")
            theirs = subprocess.check_output([program, "-q", "-m", "all_trec", qrels, plain], text=True)
            ours = cli("trec-eval", "--as", "9", "-q", "-m", "all_trec", qrels, run).out
            assert ours.splitlines(keepends=True) == theirs.splitlines(keepends=True), run
            compared += 1
    assert compared == 54


def test_diversity_against_ndeval(data):
    folder = data / "web12-diversity"
    reference = rows(folder / "ndeval-reference.csv")
    measures = list(reference[0])[2:]
    scores = sj.evaluate(folder / "qrels-for-ndeval.txt.gz", folder / "runs", measures)
    found = {
        (run, each): by_query(scores[run], each) | {"amean": scores[run][each]} for run in scores for each in measures
    }
    assert len(reference) >= 400
    for row in reference:
        for each in measures:
            assert found[row["runid"], each][row["topic"]] == pytest.approx(float(row[each]), abs=6e-7), (
                row["topic"],
                each,
            )
