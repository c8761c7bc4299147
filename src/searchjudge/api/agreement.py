"""Do the judges agree, and does it change the winner?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack, get_args

from searchjudge.api.calls import public
from searchjudge.api.keywords import Input, RaterOptions
from searchjudge.api.shown import Result, shown_as
from searchjudge.choices import Level
from searchjudge.errors import Voice, at_least, one_of
from searchjudge.evaluation.agreeing import agreement_of, orders_of, survival_of, voters
from searchjudge.formats.options import Options, Reading
from searchjudge.formats.spelling import respelled_rows
from searchjudge.inputs.dataset import Dataset, read_chunks
from searchjudge.inputs.given import is_nothing
from searchjudge.inputs.loading import with_runs
from searchjudge.inputs.raters import rater_tables
from searchjudge.inputs.ratings import assemble
from searchjudge.measures.names import parse
from searchjudge.render.agreement import parts
from searchjudge.render.views import Part
from searchjudge.results import judging


class Agreement(Result, judging.Agreement):
    """Krippendorff's `alpha`, the figures for all `pairs` of assessors, the `disputed` items, and any `survival`.

    >>> result = sj.agreement({"ann": {"q": {"a": 1, "b": 0}}, "bob": {"q": {"a": 1, "b": 1}}})
    >>> result.pairs[0].same, result.disputed[0].grades
    (0.5, {'ann': 0.0, 'bob': 1.0})
    """

    _digits = 3

    def _parts(self, digits: int, voice: Voice) -> list[Part]:
        return parts(self, digits)


@public
def agreement(
    judgments: Input,
    runs: Input | None = None,
    measure: str = "nDCG@10",
    *,
    level: Level = "ordinal",
    rel: float = 1,
    raters: Sequence[str] = (),
    draws: int = 1000,
    seed: int = 0,
    **options: Unpack[RaterOptions],
) -> Agreement:
    """How far assessors agree.

    judgments: a study, a sheet with a column for each rater, a list of files, or {assessor: judgments}.
    runs, measure: with runs, also how alike the assessors order them on this measure, and how often each wins
        when one assessor is drawn for each query.
    level: the scale that Krippendorff's alpha assumes.
    rel: the least grade that is relevant, for the overlap and the binary kappa.
    raters: a sheet's rater columns, where their names do not show it.
    draws, seed: for the draws of assessors.
    options: see `RaterOptions`.

    >>> sj.agreement({"ann": {"q": {"a": 1, "b": 0}}, "bob": {"q": {"a": 1, "b": 0}}}).alpha
    1.0
    """
    one_of("level", level, get_args(Level))
    at_least(1, draws=draws)
    reading, named = Reading(Options(**options)), [raters] if isinstance(raters, str) else raters
    chunks = read_chunks(reading)
    ratings = assemble(
        rater_tables(judgments, reading, [name for each in named for name in each.split(",")]), reading, chunks
    )
    people, labels = ratings.one_for_each_rater(ratings.people), ratings.one_for_each_rater(ratings.model_rows)
    result = agreement_of(people, labels, level, rel)
    if is_nothing(runs):
        reading.check_columns()
        return shown_as(Agreement, result)
    votes = voters(people, labels)[1]
    inputs = with_runs(Dataset(ratings.merged(votes), chunks=chunks), runs, reading)
    votes, people, labels = (respelled_rows(each, inputs.judgments.spelling) for each in (votes, people, labels))
    parsed = parse(str(measure))
    survival = survival_of(inputs.judgments, votes, inputs.runs, parsed, draws, seed)
    return shown_as(
        Agreement,
        replace(result, survival=survival, orders=orders_of(people, labels, inputs.runs, parsed, result.pairs)),
    )
