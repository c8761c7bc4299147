"""Each measure against a peer, brute force or a worked value."""

import itertools
import math
import random
import subprocess

import ir_measures
import numpy as np
import pytest
import pytrec_eval
from samples import by_query, ordered, qrels_text, random_case, run_text

import searchjudge as sj
from searchjudge.measures.names import parse, parse_all
from searchjudge.measures.registry import DEFINITIONS, SPELLINGS

PYTREC = [
    *("P.1", "P.5", "P.30", "recall.5", "recall.100", "map", "map_cut.5", "recip_rank", "ndcg", "ndcg_cut.10", "Rprec"),
    *("success.1", "success.5", "bpref", "set_P", "set_recall", "set_F", "set_map", "set_relative_P", "relative_P.5"),
    *(
        "infAP",
        "binG",
        "G",
        "ndcg_rel",
        "Rprec_mult.0.60",
        "utility",
        "num_ret",
        "num_rel_ret",
        "num_nonrel_judged_ret",
    ),
]
NEEDS = {"IPrec": "IPrec@0.3", "RprecMult": "RprecMult@0.5"}
PLAIN = [NEEDS.get(name, name) for name, each in DEFINITIONS.items() if not (each.subtopics or each.evidence)]


def judged_case(seed, **settings):
    """pytrec_eval cannot take a query whose grades are all negative."""
    judgments, run = random_case(seed, **settings)
    return {query: docs | {"extra": 0} for query, docs in judgments.items()}, run


@pytest.mark.parametrize("seed", range(25))
def test_against_pytrec_eval(seed, write):
    judgments, run = judged_case(seed)
    theirs = pytrec_eval.RelevanceEvaluator(judgments, PYTREC).evaluate(run)
    for inputs in ((judgments, run), (write("q", qrels_text(judgments)), write("r", run_text(run)))):
        scores = sj.evaluate(*inputs, PYTREC)
        for name in PYTREC:
            wanted = {query: theirs[query][name.replace(".", "_", 1)] if query in run else 0 for query in judgments}
            assert by_query(scores, name) == pytest.approx(wanted, abs=1e-9), name


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("flags", ["", "-c", "-l2", "-J", "-M7", "-J -M7 -l2", "-n", "-N 500 -m utility.2,-1,-3,1"])
def test_trec_eval_flags_against_the_program(cli, tool, write, seed, flags):
    judgments, run = judged_case(seed, grades=(0, 0, 1, 1, 2, 3))
    judgments = {query: docs | {"always": 3} for query, docs in judgments.items()}
    run = {query: docs | {"extra": 9.0} for query, docs in run.items()}
    arguments = [
        "-q",
        *flags.split(),
        "-m",
        "all_trec",
        "-m",
        "yaap",
        write("q", qrels_text(judgments)),
        write("r", run_text(run)),
    ]
    theirs = subprocess.check_output([tool("trec_eval", "trec_eval"), *arguments], text=True)
    assert cli("trec-eval", "--as", "9", *arguments).out.splitlines() == theirs.splitlines()


@pytest.mark.parametrize("arguments", ["-R prefs", "-m map_avgjg", "-m prefs", "-Z scores", "--as 9 -m rbp", "-m mop"])
def test_trec_eval_refusals(cli, write, arguments):
    outcome = cli("trec-eval", *arguments.split(), write("q", "q 0 a 1\n"), write("r", "q Q0 a 1 1 t\n"))
    assert (outcome.status, outcome.out) == (2, "")
    assert "trec_eval" in outcome.err


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "name",
    [
        *(
            "Judged@10",
            "Judged",
            "Compat(p=0.8)",
            "Compat(normalize=False)",
            "RR@3",
            "AP(rel=2)",
            "P(rel=2,judged_only=True)@5",
        ),
        *(
            "nDCG(judged_only=True)@5",
            "nDCG(gains={0:0,1:1,2:3,3:7})@10",
            "Bpref(rel=2)",
            "SetF",
            "NumRel",
            "NumRet(rel=1)",
            "SetP(relative=True)",
            "ERR@10",
        ),
        *("nDCG(dcg='exp-log2')@10", "INST(T=2.0,max_rel=3)", "INST(max_rel=2)", "RBP(rel=1,p=0.7)"),
    ],
)
def test_against_ir_measures(name, seed):
    judgments, run = judged_case(seed, ties=False, grades=(0, 0, 1, 2, 3), missing=False)
    judgments = {query[1:]: docs | {"always": 1} for query, docs in judgments.items()}
    run = {query[1:]: docs for query, docs in run.items()}
    measure = ir_measures.parse_measure(name)
    theirs = {each.query_id: each.value for each in ir_measures.iter_calc([measure], judgments, run)}
    rounded = name.startswith(("ERR", "nDCG(dcg"))  # gdeval prints five decimals
    assert by_query(sj.evaluate(judgments, run, [measure]), str(measure)) == pytest.approx(
        theirs, abs=1e-5 if rounded else 1e-9
    )


