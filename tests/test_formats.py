"""The same data gives the same scores in every format and container."""

import copy
import gzip
import io
import json
import random
import re
import subprocess
from collections import namedtuple

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from samples import COMMAND, SHEET, by_query, lines, ordered, qrels_text, random_case, rows, run_text

import searchjudge as sj
from searchjudge.formats import texts
from searchjudge.formats.delimited import grids
from searchjudge.formats.files import Source
from searchjudge.formats.options import Reading

MEASURES = ["AP", "nDCG@10", "RR", "Bpref", "NumRet"]


def values(*inputs, **options):
    return sj.evaluate(*inputs, MEASURES, **options).per_query.sort("query_id").rows()


def containers(nested, number, rng, write, name):
    """The same records in each form, in a shuffled order."""
    triples = [(query, doc, value) for query, docs in nested.items() for doc, value in docs.items()]
    rng.shuffle(triples)
    names = ["query_id", "doc_id", number]
    frame, shuffled = pl.DataFrame(triples, names, orient="row"), {}
    for query, doc, value in triples:
        shuffled.setdefault(query, {})[doc] = value
    trec = "".join(f"{q} 0 {d} {v}\n" if number == "relevance" else f"{q}\tQ0  {d} 0 {v!r} t \n" for q, d, v in triples)
    parquet = io.BytesIO()
    frame.write_parquet(parquet)
    frame.to_pandas().to_excel(workbook := write(f"{name}.xlsx", ""), index=False)
    record = namedtuple("Record", names)
    return [
        shuffled,
        {query: {np.str_(doc): np.float64(value) for doc, value in docs.items()} for query, docs in shuffled.items()},
        frame,
        frame.lazy(),
        frame.to_dicts(),
        frame.to_dict(as_series=False),
        pa.table(frame),
        frame.to_pandas().set_axis(["qid", "docno", "label" if number == "relevance" else "score"], axis=1),
        frame.to_pandas().astype({"query_id": "category", "doc_id": object}).set_index("query_id"),
        (record(*each) for each in triples),
        io.StringIO(trec),
        workbook,
        write(f"{name}.txt", trec),
        write(f"{name}.gz", gzip.compress(trec.replace("\n", "\r\n").encode())),
        write(f"{name}.csv", frame.write_csv(separator=";").replace(".", ",")),
        write(f"{name}.json", json.dumps(shuffled, indent=1)),
        write(f"{name}-records.json", frame.write_json()),
        write(f"{name}.jsonl", frame.write_ndjson()),
        write(
            f"{name}-lists.jsonl",
            "\n".join(json.dumps({"qid": query, "docs": docs}) for query, docs in shuffled.items()),
        ),
        write(f"{name}.parquet", parquet.getvalue()),
    ]


@pytest.mark.parametrize("seed", range(4))
def test_every_container(seed, write):
    judgments, run = random_case(seed)
    wanted = values(judgments, {query: ordered(scores) for query, scores in run.items()})
    for at, each in enumerate(containers(judgments, "relevance", random.Random(seed), write, "j")):
        assert values(each, run) == wanted, at
    for at, each in enumerate(containers(run, "score", random.Random(seed), write, "r")):
        assert values(judgments, each) == wanted, at


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("weak_hash", [False, True])
def test_small_blocks_and_hash_collisions_change_nothing(seed, weak_hash, write, monkeypatch):
    judgments, run = random_case(seed, queries=30)
    wanted = values(judgments, run)
    monkeypatch.setattr("searchjudge.formats.files.BLOCK_BYTES", 150 * (seed + 1))
    monkeypatch.setattr("searchjudge.data.runs.BLOCK_ROWS", 50)
    for module in ("runs", "index") if weak_hash else ():
        monkeypatch.setattr(f"searchjudge.data.{module}.hash_ids", lambda ids: ids.hash().to_numpy().view(np.int64) & 3)
    text = run_text(run).splitlines(keepends=True)
    commented = [line + "\n# a remark\n" * (at % 7 == 0) for at, line in enumerate(text)]
    for each in (text, commented, text[9:] + text[:9], random.Random(seed).sample(text, len(text))):
        assert values(write("q", qrels_text(judgments)), write("r", "".join(each))) == wanted
    assert values(judgments, run) == wanted
    text[200] = "q9 Q0 x 1 oops tag\n"
    with pytest.raises(sj.InputError, match="r, line 201: the score is 'oops'"):
        values(judgments, write("r", "".join(text)))


