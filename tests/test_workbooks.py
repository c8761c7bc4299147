"""Workbooks as students lay them out, and those that they hand in."""

import csv
import random
import subprocess

import openpyxl
import pytest
from layouts import Layout, Study
from openpyxl.styles import PatternFill
from samples import SHEET

import searchjudge as sj


@pytest.mark.parametrize("seed", range(150))
def test_any_layout_gives_the_clean_result_or_names_the_cause(tmp_path, seed):
    rng = random.Random(seed)
    study = Study.random(rng)
    layout = Layout(study, rng)
    first, *others = layout.save(tmp_path)
    try:
        means = sj.evaluate(first, others, ["P@5", "R"]).means
    except sj.InputError as error:
        # Only names that say nothing of what they are, and marks that happen to look like a table's bands, may stop it.
        is_unclear = "could name engines or queries" in str(error) and study.engines[0] == "Alpha"
        assert is_unclear or "every other row" in str(error), (layout, error)
    else:
        assert means == {engine: pytest.approx(own) for engine, own in study.means().items()}, layout


def coloured(tmp_path, colours):
    book = openpyxl.Workbook()
    book.active.append(["Rank", "URL"])
    for rank, colour in enumerate(colours, 1):
        book.active.append([rank, f"https://example.org/{rank}"])
        if colour:
            book.active.cell(rank + 1, 2).fill = PatternFill("solid", fgColor=colour)
    book.save(tmp_path / "marks.xlsx")
    return tmp_path / "marks.xlsx"


def test_one_colour_means_relevant_and_the_output_says_so(tmp_path):
    scores = sj.evaluate(coloured(tmp_path, [None, "FFFF00", None, None]), measures=["RR", "Judged@4"])
    assert scores.mean == {"RR": 0.5, "Judged@4": 1} and "a yellow fill to mean relevant" in scores.notes[0]


@pytest.mark.parametrize(
    ("colours", "cause", "rr"),
    [
        (["FF0000", "FF0000", "00B050", None], "filled in 'green', 'red'", 1 / 3),
        ([None, "DDEBF7"] * 4, "every other row", 1 / 2),
    ],
)
def test_unclear_colours_are_asked_about(tmp_path, colours, cause, rr):
    with pytest.raises(sj.InputError, match=cause) as raised:
        sj.evaluate(coloured(tmp_path, colours))
    assert sj.evaluate(tmp_path / "marks.xlsx", measures="RR", **raised.value.remedies[0].settings)["RR"] == rr


def test_results_with_no_marks_are_not_all_relevant(tmp_path, write):
    for path in (coloured(tmp_path, [None] * 3), write("s.csv", "query,url,score\nq,https://a.org/,0.93\n")):
        with pytest.raises(sj.InputError, match="no grade column"):
            sj.evaluate(path)


@pytest.mark.parametrize("command", ["table", "curve"])
def test_a_workbook_to_hand_in(cli, tmp_path, write, command):
    sheet, output = write("s.csv", SHEET.read_text().replace("Lycos", "'=Lycos")), tmp_path / "out.xlsx"
    assert cli(command, sheet, "--at", "5,10", "-o", output).status == 0
    book = openpyxl.load_workbook(output)
    header, *rows = book["Precision"].iter_rows()
    assert [cell.value for cell in header] == ["k", "Google: q1", "Google: q2", "=Lycos: q1", "=Lycos: q2"]
    assert {cell.data_type for cell in header} == {"s"} and len(book["Precision"]._charts) == 1
    assert [[cell.value for cell in row] for row in rows] == [[5, 0.6, 0.8, 0.6, 0.6], [10, 0.6, 0.7, 0.3, 0.4]]
    assert "--force" in cli(command, sheet, "-o", output).err


def test_plots_by_rank():
    curves = sj.curve(SHEET, at=[5, 10])
    assert {text.get_text() for text in curves.plot(kind="raw").axes[0].texts} == {"5", "10"}
    precision, recall, *_ = curves.plot(kind="ranks").axes
    assert precision.lines[1].get_xydata().tolist() == [[5, 0.6], [10, 0.3]]
    assert recall.lines[0].get_ydata().tolist() == [3 / 7, 6 / 7]


