"""Gold as evidence: the measures, and the forms in which gold and chunks come."""

import csv
import json
import random
import re

import pandas as pd
import polars as pl
import pytest

import searchjudge as sj

NAMES = ("SpanRecall", "SpanPrecision", "SpanIoU", "EvidenceRecall")
GUIDE = (
    "Café hours are posted by the door. Refunds take five working days to arrive. Members may bring one guest each. "
    "The garden closes at dusk in winter. Members may bring one guest each."
)
REFUNDS, GARDEN = "Refunds take five working days to arrive.", "The garden closes at dusk in winter."


def span_of(text):
    return GUIDE.index(text), GUIDE.index(text) + len(text)


def random_ranges(rng, count, longest):
    starts = [rng.randrange(60) for _ in range(count)]
    return [(rng.choice("ab"), start, start + rng.randint(1, longest)) for start in starts]


def characters(ranges):
    return {(doc, at) for doc, start, end in ranges for at in range(start, end)}


def within(chunks, budget):
    taken = []
    for doc, start, end in chunks:
        taken.append((doc, start, min(end, start + budget)))
        budget -= taken[-1][2] - start
    return taken


def by_counting(gold, chunks):
    wanted, held, read = characters(gold), characters(chunks), sum(end - start for _, start, end in chunks)
    covered, whole = len(wanted & held), [characters([each]) <= held for each in set(gold)]
    return covered / len(wanted), covered / max(read, 1), covered / (read + len(wanted - held)), sum(whole) / len(whole)


@pytest.mark.parametrize("seed", range(8))
def test_overlapping_chunks_and_gold_agree_with_counting_characters(seed):
    rng = random.Random(seed)
    gold = {f"q{n}": list(dict.fromkeys(random_ranges(rng, rng.randint(1, 4), 15))) for n in range(40)}
    run = {query: list(dict.fromkeys(random_ranges(rng, rng.randint(0, 8), 30))) for query in gold}
    cuts = {"": list, "@3": lambda chunks: chunks[:3], "(chars=45)": lambda chunks: within(chunks, 45)}
    for suffix, cut in cuts.items():
        scores = sj.evaluate(gold, run, [name + suffix for name in NAMES]).per_query
        assert len(scores) == len(gold)
        for query, *values in scores.rows():
            assert values == pytest.approx(by_counting(gold[query], cut(run[query]))), (suffix, query)
    for query, precision, reciprocal in sj.evaluate(gold, run, ["P@4", "RR"]).per_query.rows():
        hits = [bool(characters([each]) & characters(gold[query])) for each in run[query]]
        assert (precision, reciprocal) == pytest.approx(
            (sum(hits[:4]) / 4, 1 / (hits.index(True) + 1) if any(hits) else 0)
        )


@pytest.mark.parametrize("seed", range(4))
def test_text_scores_as_offsets_do(seed):
    rng = random.Random(seed)
    text = "".join(rng.choices("abcdefghijklmnopqrstuvwxyzé€中", k=3000))
    gold = {f"q{n}": [("d", start := rng.randrange(600), start + rng.randint(120, 200))] for n in range(30)}
    run = {query: [("d", at, at + 100) for at in rng.sample(range(0, 900, 100), 4)] for query in gold}
    records = [
        {
            "query_id": query,
            "reference_contexts": [text[s:e] for _, s, e in gold[query]],
            "retrieved_contexts": [text[s:e] for _, s, e in run[query]],
        }
        for query in gold
    ]
    measures = ["SpanRecall@3", "SpanIoU", "SpanRecall(chars=250)"]
    expected = sj.evaluate(gold, run, measures).mean
    assert sj.evaluate(records, measures=measures, docs={"d": text}).mean == pytest.approx(expected)
    assert sj.evaluate(records, measures=measures).mean == pytest.approx(expected, abs=0.03)