def test_inputs_are_never_changed():
    judgments, run = random_case(0)
    before = copy.deepcopy((judgments, run))
    sj.compare(judgments, {"a": run, "b": run})
    assert (judgments, run) == before


def test_integer_ids_and_matrices():
    gold = {0: [7, 2**63 + 5], "1": np.array([9])}
    wanted = [("0", 0.5), ("1", 1.0)]
    for run in (
        {"0": [3, 7], 1: ["9"]},
        {0: {"3": 2, 7: np.float32(1)}, 1: {np.int64(9): 0}},
        {0: {3: 2, 2**63 + 5: 1}, 1: {9.0: 1}},
        {0: [(3, 0.1), (7, 0.9)], 1: [{"id": 9, "text": "x"}]},
        np.array([[3, 7, -1], [9, -1, -1]]),
        [[3, 7], [9]],
        {0: pd.Series([3, 7]), 1: "9"},
        pd.Series([[3, 7], [9]]),
        [(0, "7", 0.1), (0, "3", 0.9), (1, "9", 0.5)],
        {0: [{"id": None, "metadata": {"id": number}} for number in (3, 7)], 1: [9]},
    ):
        assert sj.evaluate(gold, run, "RR").per_query.rows() == wanted
    assert sj.evaluate([[7], [9]], np.array([[3, 7, -1], [9, -1, -1]]), "P")["P"] == 0.75
    assert sj.evaluate({"q": {"007": 1}}, {"q": {7: 1.0}}, "RR", ids="exact")["RR"] == 0


@pytest.mark.parametrize(
    ("judgments", "run", "message"),
    [
        ({"q": {"a": 1}}, {"q": {"a": float("nan")}}, "score of 'a' for query 'q' is 'nan'"),
        ({"q": {"a": 1}}, {"q": {"a": None}}, "score of 'a'"),
        ({"q": {"a": "good"}}, {"q": ["a"]}, "document 'a'.*grades="),
        ({"q": {"a": 1}}, {"q": {"a", "b"}}, "no order"),
        ({"q": {"a": 1}}, {"q": ["a", None]}, "cannot be an id"),
        ({"q": {"a": 1}}, iter([]), "used up"),
        ({"q": {"a": 1}}, {}, "empty"),
        ({1: ["a"], "1": ["b"]}, {"1": ["a"]}, "twice"),
        ({0: [1]}, np.array([[0.5, 0.7]]), "distances"),
        ({"q": [1]}, pd.DataFrame({"qid": ["q"], "docno": [2.0**60], "score": [1]}), "lost digits"),
        ({"q": {f"d{n}": n / 7 for n in range(30)}}, {"q": {"d1": 1, "d2": 1, "d3": 0}}, "swapped"),
        ({"q": {"a"}}, 5, "cannot read"),
    ],
)
def test_bad_objects(judgments, run, message):
    with pytest.raises(sj.InputError, match=message):
        sj.evaluate(judgments, run)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("q Q0 a 1 2 t\nq Q0 Apollo 11 2 1 t\nq Q0 c 3 0 t\n", "line 2.*space"),
        ("q Q0 a 1 2 t\nq Q0 b 2 1 t\nq Q0 c 3 0.", "line 3.*cut short"),
        ("q Q0 a 1 2 one\nq Q0 b 2 1 one\nq Q0 b 1 5 two\n", "several runs"),
        ("q Q0 a 1 1,234 t\nq Q0 b 2 987 t\n", "decimal comma"),
        ("q a 3\nq b 2\nq c 1\n", "order="),
        ("q b 3\nq a 17\nq c 9\n", "order="),
        ("q Q0 a 0.9 1 t\nq Q0 b 0.5 2 t\n", "should be the rank"),
        ("qid,Q0,docid,rank,score,tag\nq,Q0,a,1,1,t\nq,Q0,b,2,2,t\nq,Q0,c,3,3,t\n", "order="),
        ("query,doc,score,method\nq,a,1,x\nq,b,2,y\n", "columns={'run': 'method'}"),
        ("query,Google url,Bing url\nq,a,b\n", "one row for each result"),
        ("query,id,title\nq,1,a\nq,2,b\n", "count of the rows"),
        ("question,retrieved\nq,Annual Report.pdf\n", "unclear what parts them"),
        ("question,retrieved\nq,a|b;c\n", "unclear what parts them"),
        ('{"question": "q", "retrieved": [{"page_content": "x"}]}\n{"question": "r", "retrieved": []}', "have no id"),
        ("q a 1\nq b 1\n", "swapped"),
        ('{"q": {"a": 1,\n"b": }}', "line 2.*JSON"),
        ('{"q": ' + "[" * 200 + "]" * 200 + "}", "nested deeper"),
        ('{"qid": "q", "docid": "a", "score": 1}\n\n{"qid": "q", "docid": "b"}\n', "line 3: the score is empty"),
        ("query,doc,score,model\nq,a,1,x\nq,a,2,y\n", "columns={'run': 'model'}"),
        (gzip.compress(b"q Q0 a 1 2 t\n" * 50)[:-12], "gzip"),
        (b"PAR1\x15 and no more", "Parquet"),
        (b"q Q0 a 1 2 t\n" + b"x" * (17 << 20), "line 2: the line is longer"),
    ],
    ids=lambda each: each[:20] if isinstance(each, str) else "bytes",
)
def test_bad_runs(write, text, message):
    with pytest.raises(sj.InputError, match=message):
        sj.evaluate({"q": {"a"}}, write("r", text))


