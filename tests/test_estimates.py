"""Estimates, adaptive pooling, the stopping signal and the audit."""

import numpy as np
import polars as pl
import pytest
import pytrec_eval
from samples import ordered, random_case, read_trec, rows
from scipy import stats

import searchjudge as sj
from searchjudge.pooling.candidates import Pool
from searchjudge.pooling.model import GradeModel


def simulated(seed, runs=10, queries=25):
    """Runs that see each document's quality through more and more noise, and judgments of their whole pool."""
    rng = np.random.default_rng(seed)
    quality = rng.normal(0, 1, (queries, 120)) + rng.normal(0, 0.5, (queries, 1))
    ranked = {
        f"run{at}": {
            f"q{query}": list(map(str, docs[:30]))
            for query, docs in enumerate((-quality - rng.normal(0, noise, quality.shape)).argsort())
        }
        for at, noise in enumerate(np.linspace(0.8, 3, runs))
    }
    grades = np.digitize(quality + rng.normal(0, 0.5, quality.shape), [1, 1.7, 2.4])
    return {
        f"q{query}": {doc: int(grades[query, int(doc)]) for run in ranked.values() for doc in run[f"q{query}"][:10]}
        for query in range(queries)
    }, ranked


def judge(truth, runs, strategy, budget, rounds):
    known = {}
    for round in range(rounds):
        chosen = sj.pool(runs, strategy=strategy, depth=10, budget=budget // rounds, skip=known, seed=round).pairs
        assert len(chosen) == budget // rounds
        for query, doc in chosen.select("query_id", "doc_id").rows():
            assert doc not in known.setdefault(query, {})
            known[query][doc] = truth[query][doc]
    return known


def with_sample(known, truth, runs):
    for query, doc in sj.evaluate(known, runs, "nDCG@10", unjudged="estimate").todo.head(60).rows():
        known[query][doc] = truth[query][doc]
    return known


def test_with_nothing_unjudged_an_estimate_is_the_plain_score():
    truth, runs = simulated(0)
    measures = ["nDCG@10", "P@5", "AP", "Judged@10"]
    plain, estimated = sj.evaluate(truth, runs, measures), sj.evaluate(truth, runs, measures, unjudged="estimate")
    assert estimated.per_query.equals(plain.per_query)
    assert estimated["run0"].intervals["AP"] == [plain["run0"]["AP"]] * 2
    assert (
        sj.compare(truth, runs, unjudged="estimate")
        .to_frame()
        .drop("unjudged")
        .equals(sj.compare(truth, runs).to_frame().drop("unjudged"))
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_fifth_of_the_pool_gives_the_order_and_honest_intervals(seed):
    truth, runs = simulated(seed)
    wanted = [each["nDCG@10"] for each in sj.evaluate(truth, runs).runs.values()]
    known = judge(truth, runs, "adaptive", 300, 5)
    assert len(known) == 25 and sum(map(len, truth.values())) / 4 > 300
    scores = sj.evaluate(with_sample(known, truth, runs), runs, "nDCG@10", unjudged="estimate")
    found, limits = (
        np.array([each["nDCG@10"] for each in scores.runs.values()]),
        np.array([each.intervals["nDCG@10"] for each in scores.runs.values()]),
    )
    assert stats.kendalltau(found, wanted).statistic > 0.8
    assert np.mean((limits[:, 0] <= wanted) & (wanted <= limits[:, 1])) >= 0.8 and np.ptp(limits, axis=1).max() < 0.3
    assert "~" in scores.render() and scores.to_dict()["runs"]["run0"]["estimate"]


def test_good_model_labels_narrow_an_estimate():
    def narrowing(seed):
        truth, runs = simulated(seed)
        known = with_sample(judge(truth, runs, "rbp", 200, 1), truth, runs)
        without, with_labels = (
            np.ptp(sj.evaluate(known, runs, "P@10", unjudged="estimate", model_labels=each)["run9"].intervals["P@10"])
            for each in (None, truth)
        )
        return with_labels / without

    assert np.mean([narrowing(seed) for seed in range(3)]) < 0.75


def test_fewer_draws_on_many_queries_give_the_same_estimate(monkeypatch):
    truth, runs = simulated(0)
    known = with_sample(judge(truth, runs, "rbp", 200, 1), truth, runs)
    usual = sj.evaluate(known, runs, "nDCG@10", unjudged="estimate")
    monkeypatch.setattr("searchjudge.evaluation.estimating.DRAWN_RESULTS", 1)
    fewer = sj.evaluate(known, runs, "nDCG@10", unjudged="estimate")
    assert fewer.means != usual.means
    widths = np.array([[np.ptp(each[run].intervals["nDCG@10"]) for run in runs] for each in (fewer, usual)])
    assert widths[0].mean() == pytest.approx(widths[1].mean(), rel=0.2)
    assert all(abs(fewer[run]["nDCG@10"] - usual[run]["nDCG@10"]) < widths.min() / 4 for run in runs)


@pytest.mark.parametrize("measure", ["nDCG@10", "P@5", "RR@10"])
def test_an_estimate_is_the_same_beside_a_measure_that_looks_deeper(measure):
    truth, runs = simulated(2)
    known = judge(truth, runs, "rbp", 200, 1)
    alone, beside = (sj.evaluate(known, runs, each, unjudged="estimate") for each in ([measure], [measure, "NumRet"]))
    for run in runs:
        assert alone[run][measure] == beside[run][measure]
        assert alone[run].intervals[measure] == beside[run].intervals[measure]


def test_the_posterior_matches_importance_sampling():
    tops = [
        pl.DataFrame({"query": ["a"] * 4 + ["b"] * 4, "doc": list(docs), "rank": [1, 2, 3, 4] * 2})
        for docs in ("wxyzwxyz", "zxvwxwzv")
    ]
    pool, grades = Pool.of(tops, 4), np.array([1, 1, np.nan, 0, np.nan, 0, np.nan, 0, 1, np.nan])
    model, rng = GradeModel(pool, grades), np.random.default_rng(0)
    size = (400_000, len(model._prior))
    shared = model._prior + rng.normal(size=size) / model._shared_precision**0.5
    own = np.stack([shared + rng.normal(size=size) / model._own_precision**0.5 for _ in "ab"])
    chance = stats.norm.cdf(np.einsum("pdf,pf->dp", own[pool.query], np.column_stack([model.features, np.ones(10)])))
    weight = np.where(grades == 1, chance, np.where(grades == 0, 1 - chance, 1)).prod(axis=1)
    wanted = (weight @ chance / weight.sum())[np.isnan(grades)]
    assert model.draws(10_000, 0).mean(axis=0) == pytest.approx(wanted, abs=0.02)


def test_maxmean_follows_the_run_that_finds_things():
    runs = {"good": {"q": ["g1", "g2", "g3"]}, "bad": {"q": ["b1", "b2", "b3"]}}
    assert sj.pool(runs, strategy="maxmean", budget=1, skip={"q": {"g1": 1, "b1": 0}}).pairs["doc_id"].to_list() == [
        "g2"
    ]
    assert len(sj.pool(runs, strategy="maxmean", budget=99)) == 6


@pytest.mark.parametrize("runs", [{"q": ["a"]}, {"x": {"q": ["a", "b"]}, "y": {"q": ["a", "b"]}}])
def test_adaptive_pooling_of_very_little(runs):
    assert len(sj.pool(runs, strategy="adaptive", budget=1)) == 1
    assert len(sj.pool(runs, strategy="adaptive", budget=9, skip={"q": {"a": 0, "b": 0}})) == 0


def test_the_stopping_signal():
    truth, runs = simulated(2, runs=3)
    early, done = sj.settled(judge(truth, runs, "depth", 30, 1), runs), sj.settled(truth, runs)
    assert not early.is_settled and "can still change" in early.render()
    assert done.is_settled and done.chance == 1 and all(each["final"] for each in done.to_dict()["verdicts"])


def test_status_of_a_study(cli, tmp_path):
    truth, runs = simulated(2, runs=2, queries=8)
    sj.pool(runs, study := tmp_path / "s.db")
    assert "Nothing is judged yet" in cli("status", study).err
    sj.convert(truth, study, assessor="me")
    assert "can no longer change" in cli("status", study).out


def brute_force(judgments, runs, teams, depth):
    found = {}
    for team in set(teams.values()):
        theirs, others = (
            {
                (query, doc)
                for name, run in runs.items()
                if (teams[name] == team) == own
                for query in judgments
                for doc in ordered(run.get(query, {}))[:depth]
            }
            for own in (True, False)
        )
        gone = theirs - others
        kept = {
            query: {doc: grade for doc, grade in docs.items() if (query, doc) not in gone} | {"none": 0}
            for query, docs in judgments.items()
        }
        evaluator = pytrec_eval.RelevanceEvaluator(kept, ["ndcg_cut.10"])
        means = {}
        for name, run in runs.items():
            exact = {query: {doc: -rank for rank, doc in enumerate(ordered(docs)[:10])} for query, docs in run.items()}
            means[name] = sum(each["ndcg_cut_10"] for each in evaluator.evaluate(exact).values()) / len(judgments)
        unique = sum(judgments[query].get(doc, 0) >= 1 for query, doc in gone)
        found |= {
            name: (unique, pytest.approx(means[name], abs=1e-9), 1 + sum(each > means[name] for each in means.values()))
            for name in runs
            if teams[name] == team
        }
    return found


def figures(result, who):
    return {
        name: (run[f"only_{who}_found"], run[f"score_without_{who}"], run[f"place_without_{who}"])
        for name, run in result["runs"].items()
    }


def test_audit_against_brute_force():
    judgments, runs = random_case(0)[0], {f"r{seed}": random_case(seed)[1] for seed in range(6)}
    teams = {name: "ABC"[at % 3] for at, name in enumerate(runs)}
    result = sj.audit(judgments, runs, groups=teams, depth=5).to_dict()
    assert figures(result, "team") == brute_force(judgments, runs, teams, 5)
    assert figures(result, "run") == brute_force(judgments, runs, dict(zip(runs, runs, strict=True)), 5)
    assert result["trust"] == "no"


def test_audit_on_robust(cli, data):
    folder = data / "robust03"
    runs = {path.name.removesuffix(".run.gz"): read_trec(path, 4) for path in (folder / "runs").iterdir()}
    teams = {row["run"]: row["group"] for row in rows(folder / "groups.tsv", "\t")}
    arguments = ["audit", folder / "qrels.txt.gz", folder / "runs", "--groups", folder / "groups.tsv", "--depth", 100]
    result = cli(*arguments, "--format", "json").json
    assert figures(result, "team") == brute_force(
        read_trec(folder / "qrels.txt.gz", 3), runs, {name: teams[name] for name in runs}, 100
    )
    assert cli(*arguments).out.rstrip().endswith(result["statement"])


@pytest.mark.parametrize("seed", range(4))
def test_one_runs_judged_top_settles_nothing_about_another(seed):
    rng = np.random.default_rng(seed)
    grades = rng.choice(4, (80, 150), p=[0.5, 0.25, 0.15, 0.1])
    runs = {
        name: {query: np.argsort(-(own + noise * rng.random(150)))[:30].tolist() for query, own in enumerate(grades)}
        for name, noise in (("old", 6), ("new", 4.5))
    }

    def judged(new_queries):
        tops = {
            query: docs[:10] + runs["new"][query][: 10 * (query < new_queries)] for query, docs in runs["old"].items()
        }
        return {query: {doc: int(grades[query, doc]) for doc in docs} for query, docs in tops.items()}

    assert not sj.settled(judged(0), runs).is_settled
    later = sj.settled(judged(70), runs)
    assert later.is_settled and later.leaders == ["new"]