def test_worked_values():
    judgments, run = {"q": {"a": 2, "b": 0, "c": 1, "z": 1}}, {"q": ["b", "a", "x", "c"]}
    wanted = {
        "DCG": 2 / math.log2(3) + 1 / math.log2(5),
        "dcg_burges@2": 3 / math.log2(3),
        "IdealDCG": 2 + 1 / math.log2(3) + 1 / 2,
        "nDCG(rel=2)": 1 / math.log2(3),
        "hits@3": 1,
        "F(beta=2)": 5 * (1 / 2) * (2 / 3) / (4 * (1 / 2) + 2 / 3),
        "f1@2": 2 * (1 / 2) * (1 / 3) / (1 / 2 + 1 / 3),
        "RBP(p=0.5)": 0.5 * (1 * 0.5 + 0.5 * 0.125),
        "RBP(p=0.5,scale=none)": 0.5 * (2 * 0.5 + 0.125),
        "RBPResidual(p=0.5)": 0.5 * 0.25 + 0.5**4,
        "ERR(max_rel=2)": 0.75 / 2 + 0.25 * 0.25 / 4,
        "unj@5": 1 / 5,
        "Judged@5": 3 / 4,
        "GMAP": 1 / 3,
        "Bpref@3": 0,
        "NumQ": 1,
    }
    assert sj.evaluate(judgments, run, wanted).mean == pytest.approx(wanted)


@pytest.mark.parametrize("relevant", range(1, 41))
def test_interpolated_precision_is_the_definition(relevant):
    ranking = random.Random(relevant).sample(range(80), 60)
    found = list(itertools.accumulate(doc < relevant for doc in ranking))
    wanted = [
        max((hits / k for k, hits in enumerate(found, 1) if 10 * hits >= tenths * relevant), default=0)
        for tenths in range(11)
    ]
    scores = sj.evaluate({"q": set(range(relevant))}, {"q": ranking}, ["11pt", *(f"IPrec@{n / 10}" for n in range(11))])
    assert list(scores.mean.values()) == pytest.approx([sum(wanted) / 11, *wanted])


TIE_AWARE = [
    name + suffix
    for name, each in DEFINITIONS.items()
    if each.tie_aware and each.summary != "geometric"
    for suffix in ("", "@3", "(judged_only=True)@2")
]


@pytest.mark.parametrize("seed", range(20))
def test_tie_averages_against_every_order(seed):
    rng = random.Random(seed)
    grades = {doc: rng.choice([-1, 0, 0, 1, 2]) for doc in rng.sample("abcdefghi", 6)}
    scores = {doc: rng.randint(1, 3) for doc in "abcdefg"}
    groups = [[doc for doc in scores if scores[doc] == level] for level in (3, 2, 1)]
    orders = [list(itertools.chain(*each)) for each in itertools.product(*map(itertools.permutations, groups))]
    each_order = sj.evaluate(dict.fromkeys(range(len(orders)), grades), dict(enumerate(orders)), TIE_AWARE).per_query
    wanted = {name: each_order[name].mean() for name in TIE_AWARE}
    assert sj.evaluate({"q": grades}, {"q": scores}, TIE_AWARE, ties="average").mean == pytest.approx(wanted)


