"""What should be judged next?"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl

from searchjudge.api.assessors import ANY_MODEL, people_and_models, wanted_labels
from searchjudge.api.details import described
from searchjudge.api.inputs import Inputs
from searchjudge.api.sources import rating_table, several
from searchjudge.data.arrays import Array, in_threads
from searchjudge.data.judgments import Judgments
from searchjudge.data.merging import PAIR, merge
from searchjudge.display.pools import Pooled
from searchjudge.errors import EmptyInput, InputError, counted, listed, one_of
from searchjudge.formats import load, texts, values
from searchjudge.formats.files import is_study_name, refuse_overwrite
from searchjudge.formats.options import Options, Pairs, Reading, pairs
from searchjudge.formats.write import write_pool
from searchjudge.pooling.candidates import LOOK_DEEPER, Pool
from searchjudge.pooling.strategies import STRATEGIES, choose
from searchjudge.study import people
from searchjudge.study.store import DEFAULT_SCALE, Study

BATCH = 20  # pairs that a live adaptive study chooses at a time


def parse_scale(scale: Pairs) -> dict[float, str]:
    """A grade scale from {0: "No", 1: "Yes"} or "0=No,1=Yes"."""
    given = pairs(scale, "--scale", "0=No,1=Partly,2=Yes")
    grades = values.numbers(pl.Series([grade for grade, _ in given], dtype=pl.String), "grade", lambda _: "--scale")
    if not 2 <= grades.n_unique() == len(given) <= 11 or (grades < 0).any() or grades.is_infinite().any():
        raise InputError("--scale needs 2 to 11 different grades, each 0 or more, as in 0=No,1=Partly,2=Yes.")
    return dict(sorted(zip(grades, (name for _, name in given), strict=True)))


def inputs_so_far(sources: Any, reading: Reading) -> Inputs:
    """Inputs whose judgments are None while nothing is judged yet. Any model labels are kept apart."""

    def has_grades(source: Any) -> bool:
        try:
            rows = rating_table(source, reading).frame
        except EmptyInput:
            return False
        return bool(people_and_models(rows)[0]["grade"].count())

    given = [] if sources is None or (isinstance(sources, list | tuple | dict) and not sources) else several(sources)
    return Inputs([each for each in given if has_grades(each)] or None, reading, fill_with_labels=False)


def _grades(judgments: Judgments | None, candidates: Pool) -> Array:
    return np.full(len(candidates), np.nan) if judgments is None else judgments.grades_of(candidates.pairs)


def _labels(labels: Judgments | None, candidates: Pool) -> Array | None:
    return None if labels is None else labels.grades_of(candidates.pairs)


def blind(chosen: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Query by query, and shuffled within each, so that the order gives away neither engine nor rank."""
    shuffled = chosen.with_columns(luck=np.random.default_rng(seed).random(len(chosen)))
    return shuffled.sort(pl.col("luck").first().over("query"), "luck").drop("luck")


def pool(
    runs: Any,
    output: str | os.PathLike[str] | None = None,
    *,
    depth: int | None = None,
    budget: int | None = None,
    strategy: str = "depth",
    skip: Any = None,
    queries: Any = None,
    docs: Any = None,
    scale: Pairs | None = None,
    guidelines: str | None = None,
    per_pair: int | None = None,
    seed: int = 0,
    force: bool = False,
    **options: Unpack[Options],
) -> Pooled:
    """The runs' top results, each pair once, without those in `skip`. `output` is a sheet, or a study ending in .db.

    depth: 10 by default, or 100 when "depth" or "rbp" has a budget to fill.
    queries: their text. Only these queries are pooled.
    scale, guidelines, per_pair: a study's grades, its instructions, and the judgments wanted for each pair.
    """
    one_of("--strategy", strategy, STRATEGIES)
    if any(number is not None and number < 1 for number in (depth, budget, per_pair)):
        raise InputError("--depth, --budget and --per-pair must be 1 or more.")
    if budget is None and strategy in ("maxmean", "adaptive"):
        raise InputError(f"--strategy {strategy} needs --budget: how many pairs to judge.")
    to_study = output is not None and is_study_name(output)
    if output is not None and not to_study:
        refuse_overwrite(output, force)
    depth = depth or (100 if budget and strategy in ("depth", "rbp") else 10)
    grades_named = parse_scale(scale) if scale else None
    earlier = [output] if to_study and output is not None and os.path.exists(output) and os.path.getsize(output) else []
    skipped = [] if skip is None or (isinstance(skip, list | tuple | dict) and not skip) else several(skip)
    inputs = inputs_so_far(
        earlier + [each for each in skipped if str(each) not in map(str, earlier)], Reading(**options)
    )
    loaded, notes = inputs.runs(runs), list[str]()
    if not to_study:
        load.refuse_input(output, inputs.reading)
    reach = depth * LOOK_DEEPER if to_study or strategy == "adaptive" else depth
    tops = list(in_threads(lambda run: run.top(reach), loaded))
    if queries is not None:
        tops = _only(tops, texts.queries(queries, inputs.reading)["query"], notes)
    candidates = Pool.of(tops, depth)
    if not len(candidates):
        raise InputError("The runs are empty: they hold no results to pool.")

    grades, judgments = _grades(inputs.judgments, candidates), inputs.judgments
    waiting = np.zeros(len(candidates), bool)
    for each in earlier:
        with Study(each) as study:
            waiting = _queued(study, candidates)
    labels = _labels(inputs.labels, candidates)
    first = min(budget, BATCH) if budget and to_study and strategy == "adaptive" else budget
    picks = choose(candidates, strategy, grades, waiting, first, seed, judgments.top_grade if judgments else 1, labels)
    chosen, free = blind(candidates.pairs[picks], seed), np.isnan(grades) & ~waiting
    is_live = to_study and strategy == "adaptive"
    later = min(budget or 0, int(free.sum())) - len(chosen) if is_live else 0
    shown = described(inputs, candidates.pairs if is_live else chosen, queries, docs)
    notes += inputs.notes() + _text_notes(shown, docs is not None, output is not None)
    if to_study and output is not None:
        with opened_study(output) as study, study.writing():
            if grades_named or not earlier:
                study.set_scale(grades_named or DEFAULT_SCALE)
            if per_pair:
                study.set_per_pair(per_pair)
            if guidelines is not None:
                study.configure(guidelines=guidelines)
            study.add_runs({run.name: top for run, top in zip(loaded, tops, strict=True)})
            study.add_pairs(shown)
            study.enqueue(chosen)
            pooled_to = depth if budget is None or is_live else study.setting("depth", min(depth, 10))
            study.configure(depth=max(pooled_to, study.setting("depth", 0)))
            later = study.add_budget(later)
            if is_live and inputs.reading.model_labels is not None:
                _keep_labels(study, inputs)
        if later and skipped:
            notes.append(
                f"Later choices know only the study. Before judging, convert the skipped grades into {output}."
            )
    elif output is not None:
        notes += write_pool(shown, output, list(grades_named or DEFAULT_SCALE), force)
    shown = chosen.join(shown, PAIR, "left", maintain_order="left")
    return Pooled(shown, len(candidates), int((~free).sum()), later, depth, output and str(output), notes)


