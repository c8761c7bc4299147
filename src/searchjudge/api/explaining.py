"""What does a measure mean, and how alike are two runs?"""

from typing import Any, Unpack

import numpy as np
import polars as pl

from searchjudge.api.inputs import Inputs
from searchjudge.api.scoring import notes_on, reading_for, score_all
from searchjudge.data.runs import Run, id_text
from searchjudge.display.explanations import Explanation, Working
from searchjudge.display.result import Summary
from searchjudge.display.views import shown
from searchjudge.errors import InputError, counted, listed, quoted
from searchjudge.evaluation.by_rank import build_up
from searchjudge.evaluation.overlap import rank_biased_overlap
from searchjudge.formats.options import Options, Reading
from searchjudge.measures.gain import gain_of, log_discount
from searchjudge.measures.names import find, parse
from searchjudge.measures.registry import DEFINITIONS, Measure
from searchjudge.ranking.hits import Ranked

EVERY_RANK = 20  # below this, the working shows only the ranks that hold a relevant result


def explain(
    measure: Any = None, judgments: Any = None, runs: Any = None, *, query: Any = None, **options: Unpack[Options]
) -> Explanation:
    """List the measures or explain one. Given judgments, runs and a query, show the working, rank by rank."""
    if judgments is None:
        return Explanation(None if measure is None else find(str(measure)), [], [])
    parsed = parse(str(measure))
    inputs = Inputs(judgments, reading_for([parsed], options))
    loaded = inputs.runs(runs)
    known = inputs.judgments.query_places
    name = next(iter(known)) if query is None and len(known) == 1 else None if query is None else id_text(query)
    if name is None or name not in known:
        problem = "Name a query with --query" if name is None else f"There is no judged query {quoted(name)}"
        raise InputError(f"{problem}. The judged ones are {listed(known)}.")
    scored = score_all(inputs, loaded, [parsed])
    workings = [
        _working(parsed, run, each.ranked, name) for run, each in zip(loaded, scored, strict=True) if each.ranked
    ]
    return Explanation(parsed.definition, workings, notes_on(inputs, scored, [parsed]))


def _working(measure: Measure, run: Run, ranked: Ranked, query: str) -> Working:
    judgments, values = ranked.judgments, measure.values
    place, rel = judgments.query_places[query], values.get("rel") or 1
    depth = None if values["judged_only"] else measure.cutoff
    rows = pl.concat(run.scan(lambda block: block.top(depth if query in block.queries else 0))).filter(
        pl.col("query") == query
    )
    grades = judgments.grades_of(rows)
    rows = rows.select(
        "rank", doc_id="doc", grade=pl.Series(grades, nan_to_null=True), hits=pl.Series((grades >= rel).cumsum())
    )
    rows = rows.with_columns(relevant=int(judgments.total(rel)[place]), last=pl.col("rank") == pl.len())
    rows = rows.filter((pl.col("rank") <= EVERY_RANK) | (pl.col("grade") > 0) | pl.col("last")).drop("last")
    ranks, so_far = rows["rank"].to_numpy(), build_up(measure, ranked, place, rows["rank"].to_list())
    if "dcg" in values and not values["judged_only"]:
        best = np.sort(judgments.grades[(judgments.query == place) & (judgments.grades > 0)])[::-1]
        rows = rows.with_columns(
            gain=gain_of(rows["grade"].fill_null(-1).to_numpy(), values["dcg"], values["gains"], values["rel"]),
            discount=log_discount(ranks),
            ideal=pl.Series(np.append(best, np.nan)[np.minimum(ranks - 1, len(best))], nan_to_null=True),
        )
    figures = {}
    for part in map(DEFINITIONS.__getitem__, measure.definition.parts):
        shared = {name: value for name, value in values.items() if name in part.defaults and value is not None}
        figures[part.name] = float(Measure.of(part, shared, part.name)(ranked)[place])
    rows = rows.with_columns(adds=np.diff(so_far, prepend=0), so_far=so_far)
    return Working(run.name, query, measure.label, float(measure(ranked)[place]), figures, rows)


def overlap(
    first: Any, second: Any = None, *, p: float = 0.9, depth: int | None = None, **options: Unpack[Options]
) -> Summary:
    """Rank-biased overlap of two runs: 1 if they rank alike, 0 if they share nothing. `p` says how deep it looks."""
    if not 0 < p < 1:
        raise InputError(f"p is {p}, but must be between 0 and 1.")
    inputs = Inputs(None, Reading(**options))
    runs = inputs.runs(first if second is None else [first, second])
    if len(runs) != 2:
        raise InputError(f"Overlap is between two runs, but there are {len(runs)}: {listed(run.name for run in runs)}.")
    tops = [run.top(depth) for run in runs]
    values = rank_biased_overlap(*tops, p)  # type: ignore[call-arg, arg-type]
    shared = sum(top["query"].n_unique() for top in tops) - len(values)
    if not shared:
        raise InputError(
            "The runs have no query in common: "
            f"{listed(tops[0]['query'].unique())} and {listed(tops[1]['query'].unique())}."
        )
    notes = inputs.notes() + [
        f"Only one run answers {counted(len(values) - shared, 'query')}. Such a query scores 0."
    ] * (shared < len(values))
    mean = float(values["RBO"].to_numpy().mean())
    message = f"RBO(p={p:g}) of {runs[0].name} and {runs[1].name} is {shown(mean, 4)}, "
    message += f"the mean of {counted(len(values), 'query')}."
    return Summary(message, notes, mean=mean, per_query=dict(values.iter_rows()))
