import csv
import json
import subprocess
from collections import Counter

import pytest
from markdown_it import MarkdownIt
from samples import SHEET, ordered, random_case, read_trec, rows
from scipy import stats

import searchjudge as sj


@pytest.fixture(scope="module")
def dl19(data):
    folder = data / "dl19-passage"
    runs = {
        path.name.removesuffix(".gz").removesuffix(".run"): read_trec(path, 4) for path in (folder / "runs").iterdir()
    }
    return read_trec(folder / "qrels.txt", 3), {
        name: {q: ordered(docs)[:20] for q, docs in run.items()} for name, run in runs.items()
    }


def pooled(full, *runs):
    return {query: {doc: full[query].get(doc, 0) for run in runs for doc in run[query][:10]} for query in full}


def outcome(judgments, runs, **options):
    return {
        each.candidate: each.verdict
        for each in sj.compare(judgments, runs, "nDCG@10", baseline="bm25base_p", **options)
    }


def test_a_pool_from_the_baseline_alone_misleads_nobody(dl19, tmp_path):
    full, runs = dl19
    shallow = pooled(full, runs["bm25base_p"])
    assert Counter(outcome(shallow, runs, unjudged="irrelevant", correction="none").values()) == {"worse": 36}
    truth = outcome(full, runs, unjudged="irrelevant", correction="none")
    assert Counter(truth.values()) == {"better": 23, "worse": 1, "no clear difference": 12}

    for group in (runs, *({"bm25base_p": runs["bm25base_p"], name: runs[name]} for name in truth)):
        todo = tmp_path / "todo.csv"
        for name, verdict in outcome(shallow, group, todo=todo, force=True).items():
            assert verdict not in ("better", "worse") or verdict == truth[name]
        filled = [[row["query_id"], row["doc_id"], full[row["query_id"]].get(row["doc_id"], 0)] for row in rows(todo)]
        with todo.open("w", newline="") as file:
            csv.writer(file).writerows([["query_id", "doc_id", "grade"], *filled])
        assert outcome([shallow, todo], group) == outcome(pooled(full, *group.values()), group)


def test_complete_judgments_and_answer_keys_stay_quiet(dl19):
    full, runs = dl19
    assert Counter(outcome(full, runs).values())["needs judging"] <= 1
    key = {query: {doc: grade for doc, grade in docs.items() if grade} for query, docs in full.items()}
    assert outcome(key, runs) == outcome(full, runs, unjudged="irrelevant")


def story(count, good, bad=(), unjudged=()):
    """Judgments and two runs. The baseline has the answer second; the candidate first, last, or behind a hole."""
    judgments = {f"q{n}": {"a": 1, "x": 0, "y": 0} for n in range(count)}
    old = {query: ["x", "a", "y"] for query in judgments}
    changes = {"a x y": good, "x y a": bad, "new x a": unjudged}
    return judgments, old, old | {f"q{n}": order.split() for order, queries in changes.items() for n in queries}


@pytest.mark.parametrize(
    ("case", "margin", "status", "code"),
    [
        (story(30, range(20), [29]), 0, "pass", 0),
        (story(2, []), 0, "pass", 0),
        (story(30, [0], range(5, 30)), 0.01, "fail", 1),
        (story(30, [0], range(5, 30)), 0.3, "pass", 0),
        (story(30, [], [], range(25)), 0.01, "needs judging", 3),
        (story(30, range(25), [], [29]), 0.01, "pass", 0),
        (story(30, range(3), range(20, 30)), 0.01, "inconclusive", 4),
        (story(3, range(3)), 0.01, "inconclusive", 4),
    ],
)
def test_gate(cli, write, case, margin, status, code):
    files = [write(f"{name}.json", json.dumps(each)) for name, each in zip(("j", "old", "new"), case, strict=True)]
    result = cli(
        "gate",
        *files,
        "-m",
        "RR",
        "--margin",
        margin,
        "--format",
        "json",
        "--summary",
        summary := write("s.md", "Before\n"),
    )
    assert (result.json["status"], result.status) == (status, code)
    assert summary.read_text().startswith(f"Before\n{status.upper()}: ")
    if code:
        with pytest.raises(AssertionError, match=status.upper()):
            sj.assert_no_regression(*case, "RR", margin=margin)
    else:
        assert sj.assert_no_regression(*case, "RR", margin=margin).passed


