"""The settings of a sweep, and what their runs are called."""

import os
import re
from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from searchjudge.disk import FilePath
from searchjudge.errors import InputError, quoted

MOST_RUNS = 500


def settings_of(slots: Mapping[str, Sequence[Any]]) -> dict[str, dict[str, Any]]:
    """Each combination of values, by a name that can be a file's."""
    if not slots or not all(isinstance(each, list | tuple | range) and len(each) for each in slots.values()):
        raise InputError("must give each name a list of values.", subject="slots")
    if (count := prod(map(len, slots.values()))) > MOST_RUNS:
        raise InputError(f"would make {count:,} runs, and the limit is {MOST_RUNS}.", subject="slots", kind="limit")
    settings: dict[str, dict[str, Any]] = {}
    for values in product(*slots.values()):
        own = dict(zip(slots, values, strict=True))
        name = "_".join(f"{key}={_safe(str(value))}" for key, value in own.items())
        if name.casefold() in map(str.casefold, settings):
            raise InputError(f"would give two runs the name {quoted(name)}. Give each value once.", subject="slots")
        settings[name] = own
    return settings


def _safe(text: str) -> str:
    return re.sub(r"[^\w.^+-]+", "+", text)[:60]


def path_for(output: FilePath, name: str) -> Path:
    path = Path(output)
    if path.is_dir() or not path.suffix or os.fspath(output).endswith(("/", os.sep)):
        return path / f"{name}.jsonl"
    ending = "".join(path.suffixes[-2:]) if path.suffix == ".gz" else path.suffix
    return path.with_name(f"{path.name.removesuffix(ending)}-{name}{ending}")
