"""Putting pairs into a study's queue: as planned, and then as an adaptive study's grades come in."""

from dataclasses import dataclass

import polars as pl

from searchjudge.data.merging import PAIR
from searchjudge.disk import FilePath
from searchjudge.errors import InputError, Note, counted, listed, note, remedy
from searchjudge.formats.options import Options, Reading
from searchjudge.inputs.dataset import read_dataset
from searchjudge.inputs.loading import Inputs
from searchjudge.inputs.ratings import names_a_model
from searchjudge.judging.planning import BATCH, Plan, Request
from searchjudge.judging.studies import blind, changing, exists
from searchjudge.pooling.candidates import Pool
from searchjudge.pooling.strategies import choose
from searchjudge.study import people, shelf
from searchjudge.study.store import DEFAULT_SCALE, Store


@dataclass(frozen=True)
class Terms:
    """How a study is to be judged. None leaves a setting as it is."""

    scale: dict[float, str] | None
    guidelines: str | None
    per_pair: int | None


def enqueue(path: FilePath, plan: Plan, request: Request, terms: Terms, inputs: Inputs) -> tuple[int, list[Note]]:
    """Returns all the budget that the study has yet to spend, and notes."""
    is_new = not exists(path)
    with changing(path) as study:
        notes = _on_other_texts(study, plan.stored if inputs.dataset.queries is None else inputs.dataset.queries)
        if terms.scale or is_new:
            notes += study.set_scale(terms.scale or DEFAULT_SCALE)
        if terms.per_pair:
            study.set_per_pair(terms.per_pair)
        if terms.guidelines is not None:
            study.configure(guidelines=terms.guidelines)
        shelf.add_tops(study, plan.tops)
        study.add_pairs(plan.stored)
        study.enqueue(plan.chosen)
        is_whole = request.budget is None or request.is_live  # the study has every pair down to that depth
        depth = request.depth if is_whole else study.setting("depth", min(request.depth, 10))
        study.configure(depth=max(depth, study.setting("depth", 0)))
        if request.is_live and inputs.reading.options.wants_labels:
            _keep_labels(study, inputs)
        if plan.later and len(inputs.judgments) > len(study.pairs()) - study.ungraded():
            text = "Later choices know only the grades in the study, and not those that were skipped."
            notes.append(
                note("caution", text, remedy("To bring them in", command="convert", source=None, output=study.path))
            )
        return study.add_budget(plan.later), notes


def enqueue_pairs(path: FilePath, pairs: pl.DataFrame) -> int:
    """Add pairs with their text to a study that exists. Returns how many were not in its queue yet."""
    with changing(path) as study:
        study.add_pairs(pairs)
        return study.enqueue(blind(pairs, 0))


def _on_other_texts(study: Store, given: pl.DataFrame) -> list[Note]:
    both = study.queries().join(given.select("query", new="query_text").unique(), "query")
    other = both.filter(pl.col("query_text") != pl.col("new"))["query"]
    text = f"The study keeps the text that assessors saw, so the new text of {counted(len(other), 'query')} is not used"
    return [note("left_out", f"{text} ({listed(other)}).")] if len(other) else []


def _keep_labels(study: Store, inputs: Inputs) -> None:
    """Later choices need the labels. The study's own are kept by name, since there may be more by then."""
    wanted, labels = inputs.reading.options.model_labels, inputs.dataset.labels
    is_own = names_a_model(wanted, list(study.prompts()))
    study.configure(model_labels=wanted if is_own else None)
    if labels is not None and not is_own:
        study.set_hints(labels.pairs())


def top_up(study: Store) -> list[str]:
    """Spend some of an adaptive study's budget, going by the grades so far. Returns what the lead should know."""
    budget = seed = study.setting("budget", 0)
    pool, wanted, troubles = (
        Pool.of(list(shelf.tops(study).values()), study.setting("depth")),
        study.setting("model_labels"),
        [],
    )
    if wanted and not names_a_model(wanted, list(study.prompts())):  # format 1 named a file, and not where it lies
        wanted = study.file.parent / wanted
    try:
        dataset = read_dataset(study.file, Reading(Options(model_labels=wanted)), so_far=True)
    except InputError as error:
        dataset = read_dataset(study.file, Reading(), so_far=True)
        troubles.append(f"Pairs are chosen without the model's labels. {error}")
    stored = pool.pairs.join(study.pairs(), PAIR, "left", maintain_order="left")
    hints = stored["hint"].to_numpy() if dataset.labels is None else dataset.labels.grades_of(pool.pairs)
    size = min(budget, max(BATCH, 5 * len(people.everyone(study)), len(pool) // 500))
    grades, taken = dataset.judgments.grades_of(pool.pairs), stored["queued"].fill_null(True).to_numpy()
    picks = choose(pool, "adaptive", grades, taken, size, seed, max(study.scale), hints)
    with study.writing():
        added = study.enqueue(blind(pool.pairs[picks], seed))
        study.add_budget(-added if len(picks) == size else -budget)
        study.configure(running_short=False)
    return troubles
