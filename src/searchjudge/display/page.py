"""The report: one HTML file with no script, whose size does not grow with the number of queries."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from matplotlib.figure import Figure

from searchjudge.display import plots
from searchjudge.display.comparisons import Comparison
from searchjudge.display.curves import Curves
from searchjudge.display.evidence import Evidence, short
from searchjudge.display.ranks import RankTable
from searchjudge.display.views import Part, View, as_html, percent, shown, span
from searchjudge.errors import counted
from searchjudge.measures.coverage import judged_share
from searchjudge.measures.interpolated import LEVELS
from searchjudge.ranking.hits import Ranked
from searchjudge.statistics.paired import standard_error, t_quantile, within_range
from searchjudge.statistics.verdicts import Verdict

DIGITS = 3
SMALL = 500  # a study with no more results than this gets its tables by rank
QUERIES_SHOWN = 8  # in each direction


def page(
    title: str,
    evidence: Evidence,
    rankings: Mapping[str, Ranked],
    comparison: Comparison | None,
    pooled: bool,
    notes: Sequence[str],
) -> str:
    measure, count = next(iter(evidence.values)), evidence.judgments.query_count
    hits = {name: ranked.relevant() for name, ranked in rankings.items()}
    small = sum(int(ranked.retrieved.sum()) for ranked in rankings.values()) <= SMALL and count <= 20
    curves = Curves(hits, LEVELS, None, [])
    limits = {label: _limits(values) for label, values in evidence.values.items()}
    means = [
        [
            name,
            *(
                f"{shown(values[at].mean(), DIGITS)} ({span(limits[label][at], DIGITS, False)})"
                for label, values in evidence.values.items()
            ),
        ]
        for at, name in enumerate(evidence.names)
    ]
    coverage = [
        [
            name,
            *(percent(judged_share(ranked, k).mean()) for k in (5, 10, 20)),
            f"{np.count_nonzero(ranked.retrieved):,}",
        ]
        for name, ranked in rankings.items()
    ]
    leading = sorted((each for each in comparison or () if each.measure == measure), key=lambda each: -each.difference)
    leading = leading if len(leading) <= 4 else [*leading[:3], leading[-1]]
    changes = {
        f"{each.candidate} minus {each.baseline}": evidence.of(each.candidate, measure)
        - evidence.of(each.baseline, measure)
        for each in leading
    }
    alone = f"{evidence.names[0]} scores {shown(evidence.values[measure].mean(), DIGITS)} on {measure}."
    environment = Environment(loader=PackageLoader("searchjudge.display"), autoescape=True, trim_blocks=True)
    environment.filters |= {"table": _table, "image": _image}
    return environment.get_template("report.html").render(
        title=title,
        subject=f"{counted(len(rankings), 'run')} on {counted(count, 'judged query')}",
        measure=measure,
        verdicts=comparison.headline(DIGITS) if comparison else [alone],
        comparisons=comparison.detail_views(DIGITS) if comparison else [],
        how=comparison and comparison.how(),
        notes=[*notes[:30], *[f"There are {len(notes) - 30} more notes."] * (len(notes) > 30)],
        means=View(
            "",
            ["run", *evidence.values],
            means,
            caption="Each mean with its 95% interval over queries. To compare runs, use the paired intervals.",
        ),
        means_figure=plots.means(evidence.names, evidence.values[measure].mean(axis=1), limits[measure], measure),
        curves_figure=plots.curves(curves, "all" if small else "mean"),
        curves=curves.parts(2) if len(rankings) <= 8 else [],
        changes_figure=changes and plots.differences(changes, measure),
        changes_cut=comparison and len(rankings) > 5,
        coverage=View(
            "",
            ["run", "top 5", "top 10", "top 20", "queries answered"],
            coverage,
            caption="The share of results that have a grade.",
        ),
        side_by_side=_side_by_side(evidence, leading[0], small) if leading else [],
        by_rank=RankTable(hits, None, pooled, []).parts(2) if small else [],
    )


def _limits(values: np.ndarray) -> np.ndarray:
    reach = t_quantile(values.shape[1] - 1, 0.975) * standard_error(values)
    reach = reach if values.shape[1] > 1 else np.ones(len(values))  # one query says nothing of the others
    limits = values.mean(axis=1)[:, None] + np.outer(reach, [-1, 1])
    return within_range(limits, values)


def _side_by_side(evidence: Evidence, pair: Verdict, every_query: bool) -> list[dict[str, Any]]:
    names, judgments = (pair.baseline, pair.candidate), evidence.judgments
    queries = judgments.queries if every_query else evidence.moved(*names, pair.measure, QUERIES_SHOWN)["query"]
    documents, found = evidence.documents(*names, queries), []
    for query, place in zip(queries, judgments.place_of(queries), strict=True):
        own = documents.filter(pl.col("query") == query)
        sides = [
            {
                "name": name,
                "value": shown(evidence.of(name, pair.measure)[place], DIGITS),
                "results": [
                    row | {"doc": short(row["doc"], 200), "title": short(row["title"] or row["text"], 140)}
                    for row in own.drop_nulls(rank).sort(rank).iter_rows(named=True)
                ],
            }
            for name, rank in zip(names, ("was", "now"), strict=True)
        ]
        found.append({"query": short(query, 200), "text": short(own["query_text"].first(), 300), "sides": sides})  # type: ignore[arg-type]
    return found


def _table(part: Part) -> Markup:
    return Markup(as_html(part))


def _image(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(plots.image(figure, "svg", text_as_text=True)[0]).decode()
