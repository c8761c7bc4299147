"""Whose judgments count: people's, or one person's, and a model's only on request."""

import os

import polars as pl

from searchjudge.api.sources import rating_table
from searchjudge.data.merging import PAIR
from searchjudge.errors import InputError, counted, listed, quoted
from searchjudge.formats.files import is_path
from searchjudge.formats.options import Reading

ANY_MODEL = "any"


def people_and_models(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    if "model" not in rows.columns:
        return rows, rows.clear()
    return rows.filter(pl.col("model").is_null()), rows.drop_nulls("model")


def one_assessor(rows: pl.DataFrame, assessor: str, name: str) -> pl.DataFrame:
    known = rows["assessor"].drop_nulls().unique(maintain_order=True).to_list() if "assessor" in rows.columns else []
    if assessor not in known:
        raise InputError(f"{name} has no assessor {quoted(assessor)}. It has {listed(known, 9) or 'none'}.")
    return rows.filter(pl.col("assessor") == assessor)


def unused_labels(people: pl.DataFrame, labels: pl.DataFrame, name: str) -> list[str]:
    if labels.is_empty():
        return []
    if not people["grade"].count():
        raise InputError(f"{name} holds only a model's labels. To score with them, pass --model-labels {ANY_MODEL}.")
    return [f"{name}: left out {counted(len(labels), 'model label')}. --model-labels brings them in."]


def wanted_labels(held: pl.DataFrame, reading: Reading, name: str) -> pl.DataFrame:
    """The labels that `model_labels` asks for: one model's among those held, or another input's."""
    wanted = reading.model_labels
    models = held["model"].unique(maintain_order=True).to_list() if len(held) else []
    if not (wanted is True or is_path(wanted)) or (
        wanted not in (True, ANY_MODEL, *models) and os.path.exists(str(wanted))
    ):
        labels = rating_table(wanted, reading).frame
        labels = labels.drop_nulls("model") if "model" in labels.columns else labels
    elif wanted in models or (wanted in (True, ANY_MODEL) and len(models) == 1):
        labels = held.filter(pl.col("model") == (wanted if wanted in models else models[0]))
    else:
        choices = listed(models, 9) or "it has none"
        raise InputError(f"--model-labels must name a file, or one of the models in {name}: {choices}.")
    return labels.drop_nulls("grade").drop("assessor", strict=False)


def filled(people: pl.DataFrame, labels: pl.DataFrame) -> tuple[pl.DataFrame, str]:
    """People's rows with labels for the pairs that they left unjudged, and a note on the labels' share."""
    judged = people.filter(pl.col("grade") >= 0).select(PAIR).unique()
    added = labels.join(judged, on=PAIR, how="anti", maintain_order="left")
    total = max(len(added) + len(judged), 1)
    rows = pl.concat([people.join(added, on=PAIR, how="anti", maintain_order="left"), added], how="diagonal_relaxed")
    return rows, f"Model labels are {len(added) / total:.0%} of the judgments: {len(added):,} of {total:,} pairs."
