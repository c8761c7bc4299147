"""The judgments in a table, as rows that `data.merging` takes."""

import re
from dataclasses import replace
from typing import NoReturn

import polars as pl

from searchjudge.data.headers import MODEL_RATER, RATER, plain
from searchjudge.data.merging import IMPLIED
from searchjudge.errors import SWAPPED, InputError, Place, listed, note, quoted, remedy
from searchjudge.formats import lists, marks
from searchjudge.formats.columns import LISTS, is_quepids
from searchjudge.formats.options import ABSENT, Reading, for_file
from searchjudge.formats.tables import EXTRA, Table


def judgments_in(table: Table, reading: Reading) -> Table:
    table.gave_judgments = True
    if table.has("doc") and "grade" not in dict(reading.options.named_columns):
        _check_rival_marks(table)
    table.marked_results = table.has("doc") and table.has("grade") and table.has("rank", "run", "title", "text")
    if table.has(*LISTS):
        if not table.has("gold", "ids"):
            table.missing("gold", hint=f"If this file is a run, {SWAPPED}")
        table = lists.exploded(table, "gold" if table.has("gold") else "ids")
        frame = table.frame.drop("run", strict=False)
        frame = frame.rename({"value": "grade"}) if table.has("value") else frame.with_columns(grade=1.0)
        if "run" in table.frame.columns:  # each engine's row repeats the gold ids
            frame = frame.unique(["query", "doc", "grade"], keep="first", maintain_order=True)
        table = replace(table, frame=frame)
    elif not (table := table.complete()).has("grade"):
        if raters := _raters(table, reading):
            return by_rater(table, raters, reading)
        if table.has("rank", "distance", "run"):
            by_score = (
                [remedy("If the scores are marks", columns=for_file(table.name, grade=table.roles["score"]))]
                if "score" in table.roles and _holds_marks(table.frame["score"])
                else []
            )
            hint = "Mark each result in a column called relevant." if "links" in table.spelling else ""
            table.missing("grade", hint=hint or f"If this file is a run, {SWAPPED}", otherwise=by_score)
        if table.extras and not table.has("score") and not reading.options.says_absent("grade"):
            all_are = remedy("If every listed document is relevant", columns=for_file(table.name, grade=ABSENT))
            table.missing("grade", otherwise=[all_are])
        frame = table.frame.rename({"score": "grade"}) if table.has("score") else table.frame.with_columns(grade=1.0)
        table = replace(table, frame=frame, unnamed_numbers=table.has("score"))
    return _graded(table, "grade", reading)


def _check_rival_marks(table: Table) -> None:
    """A product's stars, or the data of a task in Label Studio, may have a better header than the marks have."""
    role, is_task = "grade" if table.has("grade") else "score", "annotation_id" in table.headers
    if role not in table.roles or table.frame[role].dtype.is_nested():
        return
    has_fractions = table.frame[role].head(1000).cast(pl.String).str.contains(r"\.[0-9]*[1-9]").any()
    if is_task or (plain(table.roles[role]) == "rating" and has_fractions and not is_quepids(table.headers)):
        free = (
            name for name in table.extras if name not in ("id", "annotation_id", "lead_time") and not RATER.search(name)
        )
        if rivals := [name for name in free if _holds_marks(table.frame[EXTRA + name])]:
            raise InputError(
                f"the columns {listed([table.roles[role], *rivals], 5)} could each be the grade.",
                remedy(
                    f"If the marks are under {listed(rivals, 5)}",
                    columns=for_file(table.name, *(("grade", name) for name in rivals)),
                ),
                remedy(f"If under {quoted(table.roles[role])}", columns=for_file(table.name, grade=table.roles[role])),
                kind="ambiguous",
                place=Place(table.name),
            )


def _graded(table: Table, column: str, reading: Reading) -> Table:
    """Where results have one kind of mark or none, none means the opposite. Such a grade is IMPLIED."""
    cells, meanings, only = table.frame[column], {}, None
    if table.colours:
        meanings, only = _of_colours(table, reading), _fill(table.colours)
    elif cells.dtype == pl.String and cells.cast(pl.Float64, strict=False).null_count() > cells.null_count():
        meanings, only = _of_signs(table, set(marks.spelled(cells.drop_nulls().unique())), reading)
    grades = marks.grades(cells, reading, table.where, table.decimal_comma, meanings)
    if only is None:
        return replace(table, frame=table.frame.with_columns(grade=grades))
    unmarked = float((grades == 0).all())
    said = (
        f"took {f'{only} to mean relevant, and ' if meanings else ''}no mark to mean "
        f"{'' if unmarked else 'not '}relevant."
    )
    frame = table.frame.with_columns(grades.is_null().alias(IMPLIED), grade=grades.fill_null(unmarked))
    return replace(table, frame=frame, notes=[*table.notes, note("assumption", said, place=Place(table.name))])


def _fill(colours: list[str]) -> str:
    return f"{'an' if colours[0].startswith('o') else 'a'} {' or '.join(colours)} fill"


def _of_colours(table: Table, reading: Reading) -> dict[str, float]:
    colours = table.colours
    if set(colours) <= set(marks.given_meanings(reading)):
        return {}
    if len(colours) == 1:
        if table.doubt or colours[0] in ("red", "grey"):
            _ask(table, colours[0], _fill(colours))
        return {colours[0]: 1.0}
    hopeful = [each for each in colours if "green" in each] or [each for each in colours if "red" not in each][:1]
    raise InputError(
        f"results are filled in {listed(colours, 9)}, and there is no column of marks. Say what each colour means.",
        remedy(
            f"If only {' and '.join(hopeful or colours[:1])} means relevant",
            grades={each: str(int(each in (hopeful or colours[:1]))) for each in colours},
        ),
        kind="ambiguous",
        place=Place(table.name),
    )


