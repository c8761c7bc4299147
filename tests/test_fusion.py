"""Fusion, and choosing among runs and weights."""

import random

import numpy as np
import polars as pl
import pytest

import searchjudge as sj

SCALINGS = {"min-max": "min-max", "max": "max", "sum": "sum", "z-score": "zmuv", "rank": "rank", "none": None}


def random_runs(seed, count=3, queries=12):
    rng = random.Random(seed)
    return {
        f"r{at}": {
            f"q{n}": {f"d{doc}": rng.uniform(0.1, 10 + at) for doc in rng.sample(range(30), rng.randint(1, 20))}
            for n in range(queries)
        }
        for at in range(count)
    }


def flat(run):
    return {(query, doc): score for query, own in run.items() for doc, score in own.items()}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")  # ranx's own
@pytest.mark.parametrize("seed", range(3))
def test_scores_equal_ranxs(seed, monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")  # compiling takes minutes
    monkeypatch.setenv("IR_DATASETS_HOME", str(tmp_path))
    import ranx

    runs, weights = random_runs(seed), [0.2, 0.5, 0.3]
    cases = [({"method": "rrf", "rrf_k": 20}, {"method": "rrf", "norm": None, "params": {"k": 20}})]
    for ours, norm in SCALINGS.items():
        cases += [
            ({"method": "mnz", "scaling": ours}, {"method": "mnz", "norm": norm}),
            (
                {"method": "sum", "scaling": ours, "run_weights": weights},
                {"method": "wsum", "norm": norm, "params": {"weights": weights}},
            ),
        ]
    for ours, theirs in cases:
        expected = ranx.fuse([ranx.Run(each) for each in runs.values()], **theirs).to_dict()
        assert flat(sj.fuse(runs, **ours).to_dict()) == pytest.approx(flat(expected), abs=1e-9), ours


def test_the_known_values_on_cranfield(data, cli, tmp_path):
    qrels, runs = data / "cranfield/qrels.txt", sorted((data / "cranfield/runs").iterdir())
    for name in ("sum.run", "sum.csv"):
        assert cli("fuse", *runs, "--method", "sum", "-o", tmp_path / name).status == 0
        assert sj.evaluate(qrels, tmp_path / name)["nDCG@10"] == pytest.approx(0.40367, abs=5e-6)
    assert 0.3911 <= round(sj.evaluate(qrels, sj.fuse(runs))["nDCG@10"], 4) <= 0.4021
    tuned = cli("tune", qrels, *runs, "--fuse", "sum", "--unjudged", "irrelevant", "--format", "json").json
    assert tuned["means"]["0.5 bm25 + 0.5 minilm"] == pytest.approx(0.40367, abs=5e-6)
    assert (tuned["baseline"], tuned["verdict"]) == ("minilm", "better")
    assert tuned["apparent"] >= tuned["held_out"] > tuned["baseline_mean"]


def test_many_blocks_fuse_as_one_does(monkeypatch):
    runs = random_runs(5, queries=40)
    del runs["r0"]["q3"], runs["r1"]["q39"]
    whole = sj.fuse(runs, method="mnz")
    monkeypatch.setattr("searchjudge.data.runs.BLOCK_ROWS", 50)
    assert sj.fuse(runs, method="mnz") == whole
    assert "r0: no results for 1 query ('q3')" in whole.notes[0]
    assert sj.fuse(runs, method="mnz", depth=2).to_frame().equals(whole.top(2))


def test_a_run_with_no_weight_has_no_part():
    runs = random_runs(2, count=2)
    assert sj.fuse(runs, method="sum", scaling="none", run_weights=[1, 0]).to_dict() == runs["r0"]


def test_collected_runs_fuse_by_their_scores(tmp_path):
    runs, gold = random_runs(3, count=2), {f"q{n}": ["d1", "d2"] for n in range(12)}
    paths = [tmp_path / f"{name}.jsonl" for name in runs]
    for path, run in zip(paths, runs.values(), strict=True):
        sj.collect(run.get, list(run), path)
    assert sj.fuse(paths, method="sum").to_dict() == sj.fuse(runs, method="sum").to_dict()
    assert sj.tune(gold, paths, fuse="sum").means == sj.tune(gold, runs, fuse="sum").means


def test_a_copy_keeps_its_place_and_an_empty_query_stays(tmp_path):
    runs = {"a": {"q": ["x", "x", "y"], "none": []}, "b": {"q": ["y"], "none": []}}
    sj.fuse(runs, tmp_path / "both.csv", rrf_k=0)
    rows = pl.read_csv(tmp_path / "both.csv").select("query_id", "doc_id", "score").rows()
    assert rows == [("q", "y", 1 + 1 / 3), ("q", "x", 1), ("none", None, None)]


def test_chunks_of_one_document_stay_apart_and_keep_their_text(write):
    header = "query_id,doc_id,rank,start,end,text\n"
    words = write("words.csv", header + "q,d,1,0,5,first\nq,d,2,5,11,second\n")
    dense = write("dense.csv", header + "q,d,1,11,16,third\nq,d,2,5,11,second\n")
    path = words.with_name("both.csv")
    for run in (sj.fuse([words, dense], path), path):
        assert sj.evaluate({"q": [("d", 5, 11)]}, run, ["SpanIoU@1", "NumRet"]).mean == {"SpanIoU@1": 1, "NumRet": 3}
    assert pl.read_csv(path)["text"][0] == "second"


@pytest.mark.parametrize(
    ("runs", "options", "problem"),
    [
        ({"a": {"q": ["x"]}, "b": {"q": ["y"]}}, {"method": "sum"}, "no scores"),
        ({"a": {"q": {"x": -1.0}}, "b": {"q": {"x": 1.0}}}, {"method": "sum", "scaling": "max"}, "cannot scale"),
        ({"a": {"q": ["x"]}, "b": {"p": ["x"]}}, {}, "shares no query"),
        ({"a": {"q": ["x"]}, "b": {"q": ["x"]}}, {"run_weights": [1]}, "one for each"),
        ({"a": {"q": ["x"]}}, {}, "two runs or more"),
    ],
)
def test_what_cannot_be_fused(runs, options, problem):
    with pytest.raises(sj.InputError, match=problem):
        sj.fuse(runs, **options)


def as_scores(values):
    runs, queries = values.shape
    return pl.DataFrame(
        {"run": np.arange(runs).repeat(queries), "query": np.tile(np.arange(queries), runs), "m": values.ravel()}
    )


@pytest.mark.parametrize("runs", [2, 100])
def test_noise_is_no_gain_and_the_held_out_score_is_unbiased(runs):
    results = [
        sj.tune(scores=as_scores(np.random.default_rng(seed).beta(2, 2, (runs, 50))), seed=seed) for seed in range(200)
    ]
    held_out = np.array([each.held_out for each in results])
    assert sum(each.verdict == "better" for each in results) <= 10
    assert abs(held_out.mean() - 0.5) < 3 * held_out.std() / 200**0.5
    assert np.mean([each.apparent for each in results]) > 0.51


def test_leaving_one_out_agrees_with_a_loop():
    rng = np.random.default_rng(0)
    values, weights = rng.random((6, 20)), rng.uniform(1, 5, 20)
    held_out = [values[np.delete(values * weights, at, 1).sum(axis=1).argmax(), at] for at in range(20)]
    groups = {n: "even" if n % 2 == 0 else "odd" for n in range(20)}
    result = sj.tune(scores=as_scores(values), folds=20, weights=dict(enumerate(weights)), groups=groups)
    assert result.held_out == pytest.approx(np.average(held_out, weights=weights))
    assert result.apparent == pytest.approx(np.average(values, axis=1, weights=weights).max())
    assert result.by_group[0].held_out == pytest.approx(np.average(held_out[::2], weights=weights[::2]))
    assert sj.Tuning.from_dict(result.to_dict()) == result


@pytest.mark.parametrize("method", ["rrf", "sum", "mnz"])
def test_each_mix_scores_as_the_run_that_fuse_makes(method):
    runs, gold = random_runs(1), {f"q{n}": {f"d{doc}": doc % 3 for doc in range(30)} for n in range(12)}
    result = sj.tune(gold, runs, fuse=method, step=0.25)
    assert len(result.means) == 15 and not result.rivals
    best = sj.fuse(runs, method=method, run_weights=list(result.run_weights.values()))
    assert sj.evaluate(gold, best)["nDCG@10"] == pytest.approx(result.apparent)
    assert result.plot().axes[0].get_xlabel() == "nDCG@10"


def test_unjudged_results_could_change_the_choice(tmp_path):
    gold = {n: {"good": 1, "bad": 0} for n in range(10)}
    runs = {
        "old": {n: ["bad", "good"] for n in gold},
        "bold": {n: ["new"] for n in gold},
        "poor": {n: ["bad"] for n in gold},
    }
    result = sj.tune(gold, runs, "RR", todo=tmp_path / "todo.csv")
    assert (result.best, result.rivals) == ("old", ["bold"])
    assert pl.read_csv(tmp_path / "todo.csv")["doc_id"].to_list() == ["new"] * 10


def test_a_grid_is_plotted_as_a_line_for_each_other_setting():
    rows = [
        {"run": f"k1={k1}_b={b}", "query": n, "m": k1 * b} for k1 in (0.5, 1, 2) for b in (0.4, 0.8) for n in range(5)
    ]
    axes = sj.tune(scores=rows).plot().axes[0]
    assert axes.get_xlabel() == "k1"
    assert axes.lines[1].get_xydata().tolist() == [[0.5, 0.4], [1, 0.8], [2, 1.6]]
