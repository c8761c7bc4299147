"""What does a measure mean, and how did one query get its value? All of it comes from the measures' declarations."""

import inspect
from collections.abc import Sequence
from itertools import islice

import numpy as np
import polars as pl

from searchjudge.data.judgments import Judgments
from searchjudge.data.runs import Run, id_text
from searchjudge.errors import InputError, listed, quoted, remedy
from searchjudge.evaluation.notes import notes_on
from searchjudge.evaluation.scoring import measure_runs, rankings_of
from searchjudge.measures.by_rank import build_up
from searchjudge.measures.evidence import found_by
from searchjudge.measures.gain import gain_of, log_discount
from searchjudge.measures.registry import DEFINITIONS, Definition, Measure
from searchjudge.ranking.hits import Ranked
from searchjudge.results.explanations import Description, Explanation, Working

EVERY_RANK = 20  # below this, the working shows only the ranks that hold a relevant result


def describe(definition: Definition) -> Description:
    """A docstring's first paragraph is the meaning, an indented one the formula, and the rest the caveats."""
    meaning, *rest = definition.doc.split("\n\n")
    return Description(
        name=definition.name,
        meaning=" ".join(meaning.split()),
        formula=[line.strip() for part in rest if part.startswith(" ") for line in part.splitlines()],
        caveats=" ".join(" ".join(part for part in rest if not part.startswith(" ")).split()),
        parameters=[
            name if default is inspect.Parameter.empty else f"{name}={default}"
            for name, default in definition.defaults.items()
        ],
        aliases=list(definition.aliases),
    )


def explanation_of(judgments: Judgments, runs: Sequence[Run], measure: Measure, query: str | int | None) -> Explanation:
    known = judgments.query_places
    if query is None and len(known) == 1:
        (query,) = known
    if query is None or id_text(query) not in known:
        problem = "The working is for one query" if query is None else f"There is no judged query {quoted(query)}"
        pick = remedy("To pick one", query=None, choices=islice(known, 1000))
        raise InputError(f"{problem}. The judged ones are {listed(known)}.", pick, kind="option")
    measured = measure_runs(judgments, runs, [measure])
    workings = [
        _working(measure, run, ranked, id_text(query)) for run, ranked in zip(runs, rankings_of(measured), strict=True)
    ]
    notes = notes_on(judgments, measured, [measure])
    return Explanation([describe(measure.definition)], workings, measure.definition.graded, notes=notes)


def _working(measure: Measure, run: Run, ranked: Ranked, query: str) -> Working:
    judgments, values = ranked.judgments, measure.values
    place, rel = judgments.query_places[query], values.get("rel") or 1
    depth = None if values["judged_only"] else measure.cutoff
    rows = run.top_of(pl.Series([query]), depth)
    grades = (
        judgments.grades_of(rows)
        if ranked.coverage is None
        else ranked.grades_at(np.full(len(rows), place), rows["rank"].to_numpy())
    )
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
    if measure.definition.evidence:
        found = found_by(ranked.top(depth), values.get("chars"), values.get("tokens"))
        figures = {
            "gold": float(found.gold[place]),
            "covered": float(found.covered[place]),
            "read": float(found.read[place]),
        }
        rows = rows.with_columns(pl.col("doc_id").str.head(60))
    rows = rows.with_columns(adds=np.diff(so_far, prepend=0), so_far=so_far)
    return Working(run.name, query, measure.label, float(measure(ranked)[place]), figures, rows)