def _of_signs(table: Table, used: set[str], reading: Reading) -> tuple[dict[str, float], str | None]:
    """An x means yes where it stands alone, and no where it stands against ticks or circles."""
    given, crosses = marks.given_meanings(reading), used & set(marks.CROSSES)
    others = used - crosses
    if len(used) == 1 and used <= {*marks.TICKS, *marks.CROSSES, "r"}:
        (sign,) = used
        is_negative = re.match("(?i)not|non|irrel", table.roles.get("grade", ""))
        if sign not in given and crosses and (sign != "x" or table.doubt or is_negative):
            _ask(table, sign, f"the mark {quoted(sign)}")
        return {} if sign in given else {sign: 1.0}, quoted(sign)
    if crosses <= set(given):
        return {}, None
    is_against_yes = others <= {*marks.TICKS, *marks.CIRCLES, "yes", "y", "r", "relevant"}
    if is_against_yes:
        return dict.fromkeys(crosses, 0.0) | dict.fromkeys(others, 1.0), None
    if crosses != {"x"} or not others <= {"-", "no", "n"} or table.doubt:
        _ask(table, min(crosses), f"the mark {quoted(min(crosses))}")
    return {"x": 1.0, "-": 0.0}, None


def _ask(table: Table, mark: str, named: str) -> NoReturn:
    raise InputError(
        f"{table.doubt and f'{table.doubt}, so '}{named} could mean relevant or not relevant.",
        remedy("If it means relevant", grades={mark: "1"}),
        remedy("If not", grades={mark: "0"}),
        kind="ambiguous",
        place=Place(table.name),
    )


def _raters(table: Table, reading: Reading) -> list[str]:
    """In a table with no column of grades, the columns that hold one person's each."""
    given = [plain(header) for role, header in reading.options.named_columns if role == "grade"]
    if chosen := [name for name in table.extras if plain(name) in given]:
        return chosen
    marked = [name for name in table.extras if _holds_marks(table.frame[EXTRA + name])]
    if (
        table.headers[:2] == ["query", "docid"]
        and marked
        and all(_has_one_decimal(table.frame[EXTRA + name]) for name in table.extras)
    ):
        unsure = [
            name for name in table.extras if re.search(r"(?i)judge|model|bot\b", name) and not MODEL_RATER.search(name)
        ]
        if unsure and (people := [name for name in marked if name not in unsure and not MODEL_RATER.search(name)]):
            raise InputError(
                f"{listed(unsure, 5)} could be a person or a model.",
                remedy("If a model", columns=for_file(table.name, *(("grade", name) for name in people))),
                remedy("If a person", columns=for_file(table.name, *(("grade", name) for name in table.extras))),
                kind="ambiguous",
                place=Place(table.name),
            )
        return table.extras
    named = [name for name in table.extras if RATER.search(name)]
    if named and (others := [name for name in marked if name not in named]):
        raise InputError(
            f"{listed(named, 5)} holds a rater's grades, and {listed(others, 5)} may too.",
            remedy("If all do", columns=for_file(table.name, *(("grade", name) for name in marked))),
            remedy("If not", columns=for_file(table.name, *(("grade", name) for name in named))),
            kind="ambiguous",
            place=Place(table.name),
        )
    return named


def _has_one_decimal(cells: pl.Series) -> bool:
    """Quepid writes each rating with one decimal."""
    return bool(cells.dtype == pl.String and cells.str.contains(r"^-?\d{1,2}\.[05]$").all())


def _holds_marks(column: pl.Series) -> bool:
    """Mostly, so that one odd cell is an error later, and does not hide the whole rater."""
    cells = column.drop_nulls()
    found = cells.clear() if cells.dtype.is_nested() else cells.filter(marks.look_like_marks(cells))
    return 2 * len(found) > len(cells) and found.n_unique() <= 11


def by_rater(table: Table, raters: list[str], reading: Reading, *, models_apart: bool = True) -> Table:
    """From a column for each rater. One that is named like a model holds labels, unless there is no other."""
    table = table.complete()
    models = [name for name in raters if MODEL_RATER.search(name)]
    frames, notes = [], []
    for name in raters:
        own = _graded(table, EXTRA + name, reading)
        rows = own.frame.drop("assessor", *(EXTRA + each for each in raters), strict=False)
        if models_apart and name in models and models != raters:
            frames.append(rows.drop_nulls("grade").with_columns(model=pl.lit(name)))
        else:
            frames.append(rows.with_columns(assessor=pl.lit(name)))
        notes += own.notes
    return replace(table, frame=pl.concat(frames, how="diagonal"), notes=list(dict.fromkeys(notes)))


def rater_columns(table: Table, *, by_marks: bool) -> list[str]:
    """The columns that are named like raters and, if asked, the others that hold marks."""
    named = [name for name in table.extras if RATER.search(name)]
    people = [name for name in named if not MODEL_RATER.search(name)]
    if people and len(named) > 1:
        return named
    return [name for name in table.extras if name in named or (by_marks and _holds_marks(table.frame[EXTRA + name]))]
