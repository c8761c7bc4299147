"""trec_eval's measure names and output, over our one set of measures."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from searchjudge.api.inputs import Inputs
from searchjudge.data.arrays import Array
from searchjudge.errors import InputError, counted, listed, one_of, quoted, suggestion
from searchjudge.formats.options import Reading
from searchjudge.formats.record_runs import RecordRun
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


@dataclass
class Printed:
    """What trec_eval would print, and what it would have kept quiet about."""

    text: str
    notes: list[str]

    def __repr__(self) -> str:
        return self.text


def _requested(names: Sequence[str], version: int) -> dict[str, list[str]]:
    """Each measure asked for, in the order of printing, with each text of parameters given for it."""
    known = [name for name in _ORDER if version == 10 or name not in _NEW_IN_10]
    asked: dict[str, list[str]] = {}
    for text in names or ["official"]:
        name, _, parameters = text.partition(".")
        if "prefs" in name or name.endswith("jg"):
            raise InputError(
                f"{name} needs preference or judge-group judgments, which searchjudge does not read. "
                "Use trec_eval for it."
            )
        if name not in known and name not in _SETS:
            raise InputError(f"trec_eval {version} has no measure {quoted(name)}.{suggestion(name, [*known, *_SETS])}")
        for each in _SETS.get(name, [name]):
            asked.setdefault(each, []).extend([parameters] if parameters and each in _WITH_PARAMETERS else [])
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
        {_number(each, name, definition.at == "k") for each in (",".join(texts) or _FAMILIES[name]).split(",")}
    ):
        label = f"{name}_{value}" if definition.at == "k" else f"{name}_{value:.2f}"
        yield Measure.of(definition, shared | {definition.at: value}, label)


def _number(text: str, name: str, whole: bool) -> Any:
    if not re.fullmatch(r"\d+\.?\d*|\.\d+", text):
        raise InputError(f"-m {name}: the parameter {quoted(text)} is not a number.")
    return int(float(text)) if whole else float(text)


def _grade_strings(ranked: Ranked, length: int) -> list[str]:
    top = ranked.top(length)
    marks = np.full((len(top.retrieved), max(top.retrieved.max(), 1)), ord("-"), np.uint8)
    marks[top.query, top.rank - 1] = np.select([top.grade < 0, top.grade > 9], [ord("."), ord(">")], 48 + top.grade)
    return [row[:count].tobytes().decode() for row, count in zip(marks, top.retrieved, strict=True)]


def trec_eval(
    judgments: Any,
    run: Any,
    measures: Sequence[str] = (),
    *,
    per_query: bool = False,
    complete: bool = False,
    summary: bool = True,
    level: int = 1,
    depth: int | None = None,
    judged_only: bool = False,
    collection_size: int = 0,
    version: int = 10,
    encoding: Any = None,
) -> Printed:
    """trec_eval's output, byte for byte. The keywords stand for its flags -m, -q, -c, -n, -l, -M, -J and -N."""
    one_of("The version", str(version), ("9", "10"))
    requested = _requested([measures] if isinstance(measures, str) else measures, version)
    settings = {"rel": level, "n": collection_size, "rounding": f"trec{version}"}
    inputs = Inputs(judgments, Reading(encoding=encoding, single_precision=version == 9, scores_decide=True))
    loaded, *others = inputs.runs(run)
    if others:
        raise InputError(f"trec-eval takes one run, but there are {len(others) + 1}. Use `searchjudge eval`.")
    joined = inputs.joined(loaded)
    ranked, queries = joined.ranked, inputs.judgments.queries
    answered = ranked.retrieved > 0
    if not answered.all() and not complete and version == 10:
        raise InputError(
            f"{loaded.name} has no results for {counted(int((~answered).sum()), 'judged query')} "
            f"({listed(queries.filter(~answered))}). Pass -c to score them 0, or --as 9 to leave them out."
        )
    order = queries.arg_sort().to_numpy()
    counting = order if complete else order[answered[order]]
    listing = order if version == 10 else order[answered[order]]
    ranked = ranked.top(depth).condensed() if judged_only else ranked.top(depth)
    padded = ranked.top(ranked.retrieved)  # version 10 scores a missing query as one unjudged result
    padded.retrieved = np.where(answered | judged_only, ranked.retrieved, 1)

    columns: list[tuple[str, list[Any]]] = []
    totals = []
    for name, texts in requested.items():
        if name == "runid":
            totals.append(f"{name:<22}\tall\t{loaded.last_tag() if isinstance(loaded, RecordRun) else loaded.name}\n")
        elif name == "relstring":
            for text in (texts or [""]) * per_query:
                strings = _grade_strings(ranked, _number(text or "10", name, True))
                columns.append((f"{name + '_' * bool(text) + text:<22}\t\0\t'%s'\n", [strings[at] for at in listing]))
        else:
            for measure in _measures(name, texts, settings):
                values: Array = measure(padded)
                blank = (
                    name not in ("num_q", "num_rel")
                    if version == 9
                    else measure.label in _BLANK_IF_MISSING or name == "unj"
                )
                values = np.where(answered, values, 0) if blank else values
                form = "%d" if measure.definition.summary == "sum" else "%6.4f"
                label = f"{measure.label:<22}".replace("%", "%%")
                totals.append(f"{label}\tall\t{form}\n" % measure.summarise(values[counting]))
                if per_query and name not in _SUMMARY_ONLY:
                    columns.append((f"{label}\t\0\t{form}\n", values[listing].tolist()))
    template = "".join(line for line, _ in columns)
    rows = zip(queries.gather(listing), zip(*(values for _, values in columns), strict=True), strict=False)
    text = "".join([(template % row).replace("\0", query) for query, row in rows] + totals * summary)
    repeats = [f"{loaded.name}: dropped {counted(joined.repeats, 'duplicate result')}."] * bool(joined.repeats)
    fractions = bool((inputs.judgments.grades % 1).any())
    return Printed(
        text, repeats + ["Fractional grades are kept, where trec_eval cuts them to whole numbers."] * fractions
    )