@pytest.mark.parametrize(
    "text",
    [
        "q\tb\t0.9\nq\ta\t0.2\n",
        "q\ta\t2\t0.2\nq\tb\t1\t0.9\n",
        "q,Q0,b,1,2,t\nq,Q0,a,2,1,t\n",
        "My run\nqid docno score\nq a 1\nq b 2\n",
        "query,docs,score\nq,a,1\nq,b,2\n",
        "query,doc,relevance_score\nq,a,0.1\nq,b,0.9\n",
        "qid,docid,docno,rank\nq,1,b,0\nq,2,a,1\n",
        "question,retrieved\nq,\"('12_1', 'a')\"\n",
        "query,doc,distance\nq,a,0.9\nq,b,0.1\n",
        '{"q": {"a": 1, "b": 2, "a": 0}}',
        '{"q": ["b", "a"]}\n{"other": ["a"]}\n',
        '{"qid": "q", "docid": "a", "score": 1}\n{"qid": "q", "docid": "b", "score": 1.5}\n',
        '{"query_id": "q", "results": [{"id": "b", "score": 1}, {"id": "a", "score": 2}]}\n',
        "| query | rank | doc |\n|---|---|---|\n| q | 1 | b |\n| q | 2 | a |\n",
    ],
)
def test_other_runs(write, text):
    assert sj.evaluate({"q": {"a"}}, write("r.jsonl" if "results" in text else "r", text), "RR")["RR"] == 0.5


def test_pipes_and_standard_input(write):
    judgments, run = random_case(0)
    script = 'gzip -c "$1" | "${@:3}" eval <(cat "$2") - -m AP --format json'
    out = subprocess.check_output(
        ["bash", "-c", script, "-", write("r", run_text(run)), write("q", qrels_text(judgments)), *COMMAND]
    )
    assert json.loads(out)["runs"]["stdin"]["mean"]["AP"] == sj.evaluate(judgments, run)["AP"]
    assert b"0.6378" in subprocess.check_output([*COMMAND, "eval", "-"], input=SHEET.read_bytes())


def test_names_of_runs(write, tmp_path):
    paths = [
        write(name, "q a\n")
        for name in ("old/run.txt", "new/run.txt", "new/bm25.k0.9.run.gz", "new/x.csv", "new/x.tsv")
    ]
    assert list(sj.evaluate({"q": {"a"}}, paths)) == ["old/run", "new/run", "bm25.k0.9", "x.csv", "x.tsv"]
    assert list(sj.evaluate({"q": {"a"}}, [tmp_path / "old", paths[0]])) == ["run (1)", "run (2)"]


RAG = [
    {"question": "Who?", "retrieved_ids": ["d2#0", "d1#3", "d1#4", "d3#0"], "gold_ids": ["d1", "d3"]},
    {"question": "Why?", "retrieved_ids": [], "gold_ids": ["d1"]},
]


