"""Do the judges agree, and does it change the winner?"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import polars as pl

from searchjudge.api.assessors import people_and_models
from searchjudge.api.inputs import Inputs
from searchjudge.api.sources import is_study, is_whole, rating_table, several
from searchjudge.data.merging import PAIR, RULING, merge, without_repeats
from searchjudge.display.agreement import Agreement, Survival
from searchjudge.errors import InputError, listed, one_of, quoted
from searchjudge.formats import load, spelling
from searchjudge.formats.files import is_path, stem
from searchjudge.formats.options import Options, Reading
from searchjudge.formats.table_judgments import by_rater, rater_columns
from searchjudge.formats.tables import Table
from searchjudge.measures.names import parse
from searchjudge.statistics.agreement import LEVELS, Ratings, wins_by_assessor

_KEPT = ("query", "doc", "grade", "assessor", "model", "ruling", "source", "line")


def agreement(
    judgments: Any,
    runs: Any = None,
    measure: str = "nDCG@10",
    *,
    level: str = "ordinal",
    rel: float = 1,
    raters: Sequence[str] = (),
    draws: int = 1000,
    seed: int = 0,
    **options: Unpack[Options],
) -> Agreement:
    """Agreement within a study, a sheet with a column for each rater, a list of files, or {assessor: judgments}.

    level: the scale that Krippendorff's alpha assumes: "ordinal", "nominal" or "interval".
    rel: the least grade that is relevant, for the overlap and the binary kappa.
    raters: a sheet's rater columns, where their names do not show it.
    runs: with these, also how often each wins when one assessor is drawn for each query.
    """
    one_of("--level", level, LEVELS)
    reading = Reading(**options)
    rows, rules = _rows(
        judgments,
        reading,
        [name for each in ([raters] if isinstance(raters, str) else raters) for name in each.split(",")],
    )
    people, labels = people_and_models(rows)
    votes = people.filter(~RULING)
    labels = labels.with_columns(assessor="model: " + pl.col("model"))
    everyone, notes = Ratings(pl.concat([votes, labels])), []
    core, pairs = everyone, everyone.pairs(rel)
    if len(labels) and votes.n_unique(PAIR) < len(votes):
        core = Ratings(votes)
        notes.append("Alpha, the confusion table and the disputes are for people alone. Models appear among the pairs.")
        merged = merge("people", people).to_frame().with_columns(assessor=pl.lit("people, merged"))
        pairs += [
            each
            for each in Ratings(pl.concat([merged, labels], how="diagonal")).pairs(rel)
            if each.a == "people, merged"
        ]
    if core.items >= 100 and core.disputed(1).is_empty():
        notes.append(
            "Every assessor gave the same grade to every pair, which is most unusual. "
            "Check that the export did not repeat one person's grades."
        )
    survival = None
    if runs is not None and not (isinstance(runs, tuple) and not runs):
        survival = _survival(core.rows, rules, runs, measure, reading, draws, seed)
    return Agreement(
        core.alpha(level),
        level,
        core.items,
        core.assessors,
        pairs,
        core.grades.tolist(),
        core.confusion(),
        core.disputed(10),
        survival,
        rel,
        notes,
    )


def _rows(judgments: Any, reading: Reading, raters: list[str]) -> tuple[pl.DataFrame, frozenset[str]]:
    """Each assessor's one grade for each pair. A source that names no assessors is one assessor."""
    if isinstance(judgments, Mapping) and judgments and all(map(is_whole, judgments.values())):
        names, sources = list(map(str, judgments)), list(judgments.values())
    else:
        sources = several(judgments)
        names = [stem(str(each)) if is_path(each) else f"assessor {at}" for at, each in enumerate(sources, 1)]
        if len(set(map(str, filter(is_path, sources)))) < sum(map(is_path, sources)):
            raise InputError("The same file is given twice. Give one for each assessor.")
        names = [str(source) if Counter(names)[name] > 1 else name for name, source in zip(names, sources, strict=True)]
    frames, rules = [pl.DataFrame(schema=dict.fromkeys(("assessor", "model", "ruling"), pl.String))], frozenset[str]()
    for name, source in zip(names, sources, strict=True):
        table = (
            None
            if is_study(source, reading) or not (load.is_file(source) or hasattr(source, "columns"))
            else load.content(source, "judgments", reading, name)[1]
        )
        columns = (
            (raters or rater_columns(table, by_marks=len(sources) == 1))
            if isinstance(table, Table) and not table.has("assessor")
            else []
        )
        if isinstance(table, Table) and (raters or len(columns) > 1):
            if unknown := [each for each in columns if each not in table.extras]:
                raise InputError(
                    f"{table.name} has no rater column {quoted(unknown[0])}. It has {listed(table.extras, 9)}."
                )
            frame = by_rater(table, columns, reading).frame
        else:
            table = rating_table(source, reading)
            frame = table.frame
        named = pl.col("assessor").fill_null(name) if "assessor" in frame.columns else pl.lit(name)
        frames.append(
            frame.with_columns(assessor=named).select(each for each in _KEPT if each in (*frame.columns, "assessor"))
        )
        rules |= table.spelling
    rows = spelling.respelled_rows(pl.concat(frames, how="diagonal_relaxed"), rules)
    return without_repeats(rows.drop_nulls("doc").filter(pl.col("grade") >= 0), [*PAIR, "model"]), rules


def _survival(
    rows: pl.DataFrame, rules: frozenset[str], runs: Any, measure: str, reading: Reading, draws: int, seed: int
) -> Survival:
    parsed, merged = parse(str(measure)), merge("the judgments", rows)
    merged.spelling = rules
    inputs = Inputs(merged, Reading(encoding=reading.encoding, order=reading.order, chunks=reading.chunks))
    loaded = inputs.runs(runs)
    if len(loaded) < 2:
        raise InputError("To see whether the winner survives, give two runs or more.")
    rankings, merged = [inputs.joined(run).ranked for run in loaded], inputs.judgments
    values, judged = [], []
    for own in spelling.respelled_rows(rows, merged.spelling).partition_by("assessor"):
        found, grades = merged.rows_of(own), merged.grades.copy()
        grades[found] = own["grade"].to_numpy()  # a pair that this assessor skipped keeps its merged grade
        theirs = merged.regraded(grades)
        values.append([parsed(ranked.regraded(theirs)) for ranked in rankings])
        judged.append(np.bincount(merged.query[found], minlength=merged.query_count) > 0)
    means = np.array([parsed(ranked).mean() for ranked in rankings])
    wins, tau = wins_by_assessor(np.array(values), np.array(judged), means, draws, seed)
    names = [run.name for run in loaded]
    return Survival(
        parsed.label,
        draws,
        names[int(means.argmax())],
        tau,
        dict(zip(names, means.tolist(), strict=True)),
        dict(zip(names, wins.tolist(), strict=True)),
    )
