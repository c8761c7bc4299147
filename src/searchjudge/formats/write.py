"""Writing rows as TREC, CSV, xlsx, JSON, JSON Lines or Parquet, so that they read back unchanged."""

import gzip
import io
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any, get_args

import polars as pl

from searchjudge.choices import FileFormat
from searchjudge.data.headers import SHOWN, WRITTEN
from searchjudge.data.respelling import is_fragile
from searchjudge.disk import FilePath
from searchjudge.errors import InputError, Note, Place, Remedy, counted, listed, note, one_of, quoted, remedy
from searchjudge.formats.delimited import FORMULA
from searchjudge.formats.files import BOM, is_study_name, replacing, stem
from searchjudge.formats.sheets import composed
from searchjudge.formats.tables import EXACT, EXTRA, GUARD

FORMATS = get_args(FileFormat)
_WIDTHS = {"query": 30, "need": 40, "title": 40, "text": 90, "url": 40, "doc_id": 20}


def format_of(path: str | os.PathLike[str], given: str | None = None) -> str:
    """The format that a file's name implies. A name that implies none, such as bm25.run, means TREC."""
    suffix = Path(str(path).lower().removesuffix(".gz")).suffix[1:].replace("ndjson", "jsonl")
    if not given and suffix in ("xls", "ods", "html", "pdf", "md"):
        raise InputError(f"Cannot write {path}.", choices=FORMATS, kind="output", place=Place(str(path)))
    return one_of("to", given, FORMATS) if given else suffix if suffix in FORMATS else "trec"


def write(
    frame: pl.DataFrame,
    path: str | os.PathLike[str],
    form: str | None = None,
    scale: Sequence[float] = (),
    *,
    links: bool = False,
) -> list[Note]:
    """Write rows of a run, or of judgments if they have a grade and no rank. Returns notes on what was left out.

    With `links`, the documents' column is called url, so that it is again read as addresses.
    """
    form = form or format_of(path)
    frame = frame.drop("source", "line", strict=False)
    frame = frame.with_columns(_whole(frame[name]) for name in ("grade", "rank") if name in frame.columns)
    with _created(path) as file:
        if form in ("trec", "json"):
            return _bare(frame, file, form, str(path))
        notes, frame = ([], frame) if "rank" in frame.columns else _without_empty_queries(frame, str(path))
        frame = frame.rename({name: WRITTEN.get(name, name.removeprefix(EXTRA)) for name in _distinct(frame)})
        frame = frame.drop("url", strict=False).rename({"doc_id": "url"}) if links else frame
        return notes + _table(frame, file, form, scale, str(path))


def write_table(frame: pl.DataFrame, path: FilePath) -> None:
    """Any table, with its columns as they are."""
    with _created(path) as file:
        _table(frame, file, format_of(path), (), str(path))


def _table(frame: pl.DataFrame, file: IO[bytes], form: str, scale: Sequence[float], path: str) -> list[Note]:
    if form in ("parquet", "jsonl", "records"):  # the last is JSON too: a list of rows
        frame, buffer = frame if form == "parquet" else _finite(frame, path), io.BytesIO()
        {"parquet": frame.write_parquet, "jsonl": frame.write_ndjson, "records": frame.write_json}[form](buffer)  # type: ignore[operator]
        file.write(buffer.getbuffer())
        return []
    frame = _for_sheets(frame, path)
    if form == "xlsx":
        return _workbook(frame, file, scale, path)
    text = csv_text(frame, "\t" if form == "tsv" else ",").encode()
    file.write(text if text.isascii() else BOM + text)  # the mark tells Excel that it is UTF-8
    return []


def write_trec(parts: Iterable[pl.DataFrame], path: FilePath) -> list[Note]:
    """A large run, some whole queries at a time."""
    with _created(path) as file:
        return list(dict.fromkeys(each for part in parts for each in _bare(part, file, "trec", str(path))))


@contextmanager
def _created(path: FilePath) -> Iterator[Any]:
    with replacing(path) as raw:
        zipped = str(path).lower().endswith(".gz")
        with gzip.GzipFile("", "wb", 6, raw, mtime=0) if zipped else nullcontext(raw) as file:
            yield file


def _lost(path: str, what: str) -> Note:
    return note("output", f"{path} cannot hold {what}.", place=Place(path))


def _distinct(frame: pl.DataFrame) -> list[str]:
    """The columns whose header no other column would take."""
    taken = {WRITTEN.get(name, name) for name in frame.columns}
    return [name for name in frame.columns if not name.startswith(EXTRA) or name.removeprefix(EXTRA) not in taken]