def test_tie_averages_known_values():
    judgments, run = {"q": {"b", "d", "e"}}, {"q": {"a": 3, "b": 2, "c": 2, "d": 2, "e": 1, "f": 1}}
    assert sj.evaluate(judgments, run, ["AP", "RR"], ties="average").mean == pytest.approx({"AP": 31 / 60, "RR": 4 / 9})
    assert "AP from 0.4444 to 0.5889" in sj.evaluate(judgments, run, ["AP"]).notes[0]
    with pytest.raises(sj.InputError, match="'average' for Bpref"):
        sj.evaluate(judgments, run, ["Bpref"], ties="average")


@pytest.mark.parametrize("name", PLAIN)
def test_a_query_scores_the_same_alone_and_a_cutoff_cuts_the_list(name):
    judgments, run = random_case(1)
    judgments = {query: docs | {"top": 3} for query, docs in judgments.items()}
    together = by_query(sj.evaluate(judgments, run, name), name)
    for query in set(judgments) & set(run):
        alone = sj.evaluate({query: judgments[query]}, {query: ordered(run[query])}, name)
        assert by_query(alone, name)[query] == pytest.approx(together[query], abs=1e-12)
    cut = name.replace("@", "(k=4)@") if "@" in name else f"{name}@4"
    short = {query: ordered(docs)[:4] for query, docs in run.items()}
    assert by_query(sj.evaluate(judgments, run, cut), cut) == pytest.approx(
        by_query(sj.evaluate(judgments, short, cut), cut)
    )


@pytest.mark.parametrize("name", PLAIN)
def test_every_measure_is_finite_with_nothing_to_find(name):
    for judgments in ({"q": {"a": 0}, "r": {"a": -1}}, {"q": {"z": 1}}):
        assert math.isfinite(sj.evaluate(judgments, {"q": ["a", "b"]}, name)[name])


@pytest.mark.parametrize("name", DEFINITIONS)
def test_every_measure_explains_itself(name):
    (described,) = sj.explain(name).to_dict()["measures"]
    assert described["meaning"] and described["formula"] and described["caveats"]


@pytest.mark.parametrize("name", PLAIN)
def test_the_working_ends_at_the_value(name):
    judgments, run = random_case(2)
    (working,) = (explanation := sj.explain(name, judgments, run, query="q3")).workings
    assert working.rows["so_far"][-1] == pytest.approx(by_query(sj.evaluate(judgments, run, name), name)["q3"])
    assert working.rows["doc_id"].to_list()[:20] == ordered(run["q3"])[:20]
    assert "so far" in explanation.render()


@pytest.mark.parametrize(
    "spellings",
    [
        "P@10 P.10 P_10 precision@10 p@10",
        "R@10 recall.10 recall_10 Recall@10",
        "AP@10 map_cut.10 map_cut_10 map@10 MAP@10",
        "nDCG@10 ndcg_cut.10 ndcg_cut_10 NDCG@10",
        "nDCG(dcg=exp-log2)@10 ndcg_burges@10",
        "RR recip_rank mrr",
        "Success@10 success.10 hit_rate@10 Accuracy@10",
        "P(rel=2)@10 precision@10-l2 P@10(rel=2)",
        "Rprec r-precision",
        "RBP(p=0.95) rbp.95 rbp.p=0.95",
        "F(beta=2) set_F.4",
        "IPrec@0.1 iprec_at_recall_0.10 iprec_at_recall..1",
        "alpha-nDCG@5 alpha_nDCG@5 \N{GREEK SMALL LETTER ALPHA}_nDCG@5",
    ],
)
def test_peers_spellings(spellings):
    first, *others = map(parse, spellings.split())
    assert all(other == first for other in others)
    assert first != parse("P@11")


def test_one_name_may_stand_for_several():
    found = parse_all(["P.5,10", "R@1,2", "AP,nDCG(rel=2,k=3),P(rel=2)@4", "utility.2,-1,0,0"])
    assert [each.label for each in found] == [
        "P.5",
        "P.10",
        "R@1",
        "R@2",
        "AP",
        "nDCG(rel=2,k=3)",
        "P(rel=2)@4",
        "utility.2,-1,0,0",
    ]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ndgc@10", "Did you mean nDCG"),
        ("P10", "Did you mean P@10"),
        ("P@0", "whole number"),
        ("P@2.5", "whole number"),
        ("AP(rell=2)", "Did you mean rel"),
        ("RBP(p=1)", "between 0 and 1"),
        ("IPrec", "needs a value for recall"),
        ("ndcg_cut", "needs a cutoff"),
        ("nDCG(dcg=exp)", "exp-log2"),
        ("P(2)", "name=value"),
    ],
)
def test_a_bad_name_says_why(name, message):
    with pytest.raises(sj.InputError, match=message):
        parse(name)


