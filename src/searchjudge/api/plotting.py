"""Saving a result's figure."""

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING

from searchjudge.disk import FilePath
from searchjudge.errors import Note
from searchjudge.formats.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def saved(figure: "Figure", path: FilePath | None) -> list[Note]:
    from searchjudge.render import plots  # it loads matplotlib

    if path is None:
        return []
    data, notes = plots.as_file(figure, path)
    with replacing(path) as file:
        file.write(data)
    return notes


def warn(notes: Iterable[Note]) -> None:
    """For a method that returns a figure, and so has nowhere else to put them."""
    for each in notes:
        warnings.warn(each, stacklevel=4)
