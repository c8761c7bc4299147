"""trec_eval's measure names and output, over our one set of measures."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from searchjudge.data.judgments import Judgments
from searchjudge.data.runs import Run
from searchjudge.errors import InputError, Note, counted, listed, note, quoted, remedy, suggestion
from searchjudge.evaluation.matching import matched
from searchjudge.evaluation.notes import on_repeats
from searchjudge.measures.names import dotted_parameters, find
from searchjudge.measures.registry import Measure
from searchjudge.ranking.hits import Ranked

_CUTOFFS = "5,10,15,20,30,100,200,500,1000"
_FAMILIES = {  # measures that print a line for each of these parameters
    "iprec_at_recall": "0,.1,.2,.3,.4,.5,.6,.7,.8,.9,1",
    "Rprec_mult": ".2,.4,.6,.8,1,1.2,1.4,1.6,1.8,2",
    "success": "1,5,10",
    "unj": "5,10,20",
} | dict.fromkeys(["P", "recall", "ndcg_cut", "map_cut", "relative_P"], _CUTOFFS)
_ORDER = """
    runid num_q num_ret num_rel num_rel_ret map gm_map Rprec bpref recip_rank iprec_at_recall P relstring recall infAP
    gm_bpref Rprec_mult utility 11pt_avg binG G dcg ideal_dcg ndcg ndcg_rel Rndcg ndcg_cut map_cut relative_P success
    set_P set_relative_P set_recall set_map set_F num_nonrel_judged_ret yaap rbp rbp_resid unj
""".split()
_SETS = {
    "official": _ORDER[:12],
    "set": [*_ORDER[:5], "utility", "set_P", "set_recall", "set_relative_P", "set_map", "set_F"],
    "all_trec": [name for name in _ORDER if name not in ("dcg", "ideal_dcg", "yaap")],
}
_NEW_IN_10 = ("dcg", "ideal_dcg", "rbp", "rbp_resid", "unj")
_SUMMARY_ONLY = ("num_q", "gm_map", "gm_bpref")
_WITH_PARAMETERS = (
    *_FAMILIES,
    *"relstring utility 11pt_avg G dcg ideal_dcg ndcg ndcg_rel Rndcg set_F rbp rbp_resid".split(),
)
_BLANK_IF_MISSING = ("num_ret", "utility", "rbp_resid")
_NO_THRESHOLD = ("num_ret", "dcg", "ideal_dcg", "ndcg", "ndcg_cut", "rbp")
_PRESETS: dict[str, dict[str, Any]] = {"rbp": {"p": 0.9, "scale": "query"}, "rbp_resid": {"p": 0.9, "tail": False}}


def requested_measures(names: Sequence[str], version: int) -> dict[str, list[str]]:
    """Each measure asked for, in the order of printing, with each text of parameters given for it."""
    known = [name for name in _ORDER if version == 10 or name not in _NEW_IN_10]
    asked: dict[str, list[str]] = {}
    for text in names or ["official"]:
        name, _, parameters = text.partition(".")
        if "prefs" in name or name.endswith("jg"):
            raise InputError(
                f"{name} needs preference or judge-group judgments, which searchjudge does not read. "
                "Use trec_eval for it.",
                kind="option",
            )
        if name not in known and name not in _SETS:
            raise InputError(
                f"trec_eval {version} has no measure {quoted(name)}.{suggestion(name, [*known, *_SETS])}", kind="option"
            )
        for each in _SETS.get(name, [name]):
            texts = asked.setdefault(each, [])
            if parameters and each in _WITH_PARAMETERS:
                texts.append(parameters)
    return {name: list(dict.fromkeys(asked[name])) for name in known if name in asked}


def _measures(name: str, texts: list[str], settings: dict[str, Any]) -> Iterator[Measure]:
    definition = find(name)
    shared = {key: value for key, value in settings.items() if key in definition.defaults} | _PRESETS.get(name, {})
    if name in _NO_THRESHOLD:
        del shared["rel"]
    if name not in _FAMILIES:
        for text in texts or [""]:
            own = dotted_parameters(definition, text) if text else {}
            yield Measure.of(definition, shared | own, f"{name}_{text}" if text else name)
        return
    for value in sorted(
        {_number(each, name, whole=definition.at == "k") for each in (",".join(texts) or _FAMILIES[name]).split(",")}
    ):
        label = f"{name}_{value}" if definition.at == "k" else f"{name}_{value:.2f}"
        yield Measure.of(definition, shared | {definition.at: value}, label)


def _number(text: str, name: str, *, whole: bool) -> Any:
    if not re.fullmatch(r"\d+\.?\d*|\.\d+", text):
        raise InputError(f"{name}: the parameter {quoted(text)} is not a number.", kind="option")
    return int(float(text)) if whole else float(text)


def _grade_strings(ranked: Ranked, length: int) -> list[str]:
    top = ranked.top(length)
    marks = np.full((len(top.retrieved), max(top.retrieved.max(), 1)), ord("-"), np.uint8)
    marks[top.query, top.rank - 1] = np.select([top.grade < 0, top.grade > 9], [ord("."), ord(">")], 48 + top.grade)
    return [row[:count].tobytes().decode() for row, count in zip(marks, top.retrieved, strict=True)]


@dataclass(frozen=True)
class Flags:
    """trec_eval's -q, -c, -n, -l, -M, -J and -N, and the version to follow."""

    per_query: bool
    complete: bool
    summary: bool
    level: int
    depth: int | None
    judged_only: bool
    collection_size: int
    version: int


