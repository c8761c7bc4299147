"""A matrix of labels with matrices of scores, as scikit-learn takes them: queries down, and documents across."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def as_pairs(judgments: Any, runs: Any) -> tuple[Any, Any]:
    """Both as {query: {doc: number}} if they are such matrices, or else as they came."""
    if not isinstance(judgments, np.ndarray) or judgments.ndim != 2 or not _are_labels(judgments):
        return judgments, runs
    named = runs if isinstance(runs, Mapping) else dict(enumerate(runs)) if isinstance(runs, list) else {0: runs}
    if not named or not all(
        isinstance(each, np.ndarray) and _are_scores(each, judgments) and each.shape == judgments.shape
        for each in named.values()
    ):
        return judgments, runs
    scores = {name: _nested(each.astype(float)) for name, each in named.items()}
    return _nested(judgments.astype(float)), scores if isinstance(runs, Mapping) else list(scores.values())


def _are_labels(matrix: np.ndarray) -> bool:
    """Larger whole numbers are ids, and then the floats beside them are an index's distances."""
    return matrix.dtype.kind in "fb" or (matrix.dtype.kind in "iu" and matrix.max(initial=0) <= 10)


def _are_scores(matrix: np.ndarray, labels: np.ndarray) -> bool:
    """Whole numbers are scores only if both matrices repeat one within a row, as lists of ids would not."""

    def repeats(numbers: np.ndarray) -> bool:
        ordered = np.sort(numbers.astype(float))
        return bool(((np.diff(ordered) == 0) & (ordered[:, 1:] != -1)).any())

    return matrix.dtype.kind in "fb" or (
        matrix.dtype.kind in "iu" and matrix.ndim == 2 and repeats(labels) and repeats(matrix)
    )


def _nested(matrix: np.ndarray) -> dict[str, dict[str, float]]:
    docs = list(map(str, range(matrix.shape[1])))
    return {str(query): dict(zip(docs, row, strict=True)) for query, row in enumerate(matrix.tolist())}
