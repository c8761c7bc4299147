"""Several datasets, sweeps, planning, and other tools' habits."""

import json
import random
import subprocess
from math import log2

import numpy as np
import pytest
import servers
import urllib3
from pages import look
from scipy import stats

import searchjudge as sj
from searchjudge.measures import registry


def collection(seed, queries, prefix=""):
    """Judgments of all documents, and three runs of rising quality."""
    rng = np.random.default_rng(seed)
    grades = rng.integers(0, 3, (queries, 12))

    def run(noise):
        scores = grades + rng.normal(0, noise, grades.shape)
        return {
            str(n): {f"{prefix}d{doc}": float(score) for doc, score in enumerate(own)} for n, own in enumerate(scores)
        }

    gold = {str(n): {f"{prefix}d{doc}": int(grade) for doc, grade in enumerate(own)} for n, own in enumerate(grades)}
    return gold, {"base": run(3), "mid_1": run(2), "top": run(0.5)}


@pytest.fixture
def datasets(tmp_path):
    arguments = []
    for seed, (name, queries) in enumerate({"news": 10, "web": 40, "law&order": 25}.items()):
        gold, runs = collection(seed, queries, name[0])
        (tmp_path / name).mkdir()
        sj.convert(gold, tmp_path / f"{name}.qrels", kind="judgments")
        for run, each in runs.items():
            sj.Run(each).save(tmp_path / name / f"{run}.{name}.run")
        arguments += ["--dataset", name, tmp_path / f"{name}.qrels", tmp_path / name]
    return arguments


def test_each_dataset_counts_equally(datasets, cli):
    alone = [sj.evaluate(*collection(seed, count))["top", "nDCG@10"] for seed, count in enumerate((10, 40, 25))]
    for command in ("eval", "compare"):
        printed = cli(command, *datasets, "--format", "json").json
        assert printed["average"]["top"]["nDCG@10"] == pytest.approx(np.mean(alone))
        assert printed["datasets"]["web"]["runs"]["top"]["mean"]["nDCG@10"] == pytest.approx(alone[1])
    assert [line.split()[0] for line in cli("eval", *datasets).out.splitlines()[3:6]] == ["top", "mid_1", "base"]
    assert "does not go with '--todo'" in cli("compare", *datasets, "--todo", "x.csv").err


def test_the_average_is_tested_by_strata():
    named = {"a": collection(0, 10), "b": collection(1, 40)}
    suite = sj.compare_datasets(named)
    values = [sj.evaluate(*each, "nDCG@10").values for each in named.values()]
    diffs = [each["mid_1"]["nDCG@10"] - each["base"]["nDCG@10"] for each in values]
    mean, error = np.mean([each.mean() for each in diffs]), np.hypot(*map(stats.sem, diffs)) / 2
    assert (suite.verdicts[0].difference, suite.verdicts[0].p) == pytest.approx(
        (mean, 2 * stats.t.sf(abs(mean) / error, 9))
    )
    assert suite["b"].comparisons == sj.compare(*named["b"]).comparisons
    assert suite.to_frame().filter(dataset="average")["p"][0] == suite.verdicts[0].p
    assert sj.Suite.from_dict(suite.to_dict()) == suite


def test_a_run_that_a_dataset_lacks_has_no_average():
    gold, runs = collection(1, 8)
    suite = sj.compare_datasets({"a": (gold, runs), "b": (gold, {name: runs[name] for name in ("base", "top")})})
    assert list(suite.average) == ["base", "top"] and "no average for 1 run" in suite.notes[-1]


@pytest.mark.parametrize("more", [[], ["--all-pairs", "-m", "AP", "-m", "P@5"]])
def test_the_main_table_compiles(datasets, cli, tool, write, more):
    table = cli("compare", *datasets, "--format", "latex", *more).out
    assert r"news & web & law\&order & average" in table and "within each column" in table
    paper = write("paper.tex", rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}")
    subprocess.run([tool("pdflatex"), "-halt-on-error", paper], cwd=paper.parent, check=True, capture_output=True)


def test_a_report_holds_each_datasets_own(datasets, cli, tmp_path, browser):
    assert cli("report", *datasets, "-o", tmp_path / "all.html").status == 0
    page = browser.new_page()
    page.goto((tmp_path / "all.html").as_uri())
    page.locator("summary").nth(1).click()
    page.frame_locator("iframe").nth(1).locator(".all-queries tbody tr").first.wait_for()
    look(page, "datasets")
    page.close()


def test_two_collections_are_not_joined_by_accident(datasets, cli, tmp_path):
    stopped = cli("eval", tmp_path / "news.qrels", "-j", tmp_path / "web.qrels", tmp_path / "news", tmp_path / "web")
    assert stopped.status == 2 and "two collections" in stopped.err and "--dataset" in stopped.err
    lines = (tmp_path / "web.qrels").read_text().splitlines(keepends=True)
    for at in (0, 1):
        (tmp_path / f"half{at}.qrels").write_text("".join(lines[at::2]))
    assert cli("eval", tmp_path / "half0.qrels", "-j", tmp_path / "half1.qrels", tmp_path / "web").status == 0


