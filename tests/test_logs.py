"""Query sets and labels from logs."""

import json
from collections import Counter

import numpy as np
import polars as pl
import pytest

import searchjudge as sj

COUNTS = {"red shoes": 1200, "hat, wool": 3, "2024": 2}
UBI = "opensearch-workbench/ubi_queries_events.ndjson.gz"


def lines(pattern):
    return "".join(pattern.format(query=query, count=count) for query, count in COUNTS.items())


def ubi_searches():
    searches = [query for query, count in COUNTS.items() for _ in range(count)]
    records = [{"query_id": f"s{at}", "user_query": query} for at, query in enumerate(searches)]
    events = [{"action_name": "click", **each} for each in records[-3:]]
    return "".join(f'{{"index": {{}}}}\n{json.dumps(each)}\n' for each in records + events)


LOGS = {
    "lines.txt": "".join(f"{query}\r\n" * count for query, count in COUNTS.items()).replace(
        "red shoes", " Red  Shoes", 5
    )
    + "\n",
    "header.txt": "query\n" + "".join(f"{query}\n" * count for query, count in COUNTS.items()),
    "uniq.txt": lines("{count:7} {query}\n"),
    "bare.tsv": lines("{query}\t{count}\n"),
    "export.csv": "Site search\n\nSearch Term,Total Unique Searches\n" + lines('"{query}","{count:,}"\n'),
    "german.csv": "Suchbegriff;Anzahl\n" + lines("{query};{count:_}\n").replace("_", "."),
    "total.csv": "query;Event count\n" + lines("{query};{count:_}\n").replace("_", ".") + "Total;1.205\n",
    "counts.json": json.dumps(COUNTS),
    "ubi.ndjson": ubi_searches(),
}


@pytest.mark.parametrize("name", LOGS)
def test_a_log_in_any_form(name, write):
    assert dict(sj.sample(write(name, LOGS[name]), 9).rows.select("query", "weight").rows()) == COUNTS


def test_a_count_by_another_name_is_asked_for(write):
    log = write("log.csv", "query,Anzahl\nshoes,9\nhat,1\n")
    with pytest.raises(sj.InputError, match="count=Anzahl"):
        sj.sample(log)
    with pytest.raises(sj.InputError, match="no such column"):
        sj.sample(log, columns="count=Anzal")
    assert sj.sample(log, columns="count=Anzahl")["searches"] == 10


def test_a_weight_with_a_dot_among_counts_is_doubtful(write):
    with pytest.raises(sj.InputError, match="separate thousands"):
        sj.evaluate({"a": ["x"], "b": ["x"]}, {"a": ["x"]}, weights=write("w.csv", "query;weight\na;12.500\nb;950\n"))