def test_the_reference_means(data):
    folder = data / "chunking"
    rows = list(csv.DictReader((folder / "reference.tsv").read_text().splitlines(), delimiter="\t"))
    assert len(rows) == 48
    for run in {row["run"] for row in rows}:
        expected = {row["measure"]: float(row["mean"]) for row in rows if row["run"] == run}
        scores = sj.evaluate(folder / "questions.csv", folder / f"runs/{run}.csv.gz", list(expected))
        assert scores.mean == pytest.approx(expected, abs=1e-9)


def test_texts_alone_come_close_to_offsets(data, cli):
    path = data / "chunking/bm25-200.texts.jsonl.gz"
    assert sj.evaluate(path)["SpanRecall@5"] == pytest.approx(0.5931874841, abs=0.01)
    found = sj.evaluate(path, docs=data / "chunking/corpora")
    assert found["SpanRecall@5"] == pytest.approx(0.5931874841, abs=0.005)
    assert "SpanRecall@5" in cli("eval", path).out


def test_a_passage_split_across_chunks_is_whole():
    chunks = ["by the door. Refunds take five work", "ing  days\nto arrive. Members may"]
    record = {"user_input": "refund?", "reference_contexts": [REFUNDS], "retrieved_contexts": chunks}
    for options in ({}, {"docs": {"guide": GUIDE}}):
        scores = sj.evaluate([record], measures=["EvidenceRecall@1", "EvidenceRecall@2", "SpanRecall@2"], **options)
        assert list(scores.mean.values()) == [0, 1, 1]


def test_lost_and_doubled_passages_are_reported():
    gold = [
        {"query_id": "guest", "quote": "Members may bring one guest each."},
        {"query_id": "dogs", "quote": "Dogs must stay on a lead at all times."},
    ]
    run = {"guest": [("guide", len(GUIDE) - 40, len(GUIDE))], "dogs": [("guide", 0, 30)]}
    scores = sj.evaluate(gold, run, ["SpanRecall"], docs={"guide": GUIDE})
    assert dict(scores.per_query.rows()) == {"guest": 1, "dogs": 0}
    said = " ".join(map(str, scores.notes))
    assert re.search(r"1 passage cannot be found.*Dogs", said) and re.search(
        r"1 passage can be found twice.*Members", said
    )


def test_any_alternative_will_do():
    gold = {"q": [[("a", 0, 10), ("b", 0, 20)], ("c", 0, 10)]}
    for chunks, whole in (
        ([("a", 0, 10)], 0.5),
        ([("b", 0, 20)], 0.5),
        ([("b", 0, 20), ("c", 0, 99)], 1),
        ([("b", 0, 5)], 0),
    ):
        assert sj.evaluate(gold, {"q": chunks}, ["EvidenceRecall"])["EvidenceRecall"] == whole
    assert sj.evaluate(gold, {"q": [("a", 0, 10), ("c", 0, 10)]}, ["SpanRecall"])["SpanRecall"] == 1


def test_pages(write):
    gold = write("gold.csv", "question,doc_id,page\nwhy,report.pdf,3\nwhy,report.pdf,7\n")
    run = write("run.csv", "question,doc_id,page,rank\nwhy,report.pdf,2,1\nwhy,report.pdf,7,2\nwhy,other.pdf,3,3\n")
    assert sj.evaluate(gold, run, ["EvidenceRecall@3", "RR"]).mean == {"EvidenceRecall@3": 0.5, "RR": 0.5}


def test_a_budget_of_tokens(write, cli):
    record = {"user_input": "refund?", "reference_contexts": [REFUNDS], "retrieved_contexts": [GARDEN, REFUNDS]}
    measures = ["EvidenceRecall(tokens=14)", "EvidenceRecall(tokens=13)", "SpanRecall(tokens=7)"]
    scores = sj.evaluate([record], measures=measures, count_tokens=str.split)
    assert list(scores.mean.values()) == [1, 0, 0]
    path, counter = (
        write("rag.jsonl", json.dumps(record)),
        write("words.py", "def count_tokens(text):\n    return len(text.split())\n"),
    )
    assert "1.0000" in cli("eval", path, "-m", measures[0], "--count-tokens", counter).out
    assert "--count-tokens" in cli("eval", path, "-m", measures[0]).err