def _whole(numbers: pl.Series) -> pl.Series:
    return numbers.cast(pl.Int64) if numbers.dtype.is_float() and (numbers == numbers.floor()).all() else numbers


def _finite(frame: pl.DataFrame, path: str) -> pl.DataFrame:
    if "score" in frame.columns and frame["score"].dtype.is_float() and frame["score"].is_infinite().any():
        raise InputError(
            f"{path} cannot hold an infinite score. Write CSV, Parquet or TREC instead.",
            kind="output",
            place=Place(str(path)),
        )
    return frame


def _without_empty_queries(frame: pl.DataFrame, path: str) -> tuple[list[Note], pl.DataFrame]:
    kept = frame.drop_nulls("doc")
    if lost := frame["query"].n_unique() - kept["query"].n_unique():
        return [_lost(path, f"{counted(lost, 'query')} with no documents, so means will differ")], kept
    return [], kept


def csv_text(frame: pl.DataFrame, separator: str = ",") -> str:
    """CSV in which text that a spreadsheet would run stands behind an apostrophe, which our reader removes."""

    def inert(cells: Any) -> Any:
        return cells.str.replace(f"^({FORMULA})", "'$1")

    frame = frame.with_columns(inert(pl.col(pl.String)))
    frame.columns = inert(pl.Series(frame.columns, dtype=pl.String)).to_list()
    return frame.write_csv(separator=separator)


def _for_sheets(frame: pl.DataFrame, path: str) -> pl.DataFrame:
    for name in (
        each for each in ("query_id", "doc_id" if "doc_id" in frame.columns else "url") if each in frame.columns
    ):
        changed = frame[name].filter((composed(frame[name].str.strip_chars()) != frame[name]) | (frame[name] == ""))
        if len(changed):
            raise InputError(
                f"{path} cannot hold the id {quoted(changed[0])}: in a sheet, spaces around an id and the form of its "
                "accents do not count. Write JSON Lines or Parquet instead.",
                kind="output",
                place=Place(str(path)),
            )
    nested = [name for name, dtype in frame.schema.items() if dtype.is_nested()]
    return frame.with_columns(
        pl.Series(name, [json.dumps(each, default=str) for each in frame[name].to_list()]) for name in nested
    )


def _workbook(frame: pl.DataFrame, file: IO[bytes], scale: Sequence[float], path: str) -> list[Note]:
    import xlsxwriter

    if len(frame) >= 2**20:
        raise InputError(
            f"{path} cannot hold {len(frame):,} rows: a sheet ends at 1,048,575. Write CSV instead.",
            kind="output",
            place=Place(str(path)),
        )
    buffer, notes = io.BytesIO(), []
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        bold = book.add_format({"bold": True})
        text = book.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
        number = book.add_format({"valign": "top"})
        for at, column in enumerate(_finite(frame, path)):
            # A workbook keeps 16 digits of a number, so a score that needs more is kept as text.
            numeric = column.dtype.is_numeric() and all(float(f"{each:.16G}") == each for each in column.drop_nulls())
            column = column if numeric else column.cast(pl.String)
            if not numeric and (column.str.len_chars() > 32_767).any():
                notes.append(_lost(path, f"more than 32,767 characters in a cell, so some of {column.name} was cut"))
            sheet.set_column(at, at, _WIDTHS.get(column.name, 12), number if numeric else text)
            sheet.write_string(0, at, column.name, bold)
            put = sheet.write_number if numeric else sheet.write_string
            for row, value in enumerate(column.to_list(), 1):
                if value is not None:
                    put(row, at, value)
            if column.name == "grade" and scale:
                sheet.data_validation(
                    1, at, len(frame), at, {"validate": "list", "source": [f"{each:g}" for each in scale]}
                )
        sheet.freeze_panes(1, 0)
    file.write(buffer.getbuffer())
    return notes


