"""Is a run better on the average of several datasets?"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from searchjudge.data.arrays import Array, starts_of
from searchjudge.evaluation.contest import Contest
from searchjudge.statistics import paired
from searchjudge.statistics.verdicts import Method, Verdict, decide


def verdicts_on_average(
    contests: Sequence[Contest], baseline: str, method: Method, *, all_pairs: bool
) -> list[Verdict]:
    """By a t-test in which each dataset is a stratum with the same weight, for the runs that all have."""
    names = [
        baseline,
        *(name for name in contests[0].names if name != baseline and all(name in each.names for each in contests)),
    ]
    named = list(combinations(names, 2)) if all_pairs else [(baseline, name) for name in names[1:]]
    counts = np.array([each.judgments.query_count for each in contests])
    scale = (counts.mean() / counts).repeat(counts)  # so that the plain mean of all queries is the average

    def stratified(diffs: Array) -> tuple[Array, Array, int]:
        strata = np.split(diffs / scale, starts_of(counts)[1:-1], axis=1)
        variances = np.array([paired.standard_error(each) ** 2 for each in strata]) / len(strata) ** 2
        return (
            diffs.mean(axis=1),
            variances.sum(axis=0) ** 0.5,
            int(counts.min()) - 1,
        )  # the least that Welch's could be

    by_t = replace(method, test="t", correction="holm" if method.test == "tukey" else method.correction)
    pairs, verdicts = [[(each.names.index(a), each.names.index(b)) for a, b in named] for each in contests], []
    for label in contests[0].values if named else ():
        diffs, low, high = (
            np.concatenate([each.differences(label, own) for each, own in zip(contests, pairs, strict=True)], axis=2)
            * scale
        )
        unjudged = np.sum(
            [[each.open_count(label, pair) for pair in own] for each, own in zip(contests, pairs, strict=True)], axis=0
        )
        verdicts += decide(
            [(*pair, label) for pair in named], diffs, diffs, (low, high), unjudged.tolist(), by_t, stratified
        )
    return verdicts