def printout(
    judgments: Judgments, run: Run, tag: str, requested: dict[str, list[str]], flags: Flags
) -> tuple[str, list[Note]]:
    """What trec_eval would print, and what it would have kept quiet about."""
    joined = matched(judgments, run)
    answered, queries = joined.ranked.retrieved > 0, judgments.queries
    if not answered.all() and not flags.complete and flags.version == 10:
        raise InputError(
            f"{run.name} has no results for {counted(int((~answered).sum()), 'judged query')} "
            f"({listed(queries.filter(~answered))}).",
            remedy("To score them 0", complete=True),
            remedy("To leave them out", version=9),
            kind="missing",
        )
    order = queries.arg_sort().to_numpy()
    counting = order if flags.complete else order[answered[order]]
    listing = order if flags.version == 10 else order[answered[order]]
    ranked = joined.ranked.top(flags.depth).condensed() if flags.judged_only else joined.ranked.top(flags.depth)
    padded = ranked.top(ranked.retrieved)  # version 10 scores a missing query as one unjudged result
    padded.retrieved = np.where(answered | flags.judged_only, ranked.retrieved, 1)

    settings = {"rel": flags.level, "n": flags.collection_size, "rounding": f"trec{flags.version}"}
    columns: list[tuple[str, list[Any]]] = []  # a line's template, with a NUL for the query, and each query's value
    totals = []
    for name, texts in requested.items():
        if name == "runid":
            totals.append(f"{name:<22}\tall\t{tag}\n")
        elif name == "relstring" and flags.per_query:
            for text in texts or [""]:
                strings, label = (
                    _grade_strings(ranked, _number(text or "10", name, whole=True)),
                    f"{name}_{text}" if text else name,
                )
                columns.append((f"{label:<22}\t\0\t'%s'\n", [strings[at] for at in listing]))
        elif name != "relstring":
            for measure in _measures(name, texts, settings):
                values = measure(padded)
                values = np.where(answered, values, 0) if _is_blank_if_missing(name, measure, flags) else values
                form = "%d" if measure.definition.summary == "sum" else "%6.4f"
                label = f"{measure.label:<22}".replace("%", "%%")
                totals.append(f"{label}\tall\t{form}\n" % measure.column.summarise(values[counting]))
                if flags.per_query and name not in _SUMMARY_ONLY:
                    columns.append((f"{label}\t\0\t{form}\n", values[listing].tolist()))
    template = "".join(line for line, _ in columns)
    rows = zip(queries.gather(listing), zip(*(values for _, values in columns), strict=True), strict=False)
    lines = [(template % row).replace("\0", query) for query, row in rows]
    notes = [on_repeats(run.name, joined.repeats)] if joined.repeats else []
    if (judgments.grades % 1).any():
        notes.append(note("assumption", "Fractional grades are kept, where trec_eval cuts them to whole numbers."))
    return "".join(lines + totals if flags.summary else lines), notes


def _is_blank_if_missing(name: str, measure: Measure, flags: Flags) -> bool:
    if flags.version == 9:
        return name not in ("num_q", "num_rel")
    return measure.label in _BLANK_IF_MISSING or name == "unj"
