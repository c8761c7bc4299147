"""Every reading option, through every command that offers it."""

import csv
import random
import re
from pathlib import Path

import openpyxl
import pytest

import searchjudge as sj
from searchjudge.api.calls import keywords_of
from searchjudge.cli import cli as commands

RUNS = "a.EXT b.EXT"
COMMANDS = {
    "eval": f"j.EXT {RUNS} -m RBP -m AP",
    "table": f"j.EXT {RUNS}",
    "curve": f"j.EXT {RUNS}",
    "explain": f"RBP j.EXT {RUNS} --query q1",
    "compare": f"j.EXT {RUNS}",
    "gate": f"j.EXT {RUNS} --margin 0.1",
    "report": f"j.EXT {RUNS} -o out.html",
    "tune": f"j.EXT {RUNS} -m RBP",
    "plan": f"j.EXT {RUNS} -m RBP --difference 0.1",
    "fuse": f"{RUNS} -o out.csv",
    "sample": None,
    "clicks": None,
    "overlap": RUNS,
    "pool": f"{RUNS} --skip j.EXT --strategy adaptive --budget 9 --depth 6 -o out.csv",
    "label": "a.EXT --model m --dry-run",
    "status": f"j.EXT {RUNS} -m RBP",
    "agreement": "j.EXT --run a.EXT --run b.EXT -m RBP",
    "audit": f"j.EXT {RUNS} -m RBP",
    "convert": "j.EXT out.db",
    "trec-eval": "j.EXT a.EXT",
    "inspect": None,  # it reports what the others would stop at
    "score": None,
    "open": None,
    "collect": None,  # its only reading option is for its queries, and it needs an engine
}
FLAGS = {
    "columns": "--columns doc=Thing",
    "encoding": "--encoding cp1252",
    "sheet": "--sheet Now",
    "order": "--order score",
    "chunks": "--chunks #",
    "count_chunks": "--count-chunks",
    "ignore_identical_ids": "--ignore-identical-ids",
    "merge_urls": "--merge-urls",
    "ids": "--ids loose",
    "conflicts": "--conflicts newest",
    "grades": "--grades bad=0,fair=1,good=2",
    "chunked_judgments": "--chunked-judgments",
    "catalogue": "--catalogue ../catalogue.txt",
    "subtopics": "--subtopics",
    "model_labels": "--model-labels labels.csv",
    "assessor": "--assessor ann",
    "top_grade": "--top-grade 7",
}
OFFERED = [
    (name, each.name)
    for name, line in COMMANDS.items()
    if line
    for each in commands.commands[name].params
    if each.name in FLAGS
]
HAVE_OPEN_RESULTS = ("compare", "gate", "report", "status", "pool", "tune")
LABELS_STAY_APART = ("pool", "status", "agreement")


def tables():
    """Two assessors' grades, a model's for what they left, and two runs."""
    rng, made = random.Random(1), {"j": [], "labels": [], "a": [], "b": []}
    for query in (f"q{number}" for number in range(8)):
        docs = [f"x.org/é{number}" for number in range(9)]
        for at, doc in enumerate(docs):
            if at < 5:
                made["j"] += [
                    {"query_id": query, "doc_id": doc, "grade": rng.randint(0, 2), "assessor": each}
                    for each in ("ann", "bob")
                ]
            made["labels"].append(
                {"query_id": query, "doc_id": doc, "grade": made["j"][-1]["grade"] if at < 5 else rng.randint(0, 2)}
            )
        for run in "ab":
            for rank, doc in enumerate(rng.sample(docs, 7), 1):
                made[run].append(
                    {"query_id": query, "doc_id": doc, "rank": rank, "score": -rank, "text": f"Text é{doc[-1]}"}
                )
    return made


def disguised(option, name, rows):
    """The rows in a form that only this option makes plain."""
    is_run = name in "ab"
    for at, row in enumerate(rows):
        if option == "columns":
            yield {"Thing" if key == "doc_id" else key: value for key, value in row.items()} | {"sku": "one"}
        elif option == "ids" and is_run:
            yield row | {"doc_id": row["doc_id"].upper() if name == "a" else row["doc_id"]}
        elif option == "conflicts" and name == "j":
            yield from (row | {"grade": 2 - row["grade"]}, row)
        elif option == "order" and is_run:
            yield row | {"rank": 8 - row["rank"]}
        elif (option == "chunks" and is_run) or option == "chunked_judgments":
            yield row | {"doc_id": f"{row['doc_id']}#{at if is_run else 0}"}
        elif option == "count_chunks" and is_run:
            yield row | {"doc_id": f"{rows[at - (row['rank'] == 2)]['doc_id']}#{at}"}
        elif option == "ignore_identical_ids" and is_run:
            yield from [row | {"doc_id": row["query_id"], "rank": 0, "score": 0}] * (row["rank"] == 1) + [row]
        elif option == "merge_urls":
            yield row | {
                "doc_id": (f"http://www.{row['doc_id']}/", f"https://{row['doc_id']}")[(at + (name == "b")) % 2]
            }
        elif option == "grades" and not is_run:
            yield row | {"grade": ["bad", "fair", "good"][row["grade"]]}
        elif option == "subtopics" and not is_run:
            yield from (row | {"subtopic": "1"}, row | {"subtopic": "2", "grade": 0})
        else:
            yield row


