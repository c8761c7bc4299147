"""How good is this one list?"""

from collections.abc import Iterable, KeysView, Mapping, Set

from searchjudge.api.calls import public
from searchjudge.api.keywords import ByQuery
from searchjudge.api.shown import Result, shown_as
from searchjudge.errors import InputError, Voice, quoted
from searchjudge.evaluation.scores import list_score
from searchjudge.formats.options import Reading
from searchjudge.inputs.loading import load
from searchjudge.render.ranks import list_parts
from searchjudge.render.views import Part
from searchjudge.results import ranks


class ListScore(Result, ranks.ListScore):
    """One list of results against its answer key.

    >>> score = sj.score(["a", "x"], ["a", "b", "c", "d"])
    >>> score.hits, score.retrieved, score.relevant, score.precision, score.recall
    (1, 2, 4, 0.5, 0.25)
    >>> round(score.f(beta=2), 3), score.interpolated([0.25, 0.5]), score.by_rank()["precision"].to_list()
    (0.278, [1.0, 0.0], [1.0, 0.5])
    """

    _digits = 2

    def _parts(self, digits: int, voice: Voice) -> list[Part]:
        return list_parts(self, digits)


@public
def score(retrieved: Iterable[str | int], relevant: Iterable[str | int] | ByQuery) -> ListScore:
    """Precision, recall and F of one list of results.

    retrieved: their ids, best first.
    relevant: the ids of all relevant documents, or {id: grade}.

    >>> sj.score(retrieved=[3, 1, 7, 2, 9], relevant=[1, 2, 3, 5]).recall
    0.75
    """
    for name, ids in (("retrieved", retrieved), ("relevant", relevant)):
        if (
            isinstance(ids, str | bytes)
            or not isinstance(ids, Iterable)
            or (name == "retrieved" and isinstance(ids, Set) and not isinstance(ids, KeysView))
        ):
            raise InputError(f"must be a list of ids, not {quoted(ids)}.", subject=name)
    key, results = (
        ids if isinstance(ids, Mapping) or hasattr(ids, "dtype") else list(ids) for ids in (relevant, retrieved)
    )
    inputs = load({"the search": key}, {"the search": results}, Reading())
    return shown_as(ListScore, list_score(inputs.judgments, inputs.runs[0]))