def test_collections_with_numbers_for_ids_are_told_apart(data):
    with pytest.raises(sj.InputError, match="two collections"):
        sj.evaluate(
            [data / "cranfield/qrels.txt", *(data / "vaswani").glob("qrels*")],
            data / "cranfield/runs",
            conflicts="highest",
        )


def test_many_runs_share_their_notes(data, cli):
    printed = cli("eval", data / "dl19-passage/qrels.txt", data / "dl19-passage/runs")
    assert len(printed.err.splitlines()) <= 5 and "more runs" in printed.err


@pytest.fixture
def echo():
    """An engine that keeps each request, and fails on those that `failing` holds a part of."""
    asked, failing = [], []

    def respond(request):
        asked.append(request.body | {"language": request.headers["Accept-Language"]})
        request.reply({"hits": ["a"]}, 400 if any(each in json.dumps(request.body) for each in failing) else 200)

    with servers.stand_in(respond) as url:
        yield {"url": url, "hits": "hits", "concurrency": 1}, asked, failing


def test_columns_of_the_queries_are_slots(echo, write):
    engine, asked, _ = echo
    body = {"q": "{query}", "near": "{vector}", "zip": "{zip_code}", "most": "{price}", "fq": "brand:{brand}"}
    engine |= {"body": body, "slots": {"price": 99}, "headers": {"Accept-Language": "{locale}"}, "escape": "lucene"}
    rows = 'query,Locale,vector,Zip code,price,brand\nhat,de,"[0.5, 1]",01234,20,A OR *\ncap,en,[2],99,,{query}\n'
    sj.collect(engine, write("q.csv", rows))
    assert asked == [
        {"q": "hat", "near": [0.5, 1], "zip": "01234", "most": 20, "fq": r"brand:A\ \OR\ \*", "language": "de"},
        {"q": "cap", "near": [2], "zip": "99", "most": 99, "fq": r"brand:\{query\}", "language": "en"},
    ]
    record = {"query": "hat", "locale": "fr", "vector": [0.25], "zip_code": 7, "brand": "x"}
    sj.collect(engine, write("q.jsonl", json.dumps(record)))
    assert (asked[-1]["near"], asked[-1]["zip"]) == ([0.25], 7)
    for text, problem in ((rows.replace(",de,", ",,"), "'hat' has no locale"), ("hat\n", "which has no value")):
        with pytest.raises(sj.InputError, match=problem):
            sj.collect(engine, write("q.csv", text))


def test_a_sweep_makes_a_run_for_each_setting_and_resumes(echo, write, cli):
    keys, asked, failing = echo
    engine = write(
        "e.toml",
        f'url = "{keys["url"]}"\nhits = "hits"\nbody = {{ q = "{{query}}", boost = "{{boost}}", op = "{{op}}" }}',
    )
    folder = engine.with_name("runs")
    command = ("collect", engine, write("q.txt", "hat\n"), "--set", "boost=0.5,4", "--set", "op=and,or", "-o", folder)
    failing.append('4, "op": "or"')
    assert cli(*command).status == 2 and not list(folder.glob("[!.]*"))
    failing.clear()
    assert cli(*command).status == 0
    assert [(each["boost"], each["op"]) for each in asked] == [
        (0.5, "and"),
        (0.5, "or"),
        (4, "and"),
        (4, "or"),
        (4, "or"),
    ]
    assert list(sj.read_runs(folder)) == ["boost=0.5_op=and", "boost=0.5_op=or", "boost=4_op=and", "boost=4_op=or"]
    assert "no slot of yours" in cli(*command, "--set", "bost=1", "--force").err


@pytest.mark.parametrize(("effect", "queries"), [(0.5, 34), (0.3, 90), (0.2, 199), (0.1, 787)])
def test_published_numbers_of_queries(effect, queries, cli):
    assert cli("plan", "--difference", effect / 10, "--spread", 0.1, "--format", "json").json["queries"] == queries


def differences(gold, runs, measure):
    values = sj.evaluate(gold, runs, measure).values
    return values["mid_1"][measure] - values["base"][measure]


def test_a_plan_takes_the_spread_from_runs():
    gold, runs = collection(3, 40)
    del runs["top"]
    assert sj.plan(gold, runs, difference=0.02)["spread"] == pytest.approx(
        differences(gold, runs, "nDCG@10").std(ddof=1)
    )


