"""A long table is read in blocks, and gives what the whole table gives."""

import gzip
import json

import numpy as np
import polars as pl
import pytest

import searchjudge as sj
from searchjudge.data import runs
from searchjudge.formats import files, load, long_runs, parquet
from searchjudge.formats.options import Options, Reading

MEASURES = ["AP", "nDCG@10", "RR", "NumRet"]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 1500)
    for module in (runs, parquet, long_runs):
        monkeypatch.setattr(module, "BLOCK_ROWS", 70)


def ranking(seed=0, queries=40):
    rng = np.random.default_rng(seed)
    rows = [
        (f"q{query}", f"d{doc}", rank, round(100 - rank - rng.random() / 2, 3))
        for query in range(queries)
        for rank, doc in enumerate(rng.permutation(200)[: 150 if query == 7 else rng.integers(5, 30)], 1)
    ]
    return pl.DataFrame(rows, ["query_id", "doc_id", "rank", "score"], orient="row")


GOLD = {f"q{query}": {f"d{doc}": doc % 3 for doc in range(query, 200, 4)} for query in range(38)}
RANK, LAST = pl.col("rank"), pl.col("query_id") == "q39"


def with_empty(frame):
    return pl.concat([frame[:0], pl.DataFrame({"query_id": ["nothing"]}), frame], how="diagonal")


def two_runs(frame):
    return pl.concat([frame.with_columns(run=pl.lit("a")), ranking(5).with_columns(run=pl.lit("b"))])


# What is done to a ranking, and whether it can still be read in blocks.
SHAPES = {
    "plain": (lambda frame: frame, True),
    "scores alone": (lambda frame: frame.drop("rank"), True),
    "ranks alone": (lambda frame: frame.drop("score"), True),
    "order alone": (lambda frame: frame.drop("rank", "score"), True),
    "distances": (lambda frame: frame.select("query_id", "doc_id", distance=-pl.col("score")), True),
    "ranks from 0": (lambda frame: frame.with_columns(RANK - 1), True),
    "large ranks": (lambda frame: frame.with_columns(RANK + 40_000), True),
    "a gap": (lambda frame: frame.filter(~(LAST & (RANK == 2))), True),
    "backwards": (lambda frame: frame.reverse(), True),
    "a copy": (lambda frame: frame.with_columns(doc_id=pl.when(RANK < 3).then(pl.lit("d1")).otherwise("doc_id")), True),
    "an empty query": (with_empty, True),
    "two runs": (two_runs, True),
    "two runs, by query": (lambda frame: two_runs(frame).sort("query_id", maintain_order=True), True),
    "a run that is empty here": (
        lambda f: two_runs(with_empty(f)).with_columns(run=pl.when(RANK.is_null()).then(pl.lit("b")).otherwise("run")),
        False,
    ),
    "as from PyTerrier": (lambda frame: frame.with_columns(query="about " + pl.col("query_id"), nth=RANK * 7), True),
    "scores all rise": (lambda frame: frame.with_columns(-pl.col("score")), True),
    "shuffled": (lambda frame: frame.sample(fraction=1, shuffle=True, seed=0), False),
    "titles": (lambda frame: frame.with_columns(title="Of " + pl.col("doc_id")), False),
    "joined runs": (lambda frame: pl.concat([frame, ranking(5)]), False),
    "late scores rise": (lambda f: f.with_columns(score=pl.when(LAST).then(RANK).otherwise("score")), False),
    "a late shared rank": (lambda frame: frame.with_columns(rank=pl.when(LAST).then(1).otherwise(RANK)), False),
    "a late blank": (lambda f: f.with_columns(doc_id=pl.when(~(LAST & (RANK == 3))).then("doc_id")), False),
}
WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "tsv": lambda frame, path: frame.write_csv(path, separator="\t"),
    "excel.csv": lambda frame, path: frame.write_csv(
        path, separator=";", decimal_comma=True, quote_style="always", line_terminator="\r\n", include_bom=True
    ),
    "typed.csv": lambda frame, path: path.write_text("Results\n\n" + frame.write_csv().replace(",", ", ") + "\n\n"),
    "csv.gz": lambda frame, path: path.write_bytes(gzip.compress(frame.write_csv().encode())),
    "jsonl": pl.DataFrame.write_ndjson,
    "parquet": lambda frame, path: frame.write_parquet(path, row_group_size=100),
}


