"""Seeded inputs, and readers that share no code with the product."""

import csv
import gzip
import random
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
SHEET = ROOT / "examples" / "two-engines.csv"
COMMAND = [sys.executable, "-m", "searchjudge"]


def random_case(seed, queries=12, docs=40, ties=True, grades=(-1, 0, 0, 0, 1, 1, 2, 3), missing=True):
    """Judgments and a run as dicts, with tied scores, negative grades, and queries that only one side has."""
    rng = random.Random(seed)
    ids = [f"d{number}" for number in range(docs)]
    judgments = {
        f"q{query}": {doc: rng.choice(grades) for doc in rng.sample(ids, rng.randint(1, docs * 2 // 3))}
        for query in range(queries)
    }
    run = {
        f"q{query}": {
            doc: rng.randint(0, 8) / 4 if ties else rng.random() for doc in rng.sample(ids, rng.randint(1, docs))
        }
        for query in (range(1, queries + 1) if missing else range(queries))
    }
    return judgments, run


def ordered(scores):
    return sorted(scores, key=lambda doc: (scores[doc], doc.encode()), reverse=True)


def qrels_text(judgments):
    return "".join(f"{query} 0 {doc} {grade}\n" for query, docs in judgments.items() for doc, grade in docs.items())


def run_text(run):
    return "".join(
        f"{query} Q0 {doc} {rank} {scores[doc]!r} tag\n"
        for query, scores in run.items()
        for rank, doc in enumerate(ordered(scores), 1)
    )


def lines(path):
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rt", encoding="utf-8") as file:
        return file.read().splitlines()


def read_trec(path, value):
    """{query: {doc: number}} from a TREC file, with the number in field `value`."""
    found = {}
    for fields in filter(None, map(str.split, lines(path))):
        found.setdefault(fields[0], {})[fields[2]] = (int if value == 3 else float)(fields[value])
    return found


def rows(path, delimiter=","):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def by_query(scores, measure):
    return dict(scores.per_query.select("query_id", measure).iter_rows())
