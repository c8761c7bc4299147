"""Several datasets, whose runs go by the same names."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from glob import glob
from os.path import exists
from typing import Any

from searchjudge.errors import InputError, quoted
from searchjudge.formats.files import is_path, stem
from searchjudge.inputs.given import several
from searchjudge.results.suites import AVERAGE


def checked(datasets: Any) -> dict[str, tuple[Any, Any]]:
    is_pairs = isinstance(datasets, Mapping) and all(
        isinstance(each, tuple | list) and len(each) == 2 for each in datasets.values()
    )
    if not is_pairs or not datasets:
        raise InputError("must be like {name: (judgments, runs)}.", subject="datasets")
    if AVERAGE in datasets:
        raise InputError(
            f"cannot have the name {quoted(AVERAGE)}, which is that of the last column.", subject="datasets"
        )
    return {str(name): (judgments, _named(runs, str(name))) for name, (judgments, runs) in datasets.items()}


def _named(runs: Any, dataset: str) -> Any:
    """Files such as bm25.scifact.run go by their name without the dataset's."""
    if isinstance(runs, str) and not exists(runs):
        runs = [path for part in runs.split(",") for path in sorted(glob(part)) or [part]]
    if not (is_path(runs) or (isinstance(runs, list) and all(map(is_path, runs)))):
        return runs
    paths = several(runs)
    own = re.compile(rf"(?i)(^|[-_. ]+){re.escape(dataset)}(?=$|[-_. ])")
    names = [own.sub("", stem(str(each))).strip("-_. ") for each in paths]
    is_shortened = all(names) and len(set(names)) == len(names) and any(own.search(stem(str(each))) for each in paths)
    return dict(zip(names, paths, strict=True)) if is_shortened else runs


@contextmanager
def within(dataset: str) -> Iterator[None]:
    """An error says which dataset it is about, unless it names a file."""
    try:
        yield
    except InputError as error:
        if error.place is None:
            error.message = replace(
                error.message, text=f"{error.message.text} That is in the dataset {quoted(dataset)}."
            )
            error.args = (error.message.worded(),)
        raise
