"""Whether grades that may yet change, such as disputed ones, could swap two runs."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from searchjudge.data.arrays import Array
from searchjudge.measures.registry import Measure
from searchjudge.ranking.hits import Ranked


def swappable(
    measure: Measure, rankings: Sequence[Ranked], means: Array, rows: Array, low: Array, high: Array
) -> list[tuple[int, int]]:
    """Each two runs, the one ahead first, whose order could turn if every such grade fell against the one ahead.

    `rows` are those grades' rows in the judgments, and `low` and `high` what each could become. `means` are the runs'
    expected scores. Grades are not drawn at random here, because a lead tends to side with the same assessor.
    """
    judgments, column = rankings[0].judgments, measure.column
    today = [column.summarise(measure(ranked)) for ranked in rankings]
    ranks = np.full((len(rankings), len(rows)), np.inf)
    for own, ranked in zip(ranks, rankings, strict=True):
        seen, rank = ranked.top(measure.cutoff), np.full(len(judgments), np.inf)
        rank[seen.row] = seen.rank
        own[:] = rank[rows]

    found = []
    for ahead, behind in combinations(column.best_first(means).tolist(), 2):
        if (ranks[ahead] == ranks[behind]).all():
            continue
        grades = judgments.grades.copy()
        grades[rows] = np.where(ranks[behind] < ranks[ahead], high, low)
        regraded = judgments.regraded(grades)
        gain, other_gain = (
            column.summarise(measure(rankings[at].regraded(regraded))) - today[at] for at in (ahead, behind)
        )
        if column.places(np.array([means[ahead] + gain, means[behind] + other_gain]))[0] > 1:
            found.append((ahead, behind))
    return found
