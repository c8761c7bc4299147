"""Scoring and comparing, beside trec_eval, pytrec_eval, ir_measures and ranx."""

import gzip
import json
import shlex
import sys
import warnings
from collections import OrderedDict
from types import MappingProxyType

import ir_measures
import numpy as np
import polars as pl
import pytrec_eval
from harness import MEASURES, OURS, TREC_MEASURES, call, duration, flags, process, table, times, verdict

import searchjudge as sj
from searchjudge.formats.options import Options, Reading
from searchjudge.inputs.loading import load
from searchjudge.measures.names import parse
from searchjudge.measures.registry import DEFINITIONS
from searchjudge.ranking.join import join
from searchjudge.statistics import paired

PYTREC = f"""
import sys, pytrec_eval
evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(open(sys.argv[1])), {TREC_MEASURES})
evaluator.evaluate(pytrec_eval.parse_run(open(sys.argv[2])))
"""


def as_dicts(qrels, run):
    with open(qrels) as first, open(run) as second:
        return pytrec_eval.parse_qrel(first), pytrec_eval.parse_run(second)


def files(setting):
    """## Scoring files

    Whole processes, for AP, nDCG@10, P@10, R@1000 and RR. The ratio is against the faster peer, and memory against the
    smaller. The second target is against pytrec_eval. trec_eval takes minutes on `many-queries`, and is left out.
    """
    rows = []
    targets = {"passages": (7, 10, 0.5), "long-ids": (3, 5, 1), "many-queries": (5, 8, 0.5), "small": (0, 0, 0)}
    for name, (speed, further, memory) in targets.items():
        paths = setting.workload(name)
        ours, pytrec = (
            process(OURS, "eval", *paths, *flags(MEASURES), repeat=7),
            process(sys.executable, "-c", PYTREC, *paths),
        )
        trec = None if name == "many-queries" else process(*setting.trec(*flags(TREC_MEASURES), *paths))
        ratio = min(each.seconds for each in (trec, pytrec) if each) / ours.seconds
        share = ours.mib / min(each.mib for each in (trec, pytrec) if each)
        ahead = pytrec.seconds / ours.seconds
        target = (
            f"{speed}x: {verdict(ratio >= speed)}. {further}x: {verdict(ahead >= further)} ({times(ahead)}). "
            f"Memory under {memory:.0%}: {verdict(share < memory)} ({share:.0%})"
        )
        if name == "small":
            floor = ours.seconds / process(sys.executable, "-c", "import polars, numpy", repeat=7).seconds
            target = f"Within 1.5x of importing Polars and NumPy: {verdict(floor <= 1.5)} ({floor:.2f}x)"
        rows.append([f"`{name}`", ours, trec or "-", pytrec, times(ratio), target])

    paths = setting.workload("passages")
    for options in (["-m", "all_trec"], ["-q", "-m", "all_trec"]):
        ours, trec = process(OURS, "trec-eval", "--as", 9, *options, *paths), process(*setting.trec(*options, *paths))
        ratio = trec.seconds / ours.seconds
        rows.append(
            [
                f"`passages`, `trec-eval {' '.join(options)}`",
                ours,
                trec,
                "-",
                times(ratio),
                f"3x: {verdict(ratio >= 3)}",
            ]
        )
    if setting.data:
        qrels, folder = setting.public("dl19-passage/qrels.txt"), setting.folder / "dl19"
        folder.mkdir(exist_ok=True)
        for path in setting.public("dl19-passage/runs").iterdir():
            content = path.read_bytes()
            (folder / path.name.removesuffix(".gz")).write_bytes(
                gzip.decompress(content) if path.suffix == ".gz" else content
            )
        loop = (
            f"for run in {folder}/*; do {shlex.join(map(str, setting.trec(*flags(TREC_MEASURES), qrels)))} $run; done"
        )
        ours, trec = process(OURS, "eval", qrels, folder, *flags(MEASURES), repeat=7), process("sh", "-c", loop)
        ratio = trec.seconds / ours.seconds
        rows.append(["All 37 DL19 runs", ours, trec, "-", times(ratio), f"2x: {verdict(ratio >= 2)}"])
    return table(["Workload", "searchjudge", "trec_eval", "pytrec_eval", "Ratio", "Target"], rows)


