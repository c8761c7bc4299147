"""How many queries would it take?"""

from typing import Unpack

import numpy as np

from searchjudge.api.calls import public
from searchjudge.api.contests import Entry
from searchjudge.api.keywords import Input, Keyed, MeasureOptions, Over
from searchjudge.api.shown import Summary
from searchjudge.errors import InputError, counted, remedy
from searchjudge.inputs.given import is_nothing
from searchjudge.measures.names import Names
from searchjudge.statistics import paired
from searchjudge.statistics.verdicts import checked_alpha


@public
def plan(
    judgments: Input | None = None,
    runs: Input | None = None,
    measures: Names = None,
    *,
    difference: float,
    spread: float | None = None,
    power: float = 0.8,
    alpha: float = 0.05,
    scores: Input | None = None,
    over: Over = "judged",
    weights: Keyed | None = None,
    queries: Keyed | None = None,
    docs: Keyed | None = None,
    **options: Unpack[MeasureOptions],
) -> Summary:
    """How many queries a paired t-test needs to detect a difference between two runs.

    judgments, runs, scores: of runs like those that you will compare, to show how their differences vary.
    measures: by default as for `compare`. Of several, the one that needs most queries counts.
    difference: the least difference in means that matters.
    spread: in place of runs, the standard deviation of the differences on single queries.
    power: the chance to detect it.
    alpha, over, weights, queries, docs: as for `compare`.
    options: see `MeasureOptions`.

    >>> sj.plan(difference=0.03, spread=0.15)["queries"]
    199
    """
    for name, value in {"difference": difference, "spread": spread}.items():
        if value is not None and not 0 < value < np.inf:
            raise InputError(f"is {value}, but must be above 0.", subject=name)
    if not 0.5 <= power < 1:
        raise InputError(f"is {power}, but must be from 0.5 to under 1, such as 0.8.", subject="power")
    if (spread is None) == (is_nothing(judgments) and is_nothing(scores)):
        raise InputError(
            "Give either judgments and two runs, or the spread.", remedy("For the spread", spread=None), kind="option"
        )
    notes, label, basis = [], "", ""
    if spread is None:
        inputs, contest, _ = Entry(
            judgments=judgments,
            runs=runs,
            scores=scores,
            measures=measures,
            unjudged="irrelevant",
            over=over,
            weights=weights,
            queries=queries,
            docs=docs,
            options=options,
        ).contest()
        count, pairs = contest.judgments.query_count, contest.pairs(all_pairs=True)
        errors = {name: paired.standard_error(contest.differences(name, pairs)[0]) for name in contest.values}
        spread, label = max((float(np.median(each)) * count**0.5, f" on {name}") for name, each in errors.items())
        if count < paired.FEWEST or not spread:
            problem = f"The runs' differences on {counted(count, 'query')} do not show how much such differences vary."
            raise InputError(f"{problem} Give more queries, or the spread alone.", kind="missing")
        notes, basis = inputs.notes() + contest.notes, f", as on these {count:,} queries"
    if not np.isfinite(
        needed := paired.queries_needed(np.array([difference / spread]), checked_alpha(alpha), power)[0]
    ):
        raise InputError("is too small for any real set of queries to show.", subject="difference")
    message = (
        f"It takes {int(needed):,} queries for a chance of {100 * power:g}% to detect a difference of "
        f"{difference:g}{label} at "
        f"p < {alpha:g}. That is for differences with a standard deviation of {spread:.3g}{basis}."
    )
    figures = {"queries": int(needed), "difference": difference, "spread": spread, "power": power, "alpha": alpha}
    return Summary(message, figures, notes=notes)