def _bare(frame: pl.DataFrame, file: IO[bytes], form: str, path: str) -> list[Note]:
    """TREC and nested JSON hold only ids and one number."""
    is_run = "rank" in frame.columns
    for name in ("run", "assessor"):
        if name in frame.columns and frame[name].n_unique() > 1:
            raise InputError(
                f"{path} can hold one {name}, but there are more: "
                f"{listed(held := frame[name].drop_nulls().unique(maintain_order=True))}. "
                "CSV, xlsx, JSON Lines and Parquet hold them all.",
                Remedy("To pick one", {name: None}, tuple(held.drop_nulls())),
                kind="output",
                place=Place(str(path)),
            )
    kept = {"query", "doc", "run", "rank", "score"} if is_run else {"query", "doc", "grade"}
    kept |= {"subtopic"} if form == "trec" else set()
    lost = [name.removeprefix(EXTRA) for name in frame.columns if name not in kept and frame[name].count()]
    notes = [_lost(path, f"the columns {listed(lost, 9)}, so they were left out")] if lost else []
    if is_run and not _scores_give_order(frame.drop_nulls("doc")):
        if "score" in frame.columns:
            notes.append(
                note("output", "the scores would not give the run's order, so new ones do.", place=Place(path))
            )
        frame = frame.with_columns(score=pl.len().over("query") - pl.col("rank") + 1)
    if not is_run and (blank := (frame["grade"].is_null() & frame["doc"].is_not_null()).sum()):
        notes.append(_lost(path, f"empty marks, so {counted(int(blank), 'unjudged pair')} went unwritten"))
        frame = frame.filter(pl.col("grade").is_not_null() | pl.col("doc").is_null())
    if form == "json":
        if frame.select(pl.struct("query", "doc").is_duplicated().any()).item():
            raise InputError(
                f"{path} can hold each pair once, but there are {'copies' if is_run else 'subtopics'}. Write "
                f"TREC or CSV.",
                kind="output",
                place=Place(str(path)),
            )
        grouped = _finite(frame, path).group_by("query", maintain_order=True).agg("doc", "score" if is_run else "grade")
        nested = {
            query: {} if docs == [None] else dict(zip(docs, numbers, strict=True))
            for query, docs, numbers in grouped.iter_rows()
        }
        file.write(json.dumps(nested, ensure_ascii=False).encode())
        return notes
    empty, frame = _without_empty_queries(frame, path)
    for name, pattern in (("query", r"^#|[[:space:]]|^$"), ("doc", r"[[:space:]]|^$")):
        if len(unfit := frame[name].filter(frame[name].str.contains(pattern))):
            raise InputError(
                f"TREC files cannot hold the id {quoted(unfit[0])}. Write CSV or JSON Lines instead.",
                kind="output",
                place=Place(str(path)),
            )
    if is_run:
        tag = "_".join((frame["run"][0] if "run" in frame.columns and len(frame) else stem(path)).split()) or "run"
        frame = frame.select("query", pl.lit("Q0"), "doc", "rank", "score", tag=pl.lit(tag))
    else:
        frame = frame.select(
            "query", pl.col("subtopic").fill_null("0") if "subtopic" in frame.columns else pl.lit(0), "doc", "grade"
        )
    file.write(frame.write_csv(separator=" ", include_header=False, quote_style="never").encode())
    return notes + empty


def _scores_give_order(frame: pl.DataFrame) -> bool:
    if "score" not in frame.columns or not frame["score"].dtype.is_numeric() or frame["score"].has_nulls():
        return False
    score, doc = pl.col("score"), pl.col("doc")
    follows = (score < score.shift()) | ((score == score.shift()) & (doc < doc.shift()))
    return frame.select((follows | (pl.col("rank") == 1)).all()).item()


def check_sheet_name(path: FilePath) -> None:
    if format_of(path) in ("trec", "json"):
        into_study = remedy("To add pairs to a study", command="pool", runs=None, output=os.fspath(path))
        raise InputError(
            f"{path} is no sheet. End its name in .csv or .xlsx.",
            *([into_study] if is_study_name(path) else []),
            kind="output",
            place=Place(str(path)),
        )


def write_pool(pairs: pl.DataFrame, path: FilePath, scale: Sequence[float]) -> list[Note]:
    """A sheet to fill in: the ids, an empty grade, and whatever text is known."""
    check_sheet_name(path)
    texts = [name for name in ("query_text", "need", *SHOWN) if name in pairs.columns and pairs[name].count()]
    ruling = ["ruling"] if "ruling" in pairs.columns else []
    exact = [
        pl.when(fragile).then(GUARD + pl.col(role)).alias(EXTRA + header)
        for role, header in EXACT.items()
        if format_of(path) in ("csv", "tsv", "xlsx") and (fragile := is_fragile(pairs[role])).any()
    ]
    return write(
        pairs.select("query", "doc", pl.lit(None, pl.Int64).alias("grade"), *texts, *ruling, *exact), path, scale=scale
    )
