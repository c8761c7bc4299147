"""What does a measure mean, and how did a query get its value?"""

from typing import Unpack

from searchjudge.api.calls import public
from searchjudge.api.keywords import Input, Keyed, MeasureOptions
from searchjudge.api.shown import Result, shown_as
from searchjudge.errors import Voice
from searchjudge.evaluation.explaining import describe, explanation_of
from searchjudge.formats.options import Reading
from searchjudge.inputs.loading import load, options_for
from searchjudge.measures.names import find, parse
from searchjudge.measures.registry import DEFINITIONS
from searchjudge.render.explanations import parts
from searchjudge.render.views import Part
from searchjudge.results import explanations


class Explanation(Result, explanations.Explanation):
    """All `measures` in brief, or one in full, with any `workings`.

    >>> sj.explain("map").measures[0].name
    'AP'
    """

    def _parts(self, digits: int, voice: Voice) -> list[Part]:
        return parts(self, digits, voice)


@public
def explain(
    measure: str | None = None,
    judgments: Input | None = None,
    runs: Input | None = None,
    *,
    query: str | int | None = None,
    docs: Keyed | None = None,
    **options: Unpack[MeasureOptions],
) -> Explanation:
    """List the measures, or explain one.

    measure: which one.
    judgments, runs: as for `evaluate`. With these, it shows the working, rank by rank.
    query: the one to work through.
    docs: the documents in which to find passages and chunks.
    options: see `MeasureOptions`.

    >>> sj.explain("AP", {"q": ["b"]}, {"q": ["a", "b"]}).to_frame().select("doc_id", "so_far").rows()
    [('a', 0.0), ('b', 0.5)]
    """
    if judgments is None:
        return Explanation(list(map(describe, DEFINITIONS.values() if measure is None else [find(str(measure))])), [])
    parsed = parse(str(measure))
    inputs = load(judgments, runs, Reading(options_for([parsed], options)), docs=docs)
    result = explanation_of(inputs.judgments, inputs.runs, parsed, query)
    return shown_as(Explanation, result, inputs.notes())