def test_a_gate_never_passes_on_nothing():
    judgments, old, new = story(30, [])
    for runs, measure, message in (
        (({query: ["Z"] for query in old},) * 2, "RR", "measure nothing"),
        ((old, new), "P(rel=2)@2", "measure nothing"),
        ((old, new), "Unjudged@2", "wrong way"),
    ):
        with pytest.raises(sj.InputError, match=message):
            sj.gate(judgments, *runs, measure, margin=0.01)
    apart, tied = ({query: {"a": score, "B": 1} for query in old} for score in (2, 1))
    assert sj.gate(judgments, apart, tied, "RR", margin=0.01, ties="average", unjudged="irrelevant").status == "fail"


def test_holes_that_cannot_matter():
    judgments, old, _ = story(30, [])
    shared = {name: {query: ["new", "a", *tail] for query in old} for name, tail in (("old", "xy"), ("new", ""))}
    assert sj.compare(judgments, shared, "RR@2")[0].bounds == (0, 0)
    assert sj.gate(judgments, old, old | {"q0": ["x", "a", "y", "new"]}, margin=0.05).passed
    straddling = {"old": {query: ["x"] for query in old}, "new": {query: {"x": 1, "b": 1} for query in old}}
    assert sj.compare(judgments, straddling, "P@1", ties="average")[0].bounds == (0, 0.5)


def test_gate_limits_are_one_sided():
    (check,) = sj.gate(*story(30, range(9), range(20, 30)), "RR", margin=0.05).checks
    diffs = [1 / 2] * 9 + [0] * 11 + [-1 / 6] * 10
    low, high = stats.ttest_1samp(diffs, 0).confidence_interval(0.9)
    assert low - 0.01 < check.limits[0] < low and check.limits[1] == pytest.approx(high)


def test_gate_protects_groups():
    case, groups = story(40, range(30), range(30, 39)), {f"q{n}": "head" if n < 30 else "tail" for n in range(40)}
    assert [
        sj.gate(*case, "RR", margin=0.02, groups=groups, protect=names).status for names in ("head", "tail", ())
    ] == ["pass", "fail", "fail"]
    with pytest.raises(sj.InputError, match="no group 'tial'"):
        sj.gate(*case, margin=0, groups=groups, protect="tial")


def test_todo_comes_most_decisive_first_and_is_not_overwritten(write):
    judgments, old, new = story(30, [], [], range(25))
    new["q3"] = ["x", "a", "late"]
    result = sj.compare(judgments, {"old": old, "new": new}, "nDCG@10")
    assert result.todo["doc_id"].to_list() == ["new"] * 24 + ["late"]
    sj.compare(judgments, {"old": old, "same": old}, todo=(empty := write("none.csv", "")))
    assert len(sj.read_judgments([judgments, empty])) == 90
    with pytest.raises(sj.InputError, match="also an input"):
        sj.gate([judgments, empty], old, new, margin=0, todo=empty, force=True)
    with pytest.raises(sj.InputError, match="force=True"):
        result.write_todo(write("todo.csv", "query_id,doc_id,grade\nq0,new,1\n"))


def test_a_filled_pool_is_no_answer_key_even_if_all_was_relevant(write):
    _, old, new = story(30, [], [], range(25))
    sheet = "query_id,doc_id,grade,title\n" + "".join(f"{query},{doc},1,T\n" for query in old for doc in "xay")
    assert sj.compare(write("pool.csv", sheet), {"old": old, "new": new}).verdict == "needs judging"


def test_the_top_grade_is_stated_and_can_be_set():
    judgments, old, new = story(8, [], [], range(8))
    new = {query: ["new", "x"] for query in new}
    binary, wider = (sj.compare(judgments, {"old": old, "new": new}, "DCG@1", top_grade=top) for top in (None, 3))
    assert (binary[0].bounds, wider[0].bounds) == ((0, 1), (0, 3))
    assert any(note.option == "top_grade" for note in binary.notes)