def in_process(setting):
    """## In one process

    For dicts, both sides start from the judgments and run as pytrec_eval parses them. It takes no other mapping, so it
    keeps those. Ours waits on memory, so its time on `small` can double on a machine whose cache is shared and busy.
    The randomisation test starts from per-query scores on both sides, with 10,000 draws for each of the 666 pairs,
    after ranx has compiled itself.
    """
    rows = []

    def add(job, ours, peer, theirs, target):
        rows.append(
            [
                job,
                duration(ours),
                f"{peer} {duration(theirs)}",
                times(theirs / ours),
                target and f"{target}x: {verdict(theirs / ours >= target)}",
            ]
        )

    for name, target in (("passages", 5), ("long-ids", 2), ("many-queries", 2), ("small", 2)):
        judgments, run = as_dicts(*setting.workload(name))
        repeat = 25 if name == "small" else 5
        ours = call(lambda j=judgments, r=run: sj.evaluate(j, r, MEASURES).mean, repeat)
        theirs = call(lambda j=judgments, r=run: pytrec_eval.RelevanceEvaluator(j, TREC_MEASURES).evaluate(r), repeat)
        add(f"Dicts, `{name}`", ours, "pytrec_eval", theirs, target)
        for kind in (OrderedDict, MappingProxyType):
            given = [kind({query: kind(entry) for query, entry in each.items()}) for each in (judgments, run)]
            ours = call(lambda given=given: sj.evaluate(*given, MEASURES).mean, repeat)
            add(f"The same as `{kind.__name__}`", ours, "pytrec_eval", theirs, 2)

    judgments, run = {"q": {"d1": 1, "d4": 2, "d7": 0, "x": 1}}, {"q": {f"d{n}": 10.0 - n for n in range(10)}}
    mine, other = (
        sj.Evaluator(judgments, MEASURES),
        ir_measures.evaluator(list(map(ir_measures.parse_measure, MEASURES)), judgments),
    )
    add(
        "One query of ten, prepared",
        call(lambda: mine.evaluate(run).mean, 3000),
        "ir_measures",
        call(lambda: other.calc_aggregate(run), 3000),
        1,
    )

    fresh = call(lambda: ir_measures.calc_aggregate(other.measures, judgments, run), 3000)
    add(
        "The same, against a call that is not prepared",
        call(lambda: mine.evaluate(run).mean, 3000),
        "ir_measures",
        fresh,
        "",
    )

    if setting.data:
        warnings.simplefilter("ignore")
        import ranx
        from ranx.statistical_tests import compute_statistical_significance

        qrels, folder = setting.public("dl19-passage/qrels.txt"), setting.public("dl19-passage/runs")
        runs = sj.evaluate(qrels, folder, "nDCG@10").runs
        values = np.array([each.per_query["nDCG@10"] for each in runs.values()])
        scores = {name: {"m": row} for name, row in zip(runs, values, strict=True)}
        compute_statistical_significance(list(runs)[:2], scores, "fisher", 10)
        theirs = call(lambda: compute_statistical_significance(list(runs), scores, "fisher", 10_000), 1)
        ours = call(lambda: paired.sign_flip(paired.differences(values, *np.triu_indices(len(runs), 1)), 10_000, 0), 9)
        add("Randomisation test, all pairs of DL19", ours, "ranx", theirs, 100)

        def their_table():
            loaded = [
                ranx.Run.from_file(str(path), "trec", name=path.name) for path in (setting.folder / "dl19").iterdir()
            ]
            ranx.compare(
                ranx.Qrels.from_file(str(qrels), "trec"), loaded, "ndcg@10", "fisher", 10_000, make_comparable=True
            )

        if (setting.folder / "dl19").exists():
            ours = call(
                lambda: sj.compare(qrels, setting.folder / "dl19", all_pairs=True, test="randomisation", draws=10_000)
            )
            add("The same from files to verdicts", ours, "ranx", min(call(their_table, 1) for _ in range(2)), "")
    return table(["Job", "searchjudge", "Peer", "Ratio", "Target"], rows)


