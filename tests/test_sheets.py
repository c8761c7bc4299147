"""The two-engine sheet, saved as people save it."""

import csv
import io
import random
import re
import zipfile

import openpyxl
import pytest
from samples import SHEET

import searchjudge as sj

HEADER, *ROWS = csv.reader(SHEET.read_text().splitlines())
CLEAN = sj.table(SHEET).rows.sort("run", "query_id", "k")


def named_once(rows, columns):
    return [
        ["" if at in columns and above and above[: at + 1] == row[: at + 1] else cell for at, cell in enumerate(row)]
        for above, row in zip([None, *rows], rows, strict=False)
    ]


def marked(yes, no):
    return [HEADER, *([*row[:4], yes if row[4] == "yes" else no] for row in ROWS)]


GRIDS = {
    "clean": [HEADER, *ROWS],
    "upper case": [[cell.upper() for cell in HEADER], *ROWS],
    "synonyms": [["Search Engine", "Search term", "Position", "Link", "Relevant? (y/n)"], *ROWS],
    "title": [["Assignment 2: query results, by engine"], [], ["Name", "A. Student"], HEADER, *ROWS],
    "empty rows": [[], HEADER, [""] * 5, *ROWS[:7], [], [" "] * 5, *ROWS[7:], [""] * 5],
    "extra columns": [
        ["#", *HEADER, "Notes", ""],
        *([str(at), *row, 'say "hi",\nok; fine', ""] for at, row in enumerate(ROWS)),
    ],
    "empty first column": [["", *row] for row in (HEADER, *ROWS)],
    "other column order": [row[::-1] for row in (HEADER, *ROWS)],
    "named once": [HEADER, *named_once(ROWS, (0, 1))],
    "engine on its own row": [
        HEADER,
        ["Google"],
        *(["", *row[1:]] for row in ROWS[:20]),
        ["Lycos"],
        *(["", *row[1:]] for row in ROWS[20:]),
    ],
    "header repeated": [HEADER, *ROWS[:20], [], HEADER, *ROWS[20:]],
    "shuffled": [HEADER, *random.Random(0).sample(ROWS, len(ROWS))],
    "padded": [[f" {cell}\N{NO-BREAK SPACE}" for cell in row] for row in (HEADER, *ROWS)],
    "no ranks": [[*row[:2], *row[3:]] for row in (HEADER, *ROWS)],
    "ordinal ranks": [HEADER, *([*row[:2], f"{row[2]}.", *row[3:]] for row in ROWS)],
    "host case": [
        HEADER,
        *ROWS[:20],
        *([*row[:3], row[3].replace("example.org", "EXAMPLE.org:443") + "?utm_source=x", row[4]] for row in ROWS[20:]),
    ],
    "Y/N": marked("Y", "n"),
    "true/false": marked("TRUE", "False"),
    "words": marked("Relevant", "Not relevant"),
    "decimal comma": marked("1,0", "0,0"),
    "only the relevant marked": marked("yes", ""),
}


def as_csv(grid, **style):
    text = io.StringIO()
    csv.writer(text, **style).writerows(grid)
    return text.getvalue()


