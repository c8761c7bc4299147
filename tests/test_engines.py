"""Real OpenSearch, Solr and Meilisearch on loopback."""

import re

import pytest
import servers
from samples import by_query, lines, read_trec

import searchjudge as sj

# For each awkward query, a document that it finds as plain text, and would miss or fail on as syntax.
AWKWARD = {
    "zqa/zqb": "zqa zqb",
    'zqc++ "zqx': "zqc zqx",
    "{!zqy}": "zqy",
    "-zqred": "zqred",
    "zqd&zqe=zqf": "zqd zqe zqf",
    "zqg NOT zqh": "zqg not zqh",
    "zqi:zqj ${zqk}": "zqk",
    "a/b": "a b",
    'C++ "x': "c x",
    "{!x}": "x",
    "-red": "red",
    "a&b=c": "a b c",
}


@pytest.fixture(scope="module")
def engines(data, tool):
    found = re.findall(r"<DOCNO>(\d+)</DOCNO>([^<]*)", " ".join(lines(data / "vaswani/doc-text.trec.gz")))
    documents = [{"id": doc, "body_t": text.strip()} for doc, text in found]
    documents += [{"id": f"odd{at}", "body_t": " ".join(texts)} for at, texts in enumerate(AWKWARD.items())]
    programs = [tool(name, name) for name in ("opensearch", "solr", "meilisearch")]
    with (
        servers.opensearch(programs[0], documents) as first,
        servers.solr(programs[1], documents) as second,
        servers.meilisearch(programs[2], documents) as third,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("MEILI_KEY", servers.KEY)
        yield {
            name: {"engine": name, "url": url, "index": "docs", "fields": ["body_t"], "depth": 100} | extra
            for name, url, extra in (
                ("opensearch", first, {}),
                ("solr", second, {}),
                ("meilisearch", third, {"api_key_env": "MEILI_KEY"}),
            )
        }


def test_from_collect_to_compare(engines, data, cli, write, tmp_path):
    queries, runs = data / "vaswani/query-text.trec", []
    for name, settings in engines.items():
        toml = write(f"{name}.toml", "".join(f"{key} = {value!r}\n" for key, value in settings.items()))
        outcome = cli("collect", toml, queries, "-o", tmp_path / f"{name}.jsonl", "--concurrency", 2)
        assert outcome.status == 0, outcome.err
        runs.append(tmp_path / f"{name}.jsonl")
        paged = sj.collect(settings | {"page_size": 30}, queries, concurrency=2)
        assert paged.run.top().equals(sj.read_runs(runs[-1])[name].top())
    result = cli("compare", data / "vaswani/qrels", *runs, "--format", "json").json
    assert [each["verdict"] for each in result["comparisons"]] == ["no clear difference", "worse"]
    assert result["runs"]["solr"]["mean"]["nDCG@10"] > 0.3
    assert not sj.pool(runs, depth=2).pairs["text"].has_nulls()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("P(k=10)", {"precision": {"k": 10}}),
        ("RR@10", {"mean_reciprocal_rank": {"k": 10}}),
        ("nDCG(dcg=exp-log2)@10", {"dcg": {"k": 10, "normalize": True}}),
    ],
)
def test_against_rank_eval(engines, data, ours, theirs):
    # vaswani's grades are all 1, so some are raised to tell the two gains apart.
    judgments = {
        query: {doc: 1 + int(doc) % 3 for doc in docs} for query, docs in read_trec(data / "vaswani/qrels", 3).items()
    }
    run = sj.collect(engines["opensearch"], data / "vaswani/query-text.trec", depth=10)
    requests = [
        {
            "id": query,
            "request": {"query": {"multi_match": {"query": text, "fields": ["body_t"]}}},
            "ratings": [{"_index": "docs", "_id": doc, "rating": grade} for doc, grade in judgments[query].items()],
        }
        for query, text in run.details.select("query_id", "query_text").unique().rows()
    ]
    reply = servers.call(
        "POST", engines["opensearch"]["url"] + "/docs/_rank_eval", {"requests": requests, "metric": theirs}
    )
    assert len(reply["details"]) == 93
    wanted = {query: each["metric_score"] for query, each in reply["details"].items()}
    assert by_query(sj.evaluate({"requests": requests}, run, ours), ours) == pytest.approx(wanted, abs=1e-9)


@pytest.mark.parametrize("name", ["opensearch", "solr", "meilisearch"])
def test_queries_arrive_as_plain_text(engines, name):
    run = sj.collect(engines[name], [*AWKWARD, "*", "?!"], depth=1000)
    found = by_query(sj.evaluate({query: [f"odd{at}"] for at, query in enumerate(AWKWARD)}, run, "Success"), "Success")
    assert found == dict.fromkeys(AWKWARD, 1) | {"*": 0, "?!": 0}
    assert not {"*", "?!"} & set(run.details.drop_nulls("doc_id")["query_id"])


@pytest.mark.parametrize("name", ["opensearch", "solr", "meilisearch"])
def test_a_wrong_index_is_an_error(engines, name):
    with pytest.raises(sj.InputError, match=r"40[45]"):
        sj.collect(engines[name] | {"index": "missing"}, ["anything"])


@pytest.mark.parametrize(
    ("name", "body"), [("opensearch", '{"query": {"match": {"body_t": "{query}"}}}'), ("meilisearch", {"q": "{query}"})]
)
def test_a_body_of_ones_own_gets_the_depth_and_the_scores(engines, name, body):
    assert sj.collect(engines[name] | {"body": body}, ["circuit"]).details["score"].count() == 100
