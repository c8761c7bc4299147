"""Where each row of a table stood. Its `source` column holds a place without the line, and `line` holds that."""

import json
from collections.abc import Mapping
from typing import Any

import polars as pl

from searchjudge.errors import Place


def source_column(place: Place) -> pl.Expr:
    return pl.lit(json.dumps([place.file, place.unit, place.within]))


def place_of(row: Mapping[str, Any]) -> Place:
    file, unit, within = json.loads(row["source"])
    return Place(file, row.get("line"), unit, within)