def test_one_rag_file_and_its_chunks(write):
    table = {chunk: chunk[:2] for chunk in RAG[0]["retrieved_ids"]}
    files = [
        RAG,
        pd.DataFrame(RAG),
        write("a.jsonl", "".join(json.dumps(row) + "\n" for row in RAG)),
        write("b.csv", pd.DataFrame(RAG).to_csv()),
        write("c.csv", "Question,Retrieved,Relevant\nWho?,d2#0; d1#3; d1#4; d3#0,d1;d3\nWhy?,,d1\n"),
    ]
    mappings = [
        "#",
        table,
        lambda chunk: chunk[:2],
        write("m.csv", "chunk_id,doc_id\n" + "".join(f"{a},{b}\n" for a, b in table.items())),
    ]
    for each in files:
        with pytest.raises(sj.InputError, match="chunks='#'"):
            sj.evaluate(each)
        for chunks in mappings:
            assert by_query(sj.evaluate(each, measures="AP", chunks=chunks), "AP") == {
                "Who?": (1 / 2 + 2 / 3) / 2,
                "Why?": 0,
            }
    assert (
        "lacks 1 id ('y#2')"
        in sj.evaluate({"q": ["y"]}, {"q": ["y#1", "y#2"]}, chunks=pd.Series({"y#1": "y"})).notes[0]
    )
    assert "chunked_judgments=True" in sj.evaluate({"q": ["y", "z#1"]}, {"q": ["y#1", "z#1"]}, chunks="#").notes[0]
    with pytest.raises(sj.InputError, match="chunked_judgments=True"):
        sj.evaluate({"q": ["d_1", "d_2"]}, {"q": ["d"]})
    assert sj.evaluate({"q": ["d_1", "d_2"]}, {"q": ["d_9"]}, "R", chunks="_", chunked_judgments=True)["R"] == 1


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("query,docs,grade\nq,a,0\nq,b,1\n", {"a": 0, "b": 1}),
        ('{"query": "q", "doc_ids": ["a", "b"], "relevance": [0, 1]}\n', {"a": 0, "b": 1}),
        ('{"query": "q", "gold": {"a": null, "b": 2}}\n', {"b": 2}),
        ('question,retrieved,gold\nq,"[""Paris, Texas""]","Paris, Texas"\n', {"Paris, Texas": 1}),
        ('question,gold\nq,"[12_1, 1e5]"\n', {"12_1": 1, "1e5": 1}),
        ("question,gold\nq,['a b' 'c']\n", {"a b": 1, "c": 1}),
        ("question,gold\nq,{'b'}\n", {"b": 1}),
        ("".join(f"q 0 d{n} {n}\n" for n in range(1, 6)), {f"d{n}": n for n in range(1, 6)}),
    ],
)
def test_other_judgments(write, text, wanted):
    path = write("j.jsonl" if text.startswith("{") else "j", text)
    assert dict(sj.read_judgments(path).to_frame().select("doc_id", "grade").rows()) == wanted


def test_swapped_json(write):
    run, judgments = write("a.json", '{"q": {"a": 0.9, "b": 0.2}}'), write("b.json", '{"q": {"a": 1, "b": 0}}')
    with pytest.raises(sj.InputError, match="swapped"):
        sj.evaluate(run, judgments)


def test_convert_keeps_marks_and_links(write, tmp_path):
    rows = "A,q,1,https://x.org,yes,P\nA,q,1,https://x.org,no,Q\nA,q,1,https://x.org,no,R\n"
    sj.convert(write("s.csv", "engine,query,rank,url,relevant,assessor\n" + rows), tmp_path / "out.csv")
    assert sj.evaluate(tmp_path / "out.csv", {"q": ["https://X.org"]}, ["RR", "Judged"]).mean == {"RR": 0, "Judged": 1}
    with pytest.raises(sj.InputError, match="kind='run'"):
        sj.convert({"q": {"a": 3, "b": 2, "c": 1}}, tmp_path / "x.txt")


def test_several_assessors_and_files(write):
    sheet = write("j.csv", "query,doc,judge,grade\nq,a,A,0\nq,a,B,3\nq,b,A,1\nq,b,B,2\nq,b,C,3\nq,c,A,\n")
    assert sj.read_judgments(sheet).to_frame().rows() == [("q", "a", 0), ("q", "b", 2)]
    assert sj.read_judgments(sheet, assessor="B").to_frame()["grade"].to_list() == [3, 2]
    both = sj.read_judgments(
        [write("old", "q 0 a -1\nq 0 b 1\n"), write("new.csv", "query_id,doc_id,grade\nq,a,2\nq,b,\n")]
    )
    assert sorted(both.to_frame().rows()) == [("q", "a", 2), ("q", "b", 1)]


FORMS = ["x.txt", "x.txt.gz", "x.csv", "x.tsv", "x.xlsx", "x.json", "x.jsonl", "x.parquet"]