def gold_files():
    start, end = span_of(REFUNDS)
    snippet = {"file_path": "shop/guide.txt", "span": [start, end], "answer": REFUNDS}
    chroma = [{"content": REFUNDS, "start_index": start, "end_index": end}]
    return {
        "legalbench.json": json.dumps({"tests": [{"query": "refund?", "snippets": [snippet]}]}),
        "chroma.csv": pd.DataFrame(
            [{"question": "refund?", "references": json.dumps(chroma), "corpus_id": "guide"}]
        ).to_csv(index=False),
        "ragas.csv": pd.DataFrame([{"user_input": "refund?", "reference_contexts": [REFUNDS]}]).to_csv(index=False),
        "deepeval.json": json.dumps(
            [{"input": "refund?", "expected_output": "5 days", "context": [REFUNDS], "source_file": None}]
        ),
        "deepeval.csv": f"input,expected_output,context\nrefund?,5 days,{REFUNDS[:17]}|{REFUNDS[18:]}\n",
        "offsets.csv": f"Our gold\n\nQuestion;Doc ID;Start;End\n\nrefund?;guide;{start};{end}\n",
        "quotes.tsv": f"question\tquote\nrefund?\t{REFUNDS}\n",
    }


@pytest.mark.parametrize("name", gold_files())
def test_gold_as_other_tools_write_it(name, write):
    docs, start = write("docs/shop/guide.txt", GUIDE).parent.parent, span_of(REFUNDS)[0]
    run = {"refund?": [("guide", 0, start), ("guide", start, start + 60)]}
    scores = sj.evaluate(write(name, gold_files()[name]), run, ["SpanRecall@1", "SpanRecall@2", "RR"], docs=docs)
    assert list(scores.mean.values()) == [0, 1, 0.5]
    gold = write(name, gold_files()[name])
    assert sj.evaluate(gold, sj.collect(run.get, gold), ["RR"], docs=docs)["RR"] == 0.5


@pytest.mark.parametrize(
    ("gold", "run", "problem"),
    [
        ("query_id,doc_id,start,end\nq,a,9,3\n", "query_id,doc_id,start,end\nq,a,0,5\n", r"gold.csv, line 2"),
        ("query_id,doc_id,start,end\nq,a,0,3\n", "query_id,doc_id\nq,a\n", "neither offsets nor text"),
        (f"query_id,quote\nq,{REFUNDS}\n", "query_id,doc_id,start,end\nq,a,0,5\n", "one has only offsets"),
        ("query_id,doc_id,grade\nq,a,1\n", "query_id,doc_id,start,end\nq,a,0,5\n", "holds no evidence"),
    ],
)
def test_what_cannot_be_compared_is_refused(gold, run, problem, write):
    with pytest.raises(sj.InputError, match=problem):
        sj.evaluate(write("gold.csv", gold), write("run.csv", run), ["SpanRecall@5"])


@pytest.mark.parametrize("name", ["nDCG@10", "AP", "R@5"])
def test_measures_that_need_an_ideal_ranking_are_refused(name):
    with pytest.raises(sj.InputError, match="SpanRecall"):
        sj.evaluate({"q": [("a", 0, 5)]}, {"q": [("a", 0, 9)]}, [name])


