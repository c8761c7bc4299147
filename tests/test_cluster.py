import os
import random
from dataclasses import replace

import polars as pl
import pytest
from distributed import Client, LocalCluster
from samples import qrels_text, random_case, run_text

import searchjudge as sj
from searchjudge.measures.registry import DEFINITIONS, SPELLINGS

pytestmark = pytest.mark.slow

MEASURES = ["AP", "nDCG@10", "Bpref", "NumRel", "RBP"]


@pytest.fixture(scope="module")
def address():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(processes=True, **settings) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(params=["cut", "dealt"])
def sharded(request, write, tmp_path, monkeypatch):
    """Shards in TREC and Parquet. Cutting the file splits a few queries; dealing its lines out splits them all."""
    monkeypatch.setattr("searchjudge.cluster.REGROUPED_ROWS", 100)
    judgments, run = random_case(0, queries=40)
    text = run_text(run).splitlines(keepends=True)
    text.append(text[3])
    if request.param == "dealt":
        random.Random(0).shuffle(text)
    for at, first in enumerate(range(0, len(text), 90)):
        path = write(f"run/part-{at}", "".join(text[first : first + 90]))
        if at % 2:
            pl.DataFrame(
                [line.split()[::2] for line in text[first : first + 90]], ["qid", "docno", "score"], orient="row"
            ).write_parquet(path)
    write("run/_SUCCESS", "")
    return (
        write("qrels", qrels_text(judgments)),
        tmp_path / "run",
        sj.evaluate(judgments, write("whole/run", "".join(text)), MEASURES),
    )


def test_shards_give_the_single_machine_result(sharded, address, cli):
    qrels, folder, wanted = sharded
    assert sj.evaluate(qrels, folder, MEASURES, cluster="here").per_query.equals(wanted.per_query)
    result = cli(
        "eval", qrels, folder, "--cluster", address, "-q", *(f"-m{each}" for each in MEASURES), "--format", "json"
    ).json
    wanted = replace(wanted, show_queries=True)
    assert result["runs"] == wanted.to_dict()["runs"]
    assert any("left out 1 query" in note for note in result["notes"])


def test_a_worker_that_dies_changes_nothing(sharded, address, tmp_path):
    qrels, folder, wanted = sharded

    def fatal(hits):
        if not os.path.exists(tmp_path / "died") and len(hits.rank):
            (tmp_path / "died").touch()
            os._exit(1)
        return hits.count()

    sj.measure("Fatal")(fatal)
    try:
        with Client(address) as client:
            found = sj.evaluate(qrels, folder, [*MEASURES, "Fatal"], cluster=client)
    finally:
        del DEFINITIONS["Fatal"], SPELLINGS["fatal"]
    assert (tmp_path / "died").exists() and found.per_query.drop("Fatal").equals(wanted.per_query)


def test_bad_shards(address, write, cli, tmp_path):
    qrels = write("q", "q 0 a 1\n")
    write("bad/1", "q Q0 a 1 1 t\nq Q0 b 2 oops t\n")
    assert "bad/1, line 2" in cli("eval", qrels, tmp_path / "bad", "--cluster", address).err
    write("bare/1", "q a\n"), write("bare/2", "q b\n")
    assert "no rank or score to merge" in cli("eval", qrels, tmp_path / "bare", "--cluster", "here").err


@pytest.mark.parametrize("over", ["judged", "answered", ["q1", "unjudged", "q3", "absent"]])
def test_shards_are_scored_over_the_same_queries_as_one_file(write, over):
    gold = {"q1": ["a"], "q2": ["b"], "q3": ["c"], "q4": ["d"]}
    header, parts = "query_id,doc_id,rank\n", ["q1,a,1\nq2,x,1\nnothing,,\n", "q2,b,2\nq4,,\nunjudged,y,1\n"]
    for at, part in enumerate(parts):
        folder = write(f"shards/{at}.csv", header + part).parent
    whole = sj.evaluate(gold, write("shards.csv", header + "".join(parts)), ["RR", "NumRet", "NumRel"], over=over)
    sharded = sj.evaluate(gold, folder, ["RR", "NumRet", "NumRel"], over=over, cluster="here")
    assert sharded.per_query.equals(whole.per_query) and sharded.notes == whole.notes
