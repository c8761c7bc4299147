"""What a student adds around the results: running sums, a table of figures at the side, and a legend."""

import re
from collections.abc import Sequence
from itertools import pairwise

from searchjudge.formats.handmade.cells import Cell, Page

_WORKING = re.compile(
    r"^(precision|recall|f1?|[pr] ?(@|at )\w+)\b|so far|cumul|running|^(#|no\.? of|number of) ?rel", re.I
)
_NEGATIVE = r"(not|non|ir)[ -]?rel"
_LEGEND = re.compile(
    rf"(=|:|\b(means?|is|are|marks?))\s*{_NEGATIVE}|{_NEGATIVE}\w* (results |links |ones )?(are|in|=|marked)\b", re.I
)


def working_columns(texts: Sequence[str], columns: Sequence[Sequence[Cell]], rows: int) -> set[int]:
    """Of a table of links, the columns that say nothing new about each result."""
    last = max(at for at, cells in enumerate(columns) if any(cell.address for cell in cells))
    gap = next((at for at in range(last, len(texts)) if not texts[at] and not columns[at]), len(texts))
    aside = {at for at in range(gap, len(texts)) if 0 < len(columns[at]) <= max(rows // 2, 3) < rows}
    is_paired = any(re.match("(?i)rel", text) for text in texts)
    worded = {
        at for at, text in enumerate(texts) if _WORKING.search(text) or (is_paired and re.match(_NEGATIVE, text, re.I))
    }
    return aside | worded | {at for at, cells in enumerate(columns) if len(cells) == rows and _is_running_count(cells)}


def _is_running_count(cells: Sequence[Cell]) -> bool:
    counts = [cell.count for cell in cells if cell.count is not None]
    steps = {after - before for before, after in pairwise([0, *counts])}
    return len(counts) == len(cells) > 5 and steps == {0, 1} and counts[-1] > 3


def says_marks_are_negative(pages: Sequence[Page]) -> bool:
    """Whether a legend, such as "yellow = not relevant", may turn the usual meaning round."""
    texts = [cell.text for page in pages for row in page.rows for cell in row.cells if len(cell.text) < 100]
    parts = (part for text in texts for part in re.split("[,;.]", text) if _LEGEND.search(part))
    return any(
        not re.search(r"(?i)blank|empty|white|no (mark|colou?r|fill)|un(mark|colou?r|highl)|rest|other", each)
        for each in parts
    )
