"""What the caller gave: one input or several, a study or not."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from searchjudge.data.judgments import Judgments
from searchjudge.data.retrieved import is_reply
from searchjudge.data.runs import Run
from searchjudge.formats import columns, load, objects
from searchjudge.formats.files import Source, files_in, is_path, stem
from searchjudge.formats.options import Reading

if TYPE_CHECKING:
    from searchjudge.study.store import Store


_RESULTS = (dict, list, tuple, set, np.ndarray, Mapping)  # what one query's entry may be


class Loaded(ABC):
    """An input that has been read already, such as `sj.Run` or `sj.Judgments`."""

    _read_with: Mapping[str, object] = {}  # the options that cannot be applied afterwards

    @abstractmethod
    def __searchjudge_input__(self) -> object:
        """What it stands for."""


def unwrapped(given: object) -> Any:
    return given.__searchjudge_input__() if isinstance(given, Loaded) else given


def is_nothing(given: object) -> bool:
    return given is None or (isinstance(given, list | tuple) and not given)


def several(given: Any) -> list[Any]:
    """The inputs in a list of them or in a folder; or else the one input."""
    if type(given) is dict:
        return [given]
    if isinstance(given, list | tuple) and given and all(map(is_whole, given)):
        return [each for item in given for each in several(item)]
    return list(files_in(given)) if is_path(given) and os.path.isdir(given) else [unwrapped(given)]


def is_whole(item: Any) -> bool:
    """Whether an item is a whole input, and not one query's entry or one record."""
    if isinstance(item, dict | Mapping):
        holds_results = isinstance(next(iter(item.values()), None), _RESULTS) or objects.is_frame(
            next(iter(item.values()), None)
        )
        return holds_results and not columns.is_header(list(map(str, item)))
    is_matrix = getattr(item, "ndim", 0) == 2
    is_ours = load.is_file(item) or isinstance(item, Loaded | Run | Judgments)
    return is_ours or objects.is_frame(item) or is_matrix or is_transformer(item) or is_of_ranx(item)


def is_transformer(item: Any) -> bool:
    """Whether it is one of PyTerrier's, which turns a frame of queries into a frame of results."""
    return hasattr(item, "transform") and not hasattr(item, "dtypes")


def is_of_ranx(item: Any) -> bool:
    return hasattr(item, "to_dict") and hasattr(item, "name") and (hasattr(item, "run") or hasattr(item, "qrels"))


def is_named_run(item: Any) -> bool:
    """In a dict, text is a run's path if it looks like one, and else a query's only result."""
    if type(item) is dict:
        return is_whole(item) and not is_reply(item)
    if objects.is_frame(item):  # one query's results do not name it
        return "query" in columns.roles_of(objects.frame_of(item.head(1) if hasattr(item, "head") else item).columns)
    if isinstance(item, str):
        return os.path.exists(item) or (stem(item) != item and "://" not in item) or item == "-"
    if isinstance(item, list) and item and objects.is_record(item[0]):  # a run's records each name their query
        return any(map(columns.names_queries, objects.records_frame(item[:1], "").columns))
    return is_whole(item) or isinstance(item, Iterator) or (hasattr(item, "to_dict") and not hasattr(item, "dtype"))


def study_among(given: object, reading: Reading) -> Source | None:
    """The input's file, if it is a study."""
    source = load.source_of(given, reading) if load.is_file(given) else None
    return source if source and source.binary == "study" else None


def opened(source: Source) -> "Store":
    from searchjudge.study.store import Store  # most calls have no study, and need not load its code

    return Store(source.path)
