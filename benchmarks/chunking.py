"""Gold as evidence."""

from collections import defaultdict

import numpy as np
import polars as pl
from harness import call, duration, table, times, verdict

import searchjudge as sj

NAMES = ["SpanRecall", "SpanPrecision", "SpanIoU", "EvidenceRecall"]
CHUNKS, SIZE = 20, 200


def _offsets(seed, questions):
    """Two passages for each question, and chunks from around them."""
    rng = np.random.default_rng(seed)
    ids, home = pl.Series(np.arange(questions)).cast(pl.String), rng.integers(0, 2000, questions)

    def frame(count, start, end, doc):
        columns = {
            "query_id": ids.gather(np.arange(questions).repeat(count)),
            "doc_id": doc,
            "start": start,
            "end": end,
        }
        return pl.DataFrame(columns).with_columns(doc_id=pl.format("d{}", "doc_id"))

    start = rng.integers(0, 7000, 2 * questions)
    gold = frame(2, start, start + rng.integers(60, 400, len(start)), home.repeat(2))
    start = rng.random((questions, 40)).argsort()[:, :CHUNKS].ravel() * SIZE
    elsewhere = rng.random(len(start)) < 0.4
    return gold, frame(CHUNKS, start, start + SIZE, (home.repeat(CHUNKS) + elsewhere) % 2000)


def _merged(ranges):
    merged = []
    for doc, start, end in sorted(ranges):
        if merged and merged[-1][0] == doc and start <= merged[-1][2]:
            merged[-1][2] = max(merged[-1][2], end)
        else:
            merged.append([doc, start, end])
    return merged


def _plain_loop(gold, run, k):
    wanted, found, rows = defaultdict(list), defaultdict(list), []
    for grouped, frame in ((wanted, gold), (found, run)):
        for query, doc, start, end in frame.iter_rows():
            grouped[query].append((doc, start, end))
    for query, passages in wanted.items():
        chunks = found[query][:k]
        held, evidence = _merged(chunks), _merged(passages)
        covered = sum(max(min(b, y) - max(a, x), 0) for doc, a, b in evidence for own, x, y in held if doc == own)
        whole = sum(any(doc == own and x <= a and b <= y for own, x, y in held) for doc, a, b in passages)
        size, read = (sum(end - start for _, start, end in each) for each in (evidence, chunks))
        rows.append((covered / size, covered / read, covered / (read + size - covered), whole / len(passages)))
    return np.mean(rows, axis=0)


def _as_text(seed, questions):
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(list("etaoinshrdlu"), rng.integers(2, 9))) for _ in range(5000)]
    docs = {f"d{n}": " ".join(rng.choice(words, 1600)) for n in range(questions // 5)}
    gold, run = (
        each.with_columns(doc_id=pl.format("d{}", pl.col("query_id").cast(pl.Int64) // 5))
        for each in _offsets(seed, questions)
    )
    records = defaultdict(lambda: defaultdict(list))
    for key, frame in (("reference_contexts", gold), ("retrieved_contexts", run)):
        for query, doc, start, end in frame.iter_rows():
            records[query][key].append(docs[doc][start:end])
    return [{"user_input": query, **each} for query, each in records.items()], docs


def evidence(setting):
    """## Evidence as gold

    The four measures of evidence at 20 chunks, from frames in memory. The plain loop groups the same rows by question,
    and merges and intersects their intervals. The target is 10x the loop, and for text a time that grows linearly.
    """
    measures = [f"{name}@{CHUNKS}" for name in NAMES]
    gold, run = _offsets(setting.seed, 100_000)
    np.testing.assert_allclose(
        list(sj.evaluate(gold, run, measures).mean.values()), _plain_loop(gold, run, CHUNKS), atol=1e-5
    )
    ours, loop = call(lambda: sj.evaluate(gold, run, measures)), call(lambda: _plain_loop(gold, run, CHUNKS))
    offsets = ["100,000", duration(ours), duration(loop), times(loop / ours), verdict(loop >= 10 * ours)]
    small, large, rows = _as_text(setting.seed, 1000), _as_text(setting.seed, 10_000), []
    for way, has_docs in (("Against the passages", False), ("In the documents", True)):
        few, many = (
            call(
                lambda records=records, docs=docs if has_docs else None: sj.evaluate(
                    records, measures=measures, docs=docs
                )
            )
            for records, docs in (small, large)
        )
        rows.append([way, duration(few), duration(many), times(many / few)])
    return "\n\n".join(
        [
            table(["Questions, by offsets", "searchjudge", "Plain loop", "Ratio", "Target"], [offsets]),
            table(["Text is matched", "1,000 questions", "10,000", "Growth"], rows),
        ]
    )