def test_weighted_means_are_unbiased_for_the_log():
    counts = {f"q{n}": 5000 // n for n in range(1, 400)}
    score = {query: 0.9 if count > 100 else 0.1 + count % 7 / 10 for query, count in counts.items()}
    means, seen = [], Counter()
    for seed in range(400):
        rows = sj.sample(counts, 25, seed=seed).rows
        assert rows["query"].n_unique() == 25 and rows["weight"].sum() == pytest.approx(sum(counts.values()))
        means.append(np.average([score[each] for each in rows["query"]], weights=rows["weight"]))
        seen.update(rows["query"])
    truth = np.average(list(score.values()), weights=list(counts.values()))
    assert abs(np.mean(means) - truth) < 3 * np.std(means) / 20
    assert seen["q1"] == 400 and seen["q10"] > 2 * seen["q50"]


@pytest.mark.parametrize("ending", ["csv", "xlsx", "jsonl"])
def test_a_sample_serves_as_queries_and_as_weights(ending, write, cli):
    log = write("log.txt", "=boots\n" * 9 + "hat\n")
    queries = log.with_name(f"queries.{ending}")
    assert cli("sample", log, "-n", 2, "-o", queries).status == 0
    run = sj.collect(lambda text: [text], queries)
    assert sj.evaluate({"=boots": ["=boots"], "hat": ["cap"]}, run, "RR", weights=queries)["RR"] == pytest.approx(0.9)


def simulated(pairs, searches, seed):
    """Clicks on rows of query_id, doc_id, position and grade. Attention is 1 / position."""
    rate = (0.05 + 0.9 * (2 ** pairs["grade"].to_numpy() - 1) / 7) / pairs["position"].to_numpy()
    return pairs.drop("grade").with_columns(
        impressions=searches, clicks=np.random.default_rng(seed).binomial(searches, rate)
    )


def in_order(rows, column):
    """Of the pairs of one query's documents that differ in truth, the share in the right order. A tie counts half."""
    pairs = rows.join(rows, "query_id").filter(pl.col("truth") > pl.col("truth_right"))
    return ((pairs[column] - pairs[f"{column}_right"]).sign().mean() + 1) / 2


@pytest.mark.parametrize(
    ("runs", "searches"),
    [(["bm25base_p"], 30), (["bm25base_p"], 1000), (["bm25base_p", "idst_bert_p1", "UNH_bm25"], 100)],
)
def test_labels_order_documents_better_than_the_click_rate(data, runs, searches):
    truth = sj.Judgments(data / "dl19-passage/qrels.txt").to_frame().select("query_id", "doc_id", "grade")
    tops = pl.concat(sj.Run(data / f"dl19-passage/runs/{name}.run.gz").top(10) for name in runs)
    log = simulated(
        tops.join(truth, ["query_id", "doc_id"]).select("query_id", "doc_id", "grade", position="rank"), searches, 0
    )
    rows = sj.clicks(log).rows.join(truth.rename({"grade": "truth"}), ["query_id", "doc_id"])
    rows = rows.with_columns(rate=pl.col("clicks") / pl.col("impressions"))
    assert in_order(rows, "grade") > in_order(rows, "rate")


def shuffled_log(queries=40):
    rng = np.random.default_rng(0)
    grades = rng.integers(0, 4, (queries, 6))
    rows = [
        (f"q{n}", f"d{doc}", at, int(grades[n, doc]))
        for n in range(queries)
        for _ in range(3)
        for at, doc in enumerate(rng.permutation(6), 1)
    ]
    pairs = pl.DataFrame(rows, ["query_id", "doc_id", "position", "grade"], orient="row")
    return pairs.drop("position").unique(maintain_order=True), simulated(pairs, 300, 0)


def test_attention_is_recovered_and_one_click_proves_little():
    lucky = pl.DataFrame([{"query_id": "q0", "doc_id": "lucky", "position": 1, "impressions": 1, "clicks": 1}])
    result = sj.clicks(pl.concat([shuffled_log()[1], lucky], how="vertical_relaxed"))
    assert list(result["attention"].values()) == pytest.approx(1 / np.arange(1, 7), rel=0.08)
    assert result.rows.filter(doc_id="lucky")["grade"][0] < 0.9 * result.rows["grade"].max()


def test_labels_stay_apart_and_serve_agreement_estimates_and_ppi(tmp_path):
    (truth, log), labels = shuffled_log(), tmp_path / "labels.csv"
    sj.clicks(log, labels)
    runs = {
        name: {f"q{n}": [f"d{doc}" for doc in order] for n in range(40)}
        for name, order in (("a", range(6)), ("b", range(5, -1, -1)))
    }
    with pytest.raises(sj.InputError, match="only a model's labels"):
        sj.evaluate(labels, runs)
    sj.convert(truth, tmp_path / "study.db", assessor="ann")
    sj.convert(labels, tmp_path / "study.db")
    assert sj.agreement(tmp_path / "study.db").alpha > 0.7
    agreement = sj.agreement([truth, labels])
    assert agreement.alpha > 0.7 and agreement.grades == [0, 1, 2, 3]
    full = sj.compare(truth, runs, "nDCG@3")[0].difference
    low, high = sj.compare(truth.head(60), runs, "nDCG@3", model_labels=labels, ppi=True)[0].interval
    assert low < full < high
    estimate = sj.evaluate(
        truth.sample(100, seed=0), runs, "nDCG@3", model_labels=labels, unjudged="estimate", over="all"
    )
    assert estimate["a", "nDCG@3"] == pytest.approx(sj.evaluate(truth, runs, "nDCG@3")["a", "nDCG@3"], abs=0.06)


def test_events_and_tables_of_one_log_agree(write):
    searches = [(["a", "b"], ["b"]), (["b", "a"], ["b", "a"]), (["a", "b"], []), (["a", "b"], ["a"])]
    events, listed, rows = [], [], "Query;Doc ID;Position;Clicked\n"
    for at, (shown, clicked) in enumerate(searches):
        search = {"query_id": f"s{at}", "user_query": "Boots"}
        own = [
            {
                "query_id": f"s{at}",
                "action_name": action,
                "event_attributes": {"object": {"object_id": doc}, "position": {"ordinal": shown.index(doc)}},
            }
            for action, docs in (("impression", shown), ("click", clicked * 2))
            for doc in docs
        ]
        events += [search, *own]
        listed += [search | {"query_response_hit_ids": shown}, *own[len(shown) :]]
        rows += "".join(
            f"Boots;{doc};{place};{'yes' if doc in clicked else ''}\n" for place, doc in enumerate(shown, 1)
        )
    expected = sj.clicks(write("log.csv", rows), queries={"7": "boots"}).rows
    assert expected.select("query_id", "impressions", "clicks").rows() == [("7", 4, 2), ("7", 4, 2)]
    for records in (events, listed):
        assert sj.clicks(write("ubi.jsonl", "\n".join(map(json.dumps, records))), queries={"7": "boots"}).rows.equals(
            expected
        )


def test_the_workbenchs_ubi_file(data, cli, tmp_path):
    assert cli("clicks", data / UBI, "-o", tmp_path / "labels.csv", "--format", "json").json["pairs"] > 100
    assert len(sj.sample(data / UBI, 20).rows) == 20


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("query,doc_id,position,clicks\nq,a,1,0\nq,b,2,7\n", "line 3.*more than the impressions"),
        ("query,doc_id,position,clicks\nq,a,top,0\n", "line 2.*position"),
        ("query,doc_id,clicks\nq,a,0\n", "no column for 'position'"),
        ("query,doc_id,position,clicks\nq,a,1,1\n", "shown and not clicked"),
    ],
)
def test_a_log_that_cannot_give_labels(text, problem, write):
    with pytest.raises(sj.InputError, match=problem):
        sj.clicks(write("log.csv", text))
