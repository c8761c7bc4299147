"""Adding dropped files to a study. All of them are read, and checked against the study, before anything is written."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from searchjudge.data.evidence import ChunkRun
from searchjudge.data.headers import GROUPS, PLACE, SHOWN, plain
from searchjudge.data.merging import PAIR, merge
from searchjudge.data.runs import LATENCY, TableRun
from searchjudge.errors import InputError, Note, counted, listed, note
from searchjudge.evaluation.matching import matched
from searchjudge.evaluation.reporting import DEFAULT_MEASURES, MORE_FOR_MARKED_SHEETS
from searchjudge.formats.columns import columns_among
from searchjudge.formats.options import Options, Reading
from searchjudge.formats.tables import EXTRA
from searchjudge.inputs.converting import rows_of_run
from searchjudge.inputs.drift import check_query_texts
from searchjudge.inputs.loading import load_runs, numbered_as
from searchjudge.inputs.texts import with_known_text
from searchjudge.judging import importing
from searchjudge.judging.studies import blind
from searchjudge.study import answers, people, queries, shelf
from searchjudge.study.store import Store
from searchjudge.transport import Progress
from searchjudge.workbench import evidence, preferences, removing
from searchjudge.workbench.reading import Contents, Dropped, documents_in, options_of, read
from searchjudge.workbench.spelling import as_first_spelled
from searchjudge.workbench.turns import in_turns

TEXT_DEPTH = 100  # deeper results are kept without their text
MOST_GRADES = 11


def add(study: Store, files: Sequence[Dropped], progress: Progress) -> list[Note]:
    sheets, options = [each for each in files if each.kind == "both"], options_of(files)
    batches = [*([sheets] if sheets else []), *([each] for each in files if each.kind not in ("both", "documents"))]
    collections = [each for each in files if each.kind == "documents"]
    found = [read(batch) for batch in batches if batch[0].kind != "run"]
    golds = [each.gold for each in found if each.gold is not None]
    is_evidence = bool(golds) or shelf.gold(study) is not None
    found += [read(batch, are_chunks=is_evidence) for batch in batches if batch[0].kind == "run"]
    runs, grades = [run for each in found for run in _runs_in(each)], [each for each in found if each.grades]
    if found:
        removing.remove_example(study)
    if is_evidence:
        if grades:
            raise InputError("The gold is evidence, so grades of documents cannot count beside it.", kind="conflict")
        for each in found:
            if each.queries is not None:
                queries.add(study, each.queries)
        return evidence.add(study, golds, runs, collections)
    kept = {each.name: shelf.rows_of(study, each.name) for each in shelf.entries(study)}
    if options.chunks:
        mapped = (
            load_runs([TableRun.ranked(*each) for each in kept.items()], Reading(Options(chunks=options.chunks))).runs
            if kept
            else []
        )
        kept = {run.name: rows_of_run(run)[0] for run in mapped}
    old = study.ratings().filter(pl.col("model").is_null())
    rules = options.spelling - {"exact"}
    tables = as_first_spelled(
        [old, *kept.values()], [*(run.rows for run in runs), *map(_rows_with_assessor, grades)], rules
    )
    runs, marks = [replace(run, rows=rows) for run, rows in zip(runs, tables, strict=False)], tables[len(runs) :]
    graded = [
        each.grades.ratings.one_for_each_rater(rows) for each, rows in zip(grades, marks, strict=True) if each.grades
    ]
    listings, unmet = _listings(
        study, found, tables, [*(run.name for run in runs), *(each.files[0].name for each in grades)]
    )
    _check(old, kept, runs, graded, is_settled=options.ids is not None)
    wanted = pl.concat(
        [pl.Series("doc", dtype=pl.String), *(_near_top(rows)["doc"] for rows in (*kept.values(), *tables))]
    )
    documents = [documents_in(each, wanted) for each in collections]

    if sheets and not kept and not preferences.of(study).measures:
        preferences.change(study, measures=[*DEFAULT_MEASURES, *MORE_FOR_MARKED_SHEETS])
    notes = _prepare(study, grades, graded, has_runs=bool(runs)) + unmet
    for listing in listings:
        for part in in_turns(listing, progress):
            queries.add(study, part)
    _choose_groups(study, listings)
    _write_runs(study, kept, runs, [*tables, *kept.values()], documents, is_mapped=bool(options.chunks))
    for rows, own in zip(marks, graded, strict=True):
        notes += _withdraw_corrected(study, own)
        _write_grades(study, with_known_text(rows.drop(SHOWN, strict=False), None, tables, documents), own, progress)
    if documents and not any(map(len, documents)) and not found:
        notes.append(
            note("mismatch", "None of the study's results is among those documents. Add them again after the runs.")
        )
    return notes


def _runs_in(found: Contents) -> list[shelf.Kept]:
    file = found.files[0]
    if file.kind == "study":
        with Store(file.name) as other:
            return shelf.everything(other)
    is_marked = found.grades is not None and all(table.marked_results for table in found.grades.ratings.tables)
    how, made = (
        {"kind": "file", "file": ", ".join(each.name for each in found.files), "is_marked": is_marked},
        file.made and answers.stamp(file.made),
    )
    return [
        shelf.Kept(
            run.name, evidence.chunk_rows(run) if isinstance(run, ChunkRun) else rows_of_run(run)[0], how, made or None
        )
        for run in found.runs
    ]


def _rows_with_assessor(found: Contents) -> pl.DataFrame:
    """Grades that name nobody go by the name of their file."""
    assert found.grades is not None
    name = ", ".join(each.name for each in found.files)[:100]
    return found.grades.rows.with_columns(pl.col("assessor").fill_null(name))


def _listings(
    study: Store, found: Sequence[Contents], tables: Sequence[pl.DataFrame], names: Sequence[str]
) -> tuple[list[pl.DataFrame], list[Note]]:
    """Tables of queries, once it is plain that no id has two texts."""
    known = queries.listed(study)
    ids = pl.concat([known["query"], *(rows["query"] for rows in tables)])
    files = {each.files[0].name: numbered_as(each.queries, lambda: ids) for each in found if each.queries is not None}
    own = [
        rows.select(name for name in ("query", "query_text", "need") if name in rows.columns).unique(
            maintain_order=True
        )
        for rows in tables
    ]
    check_query_texts([("the study", known), *files.items(), *zip(names, own, strict=True)])
    listings, notes = {name: each for name, each in files.items() if each is not None}, []
    for name, listing in listings.items():
        lacking = ids.filter(~ids.is_in(listing["query"].implode())).unique(maintain_order=True)
        if len(lacking) and (unknown := (~listing["query"].is_in(ids.implode())).sum()):
            text = (
                f"{name} lacks {counted(len(lacking), 'query')} of the results and grades ({listed(lacking)}), "
                f"and has {unknown:,} that they lack."
            )
            notes.append(
                note("mismatch", f"{text} Check that it numbers them alike, or queries will show another's text.")
            )
    return [*listings.values(), *own], notes


def _check(
    old: pl.DataFrame,
    kept: dict[str, pl.DataFrame],
    runs: Sequence[shelf.Kept],
    graded: Sequence[pl.DataFrame],
    *,
    is_settled: bool,
) -> None:
    """That the new runs belong with all the grades, and the old runs with the new grades."""
    new = [rows.filter(pl.col("model").is_null()) for rows in graded]
    every = pl.concat([old, *new], how="diagonal_relaxed").unique(PAIR, keep="first", maintain_order=True)
    if every.is_empty():
        return
    judgments = replace(merge("the judgments", every), from_table=True)
    for name, rows in [*(kept.items() if new else ()), *((run.name, run.rows) for run in runs)]:
        run = TableRun.ranked(name, rows.select(*PAIR, "rank"))
        run.spelling = frozenset(["exact"] if is_settled else [])
        matched(judgments, run)


def _prepare(study: Store, grades: Sequence[Contents], graded: Sequence[pl.DataFrame], *, has_runs: bool) -> list[Note]:
    """Set the scale and, for the study's first grades or runs, what counts."""
    is_first, notes = not study.has_grades(), []
    given = pl.concat([pl.Series("grade", dtype=pl.Float64), *(rows["grade"] for rows in graded)])
    if len(given):
        top = max(table.scale_top for each in grades if each.grades for table in each.grades.ratings.tables)
        fitting = importing.scale_for(pl.concat([given, pl.Series([float(top)])]))
        scale = fitting | study.scale if study.setting("scale") or not is_first else fitting
        if len(scale) > MOST_GRADES:
            raise InputError(
                f"A study's scale has up to {MOST_GRADES} grades, and these would take {len(scale)}.", kind="limit"
            )
        if not is_first and (gained := [f"{each:g}" for each in scale if each not in study.scale]):
            notes.append(
                note(
                    "caution",
                    f"The scale gained the grades {', '.join(gained)}. Check that the old grades mean the same.",
                )
            )
        study.set_scale(scale)
    ratings = [each.grades.ratings for each in grades if each.grades and each.grades.ratings.has_grades]
    if is_first and ratings:
        is_key = all(each.judgments().is_answer_key for each in ratings)
        preferences.change(study, over="judged", unjudged="irrelevant" if is_key else "bounds")
    elif has_runs:
        count_all_at_first(study)
    return notes


