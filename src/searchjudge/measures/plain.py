"""A measure as a plain function of one query."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from searchjudge.data.arrays import starts_of
from searchjudge.errors import InputError, counted, quoted
from searchjudge.measures.registry import PerQuery, measure
from searchjudge.ranking.hits import Ranked

OfOneQuery = TypeVar("OfOneQuery", bound=Callable[[list[str | None], dict[str, float]], float])


def query_measure(name: str, *, lower_is_better: bool = False) -> Callable[[OfOneQuery], OfOneQuery]:
    """Declare a function of one query as a measure. It is simpler to write than a `measure`, and slower.

    The function takes the ranking, as a list of ids with None for each unjudged result, and the query's {id: grade}.
    With "@k" after the name, the ranking is cut first.

    name: what it is called in `measures`.
    lower_is_better: the best run has the least.

    >>> @sj.query_measure("BestGrade")
    ... def best_grade(ranking, grades):
    ...     return max((grades.get(doc, 0) for doc in ranking), default=0)
    >>> sj.evaluate({"q": {"a": 1, "b": 3}}, {"q": ["x", "a", "b"]}, ["BestGrade@2", "BestGrade"]).mean
    {'BestGrade@2': 1.0, 'BestGrade': 3.0}
    """

    def declare(function: OfOneQuery) -> OfOneQuery:
        def for_all(ranked: Ranked) -> PerQuery:
            judged, judgments, values = ranked.judged(), ranked.judgments, []
            docs, grades, first = judgments.docs.to_list(), judgments.grades.tolist(), starts_of(judged.sum())
            for query, length in enumerate(ranked.retrieved.tolist()):
                ranking: list[str | None] = [None] * length
                for at in range(first[query], first[query + 1]):
                    ranking[judged.rank[at] - 1] = docs[judged.row[at]]
                own = range(judgments.starts[query], judgments.starts[query + 1])
                try:
                    values.append(float(function(ranking, {docs[row]: grades[row] for row in own if grades[row] >= 0})))
                except Exception as error:
                    problem = (
                        f"The measure {name} failed on the query {quoted(judgments.queries[query])}, which has "
                        f"{counted(length, 'result')}"
                    )
                    raise InputError(f"{problem}: {type(error).__name__}: {error}.") from error
            return np.array(values, float)

        for_all.__module__, for_all.__doc__ = function.__module__, function.__doc__
        measure(name, lower_is_better=lower_is_better)(for_all)
        return function

    return declare