def outcome(call):
    try:
        result = call()
    except sj.InputError as error:
        return str(error)
    return result.to_dict(), result.notes


def both_ways(monkeypatch, call):
    in_blocks = outcome(call)
    with monkeypatch.context() as whole:
        whole.setattr(load, "long_runs", lambda source, reading: None)
        return in_blocks, outcome(call)


def is_in_blocks(path):
    return long_runs.long_runs(files.Source(path), Reading(Options())) is not None


@pytest.mark.parametrize("ending", WRITERS)
@pytest.mark.parametrize("shape", SHAPES)
def test_blocks_give_the_same_values_notes_and_errors(shape, ending, tmp_path, monkeypatch):
    change, streams = SHAPES[shape]
    WRITERS[ending](change(ranking()), path := tmp_path / f"run.{ending}")
    in_blocks, whole = both_ways(monkeypatch, lambda: sj.evaluate(GOLD, path, MEASURES, per_query=True))
    assert in_blocks == whole
    assert is_in_blocks(path) == streams


def test_the_values_are_those_of_the_same_run_as_a_dict(tmp_path):
    ranking().write_csv(path := tmp_path / "run.csv")
    lists = dict(ranking().group_by("query_id").agg("doc_id").iter_rows())
    assert sj.evaluate(GOLD, path, MEASURES).mean == sj.evaluate(GOLD, lists, MEASURES).mean


def test_lists_of_ids_come_in_blocks_whatever_their_types(tmp_path, monkeypatch):
    lists = dict(ranking(queries=90).group_by("query_id", maintain_order=True).agg("doc_id").iter_rows())
    lists |= {"q20": [], "q30": [7.0, "d30"], "q35": ['a "b"', "d35"]}
    path = tmp_path / "run.jsonl"
    path.write_text("".join(json.dumps({"query_id": key, "retrieved": ids}) + "\n" for key, ids in lists.items()))
    gold = GOLD | {"q30": {"7": 1}}
    assert is_in_blocks(path)
    assert sj.evaluate(gold, path, MEASURES).mean == sj.evaluate(gold, lists, MEASURES).mean


def test_past_the_limit_a_table_is_read_again(tmp_path, monkeypatch):
    ranking().write_csv(path := tmp_path / "run.csv")
    wanted = sj.evaluate(GOLD, path, MEASURES).mean
    monkeypatch.setattr(long_runs, "HELD_ROWS", 200)
    assert sj.evaluate(GOLD, path, MEASURES).mean == wanted
    (run,) = load.runs(path, Reading(), "run")
    ranking(queries=30).write_csv(path)
    assert run.top(1)["query"].n_unique() == 30


def test_every_verb_gives_the_same_from_blocks(tmp_path, monkeypatch):
    paths = [tmp_path / "old.csv", tmp_path / "new.csv"]
    for seed, path in enumerate(paths):
        of_query = {"query": "about " + pl.col("query_id"), "kind": pl.col("query_id").str.slice(-1), "latency_ms": 5}
        with_empty(ranking(seed)).with_columns(**of_query).write_csv(path)
        assert is_in_blocks(path)
    calls = [
        lambda: sj.evaluate(GOLD, paths, groups="kind", over="all"),
        lambda: sj.evaluate(GOLD, paths, ids="loose", ignore_identical_ids=True),
        lambda: sj.compare(GOLD, paths),
        lambda: sj.gate(GOLD, *paths, margin=0.05, max_latency=4),
        lambda: sj.tune(GOLD, paths, "AP", fuse="sum"),
        lambda: sj.overlap(*paths),
        lambda: sj.inspect(paths),
    ]
    for call in calls:
        in_blocks, whole = both_ways(monkeypatch, call)
        assert in_blocks == whole and not isinstance(whole, str)
    writes = [
        lambda path: sj.fuse(paths, path, force=True),
        lambda path: sj.fuse(paths, path, method="sum", force=True),
        lambda path: sj.convert(paths[0], path, force=True),
        lambda path: sj.pool(paths, path, force=True),
        lambda path: sj.Run(paths[0]).save(path, force=True),
    ]
    for write in writes:
        write(first := tmp_path / "out.csv")
        in_blocks = first.read_text()
        with monkeypatch.context() as whole:
            whole.setattr(load, "long_runs", lambda source, reading: None)
            write(first)
        assert in_blocks == first.read_text()