@pytest.mark.parametrize("name", FORMS)
def test_convert_round_trips(cli, write, tmp_path, name):
    judgments, run = random_case(3)
    run["q1"] |= {"=1+1": 0.1 + 0.2, "'-x": 1e-300, "007": 0.30000000000000004, '@é,;"': -5.0}
    for kind, text in (("j", qrels_text(judgments)), ("r", run_text(run).replace(" tag", " back"))):
        assert cli("convert", write(kind, text), tmp_path / f"{kind}{name}").status == 0
        assert cli("convert", tmp_path / f"{kind}{name}", tmp_path / "back.txt", "--force").status == 0
        assert (tmp_path / "back.txt").read_text() == text


@pytest.mark.parametrize("name", ["x.csv", "x.xlsx", "x.jsonl", "x.parquet"])
def test_convert_keeps_a_whole_sheet(tmp_path, name):
    sj.convert(SHEET, tmp_path / name)
    assert sj.table(tmp_path / name).rows.equals(sj.table(SHEET).rows)


def test_convert_says_what_it_cannot_write(cli, write, tmp_path):
    assert "--kind" in cli("convert", SHEET, tmp_path / "x.txt").err
    assert "--run" in cli("convert", SHEET, tmp_path / "x.txt", "--kind", "run").err
    spaced = write("s.csv", "query,doc,grade,colour\nred shoes,a,1,red\n")
    assert "cannot hold the id 'red shoes'" in cli("convert", spaced, tmp_path / "x.txt").err
    assert not [path for path in tmp_path.iterdir() if "x.txt" in path.name]
    assert "'colour'" in cli("convert", spaced, tmp_path / "x.json").err
    assert "--force" in cli("convert", SHEET, spaced).err and "red shoes" in spaced.read_text()
    distances = write("d.csv", "query,doc,rank,score\nq,a,1,0.1\nq,b,2,0.5\n")
    assert "new ones" in cli("convert", distances, tmp_path / "d.txt").err
    assert sj.evaluate({"q": {"a"}}, tmp_path / "d.txt")["RR"] == 1


def test_text_never_becomes_a_formula(tmp_path):
    judgments = {"=cmd|x": {"+1": 1, "@a": -1, "-b": 0}}
    sj.convert(judgments, tmp_path / "j.csv")
    sj.convert(judgments, tmp_path / "j.xlsx")
    assert [list(row.values()) for row in rows(tmp_path / "j.csv")][:2] == [
        ["'=cmd|x", "'+1", "1"],
        ["'=cmd|x", "'@a", "-1"],
    ]
    assert {cell.data_type for row in openpyxl.load_workbook(tmp_path / "j.xlsx").active for cell in row[:2]} == {"s"}
    assert "\n'=run," in sj.evaluate(judgments, {"=run": {"=cmd|x": ["+1"]}}).render("csv")


@pytest.mark.parametrize(
    "name",
    [
        *(
            "formats/msmarco/doc.dev.qrels.txt",
            "formats/msmarco/passage.dev.small.qrels.tsv",
            "formats/ranx/qrels.trec",
        ),
        *(
            "formats/beir-scifact/qrels.trec.txt",
            "formats/beir-scifact/qrels/test.tsv",
            "vaswani/qrels",
            "cranfield/cranqrel",
        ),
    ],
)
def test_public_judgments(data, name):
    records = [line.split() for line in lines(data / name) if line.strip() and "query-id" not in line]
    assert sorted(sj.read_judgments(data / name).to_frame().rows()) == sorted(
        {(each[0], each[-2], float(each[-1])) for each in records}
    )


def test_public_runs(data):
    for name in ("doc.dev.bm25base.run.tsv.gz", "passage.dev.small.run.tsv.gz"):
        (run,) = sj.read_runs(data / "formats/msmarco" / name).values()
        assert [f"{query}\t{doc}\t{rank}" for query, doc, rank, _ in run.top().rows()] == lines(
            data / "formats/msmarco" / name
        )
    ranx = data / "formats/ranx"
    assert values(ranx / "qrels.json", ranx / "run.json") == values(ranx / "qrels.trec", ranx / "run.trec")


