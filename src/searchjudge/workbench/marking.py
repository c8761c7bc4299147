"""One query: its rankings side by side, the working of its scores, and grading in place."""

from dataclasses import replace
from typing import Any

import polars as pl

from searchjudge.data.evidence import ChunkRun
from searchjudge.data.runs import Run, TableRun
from searchjudge.errors import PYTHON, EmptyInput, InputError, one_of, quoted
from searchjudge.evaluation.contest import Contest
from searchjudge.evaluation.explaining import explanation_of
from searchjudge.evaluation.particulars import rankings_in
from searchjudge.evaluation.reporting import passages_of, relevant_from
from searchjudge.evaluation.scores import checked_cutoffs, curves_of, table_of
from searchjudge.evaluation.scoring import hits_of
from searchjudge.formats.options import Reading
from searchjudge.inputs.evidence import placed_chunks
from searchjudge.measures.interpolated import LEVELS
from searchjudge.measures.names import parse
from searchjudge.render import charts, explanations, query_data
from searchjudge.render.page import DIGITS, fragment
from searchjudge.render.points import MOST_LINES
from searchjudge.render.ranks import table_parts
from searchjudge.render.results_page import USUAL_CUTOFFS
from searchjudge.render.views import shown
from searchjudge.study import answers, pictures, queries
from searchjudge.study.answers import Answer
from searchjudge.study.store import PAIRS, Store, unused
from searchjudge.workbench.bench import Bench, Setup, grades_for
from searchjudge.workbench.screens import brief

EVERY_RANK = 30  # lists of up to this length are shown whole


def _contest(bench: Bench, query: str, *, is_trial: bool) -> tuple[Contest, list[Run]]:
    """Of this query alone, so that it costs the same in any study; and the whole runs, which have the text."""
    study, setup, wanted = bench.study, Setup.of(bench.study), pl.Series([query])
    most = MOST_LINES if not is_trial else len(queries.listed(study, [query]))  # the baseline, if it was asked this
    whole = bench.runs(setup.names[:most])
    trial = pl.DataFrame(study.setting("trial") if is_trial else None, infer_schema_length=None)
    live = (
        [TableRun.ranked(unused("Live", setup.names), trial.cast({"doc": pl.String}))]
        if is_trial and len(trial)
        else []
    )
    if not whole and not live:
        raise EmptyInput("There are no results to mark yet.")
    if bench.has_evidence:
        scored = bench.scored().contest
        gold = scored.judgments.only(wanted).with_queries(wanted)
        chunks = [run.only(wanted) for run in scored.runs[:most] if isinstance(run, ChunkRun)]
        chunks += [placed_chunks(run, scored.judgments, None, Reading()) for run in live]
        return Contest(gold, chunks, scored.measures, unjudged="auto"), whole
    runs = [*(TableRun.ranked(run.name, run.top_of(wanted, None, copies=True).drop("score")) for run in whole), *live]
    for run in runs:
        run.spelling = frozenset(["exact"])
    return Contest(grades_for(study, [query]), runs, bench.measures(setup), unjudged="irrelevant"), whole


def _values(contest: Contest, place: int) -> list[dict[str, Any]]:
    return [
        {"label": label, "values": [shown(each, DIGITS) for each in values[:MOST_LINES, place]]}
        for label, values in contest.values.items()
    ]


def screen(bench: Bench, query: str, depth: int | None, *, is_trial: bool) -> dict[str, Any]:
    study, (contest, whole) = bench.study, _contest(bench, query, is_trial=is_trial)
    longest, rel = max(int(run.retrieved[0]) for run in contest.measured), relevant_from(contest.measures)
    depth = depth or max(contest.depth, 0 if is_trial else bench.typed_depth(Setup.of(study)) or 0)
    rows = rankings_in(contest, dict.fromkeys(contest.names, contest.judgments.queries), depth, copies=True)
    passages = passages_of(contest, contest.names, contest.judgments.queries)
    rows = bench.described(rows.drop("title"), whole) if passages is None else rows
    ranking = query_data.rankings(rows, contest.names, passages).get(
        query, {"docs": [], "lists": [[] for _ in contest.names]}
    )
    hosts = {pictures.host_of(doc.get("image")) for doc in ranking["docs"]}
    known = next(queries.listed(study, [query]).iter_rows(named=True), None)
    return {
        "id": query,
        "text": known and known["query_text"],
        "need": known and known["need"],
        "isEvidence": passages is not None,
        "isListed": known is not None,
        "runs": contest.names,
        "ranking": ranking | {"docs": pictures.screened(study, ranking["docs"])},
        "depth": depth,
        "longest": longest,
        "rel": rel,
        "pool": int(contest.judgments.total(rel)[0]),
        "measures": _values(contest, 0),
        "blockedHosts": sorted(filter(None, hosts - set(pictures.hosts(study)))),
        "html": ""
        if is_trial or passages is not None
        else _by_rank(contest, rel, checked_cutoffs(Setup.of(study).preferences.cutoffs), longest),
    }


def _by_rank(contest: Contest, rel: float, cutoffs: list[int] | None, longest: int) -> str:
    judgments, hits = contest.judgments, hits_of(contest.measured, rel)
    if not judgments.total(rel)[0]:
        return ""
    curves, query = curves_of(judgments, hits, list(LEVELS), cutoffs), judgments.queries[0]
    table = table_of(judgments, hits, cutoffs or (None if longest <= EVERY_RANK else USUAL_CUTOFFS))
    tables = [
        replace(view, headers=["k", *contest.names]) for view in table_parts(table, 2)[:2] if not isinstance(view, str)
    ]
    figures = charts.query_curves(curves, contest.names, query, "This query")
    return fragment("query.html", charts=figures, legend=contest.names, tables=tables)


def working(bench: Bench, query: str, name: str, label: str, *, is_trial: bool) -> str:
    contest = _contest(bench, query, is_trial=is_trial)[0]
    runs = [run for run in contest.runs if run.name == name] or bench.runs(
        [one_of("run", name, Setup.of(bench.study).names)]
    )
    result = explanation_of(contest.judgments, runs, parse(label), query)
    said = [
        part if isinstance(part, str) else replace(part, title="")
        for part in explanations.parts(result, DIGITS, PYTHON)
    ]
    return fragment("query.html", charts=[], tables=[said[-1], *said[:-2]])  # the last sentence lists its parameters


def mark(bench: Bench, writer: Store, lead: int, query: str, doc: str, answer: Answer) -> dict[str, Any]:
    """Record a grade, with the text that it was given for. The reply has the new scores if those are quick to get."""
    if bench.has_evidence:
        raise InputError("The gold is evidence, so chunks take no grades.")
    find = f"SELECT pairs.id FROM {PAIRS} WHERE name = ? AND doc = ?"
    if writer.value(find, query, doc) is None:
        whole, wanted = bench.runs(Setup.of(bench.study).names), pl.Series([query])
        if not any(doc in run.top_of(wanted, None)["doc"] for run in whole):
            raise InputError(f"No run has {quoted(doc)} for the query {quoted(query)} any more.")
        writer.add_pairs(bench.described(pl.DataFrame({"query": query, "doc": doc}), whole))
    counts = answers.record_in_sight(writer, lead, replace(answer, pair=writer.value(find, query, doc)))
    if (scored := bench.updated()) is None:
        return {"counts": counts}
    place = scored.contest.judgments.query_places.get(query)
    return {
        "counts": counts,
        "brief": brief(scored.overview),
        "measures": None if place is None else _values(scored.contest, place),
    }