def test_cutoffs_count_documents_or_chunks():
    run = {"q": [f"a#{n}" for n in range(19)] + ["b#0"]}
    by_document = sj.evaluate({"q": ["b"]}, run, ["R@2", "R@20"], chunks="#")
    by_chunk = sj.evaluate({"q": ["b"]}, run, ["R@2", "R@20"], chunks="#", count_chunks=True)
    assert (by_document.mean, by_chunk.mean) == ({"R@2": 1, "R@20": 1}, {"R@2": 0, "R@20": 1})
    assert "count documents" in str(by_document.notes) and "count chunks" in str(by_chunk.notes)
    assert sj.evaluate({"q": ["a"]}, run, ["R@20"], chunks="#", count_chunks=True)["R@20"] == 1


@pytest.fixture
def chunkings(write):
    """Each question's evidence is in the first of the narrow chunks, and late in the first wide one."""
    start, end = span_of(GARDEN)
    files = {"gold": f"guide,{start},{end}", "wide": f"guide,0,{len(GUIDE)}", "narrow": f"guide,{start - 5},{end + 5}"}
    rows = {name: "".join(f"q{n},{place}\n" for n in range(30)) for name, place in files.items()}
    return [write(f"{name}.csv", f"query_id,doc_id,start,end\n{each}") for name, each in rows.items()]


def test_each_verb_takes_the_measures(chunkings, cli, write):
    gold, wide, narrow = chunkings
    budget, docs = ("-m", "SpanRecall(chars=60)"), ("--docs", write("guide.txt", GUIDE))
    assert sj.compare(gold, [wide, narrow], [budget[1]], baseline="wide").verdict == "better"
    assert cli("gate", gold, narrow, wide, *budget, "--margin", 0.1).status == 1
    assert "0.0000" in cli("explain", budget[1], gold, wide, "--query", "q1", *docs).out
    plot = gold.with_name("budget.svg")
    assert cli("curve", gold, wide, narrow, "-o", plot).status == 0
    assert plot.stat().st_size


def test_the_report_highlights_what_was_found_and_missed(chunkings, cli, write, browser):
    gold, wide, _ = chunkings
    start, _ = span_of(GARDEN)
    half = write("half.csv", "query_id,doc_id,start,end\n" + "".join(f"q{n},guide,0,{start + 10}\n" for n in range(30)))
    path = gold.with_name("report.html")
    assert cli("report", gold, wide, half, "--docs", write("guide.txt", GUIDE), "-o", path).status == 0
    page = browser.new_page()
    page.goto(path.as_uri())
    page.get_by_role("button", name="q1", exact=True).first.click()
    assert set(page.locator(".passages .found").all_inner_texts()) == {GARDEN, "The garden"}
    assert set(page.locator(".passages .missed").all_inner_texts()) == {GARDEN[10:]}
    page.close()


def test_a_frame_of_chunks_reads_as_a_file_does(chunkings):
    gold, wide, _ = chunkings
    expected = sj.evaluate(gold, wide).mean
    assert sj.evaluate(pl.read_csv(gold), pd.read_csv(wide)).mean == expected
    assert sj.evaluate(pd.read_csv(gold), pl.read_csv(wide)).mean == expected


def test_named_columns_match_texts_as_ids_only_where_that_is_safe():
    record = {"user_input": "q", "retrieved_contexts": [GARDEN, REFUNDS], "reference_contexts": [REFUNDS]}
    columns = {"gold": "reference_contexts"}
    assert sj.evaluate([record], measures="AP", columns=columns)["AP"] == 0.5
    with pytest.raises(sj.InputError, match=r"overlap.*SpanRecall"):
        sj.evaluate([record | {"retrieved_contexts": [GUIDE]}], measures="AP", columns=columns)


def test_an_unfair_fight_is_noted(chunkings):
    gold, *runs = chunkings
    assert "no fair fight" in str(sj.evaluate(gold, runs, ["SpanRecall@5"]).notes)
    (short,) = sj.evaluate(gold, runs, ["SpanRecall(chars=100)"]).notes
    assert re.match("narrow: .*less than the budget", short)
    assert not sj.evaluate(gold, runs, ["SpanRecall(chars=40)"]).notes