def test_changes_name_the_documents():
    judgments, old, new = story(8, [1], [], [2])
    lost, gained = sj.compare(judgments, {"old": old, "new": new}, "RR", docs={"new": "A new page"}).changes()
    assert (gained["query"], gained["difference"], lost["query"]) == ("q1", 0.5, "q2")
    assert [tuple(each.values()) for each in lost["documents"]] == [
        ("new", "A new page", None, "entered", None, 1),
        ("x", None, 0, "moved down", 1, 2),
        ("a", None, 1, "moved down", 2, 3),
        ("y", None, 0, "gone", 3, None),
    ]


def test_seeded_and_repeatable():
    judgments, old = random_case(0, queries=30)
    runs = {"old": old, "new": random_case(1, queries=30)[1]}
    first, again, other = (
        sj.compare(judgments, runs, "AP", test="randomisation", seed=seed)[0].p for seed in (1, 1, 2)
    )
    assert first == again != other


NAMES = [
    "a&b_c",
    "[100%]",
    "#1 {x} $y$ ~^\\input",
    "*naïve 日本 🙂",
    "<img src=x onerror=alert(1)>|`",
    "_two\nlines",
    "@ \x1b[31m",
]


def awkward_runs():
    judgments, old, new = story(12, range(11))
    return judgments, dict(zip(NAMES, [old, new] * 4, strict=False))


def test_latex_compiles_whatever_the_runs_are_called(tool, tmp_path):
    judgments, runs = awkward_runs()
    results = [sj.compare(judgments, runs, ["RR", "nDCG(gains={1:2})@3"], all_pairs=each) for each in (True, False)]
    results += [sj.evaluate(judgments, runs), sj.table(SHEET), sj.curve(SHEET), sj.explain("nDCG")]
    body = "\n\\clearpage\n".join(each.to_latex() for each in results)
    (tmp_path / "t.tex").write_text(f"\\documentclass{{article}}\\begin{{document}}\n{body}\n\\end{{document}}\n")
    done = subprocess.run(
        [tool("pdflatex"), "-halt-on-error", "-no-shell-escape", "t.tex"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert done.returncode == 0, done.stdout[-800:]
    assert r"Two-sided paired t-test on 12 queries, Holm correction" in body and r"\textsuperscript{$\uparrow$}" in body


def test_markdown_and_terminal_keep_text_as_text():
    scores = sj.evaluate(*awkward_runs(), "RR")
    page = MarkdownIt().enable("table").render(scores.to_markdown())
    assert page.count("<td") == 2 * len(NAMES) and "<img" not in page and "<em>" not in page and ">[100%]<" in page
    assert "\x1b" not in scores.render()


def test_report_in_a_browser(browser, tmp_path):
    judgments, runs = awkward_runs()
    text = "</td><script>document.title='run'</script><img src='http://127.0.0.1:9/x'>"
    sj.report(
        judgments, runs, "RR", output=tmp_path / "r.html", title="</title><b>T", docs={"a": text}, queries={"q0": text}
    )
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "r.html").as_uri())
    assert page.title() == "</title><b>T" and page.locator("main script, b, img").count() == 0
    assert text in page.inner_text("main") and NAMES[4] in page.inner_text("main")
    assert "3 better" in page.inner_text(".verdict")
    assert requests == [(tmp_path / "r.html").as_uri()]
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_report_sizes(cli, tmp_path):
    assert cli("report", SHEET, "-o", tmp_path / "small.html").status == 0
    assert all(
        part in (tmp_path / "small.html").read_text()
        for part in ("Who found what", "6/8 = 0.75", "No clear difference")
    )
    judgments, old, new = story(5000, range(2000), range(2000, 3000))
    sj.report(judgments, {"old": old, "new": new}, output=tmp_path / "large.html")
    sj.report(judgments, old, output=tmp_path / "one.html")
    assert (tmp_path / "large.html").stat().st_size < 1_000_000