def formats(setting):
    """## Each format

    `eval` on a run of a million results, as a whole process. The peers read only TREC files. Objects are timed in one
    process, and the ratio is against pytrec_eval on dicts.
    """
    qrels, tidy = setting.workload("million", (1000, 1000, 10, False))
    names = ["query_id", "unused", "doc_id", "rank", "score", "tag"]
    whole = pl.read_csv(tidy, has_header=False, separator=" ", new_columns=names)
    frame, text = whole.drop("unused", "tag"), tidy.read_text()
    judgments, run = as_dicts(qrels, tidy)
    bare = {"separator": " ", "include_header": False}
    writers = {
        "TREC": lambda path: path.write_text(text),
        "TREC, untidy blanks and CRLF": lambda path: path.write_text(
            text.replace(" Q0 ", "\tQ0  ").replace("\n", " \r\n")
        ),
        "TREC, lines shuffled": lambda path: whole.sample(fraction=1, shuffle=True, seed=0).write_csv(path, **bare),
        "TREC, gzip": lambda path: path.write_bytes(gzip.compress(text.encode(), 6)),
        "MS MARCO": lambda path: frame.drop("score").write_csv(path, separator="\t", include_header=False),
        "CSV": frame.write_csv,
        "CSV, quoted, decimal commas": lambda path: frame.write_csv(
            path, separator=";", decimal_comma=True, quote_style="always"
        ),
        "JSON": lambda path: path.write_text(json.dumps(run)),
        "JSON Lines, a result a line": frame.write_ndjson,
        "JSON Lines, a query a line": frame.group_by("query_id").agg(retrieved="doc_id").write_ndjson,
        "Parquet": frame.write_parquet,
        "xlsx, 100,000 rows": lambda path: sj.convert(frame.head(100_000), path, to="xlsx", force=True),
    }
    rows = []
    for name, write in writers.items():
        write(path := setting.folder / "run")
        ours = process(OURS, "eval", qrels, path, *flags(MEASURES))
        trec = (
            name.startswith("TREC")
            and "gzip" not in name
            and process(*setting.trec(*flags(TREC_MEASURES), qrels, path))
        )
        rows.append([name, ours, f"{trec.seconds / ours.seconds:.1f}x trec_eval" if trec else ""])
    theirs = call(lambda: pytrec_eval.RelevanceEvaluator(judgments, TREC_MEASURES).evaluate(run))
    by_row = {str(at): docs for at, docs in enumerate(judgments[query] for query in run)}
    objects = {
        "Dict of scores": (judgments, run),
        "Dict of lists": (judgments, {query: list(docs) for query, docs in run.items()}),
        "Polars": (judgments, frame),
        "pandas": (judgments, frame.cast({"query_id": pl.String, "doc_id": pl.String}).to_pandas()),
        "Arrow": (judgments, frame.to_arrow()),
        "Records": (
            judgments,
            [ir_measures.ScoredDoc(query, *item) for query, docs in run.items() for item in docs.items()],
        ),
        "NumPy matrix": (by_row, frame["doc_id"].to_numpy().reshape(1000, 1000)),
    }
    for name, inputs in objects.items():
        ours = call(lambda inputs=inputs: sj.evaluate(*inputs, MEASURES).mean)
        rows.append([name, duration(ours), f"{theirs / ours:.1f}x pytrec_eval"])
    return table(["Input", "searchjudge", "Ratio"], rows)


def measures(setting):
    """## Each measure

    The time of one measure on a ranking that is already joined, for the first run that it scores.
    """
    rows = []
    for name in ("passages", "long-ids"):
        qrels, run = setting.workload(name)
        inputs = load(qrels, run, Reading(Options(subtopics=True)))
        ranked = join(inputs.judgments, inputs.runs[0]).ranked
        costs = {}
        for label, definition in (each for each in DEFINITIONS.items() if not each[1].evidence):
            measure = parse(label + ("@0.5" if definition.at != "k" else "@20" * definition.subtopics))
            costs[label] = call(
                lambda measure=measure, ranked=ranked: measure(
                    ranked.regraded(ranked.judgments.regraded(ranked.judgments.grades))
                )
            )
        slowest = sorted(costs, key=costs.get, reverse=True)[:3]
        whole = call(lambda qrels=qrels, run=run: sj.evaluate(qrels, run, "NumQ"))
        rows.append(
            [
                f"`{name}`",
                duration(whole),
                duration(np.median(list(costs.values()))),
                ", ".join(f"{each} {duration(costs[each])}" for each in slowest),
            ]
        )
    return table(["Workload", "Reading and joining", f"Median of {len(costs)} measures", "Slowest"], rows)