def test_public_exports(data):
    for path in (data / "formats/es-rank-eval").glob("request*.json"):
        ratings = {
            (each["id"], one["_id"], one["rating"])
            for each in json.loads(path.read_text())["requests"]
            for one in each["ratings"]
        }
        assert set(sj.read_judgments(path).to_frame().rows()) == ratings
    for path in (data / "chorus").iterdir():
        rated = {
            (row["query"].strip(), row["docid"], float(grade))
            for row in rows(path)
            if (grade := row.get("rating", row.get("final_rating")))
        }
        assert set(sj.read_judgments(path).to_frame().rows()) == rated
    book = json.loads(lines(path := data / "quepid/haystack_rating_party_book.json.gz")[0])
    wanted = {}
    for pair in book["query_doc_pairs"]:
        if grades := sorted(each["rating"] for each in pair["judgements"] if each["rating"] is not None):
            wanted[pair["query_text"], pair["doc_id"]] = grades[(len(grades) - 1) // 2]
    assert {(query, doc): grade for query, doc, grade in sj.read_judgments(path).to_frame().rows()} == wanted


@pytest.mark.parametrize(
    ("name", "entry", "first"),
    [
        ("formats/trec-topics/topics.adhoc.301-350.txt", "<top>", ("301", "International Organized Crime")),
        ("formats/trec-topics/topics.core18.txt", "<top>", ("321", "Women in Parliaments")),
        ("formats/trec-topics/topics.covid-round5.xml", "<topic ", ("1", "coronavirus origin")),
        ("web12-diversity/full-topics.xml", "<topic ", ("151", "403b")),
        ("web12-diversity/queries.151-200.txt", "^.", ("151", "403b")),
        ("formats/msmarco/passage.dev.small.queries.tsv.gz", "^.", ("1048585", "what is paula deen's brother")),
        ("formats/beir-scifact/queries.jsonl.gz", "^.", ("0", "0-dimensional biomaterials lack inductive properties.")),
        (
            "vaswani/query-text.trec",
            "<top>",
            ("1", "MEASUREMENT OF DIELECTRIC CONSTANT OF LIQUIDS BY THE USE OF MICROWAVE TECHNIQUES"),
        ),
    ],
)
def test_public_queries(data, name, entry, first):
    queries = texts.queries(data / name, Reading())
    assert len(queries) == sum(bool(re.search(entry, line)) for line in lines(data / name))
    assert queries.select("query", "query_text").row(0) == first


def test_public_documents(data):
    found = texts.documents(data / "vaswani/doc-text.trec.gz", pl.Series(list(map(str, range(20_000)))), Reading())
    assert len(found) == 11_429 and found["text"][0].startswith("compact memories have")


@pytest.mark.parametrize(
    "text",
    [
        "1\tred, shoes\n\n2\that\n",
        'My queries\nID;Query\n1;"red, shoes"\n2;hat\n',
        '1,"red, shoes"\n2,hat\n',
        '{"1": "red, shoes", "2": "hat"}',
        '"1"\t"red, shoes"\n"2"\t"hat"\n',
    ],
)
def test_queries_and_documents(write, text):
    assert texts.queries(write("q", text), Reading()).select("query", "query_text").rows() == [
        ("1", "red, shoes"),
        ("2", "hat"),
    ]
    assert texts.documents(write("d", text.replace("Query", "Text")), pl.Series(["2"]), Reading()).select(
        "doc", "text"
    ).rows() == [("2", "hat")]


@pytest.mark.parametrize("text", ["red, shoes\nhat\n", "query\nred, shoes\n\n hat \n", 'Query\n"red, shoes"\nhat\n'])
def test_plain_queries_are_their_own_ids(write, text):
    with pytest.raises(sj.InputError, match="empty"):
        texts.queries(write("none", ""), Reading())
    assert texts.queries(write("t", "Topic,Query\n1,red\n"), Reading()).select("query", "query_text").row(0) == (
        "1",
        "red",
    )
    assert texts.queries(write("q", text), Reading())["query"].to_list() == ["red, shoes", "hat"]


def test_a_stray_quote_does_not_hold_a_collection_in_memory(write):
    rows = ['d0,a 27" monitor', *(f'd{n},"two\nlines, {"x" * 900}"' for n in range(1, 20_000))]
    source = Source(write("docs.csv", "doc_id,text\n" + "\n".join(rows)), None)
    sizes = [len(grid.frame) for grid in grids(source, 1, ",", ["doc_id", "text"])]
    assert sum(sizes) == len(rows) > max(sizes)


def test_text_that_looks_like_a_workbooks_own_markup(tmp_path):
    sj.convert(judgments := {"q": {"<r>a & b</r>": 1}}, tmp_path / "j.xlsx", kind="judgments")
    assert sj.Judgments(tmp_path / "j.xlsx").to_dict() == judgments
