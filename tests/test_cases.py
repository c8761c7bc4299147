import json

import pytest
from samples import ROOT

FOLDER = ROOT / "tests/cases"
CASES = json.loads((FOLDER / "cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(cli, case):
    files = (FOLDER / case["name"] / case[kind] for kind in ("judgments", "run"))
    outcome = cli("eval", *files, "-m", "AP", "-m", "nDCG@10", "-m", "RR", "--format", "json")
    if outcome.status:
        assert outcome.status == 2 and not outcome.out
        assert case.get("error_mentions", "no error") in outcome.err.replace(case["name"], "")
        assert outcome.err.count("\n") == 1
    else:
        (run,) = outcome.json["runs"].values()
        assert run["mean"] == pytest.approx(case["values"], abs=1e-6)
        assert outcome.json["notes"] or not case.get("note")
        assert not outcome.json["notes"] or case["name"] != "base"


@pytest.mark.parametrize(
    ("name", "options", "ap"),
    [
        ("latin1", ["--encoding", "latin-1"], 0.527778),
        ("utf16_run", ["--encoding", f"{FOLDER / 'utf16_run/run.txt'}=utf-16"], 0.527778),
        ("grade_text", ["--grades", "L0=0,l1=1,L2=2"], 0.527778),
        ("rank_vs_score", ["--order", "rank"], 1),
        ("rank_vs_score", ["--order", "score"], 1 / 3),
    ],
)
def test_the_option_that_an_error_names_mends_it(cli, name, options, ap):
    outcome = cli("eval", FOLDER / name / "qrels.txt", FOLDER / name / "run.txt", *options, "--format", "json")
    assert outcome.json["runs"]["run"]["mean"]["AP"] == pytest.approx(ap, abs=1e-6)