@pytest.mark.parametrize(("queries", "measure"), [(12, "nDCG@10"), (80, "nDCG@10"), (80, "P@5")])
def test_wilcoxon_is_scipys(queries, measure):
    gold, runs = collection(3, queries)
    diffs, result = differences(gold, runs, measure).round(12), sj.compare(gold, runs, measure, test="wilcoxon")
    assert (result[0].p, result[0].difference) == pytest.approx(
        (stats.wilcoxon(diffs[diffs != 0]).pvalue, diffs.mean())
    )


def test_wilcoxon_calls_no_loss_a_gain():
    rows = [
        {"run": run, "query": n, "m": gain * (n / 100 if n else -99)}
        for run, gain in (("a", 0), ("b", 1))
        for n in range(40)
    ]
    assert sj.compare(scores=rows, test="wilcoxon").verdict == "no clear difference"


def test_the_orders_of_runs_under_two_sets_of_judgments():
    (ann, _), (bob, _) = collection(0, 15), collection(1, 15)
    runs = {f"r{seed}": collection(seed, 15)[1]["mid_1"] for seed in range(8)}
    a, b = ([each["nDCG@10"] for each in sj.evaluate(own, runs).means.values()] for own in (ann, bob))
    order = sorted(range(8), key=lambda at: -b[at])
    right = [sum(a[above] > a[run] for above in order[:at]) / at for at, run in enumerate(order) if at]
    (found,) = sj.agreement({"ann": ann, "bob": bob}, runs).orders
    assert (found.tau, found.tau_ap) == pytest.approx((stats.kendalltau(a, b).statistic, 2 * np.mean(right) - 1))


def test_other_tools_spellings():
    gold, run = {"q": {"a": 3, "b": 1, "c": 2}}, {"q": ["q", "b", "a"]}
    mteb = sj.evaluate(gold, run, ["ndcg_at_2", "nDCG@2", "mrr_at_10", "precision_at_2", "AP_cap@2"])
    assert list(mteb.mean.values())[1:] == [mteb["ndcg_at_2"], 0.5, 0.5, 0.25]
    assert sj.evaluate(gold, run, "AP_cap@2", ignore_identical_ids=True)["AP_cap@2"] == 1
    quepid = (1 / log2(3)) / (7 + 3 / log2(3) + 1 / 2)
    assert sj.evaluate(gold, run, "nDCG_quepid@2")["nDCG_quepid@2"] == pytest.approx(quepid)


def test_rank_eval_on_a_real_opensearch(tool):
    rng, words = random.Random(0), {"many": 30, "few": 3}
    documents = [
        {"id": f"{word}{at}", "title": word, "text": f"{word} " + "x " * at}
        for word, count in words.items()
        for at in range(count)
    ]
    gold = {word: {each["id"]: rng.randint(0, 3) for each in rng.sample(documents, 25)} for word in words}
    with servers.opensearch(tool("opensearch", "opensearch"), documents) as url:
        run = sj.collect(
            {"engine": "opensearch", "url": url, "index": "docs", "fields": ["text"]}, list(words), depth=10
        )
        requests = [
            {
                "id": word,
                "request": {"query": {"match": {"text": word}}},
                "ratings": [{"_index": "docs", "_id": doc, "rating": grade} for doc, grade in own.items()],
            }
            for word, own in gold.items()
        ]
        for ours, metric in (
            ("nDCG_rank_eval@10", {"dcg": {"k": 10, "normalize": True}}),
            ("P", {"precision": {"k": 10}}),
        ):
            reply = urllib3.request(
                "POST", f"{url}/docs/_rank_eval", json={"requests": requests, "metric": metric}
            ).json()
            expected = {word: each["metric_score"] for word, each in reply["details"].items()}
            assert dict(sj.evaluate(gold, run, ours).per_query.rows()) == pytest.approx(expected)
    assert (
        sj.evaluate(gold, run, "nDCG_rank_eval@10").mean["nDCG_rank_eval@10"]
        > sj.evaluate(gold, run, "ndcg_exp@10")["ndcg_exp@10"]
    )


def test_a_setting_that_finds_nothing_scores_0(tmp_path):
    sj.sweep(lambda text, most: ["a"] * most, ["q"], tmp_path / "runs", slots={"most": [0, 1]})
    assert sj.evaluate({"q": ["a"]}, tmp_path / "runs", "RR").means == {"most=0": {"RR": 0}, "most=1": {"RR": 1}}


def test_a_plain_measure_that_fails_names_the_query(monkeypatch):
    monkeypatch.setitem(registry.DEFINITIONS, "Broken", None)  # so that it is forgotten again
    monkeypatch.setitem(registry.SPELLINGS, "broken", None)
    sj.query_measure("Broken")(lambda ranking, grades: 1 / len(ranking))
    with pytest.raises(sj.InputError, match=r"Broken failed on the query 'r'.*ZeroDivisionError"):
        sj.evaluate({"q": ["a"], "r": ["a"]}, {"q": ["a"]}, "Broken")