def _keep_labels(study: Study, inputs: Inputs) -> None:
    """Later choices need the labels. The study's own are kept by name, since there may be more by then."""
    wanted = inputs.reading.model_labels
    is_own = wanted is True or (isinstance(wanted, str) and (wanted in study.prompts() or not os.path.exists(wanted)))
    study.configure(model_labels=wanted if is_own else None)
    if not is_own:
        study.set_hints(wanted_labels(pl.DataFrame(), inputs.reading, study.path))


def _only(tops: list[pl.DataFrame], queries: pl.Series, notes: list[str]) -> list[pl.DataFrame]:
    answered = pl.concat(top["query"].unique(maintain_order=True) for top in tops).unique(maintain_order=True)
    left_out = answered.filter(~answered.is_in(queries.implode()))
    if len(left_out) == len(answered):
        raise InputError(
            f"The runs and --queries have no query in common: {listed(answered)} and {listed(queries)}. "
            "Use the same ids in both."
        )
    if len(left_out):
        notes.append(f"Left out {counted(len(left_out), 'query')} that --queries does not list ({listed(left_out)}).")
    return [top.filter(pl.col("query").is_in(queries.implode())) for top in tops]


def _text_notes(shown: pl.DataFrame, docs_given: bool, to_judge: bool) -> list[str]:
    bare = shown.filter(
        pl.all_horizontal(pl.col("title", "text", "url").is_null()), ~pl.col("doc").str.contains("^https?://")
    )
    if bare.is_empty() or not (docs_given or to_judge):
        return []
    advice = f" ({listed(bare['doc'])}). Check the ids in --docs." if docs_given else ". --docs FILE attaches it."
    return [f"There is no document text for {len(bare):,} of {counted(len(shown), 'pair')}{advice}"]


def _queued(study: Study, candidates: Pool) -> Array:
    found = candidates.pairs.join(study.pairs(), PAIR, "left", maintain_order="left")
    return found["queued"].fill_null(False).to_numpy()


@contextmanager
def opened_study(path: str | os.PathLike[str]) -> Iterator[Study]:
    """The study, which is made if need be, and removed again if making it fails."""
    is_new = not os.path.exists(path)
    try:
        with Study(path, create=True) as study:
            yield study
    except BaseException:
        if is_new:
            Path(path).unlink(missing_ok=True)
        raise


def top_up(study: Study) -> list[str]:
    """Spend some of an adaptive study's budget, going by the grades so far. Returns notes for the lead."""
    budget = seed = study.setting("budget", 0)
    candidates = Pool.of(list(study.runs().values()), study.setting("depth"))
    stored = candidates.pairs.join(study.pairs(), PAIR, "left", maintain_order="left")
    grades = _grades(inputs_so_far(study.path, Reading()).judgments, candidates)
    labels, notes = stored["hint"].to_numpy(), []
    if wanted := study.setting("model_labels"):
        try:
            labels = _named_labels(study, wanted).grades_of(candidates.pairs)
        except InputError as error:
            notes.append(f"Pairs are chosen without the model's labels. {error}")
    size = min(budget, max(BATCH, 5 * len(people.everyone(study)), len(candidates) // 500))
    taken = stored["queued"].fill_null(True).to_numpy()
    picks = choose(candidates, "adaptive", grades, taken, size, seed, max(study.scale), labels)
    with study.writing():
        added = study.enqueue(blind(candidates.pairs[picks], seed))
        study.add_budget(-added if len(picks) == size else -budget)
        study.configure(running_short=False)
    return notes


def _named_labels(study: Study, wanted: str | bool) -> Judgments:
    """One model's labels in the study. Format 1 could also name a file, which is looked for beside the study."""
    if wanted not in (True, ANY_MODEL, *study.prompts()):
        return merge("the model labels", rating_table(study.file.parent / str(wanted), Reading()).frame)
    held = people_and_models(study.ratings())[1]
    return merge("the model labels", wanted_labels(held, Reading(model_labels=wanted), study.path))