def test_a_report_at_some_ranks(tmp_path):
    sj.report(SHEET, at=[5, 10], output=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "3/5 = 0.60" in page and "/4 = " not in page and "Only the ranks 5, 10" in page


FRAGILE = [
    "007123",
    "7123",
    "9780141036144",
    "12345678901234567890",
    "3-2",
    "2/3",
    "11.0",
    "1e5",
    "MAR1",
    "true",
    "=1+1",
]


@pytest.mark.parametrize("protected", [True, False])
@pytest.mark.parametrize("saved_as", ["csv", "xlsx"])
@pytest.mark.parametrize("written_as", ["csv", "xlsx"])
def test_a_pool_sheet_survives_libreoffice(tool, tmp_path, written_as, saved_as, protected):
    run, sheet = {"007": [*FRAGILE, "plain"], "1.10": FRAGILE[2:5]}, tmp_path / f"pool.{written_as}"
    sj.pool(run, output=sheet, depth=20)
    if written_as == "csv":
        header, *rows = csv.reader(sheet.read_text().splitlines())
        width = len(header) if protected else 3
        with sheet.open("w", newline="") as file:
            csv.writer(file).writerows([header[:width], *([*row[:2], 1, *row[3:width]] for row in rows)])
    else:
        book = openpyxl.load_workbook(sheet)
        for row in book.active.iter_rows(min_row=2):
            row[2].value = 1
        book.active.delete_cols(4, 0 if protected else 2)
        book.save(sheet)
    # The last of these settings has it detect dates and other special numbers, as Excel does.
    reading = ["--infilter=CSV:44,34,76,1,,1033,false,true"] if written_as == "csv" else []
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    saving = ["--convert-to", saved_as, "--outdir", tmp_path / "saved", sheet]
    subprocess.run([tool("soffice"), profile, "--headless", *reading, *saving], check=True, capture_output=True)
    saved = tmp_path / f"saved/pool.{saved_as}"
    if protected or written_as == "xlsx":
        assert sj.Judgments(saved).to_dict() == {query: dict.fromkeys(docs, 1) for query, docs in run.items()}
    else:
        with pytest.raises(sj.InputError, match="spreadsheet"):
            sj.evaluate(saved, run)


A, B, C = (f"https://{name}.org/" for name in "abc")


@pytest.mark.parametrize(
    "text",
    [
        f"Rank,Google,Rel,Bing,Rel\n1,{A},1,{B},0\n2,{B},0,{A},1\n3,{C},1,Total,1\n",
        f"Rank,Google,Rel,Bing,Rel\n1,{A},1,{B},0\n2,{B},0,{A},1\n3,{C},1,,1\n",
        f"Google,Rel,Bing,Rel\n{A},1,{B},0\n{B},0,{A},1\n{C},1,,\nRelevant found,2,Relevant found,1\n",
        f"Rank,Google,Bing,Bing relevant,Google relevant\n1,{A},{B},0,1\n2,{B},{A},1,0\n3,{C},,,1\n",
        f"Rank,Google,R/N,Relevant so far,Bing,R/N,P@k\n1,{A},R,1,{B},N,0\n2,{B},N,1,{A},R,0.5\n3,{C},R,2,,,\n",
        f"Rank,Google,Mark,Bing,Mark\n1,{A},O,{B},X\n2,{B},X,{A},O\n3,{C},O,,\n",
    ],
)
def test_a_students_own_working_is_no_result(write, text):
    means = sj.evaluate(write("s.csv", text), measures=["P", "R"]).means
    assert means == {"Google": {"P": 2 / 3, "R": 1}, "Bing": {"P": 0.5, "R": 0.5}}


def test_a_legend_that_turns_the_marks_round(write):
    sheet = write("s.csv", f"x = not relevant,,\nRank,URL,Mark\n1,{A},x\n2,{B},\n")
    with pytest.raises(sj.InputError, match="a legend"):
        sj.evaluate(sheet)
    assert sj.evaluate(sheet, grades="x=0")["RR"] == 0.5


def test_converting_a_file_for_each_engine_and_query(write, tmp_path):
    for name, link in (("Google_q1", A), ("Google_q2", B), ("Bing_q1", C), ("Bing_q2", B)):
        folder = write(f"in/{name}.csv", f"Rank,URL,Relevant\n1,{link},yes\n").parent
    sj.convert(folder, tmp_path / "all.csv")
    assert sj.evaluate(tmp_path / "all.csv", measures="R").means == {"Bing": {"R": 0.75}, "Google": {"R": 0.75}}


@pytest.mark.parametrize("value", [" ", 1, "oops", None])
@pytest.mark.parametrize("corner", ["Z1048576", "CL1048576", "XFD1048576", "XFD1", "XFD2", "Z4", "B1048576"])
def test_a_stray_cell_far_away_changes_nothing(tmp_path, corner, value):
    book = openpyxl.load_workbook(path := coloured(tmp_path, [None, "FFFF00", None, None]))
    book.active[corner], book.active[corner].fill = value, PatternFill("solid", fgColor="FFFF00")
    book.save(path)
    scores = sj.evaluate(path, measures=["RR", "P"])
    assert scores.mean == {"RR": 0.5, "P": 0.25}
    said = f"row {book.active[corner].row}: passed over '{value}'"
    assert any(said in note for note in scores.notes) == (value in (1, "oops"))


def test_a_row_far_below_the_rest_counts_and_keeps_its_number(tmp_path):
    book = openpyxl.Workbook()
    for row in (["query_id", "doc_id", "score"], ["q", "a", 0.5]):
        book.active.append(row)
    for column, value in zip("ABC", ["q", "b", 0.75], strict=True):
        book.active[f"{column}900000"] = value
    book.active["CL1048576"] = "stray"
    book.save(path := tmp_path / "run.xlsx")
    assert sj.evaluate({"q": ["a"]}, path, "RR").mean == {"RR": 0.5}
    book.active["C900000"] = "high"
    book.save(path)
    with pytest.raises(sj.InputError, match="row 900000: the score is 'high'"):
        sj.evaluate({"q": ["a"]}, path)