def as_xlsx(*sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, grid in sheets:
        sheet = book.create_sheet(title)
        for row in grid:
            sheet.append(
                [
                    float(cell) if cell.isdigit() else {"TRUE": True, "False": False, "": None}.get(cell, cell)
                    for cell in row
                ]
            )
    book.save(saved)
    return saved.getvalue()


SAVED = {
    "comma.csv": as_csv,
    "semicolon.csv": lambda grid: "\N{BYTE ORDER MARK}sep=;\n" + as_csv(grid, delimiter=";", lineterminator="\n"),
    "tab.txt": lambda grid: as_csv(grid, delimiter="\t", lineterminator="\r"),
    "quoted.csv": lambda grid: as_csv(grid, quoting=csv.QUOTE_ALL).rstrip(),
    "book.xlsx": lambda grid: as_xlsx(("Read me", [["My study"]]), ("Data", grid)),
}


@pytest.mark.parametrize("name", SAVED)
@pytest.mark.parametrize("grid", GRIDS)
def test_the_same_result(write, name, grid):
    assert sj.table(write(name, SAVED[name](GRIDS[grid]))).rows.sort("run", "query_id", "k").equals(CLEAN)


def test_a_sheet_for_each_engine(write):
    sheets = [(name, [HEADER[1:], *(row[1:] for row in ROWS if row[0] == name)]) for name in ("Google", "Lycos")]
    path = write("book.xlsx", as_xlsx(*sheets))
    assert sj.table(path).rows.equals(CLEAN)
    assert sj.table(path, sheet="Lycos").rows["relevant"].unique().sort().to_list() == [3, 4]


def test_a_sheet_for_each_query_and_one_that_is_misspelled(write):
    sheets = [
        (name, [[row[0], *row[2:]] for row in (HEADER, *ROWS) if row[1] in (name, "query")]) for name in ("q1", "q2")
    ]
    assert sj.table(write("book.xlsx", as_xlsx(*sheets))).rows.equals(CLEAN)
    sheets[1][1][0][2] = "Lnk"
    assert sj.table(write("book.xlsx", as_xlsx(*sheets))).rows.equals(CLEAN)


def test_a_title_that_hides_a_link(write):
    book = openpyxl.load_workbook(io.BytesIO(as_xlsx(("S", [HEADER, *ROWS]))))
    book.active["D3"].hyperlink = ROWS[1][3]
    book.save(path := write("s.xlsx", ""))
    assert sj.table(path).rows.equals(CLEAN)
    book.active["D3"] = "Home"
    book.save(path)
    assert sj.table(path).rows.equals(CLEAN)
    book.active["D4"] = "Lost its link"
    book.save(path)
    with pytest.raises(sj.InputError, match="row 4: found 'Lost its link'"):
        sj.table(path)


def test_small_scores_in_a_workbook(write):
    book = openpyxl.Workbook()
    for row in (["query", "doc", "score"], [], ["q", "a", 2e-12], ["q", "b", 1e-12]):
        book.active.append(row)
    book.save(path := write("r.xlsx", ""))
    assert sj.evaluate({"q": {"a"}}, path)["RR"] == 1


def changed(row, column, value):
    return [
        HEADER,
        *([*each[:column], value, *each[column + 1 :]] if at == row else each for at, each in enumerate(ROWS)),
    ]


FAULTS = {
    "marks": (changed(3, 4, "maybe"), r"(line|row) 5: the grade 'maybe'.*--grades"),
    "rank": (changed(3, 2, "fourth"), r"(line|row) 5: the rank is 'fourth'"),
    "no rank": (changed(3, 2, ""), r"(line|row) 5: the rank is empty"),
    "rank twice": (changed(3, 2, "3"), r"(line|row) 5: rank 3 .* (line|row) 4"),
    "no link": (changed(3, 3, ""), r"(line|row) 5: the document is empty"),
    "no query": (changed(10, 1, ""), r"(line|row) 12: the query is empty"),
    "engine case": (changed(3, 0, "google"), r"(line|row) 5: .*letter case"),
    "engine typo": (changed(0, 0, "Google."), "full stop"),
    "engine header": ([["Maschine", *HEADER[1:]], *ROWS], "--columns run="),
    "engine header, no ranks": (
        [["Maschine", "query", *HEADER[3:]], *([*row[:2], *row[3:]] for row in ROWS)],
        "--columns run=Maschine",
    ),
    "no engine, no ranks": ([[row[1], *row[3:]] for row in (HEADER, *ROWS)], "starts again"),
    "query header": ([["engine", "Anfrage", *HEADER[2:]], *ROWS], "'Anfrage'.*--columns query="),
    "rank header": ([[*HEADER[:2], "Platz", *HEADER[3:]], *ROWS], "--columns rank=Platz"),
    "mark header": ([[*HEADER[:4], "Gut"], *ROWS], "'Gut'.*--columns grade="),
    "no header": (ROWS, "--columns"),
    "two mark columns": ([[*HEADER, "rating"], *([*row, "1"] for row in ROWS)], "could each be the grade"),
    "only a header": ([HEADER], "empty"),
    "no marks yet": (marked("", ""), "every mark is empty"),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", ["s.csv", "s.xlsx"])
def test_a_message_names_the_cause(cli, write, fault, name):
    grid, message = FAULTS[fault]
    outcome = cli("table", write(name, as_csv(grid) if name == "s.csv" else as_xlsx(("Data", grid))))
    assert outcome.status == 2 and re.search(message, outcome.err)


def test_unusual_headers_and_marks(cli, write):
    grid = [["Maschine", "Anfrage", "Platz", "Seite", "Gut"], *marked("ja", "nein")[1:]]
    options = ["--columns", "engine=Maschine,query=Anfrage,rank=Platz,url=Seite,Gut=grade", "--grades", "ja=1,nein=0"]
    assert (
        cli("table", write("s.csv", as_csv(grid)), *options, "--format", "json").json["rows"]
        == CLEAN.rename({"query_id": "query"}).to_dicts()
    )
    assert "'Plats' as the rank, but no input has" in cli("table", SHEET, "--columns", "rank=Plats").err


def test_typed_quotes_and_commas(write):
    good = 'query, doc, grade\n5" disk, "a, b", 1\n5" disk, c, 1\n'
    assert sj.read_judgments(write("s.csv", good)).to_frame().rows() == [('5" disk', "a, b", 1), ('5" disk', "c", 1)]
    for text, message in (
        ("q,a,0,5\n", "line 2: found '5' past the last column"),
        ('q,"a,1\nq,b,1\n', "line 2: a value opens"),
    ):
        with pytest.raises(sj.InputError, match=message):
            sj.read_judgments(write("s.csv", "query,doc,grade\n" + text))
    with pytest.raises(sj.InputError, match="line 4"):
        sj.read_judgments(write("s.csv", 'query,doc,grade,note\nq,a,1,"two\nlines"\nq,b,huh,\n'))


def test_ids_in_a_workbook(write):
    grid = [["query", "doc", "grade"], ["1", "1234567890123", "1"], ["1", "x7", "2"]]
    assert sj.read_judgments(write("s.xlsx", as_xlsx(("S", grid)))).to_frame().rows() == [
        ("1", "1234567890123", 1),
        ("1", "x7", 2),
    ]


def test_accents_and_links_meet_across_formats(write):
    judgments = write("j.csv", "query,url,grade\ncaf\u00e9,HTTP://Example.org:80?id=1&gclid=9,1\n")
    assert (
        sj.evaluate(judgments, write("r", "cafe\u0301 Q0 http://example.org/?utm_term=a&id=1 1 1 t\n"), "RR")["RR"] == 1
    )
    assert sj.evaluate({"q": {"http://A.org"}}, write("r.csv", "query,rank,url\nq,1,http://a.org/\n"), "RR")["RR"] == 1
    assert sj.evaluate({"q": {"http://A.org"}}, {"q": ["http://a.org/"]}, "RR")["RR"] == 0  # ids are opaque


def test_likely_twins(write):
    sheet = write(
        "s.csv",
        "engine,query,rank,url,relevant\nA,q,1,http://www.x.org/a/,y\nB,q,1,https://x.org/a,y\nB,q,2,https://x.org/A,n\n",
    )
    apart, merged = sj.evaluate(sheet, measures="R"), sj.evaluate(sheet, measures="R", merge_urls=True)
    assert (apart["A"]["R"], merged["A"]["R"], merged["B"]["R"]) == (0.5, 1, 1)
    assert any("merge_urls=True" in note for note in apart.notes)


def test_limits_on_workbooks(write, monkeypatch):
    book = openpyxl.Workbook()
    for step in range(1, 400):
        book.active.cell(step * 100, step * 10, "x")
    book.save(path := write("far.xlsx", ""))
    with pytest.raises(sj.InputError, match="spreads past the limit"):
        sj.table(path)
    monkeypatch.setattr("searchjudge.formats.strays.LARGEST_WORKBOOK", 1 << 20)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * (2 << 20))
    with pytest.raises(sj.InputError, match="expands past the limit"):
        sj.table(path)
    with pytest.raises(sj.InputError, match="not a workbook"):
        sj.table(write("cut.xlsx", as_xlsx(("S", ROWS))[:900]))
