import itertools
import random

import numpy as np
import pytest
from samples import SHEET, ordered, random_case
from scipy import stats

import searchjudge as sj
from searchjudge.statistics import paired
from searchjudge.statistics.bounds import most_positive
from searchjudge.statistics.verdicts import Method, decide

SLEEP = np.array([[1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4]])


def verdicts(diffs, **method):
    values = np.vstack([np.zeros(diffs.shape[1]), diffs])
    return decide([("a", "b", "m")] * len(diffs), values, diffs, (diffs, diffs), [0] * len(diffs), Method(**method))


def test_known_values():
    (t,) = verdicts(SLEEP)
    assert (t.p, *t.interval, t.effect_size * 10**0.5) == pytest.approx(
        (0.00283289, 0.700114, 2.459886, 4.062128), rel=1e-6
    )
    assert (t.wins, t.ties, t.losses, t.verdict) == (9, 1, 0, "better")
    assert verdicts(SLEEP, test="randomisation")[0].p == 4 / 1024
    p = np.array([0.01, 0.04, 0.03, 0.005])
    assert paired.corrected(p, "holm") == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert paired.corrected(p, "bh") == pytest.approx([0.02, 0.04, 0.04, 0.02])
    assert paired.queries_needed(np.array([0.5, -0.3, 0.2, 0.1]), 0.05).tolist() == [34, 90, 199, 787]


@pytest.mark.parametrize("count", [8, 13, 40])
def test_against_scipy(count):
    diffs = np.random.default_rng(count).normal(0.05, 0.2, (6, count)).round(2)
    theirs, ours = stats.ttest_1samp(diffs, 0, axis=1), verdicts(diffs, correction="bh")
    assert [each.p for each in ours] == pytest.approx(theirs.pvalue)
    assert np.array([each.interval for each in ours]) == pytest.approx(np.transpose(theirs.confidence_interval()))
    assert [each.p_adjusted for each in ours] == pytest.approx(stats.false_discovery_control(theirs.pvalue))
    flipped = stats.permutation_test(
        [diffs], np.sum, permutation_type="samples", axis=1, n_resamples=20_000, random_state=0
    )
    assert paired.sign_flip(diffs, 20_000, 1) == pytest.approx(flipped.pvalue, abs=1e-9 if count < 17 else 0.025)
    assert paired.kendall_tau(*diffs[:2]) == pytest.approx(stats.kendalltau(*diffs[:2]).statistic)


def test_tukey_against_every_deal():
    values = np.random.default_rng(0).random((3, 5))
    ranges = [np.ptp(np.mean(deal, axis=0)) for deal in itertools.product(*map(itertools.permutations, values.T))]
    gap = np.array([values[0].mean() - values[1].mean(), np.ptp(values.mean(axis=1))])
    exact = [np.mean(np.array(ranges) >= abs(each) - 1e-12) for each in gap]
    assert paired.tukey(gap, paired.ranges_by_chance(values, 40_000, 0)) == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("test", ["t", "randomisation"])
def test_false_positives_under_the_null(test):
    rng = np.random.default_rng(1)
    diffs = rng.beta(1, 3, (4000, 50)) - rng.beta(1, 3, (4000, 50))
    found = verdicts(diffs, test=test, correction="none", draws=2000)
    assert 0.04 < np.mean([each.verdict != "no clear difference" for each in found]) < 0.06


def test_false_positives_over_families():
    rng, holm, tukey = np.random.default_rng(2), [], []
    for seed in range(600):
        values = rng.random(30) + rng.normal(0, 0.1, (4, 30))
        diffs = paired.differences(values, *np.triu_indices(4, 1))
        holm.append(min(each.p_adjusted for each in verdicts(diffs)) < 0.05)
        tukey.append(paired.tukey(diffs.mean(axis=1), paired.ranges_by_chance(values, 199, seed)).min() <= 0.05)
    assert 0.02 < np.mean(holm) < 0.07 and 0.03 < np.mean(tukey) < 0.07


@pytest.mark.parametrize("test", ["t", "randomisation", "tukey"])
def test_two_engines_claim_nothing(test):
    result = sj.compare(SHEET, measures=["P@10", "AP", "nDCG@10", "R"], test=test)
    assert all(
        each.verdict == "no clear difference" and each.p >= 0.49 and each.interval[0] < 0 < each.interval[1]
        for each in result
    )
    assert any("Too few queries" in note for note in result.notes)


def test_the_same_gain_on_every_query_counts_by_its_signs():
    assert [(each.p, each.verdict) for count in (5, 6) for each in verdicts(np.full((1, count), 0.3))] == [
        (1 / 16, "no clear difference"),
        (1 / 32, "better"),
    ]