def test_a_users_own_measure(cli, write):
    plugin = write(
        "mine.py",
        "import searchjudge as sj\n"
        "@sj.measure('LastHit')\n"
        "def last(hits, power: float = 1):\n"
        "    'The rank of the last relevant result.'\n"
        "    return hits.max(hits.rank**power)\n",
    )
    files = write("q", "q 0 a 2\nq 0 c 1\n"), write("r", "q a\nq b\nq c\n")
    names = ["LastHit", "lasthit(rel=2)", "LastHit(power=2)", "LastHit@2"]
    try:
        outcome = cli("eval", *files, "--plugin", plugin, *(f"-m{name}" for name in names), "--format", "json")
        assert list(outcome.json["runs"]["r"]["mean"].values()) == [3, 1, 9, 1]
        assert "last relevant result" in cli("explain", "LastHit").out
    finally:
        del DEFINITIONS["LastHit"], SPELLINGS["lasthit"]
    with pytest.raises(sj.InputError, match="already names"):
        sj.measure("map")(lambda hits: hits.total)


@pytest.mark.parametrize("seed", range(10))
def test_rank_biased_overlap_against_its_sum(seed):
    rng, p = random.Random(seed), 0.8
    short, long = sorted((rng.sample(range(15), rng.randint(1, 12)) for _ in range(2)), key=len)

    def agreement(depth):  # past a list's end, it is taken to go on agreeing as it did
        depth = min(depth, len(long))
        shared, at_end = len(set(short[:depth]) & set(long[:depth])), len(set(short) & set(long[: len(short)]))
        return (shared + at_end / len(short) * max(depth - len(short), 0)) / depth

    wanted = (1 - p) * sum(p ** (depth - 1) * agreement(depth) for depth in range(1, 400))
    assert sj.overlap({"q": short}, {"q": long}, p=p)["mean"] == pytest.approx(wanted)
    assert sj.overlap({"q": long}, {"q": long})["mean"] == pytest.approx(1)


def test_groups_and_weights(cli, write):
    judgments = write("j.csv", "query,doc,grade,Category\nq1,a,1,shoes\nq2,a,1,shoes\nq3,a,1,hats\n")
    run = write("r.txt", "q1 a\nq2 b\nq2 a\nq3 b\n")
    traffic = write("t.csv", "query;traffic\nq1;3\nq2;1\nq3;4\n")
    plain = cli("eval", judgments, run, "-mRR", "--by", "category", "--format", "json").json["runs"]["r"]
    assert plain["groups"] == {"shoes": {"RR": 0.75}, "hats": {"RR": 0}}
    weighted = sj.evaluate(judgments, run, "RR", weights=traffic, groups={"q1": "x", "q2": "x"})
    assert weighted["RR"] == 3.5 / 8
    assert weighted.by_group.rows() == [("r", "x", 2, 3.5 / 4), ("r", "(no group)", 1, 0)]
    assert sj.evaluate(judgments, run, "RR", weights="traffic", queries=traffic)["RR"] == 3.5 / 8
    with pytest.raises(sj.InputError, match="'q3': the weight is empty"):
        sj.evaluate(judgments, run, "RR", weights={"q1": 1, "q2": np.int64(2)})


def test_diversity_worked_value(write):
    judgments = write("q", "1 1 a 1\n1 2 a 1\n1 1 b 1\n1 3 c 1\n1 2 c 0\n")
    scores = sj.evaluate(judgments, {"1": ["b", "a"]}, ["alpha-nDCG@2", "StRecall@1", "P-IA@2", "R"])
    ideal = 2 + 1 / math.log2(3)
    assert list(scores.mean.values()) == pytest.approx([(1 + 1.5 / math.log2(3)) / ideal, 1 / 3, 1 / 2, 2 / 3])
    with pytest.raises(sj.InputError, match="subtopics=True"):
        sj.evaluate(judgments, {"1": ["a"]}, "AP")