def count_all_at_first(study: Store) -> None:
    """Where runs come before any judging, all their queries are there to be judged."""
    if not study.has_grades() and not study.progress()["required"]:
        preferences.change(study, over="all")


def _choose_groups(study: Store, listings: Sequence[pl.DataFrame]) -> None:
    named = [name for each in listings for name in each.columns if plain(name) in GROUPS["group"]]
    if named and not preferences.of(study).groups:
        preferences.change(study, groups=named[0])


def _near_top(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(pl.col("rank") <= TEXT_DEPTH) if "rank" in rows.columns and "grade" not in rows.columns else rows


def to_keep(
    rows: pl.DataFrame, known: Sequence[pl.DataFrame] = (), documents: Sequence[pl.DataFrame] = ()
) -> pl.DataFrame:
    """A run's rows, with the text of those near the top. Chunks keep their own, and their places."""
    places = columns_among([name for name in rows.columns if name.startswith(EXTRA)], PLACE)
    if "start" in places or ("text" in rows.columns and places):
        return rows.select(
            *PAIR, "rank", *places.values(), *(name for name in (*SHOWN, LATENCY) if name in rows.columns)
        )
    bare = rows.select(*PAIR, pl.col("rank").cast(pl.Int64), *({LATENCY} & set(rows.columns)))
    if not documents and all(set(SHOWN).isdisjoint(each.columns) for each in (rows, *known)):
        return bare
    text = with_known_text(_near_top(bare).select(PAIR).unique(), None, [rows, *known], documents)
    return bare.join(
        text.select(*PAIR, *(name for name in SHOWN if text[name].count())), PAIR, "left", maintain_order="left"
    )


def _write_runs(
    study: Store,
    kept: dict[str, pl.DataFrame],
    runs: Sequence[shelf.Kept],
    known: Sequence[pl.DataFrame],
    documents: Sequence[pl.DataFrame],
    *,
    is_mapped: bool,
) -> None:
    """The runs that were there gain whatever text has come."""
    for entry in shelf.entries(study):
        rows = to_keep(kept[entry.name], known, documents)
        if entry.is_whole and (is_mapped or not rows.equals(kept[entry.name])):
            shelf.put(study, entry.name, rows, entry.how, entry.made)
    if documents:
        bare = study.texts().filter(pl.all_horizontal(pl.col(SHOWN).is_null())).select(PAIR)
        for part in in_turns(with_known_text(bare, None, [], documents), lambda *_: None):
            study.add_pairs(part)
    for run in runs:
        if run.how == shelf.POOLED:
            shelf.add_tops(study, {run.name: run.rows})
        else:
            rows = to_keep(run.rows, known, documents)
            shelf.put(study, shelf.name_for(study, run.name, rows), rows, run.how, run.made)


def _withdraw_corrected(study: Store, graded: pl.DataFrame) -> list[Note]:
    """A file that comes again with most of its pairs is a correction, so the grades that it no longer has must go."""
    notes = []
    for name in set(graded["assessor"].drop_nulls()) & set(study.setting("graded_files", [])):
        before = answers.standing(study).filter(~pl.col("on_page"), assessor=name)
        gone = before.join(graded.filter(assessor=name), PAIR, "anti")
        if 0 < 2 * len(gone) <= len(before):
            answers.withdraw(study, gone["judgment"])
            notes.append(note("left_out", f"Withdrew {counted(len(gone), 'grade')} that {name} no longer has."))
    return notes


def _write_grades(study: Store, rows: pl.DataFrame, graded: pl.DataFrame, progress: Progress) -> None:
    """A pair whose mark was left empty joins the queue."""
    pairs, names = rows.unique(PAIR, keep="first", maintain_order=True), graded["assessor"].drop_nulls().unique()
    linked = {each.name for each in people.everyone(study) if each.linked}
    study.configure(graded_files=sorted({*study.setting("graded_files", []), *names} - linked))
    for part in in_turns(pairs, lambda done, total: progress(done // 3, total)):
        study.add_pairs(part)
    numbers = study.pairs(pairs["query"].unique()).select(*PAIR, "pair")
    for part in in_turns(
        graded.join(numbers, PAIR, maintain_order="left"), lambda done, total: progress(total + 2 * done, 3 * total)
    ):
        importing.add_grades(study, part)
    importing.add_remarks(study, rows.join(numbers, PAIR, maintain_order="left"))
    blank = pairs.join(graded, PAIR, "anti", maintain_order="left").filter(pl.col("grade").is_null())
    for part in in_turns(blind(blank.select(PAIR), 0), progress):
        study.enqueue(part)
