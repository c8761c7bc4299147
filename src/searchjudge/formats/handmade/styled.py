"""A workbook's links and colours, which the fast reader does not see."""

import colorsys
import io
import re
import warnings
import zipfile
from collections.abc import Collection
from typing import Any

from searchjudge.formats.handmade.cells import HYPERLINK, MOST_COLUMNS, MOST_ROWS, Cell

Rows = list[tuple[int, list[Cell]]]

_HUES = ((15, "red"), (45, "orange"), (70, "yellow"), (170, "green"), (255, "blue"), (295, "purple"), (345, "pink"))


def is_styled(data: bytes) -> bool:
    """Whether a workbook has any link or fill."""
    if not data.startswith(b"PK"):
        return False
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = (name for name in archive.namelist() if name == "xl/styles.xml" or name.startswith("xl/worksheets/"))
        return any(re.search(rb'(?i)hyperlink[ (]|patternType="solid"', archive.read(name)) for name in parts)


def styled_rows(data: bytes, titles: Collection[str]) -> dict[str, Rows]:
    import openpyxl

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about features that it would drop on saving
        values, formulas = (openpyxl.load_workbook(io.BytesIO(data), data_only=each) for each in (True, False))
    theme = _theme(values.loaded_theme or b"")
    found = {}
    for title in titles:
        sheet = values[title]
        rows = sheet.iter_rows(max_row=min(sheet.max_row, MOST_ROWS), max_col=min(sheet.max_column, MOST_COLUMNS))
        found[title] = [
            (line, [_cell(each, formulas[title], theme) for each in row]) for line, row in enumerate(rows, 1)
        ]
    return found


def _cell(cell: Any, formulas: Any, theme: list[str]) -> Cell:
    text, link, formula = _text(cell.value), None, formulas.cell(cell.row, cell.column).value
    if hyperlink := getattr(cell, "hyperlink", None):
        link = hyperlink.target and hyperlink.target + (f"#{hyperlink.location}" if hyperlink.location else "")
    if isinstance(formula, str) and (call := HYPERLINK.match(formula)):
        link = call[1] or _text(cell.parent[call[2] + call[3]].value)
        text = text if text not in ("", "0") else call[4] or link  # a program may store a formula without its value
    return Cell(text, link, _colour(cell.fill, theme) if cell.has_style else None)


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e21:
        return str(int(value))
    return "" if value is None else str(value).strip()


def _theme(xml: bytes) -> list[str]:
    """The theme's colours in the order that cells count them."""
    names = ["lt1", "dk1", "lt2", "dk2", *(f"accent{number}" for number in range(1, 7))]
    found = (re.search(rf'<a:{name}>\s*<[^>]*(?:lastClr|srgbClr val)="(\w{{6}})"'.encode(), xml) for name in names)
    return [each[1].decode() if each else "FFFFFF" for each in found]


def _colour(fill: Any, theme: list[str]) -> str | None:
    from openpyxl.styles.colors import COLOR_INDEX

    if getattr(fill, "patternType", None) != "solid":
        return None
    colour, palette = fill.fgColor, theme if fill.fgColor.type == "theme" else COLOR_INDEX
    code = colour.rgb if colour.type == "rgb" else palette[colour.value] if colour.value < len(palette) else "FFFFFF"
    hue, light, saturation = _hls(code[-6:])
    light += colour.tint * (1 - light if colour.tint > 0 else light)
    return (
        None
        if light > 0.99
        else "".join(f"{round(255 * each):02X}" for each in colorsys.hls_to_rgb(hue, light, saturation))
    )


def _hls(code: str) -> tuple[float, float, float]:
    return colorsys.rgb_to_hls(*(each / 255 for each in bytes.fromhex(code)))


def colour_names(codes: Collection[str]) -> dict[str, str]:
    """What a person would call each colour, among these."""
    plain = {}
    for code in codes:
        hue, _, saturation = _hls(code)
        plain[code] = "grey" if saturation < 0.12 else next((name for end, name in _HUES if 360 * hue < end), "red")
    names = {}
    for code, name in plain.items():
        alike = sorted((each for each in plain if plain[each] == name), key=lambda each: (_hls(each)[1], each))
        shades = [name] if len(alike) == 1 else [f"dark {name}", f"light {name}"] if len(alike) == 2 else None
        names[code] = shades[alike.index(code)] if shades else f"{name} {alike.index(code) + 1}"
    return names