def plain(option, made):
    """What the disguised rows, read with the option, stand for."""
    if option == "assessor":
        return made | {"j": [row for row in made["j"] if row["assessor"] == "ann"]}
    if option == "catalogue":
        return made | {"j": [row for row in made["j"] if row["doc_id"][-1] != "0"]}
    if option == "count_chunks":  # the second result is the first one again
        return made | {
            run: [row | {"doc_id": made[run][at - (row["rank"] == 2)]["doc_id"]} for at, row in enumerate(made[run])]
            for run in "ab"
        }
    if option == "model_labels":
        return made | {"j": made["j"] + [row | {"assessor": "m"} for row in made["labels"] if row["doc_id"][-1] > "4"]}
    return made


def save(path, rows, encoding):
    grid = [list(rows[0]), *(list(row.values()) for row in rows)]
    if path.suffix == ".csv":
        with path.open("w", newline="", encoding=encoding) as file:
            return csv.writer(file).writerows(grid)
    book = openpyxl.Workbook()
    for sheet, lines in ((book.active, [grid[0], ["q1", "x.org/é6", *grid[1][2:]]]), (book.create_sheet("Now"), grid)):
        for line in lines:
            sheet.append(line)
    return book.save(path)


@pytest.mark.parametrize(("command", "option"), OFFERED)
def test_it_has_its_effect(cli, tmp_path, monkeypatch, command, option):
    def outcome(folder, made, flags="", ending="csv", encoding="utf-8"):
        (tmp_path / folder).mkdir()
        monkeypatch.chdir(tmp_path / folder)
        for name, rows in made.items():
            save(Path(f"{name}.{ending}"), rows, encoding)
        of_run = command == "convert" and option in ("order", "chunks", "count_chunks", "ignore_identical_ids", "ids")
        line = "a.EXT out.csv" if of_run else COMMANDS[command]
        line = line.replace("EXT", ending).replace(
            ".db", ".csv" if option == "assessor" else ".db"
        )  # a study takes all
        done = cli(command, *line.split(), *flags.split(), *(["--format", "json"] if command != "trec-eval" else []))
        if done.status == 2 or command == "trec-eval":
            return None if done.status == 2 else done.out
        if command == "convert":
            return (sj.Run if of_run else sj.Judgments)(line.split()[1], model_labels="labels" in flags).to_dict()
        if command == "fuse":
            return Path("out.csv").read_text().splitlines()[1:]
        if command in ("pool", "report"):
            return re.sub('<ul class="quiet">.*</ul>', "", next(Path().glob("out.*")).read_text()).split()
        return {key: value for key, value in done.json.items() if not key.startswith("note")}

    made = tables()
    if (command, option) == ("pool", "top_grade"):  # the model learns the scale from thirty grades or more
        made["j"] = made["j"][:12]
    (tmp_path / "catalogue.txt").write_text("".join(f"x.org/é{number}\n" for number in range(1, 9)))
    hidden = {name: list(disguised(option, name, rows)) for name, rows in made.items()}
    form = {"ending": "xlsx" if option == "sheet" else "csv", "encoding": "cp1252" if option == "encoding" else "utf-8"}
    also = FLAGS["chunks"] if option in ("chunked_judgments", "count_chunks") else ""
    with_it = outcome("with", hidden, f"{also} {FLAGS[option]}", **form)
    assert with_it is not None and with_it != outcome("without", hidden, also, **form)
    if option == "catalogue" and command in HAVE_OPEN_RESULTS:  # a result that is gone is not merely unjudged
        assert with_it != outcome("plain", plain(option, made))
    elif option != "top_grade" and not (option == "model_labels" and command in LABELS_STAY_APART):
        assert with_it == outcome("plain", plain(option, made))


def test_the_command_line_and_the_library_offer_the_same():
    calls = {"eval": "evaluate", "status": "settled", "trec-eval": "trec_eval", "open": "open_workbench"}
    assert set(COMMANDS) == set(commands.commands) - {"judge"} and set(FLAGS) == set(sj.ReadingOptions.__annotations__)
    for name in COMMANDS:
        offered = {each.name for each in commands.commands[name].params} & set(FLAGS)
        assert offered == keywords_of(getattr(sj, calls.get(name, name)).__wrapped__) & set(FLAGS), name


def test_the_queries_of_collect_have_an_encoding(write):
    queries = write("q.txt", "café\n".encode("cp1252"))
    assert sj.collect(lambda text: [text], queries, encoding="cp1252").run.to_dict() == {"café": {"café": 1}}
