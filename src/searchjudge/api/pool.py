"""What should be judged next?"""

import os
from dataclasses import dataclass
from typing import Unpack

import polars as pl

from searchjudge.api.calls import public
from searchjudge.api.keywords import Input, Keyed, ReadingOptions
from searchjudge.api.shown import Summary
from searchjudge.choices import Strategy
from searchjudge.data.headers import WRITTEN
from searchjudge.disk import FilePath, text_of
from searchjudge.errors import InputError, at_least, counted, note
from searchjudge.formats.files import is_path, is_study_name
from searchjudge.formats.options import Options, Pairs, Reading
from searchjudge.formats.write import check_sheet_name, write_pool
from searchjudge.inputs import drift
from searchjudge.inputs.dataset import read_dataset
from searchjudge.inputs.given import Loaded, is_nothing, several
from searchjudge.inputs.loading import with_runs
from searchjudge.inputs.outputs import guard
from searchjudge.judging.planning import Plan, Request, on_missing_text, plan
from searchjudge.judging.queueing import Terms, enqueue
from searchjudge.judging.studies import exists, parse_scale
from searchjudge.study.store import DEFAULT_SCALE


@dataclass(frozen=True, eq=False, repr=False)
class Pooled(Summary, Loaded):
    """The chosen `pairs`: query_id and doc_id, with the `query` and whatever other text is known.

    >>> pooled = sj.pool("examples/two-engines.csv", depth=1)
    >>> len(pooled), pooled.pairs.columns[:2]
    (4, ['query_id', 'doc_id'])
    """

    pairs: pl.DataFrame

    def __len__(self) -> int:
        return len(self.pairs)

    def __searchjudge_input__(self) -> pl.DataFrame:
        return self.pairs


@public
def pool(
    runs: Input,
    output: FilePath | None = None,
    *,
    depth: int | None = None,
    budget: int | None = None,
    strategy: Strategy = "depth",
    skip: Input | None = None,
    rejudge: bool = False,
    queries: Keyed | None = None,
    docs: Keyed | None = None,
    scale: Pairs | None = None,
    guidelines: str | os.PathLike[str] | None = None,
    per_pair: int | None = None,
    seed: int = 0,
    force: bool = False,
    **options: Unpack[ReadingOptions],
) -> Pooled:
    """Choose the runs' top results for judging, each pair once.

    runs: as for `evaluate`.
    output: a sheet to fill in, or a study (.db) to make or add to.
    depth: how far down each run to look: 10, or 100 where "depth" or "rbp" has a budget to fill.
    budget: the most pairs to choose.
    strategy: which pairs a budget goes to.
    skip: what is judged already.
    rejudge: also offer skipped pairs whose title or text has changed. In the sheet, their new grades are rulings.
    queries: their text. Only these queries are pooled.
    docs: the documents' text.
    scale: the grades and their names, as {0: "No", 1: "Yes"}. By default 0 to 3.
    guidelines: a study's instructions, as text or as a `Path` to it.
    per_pair: the judgments that a study wants for each pair.
    seed: for the order of the pairs.
    force: overwrite a sheet.
    options: see `ReadingOptions`.

    >>> sj.pool({"q": ["a", "b", "c"]}, "pool.csv", depth=2, skip={"q": {"a": 1}}).pairs["doc_id"].to_list()
    ['b']
    """
    study, sheet = (output, None) if output is not None and is_study_name(output) else (None, output)
    request, reading = Request.checked(strategy, depth, budget, seed, study), Reading(Options(**options))
    at_least(1, per_pair=per_pair)
    if rejudge and study is not None:
        problem = (
            "needs a sheet as its output, since a study keeps the text that its assessors saw. Skip the study, and "
            "convert the filled sheet into it."
        )
        raise InputError(problem, subject="rejudge")
    terms = Terms(parse_scale(scale) if scale else None, text_of(guidelines), per_pair)
    if sheet is not None:
        check_sheet_name(sheet)
        guard(sheet, [runs, skip, queries, docs, guidelines], reading.options, force=force)

    dataset = read_dataset(_judged(skip, study), reading, queries=queries, docs=docs, so_far=True)
    inputs = with_runs(dataset, runs, reading)
    drift.check_queries(inputs.dataset, inputs.runs, in_studies=False)
    changed = drift.changed_pairs(inputs.dataset, inputs.runs, reading)
    planned = plan(inputs, request, changed if rejudge else changed.clear())
    later, notes = 0, inputs.run_notes() + planned.notes + ([] if rejudge else drift.on_changed(changed))
    if output is not None or docs is not None:
        notes += on_missing_text(planned.stored if request.is_live else planned.chosen, has_collection=docs is not None)
    if study is None and (guidelines is not None or per_pair is not None):
        notes.append(note("left_out", "Guidelines, and a number of judgments for each pair, are kept only by a study."))
    if study is not None:
        later, changes = enqueue(study, planned, request, terms, inputs)
        notes += changes
    if sheet is not None:
        notes += write_pool(planned.chosen, sheet, list(terms.scale or DEFAULT_SCALE))
    figures = {
        "pairs": len(planned.chosen),
        "pool": planned.size,
        "known": planned.known,
        "later": later,
        "depth": request.depth,
    }
    return Pooled(
        _message(planned, request.depth, later, output),
        {"output": output and os.fspath(output), **figures},
        planned.chosen.rename(WRITTEN, strict=False),
        notes=notes,
    )


def _judged(skip: Input | None, study: FilePath | None) -> list[object]:
    """What counts as judged: the study that is added to, and all that is skipped."""
    skipped = [] if is_nothing(skip) or (isinstance(skip, dict) and not skip) else several(skip)
    if study is None or not exists(study):
        return skipped
    return [study, *(each for each in skipped if not is_path(each) or os.fspath(each) != os.fspath(study))]


def _message(planned: Plan, depth: int, later: int, output: FilePath | None) -> str:
    chosen = f"{counted(len(planned.chosen), 'pair')} for {counted(planned.chosen['query'].n_unique(), 'query')}"
    said = f"Pooled {chosen}." if output is None else f"Wrote {chosen} to {output}."
    said += f" The runs' top {depth} hold {planned.size:,}"
    said += f", of which {planned.known:,} are judged or waiting already." if planned.known else "."
    return f"{said} {later:,} more will be chosen as people judge." if later else said