@pytest.mark.parametrize("seed", range(40))
def test_no_differences_within_the_bounds_have_a_larger_t(seed):
    rng = np.random.default_rng(seed)
    low, high = np.sort(rng.normal(rng.normal(0, 1), 0.6, (2, 1, 6)), axis=0)

    def cosine(diffs):
        return diffs.sum(axis=1) / np.linalg.norm(diffs, axis=1)

    best = most_positive(low, high)
    assert ((low <= best) & (best <= high)).all()
    grid = low + (high - low) * np.array(list(itertools.product([0, 0.3, 0.7, 1], repeat=6)))
    assert cosine(grid).max() <= cosine(best)[0] + 2e-3


BOUNDED = [
    "P@3",
    "P(rel=2)@3",
    "P",
    "DCG@4",
    "RBP",
    "nDCG@3",
    "nDCG",
    "R@3",
    "F@3",
    "F",
    "AP",
    "RR",
    "ERR@4",
    "Success@2",
    "Bpref",
    "Rprec",
]


@pytest.mark.parametrize("seed", range(60))
def test_bounds_hold_for_every_way_of_judging(seed):
    rng = random.Random(seed)
    grades = {doc: rng.choice([0, 0, 1, 2] if seed % 4 else [0]) for doc in rng.sample("abcdefgh", 4)}
    runs = {name: rng.sample("abcdefg", rng.randint(2, 5)) for name in ("old", "new")}
    other = {"other": {"x": 2, "y": 0}}
    result = sj.compare(
        {"q": grades} | other, {name: {"q": docs, "other": ["x"]} for name, docs in runs.items()}, BOUNDED
    )
    for each in result:
        depth = int(each.measure.partition("@")[2] or 10)
        holes = sorted({doc for docs in runs.values() for doc in docs[:depth]} - set(grades))
        worlds = [
            grades | dict(zip(holes, fill, strict=True)) for fill in itertools.product([0, 1, 2], repeat=len(holes))
        ]
        judged = sj.Evaluator(dict(enumerate(worlds)) | other, each.measure)
        old, new = (
            judged.evaluate(dict.fromkeys(range(len(worlds)), docs)).per_query[:-1, 1] for docs in runs.values()
        )
        truths = (new - old) / 2
        assert each.bounds[0] - 1e-9 <= truths.min() and truths.max() <= each.bounds[1] + 1e-9, each.measure
        if each.measure in BOUNDED[:5]:
            assert each.bounds == pytest.approx((truths.min(), truths.max())), each.measure


@pytest.mark.parametrize("seed", range(15))
def test_no_judging_overturns_a_verdict(seed):
    rng = random.Random(seed)
    truth, old = random_case(seed, queries=14, docs=12, ties=False, grades=(0, 0, 1), missing=False)
    truth = {query: dict.fromkeys(map("d{}".format, range(12)), 0) | docs for query, docs in truth.items()}
    new = {
        query: ordered({doc: rng.random() + seed / 15 * grade for doc, grade in docs.items()})
        for query, docs in truth.items()
    }
    holes = rng.sample([(query, doc) for query, docs in new.items() for doc in docs[:3]], 5)

    def verdict(fill):
        given = dict(zip(holes, fill, strict=True))
        judgments = {
            query: {doc: given.get((query, doc), grade) for doc, grade in docs.items()} for query, docs in truth.items()
        }
        return sj.compare(judgments, {"old": old, "new": new}, "P@3").verdict

    outcomes = set(map(verdict, itertools.product([0, 1], repeat=5)))
    assert verdict([-1] * 5) in ({"needs judging"} if len(outcomes) > 1 else {*outcomes, "needs judging"})


def test_small_p_values_by_importance_sampling_match_counting_every_pattern():
    rng = np.random.default_rng(0)
    whole = rng.integers(-2, 9, (40, 30))
    whole[0], whole[1], whole[2, :8] = 1, -np.abs(whole[1]), 0

    def exact(row):
        ways = np.ones(1)
        for size in np.abs(row):
            ways = (np.pad(ways, (0, size)) + np.pad(ways, (size, 0))) / 2
        return 2 * ways[: (np.abs(row).sum() - abs(row.sum())) // 2 + 1].sum()

    wanted = np.array([exact(row) for row in whole])
    assert wanted.max() < 0.01 and wanted.min() < 1e-8
    assert paired.sign_flip_to_the_tail(whole / 10, 10_000, 0) == pytest.approx(wanted, rel=0.25, abs=0)
