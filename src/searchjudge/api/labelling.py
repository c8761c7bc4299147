"""What grade does a model give?"""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, Unpack

import polars as pl

from searchjudge.api.details import described
from searchjudge.api.inputs import Inputs
from searchjudge.api.judging import parse_scale
from searchjudge.api.sources import is_study, rating_table
from searchjudge.data.merging import PAIR
from searchjudge.display.result import Summary
from searchjudge.errors import InputError, counted, quoted
from searchjudge.formats import load
from searchjudge.formats.files import refuse_overwrite
from searchjudge.formats.journal import Journal
from searchjudge.formats.options import Options, Pairs, Reading
from searchjudge.formats.tables import PROMPT, Table
from searchjudge.formats.write import format_of, write
from searchjudge.labelling.grader import CHARACTERS_PER_TOKEN, Grader, chat_url
from searchjudge.study.store import DEFAULT_SCALE, Study
from searchjudge.transport import Client, Progress


def label(
    source: Any,
    output: str | os.PathLike[str] | None = None,
    *,
    model: str,
    endpoint: str | None = None,
    api_key_env: str | None = None,
    prompt: str | None = None,
    scale: Pairs | None = None,
    guidelines: str | None = None,
    request: Mapping[str, Any] | None = None,
    max_chars: int = 4000,
    limit: int | None = None,
    dry_run: bool = False,
    queries: Any = None,
    docs: Any = None,
    concurrency: int = 4,
    rate: float | None = None,
    timeout: float = 120,
    retries: int = 4,
    force: bool = False,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Summary:
    """Have a model grade the pairs of a study, which keeps the labels, or of a sheet, whose labels go to `output`.

    endpoint: an OpenAI-compatible address, such as http://127.0.0.1:8080/v1. There is no default.
    api_key_env: the environment variable that holds the key. None is read unless it is named.
    request: other fields for each request. A value of None leaves one of ours out.
    Pairs that this model has labelled with this prompt are not asked again.
    """
    if not dry_run and not endpoint:
        raise InputError(
            "Name the model's address with --endpoint. There is no default, so that nothing is sent unasked."
        )
    url, key = endpoint and chat_url(endpoint), os.environ.get(api_key_env or "", "").strip() or None
    if api_key_env and not key and not dry_run:
        raise InputError("The environment variable that --api-key-env names is not set.")
    inputs, client = Inputs(None, Reading(**options)), Client(concurrency, rate, timeout, retries, [key or ""])
    with ExitStack() as stack:
        study = stack.enter_context(Study(source)) if is_study(source, inputs.reading) else None
        if study and (output is not None or scale):
            raise InputError("A study keeps its own labels and has its own scale, so leave out -o and --scale.")
        if not study and not dry_run and (output is None or format_of(output) in ("trec", "json")):
            raise InputError(
                "A sheet's labels go to a file of their own, apart from people's grades. "
                "Name one with -o, ending in .csv, .xlsx or .jsonl."
            )
        load.refuse_input(output, inputs.reading)
        grades = study.scale if study else parse_scale(scale) if scale else DEFAULT_SCALE
        grader = Grader(
            model,
            prompt,
            grades,
            guidelines or (study.setting("guidelines") if study else None),
            max_chars,
            request or {},
        )
        rows = study.texts() if study else _sheet(source, inputs.reading)
        pairs = described(
            inputs, rows.select(*PAIR, *["pair"] * bool(study)).unique(PAIR, maintain_order=True), queries, docs, [rows]
        )
        journal = stack.enter_context(Journal(None if study else output, [model, grader.prompt]))
        if study:
            labeller = study.labeller(model, grader.prompt, create=not dry_run)
            done = set(pairs.filter(pl.col("pair").is_in(study.labelled(labeller))).select(PAIR).iter_rows())
        else:
            journal.done |= _earlier(output, model, grader.prompt, force)
            done = set(journal.done)
        readable = pairs.filter(pl.col("title").is_not_null() | pl.col("text").is_not_null())
        if readable.is_empty():
            raise InputError("No pair has any document text for the model to read. Give it with --docs.")
        left = [pair for pair in readable.iter_rows(named=True) if (pair["query"], pair["doc"]) not in done][:limit]
        notes = [f"Left out {counted(len(pairs) - len(readable), 'pair')} with no document text."] * (
            len(readable) < len(pairs)
        )
        if cut := sum(len(pair["text"] or "") > max_chars for pair in left):
            notes.append(
                f"The model sees only the first {max_chars:,} characters of {counted(cut, 'document')}. "
                "--max-chars changes that."
            )
        if bare := {
            pair["query"] for pair in left if not pair["query_text"] and not any(map(str.isalpha, pair["query"]))
        }:
            raise InputError(
                f"The query {quoted(min(bare))} has no text for the model to read. Give it with --queries."
            )
        tokens = sum(len(grader.message(pair)) for pair in left) // CHARACTERS_PER_TOKEN
        if dry_run or not url:
            message = (
                f"This would send {counted(len(left), 'request')} of about {tokens:,} tokens in all, at "
                f"{CHARACTERS_PER_TOKEN} characters a token. {len(done):,} are labelled already."
            )
            return Summary(message, notes, requests=len(left), tokens=tokens, already=len(done))

        def one(pair: dict[str, Any]) -> None:
            grade = grader.grade(client, url, key, pair)
            if study:
                study.add_labels(labeller, [(pair["pair"], grade)])
            else:
                journal.add((pair["query"], pair["doc"]), grade)

        failures = client.each(one, left, progress)
        if output is not None and journal.done:
            labels = pl.DataFrame(
                [(*pair, grade) for pair, grade in sorted(journal.done.items())], [*PAIR, "grade"], orient="row"
            )
            notes += write(
                labels.with_columns(pl.lit(model).alias("model"), pl.lit(grader.prompt).alias(PROMPT)), output
            )
            journal.finish()
    message = f"{model} labelled {counted(len(left) - len(failures), 'pair')} in {output or source}."
    message += f" {len(done):,} were labelled already." * bool(done)
    if failures:
        pair, reason = failures[0]
        raise InputError(
            f"{message} {len(failures):,} failed and have no grade, such as {quoted(pair['doc'])} for query "
            f"{quoted(pair['query'])}: {reason}. Run the same command again to retry those."
        )
    return Summary(message, notes, labelled=len(left), already=len(done), tokens=tokens)


def _sheet(source: Any, reading: Reading) -> pl.DataFrame:
    """Pairs from a pool sheet, a collected run, or judgments."""
    found = getattr(source, "pairs", source)
    table = load.content(found, "judgments", reading, "the pairs")[1]
    return (
        table.frame if isinstance(table, Table) and table.has("doc") else rating_table(found, reading).frame
    ).drop_nulls(PAIR)


def _earlier(output: Any, model: str, prompt: str, force: bool) -> dict[tuple[str, ...], float]:
    """The labels in an output that this model and prompt wrote. Any other file is someone's work."""
    if output is None or not os.path.exists(output):
        return {}
    try:
        rows = rating_table(output, Reading()).frame
        if {"model", PROMPT} <= set(rows.columns) and rows.select("model", PROMPT).unique().rows() == [(model, prompt)]:
            return {(query, doc): grade for query, doc, grade in rows.select(*PAIR, "grade").drop_nulls().iter_rows()}
    except InputError:
        pass
    refuse_overwrite(output, force)
    return {}