@pytest.mark.parametrize(
    ("quote", "chunk", "found"),
    [
        ("三十天内支付", "退款三十天内支付。", 1),
        ("三十天内支付", "It is sunny today.", 0),
        (REFUNDS[3:30], REFUNDS, 1),
        (f"<1-hop>\n\n{REFUNDS}", REFUNDS, 1),
        ("The member's caf\u00e9 is open", "The member\u2019s cafe\u0301 is open now", 1),
    ],
)
def test_a_quote_as_people_have_it(quote, chunk, found):
    for result in (chunk, {"text": chunk}):
        assert sj.evaluate({"q": [quote]}, {"q": [result]}, ["EvidenceRecall"])["EvidenceRecall"] == found


def test_one_word_could_be_an_id_or_a_quote():
    with pytest.raises(sj.InputError, match="column quote"):
        sj.evaluate({"q": ["Paris"]}, {"q": [{"text": "It is sunny today."}]}, ["SpanRecall"])


def test_a_rejected_quote_is_no_evidence(write):
    gold = write("gold.csv", f"question,doc_id,quote,grade\nq,d,{REFUNDS},1\nq,d,{GARDEN},0\n")
    assert sj.evaluate(gold, {"q": [GARDEN]}, ["SpanRecall", "RR"]).mean == {"SpanRecall": 0, "RR": 0}
    assert "whole documents" in str(sj.evaluate(gold, {"q": ["d"]}, "RR", conflicts="highest").notes)


def test_gold_converts_whole(tmp_path):
    gold, run = {"q": [[("a", 0, 10), ("b", 0, 20)], ("a", 50, 60)]}, {"q": [("b", 0, 20), ("a", 100, 200)]}
    for name in ("gold.csv", "gold.xlsx", "gold.jsonl"):
        sj.convert(gold, tmp_path / name)
        assert sj.evaluate(tmp_path / name, run).mean == sj.evaluate(gold, run).mean
    with pytest.raises(sj.InputError, match="cannot hold offsets"):
        sj.convert(gold, tmp_path / "qrels.txt")


def test_offsets_within_a_page_are_not_the_documents():
    gold = [{"question": "q", "doc_id": "a.pdf", "start": 0, "end": len(REFUNDS), "quote": REFUNDS}]
    run = {"q": [{"source": "a.pdf", "page": 5, "start_index": 0, "text": GARDEN}]}
    assert sj.evaluate(gold, run, ["SpanRecall"])["SpanRecall"] == 0


def test_documents_that_are_named_almost_alike():
    gold, run = {"q": [("007", 0, 10)], "r": [("12", 0, 10)]}, {"q": [("7", 0, 10)], "r": [("12", 0, 10)]}
    with pytest.raises(sj.InputError, match="ids='loose'"):
        sj.evaluate(gold, run)
    assert [sj.evaluate(gold, run, "SpanRecall", ids=each)["SpanRecall"] for each in ("loose", "exact")] == [1, 0.5]
    assert "name the documents alike" in str(sj.evaluate(gold, {"q": [("x", 0, 5)]}).notes)


def test_offsets_in_a_file_with_crlf_are_noted(write):
    docs = write("d.txt", f"{GARDEN}\r\n{REFUNDS}")
    scores = sj.evaluate({"q": [REFUNDS]}, {"q": [("d.txt", len(GARDEN) + 1, 78)]}, "SpanRecall", docs=docs)
    assert scores["SpanRecall"] == 1 and "CRLF" in str(scores.notes)


def test_a_numbered_question_that_found_nothing_counts(write):
    gold, run = (
        write(name, f"query_id,doc_id,start,end\n1,d,0,10\n2,{rest}\n")
        for name, rest in (("g.csv", "d,0,10"), ("r.csv", ",,"))
    )
    assert sj.evaluate(gold, run, "SpanRecall", over="answered")["SpanRecall"] == 0.5
