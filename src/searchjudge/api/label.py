"""What grade does a model give?"""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Unpack

from searchjudge.api.calls import public
from searchjudge.api.keywords import FileOptions, Input, Keyed
from searchjudge.api.shown import Summary
from searchjudge.data.merging import PAIR
from searchjudge.disk import FilePath, text_of
from searchjudge.errors import InputError, counted, quoted, remedy
from searchjudge.formats.journal import Journal
from searchjudge.formats.options import Options, Pairs, Reading
from searchjudge.formats.write import format_of
from searchjudge.inputs.dataset import read_dataset
from searchjudge.inputs.given import opened, study_among, unwrapped
from searchjudge.inputs.loading import Inputs
from searchjudge.inputs.outputs import guard
from searchjudge.inputs.texts import described
from searchjudge.judging.labels import (
    LabelPlan,
    Labels,
    SheetLabels,
    StudyLabels,
    earlier_labels,
    pairs_in,
    plan_labels,
)
from searchjudge.judging.studies import parse_scale
from searchjudge.labelling.grader import CHARACTERS_PER_TOKEN, Endpoint, Grader
from searchjudge.study.store import DEFAULT_SCALE
from searchjudge.transport import Client, Progress


@public
def label(
    source: Input,
    output: FilePath | None = None,
    *,
    model: str,
    endpoint: str | None = None,
    api_key_env: str | None = None,
    prompt: str | os.PathLike[str] | None = None,
    scale: Pairs | None = None,
    guidelines: str | os.PathLike[str] | None = None,
    request: Mapping[str, object] | None = None,
    max_chars: int = 4000,
    limit: int | None = None,
    dry_run: bool = False,
    queries: Keyed | None = None,
    docs: Keyed | None = None,
    concurrency: int = 4,
    rate: float | None = None,
    timeout: float = 120,
    retries: int = 4,
    force: bool = False,
    progress: Progress | None = None,
    **options: Unpack[FileOptions],
) -> Summary:
    """Have a model grade pairs. Those that it has labelled with this prompt are not asked again.

    source: a study, which keeps the labels, or a sheet of pairs.
    output: where a sheet's labels go.
    model: its name.
    endpoint: an OpenAI-compatible address, such as http://127.0.0.1:8080/v1. There is no default.
    api_key_env: the environment variable that holds the key. None is read unless it is named.
    prompt, guidelines: your own prompt, and instructions to add to it. Each is text, or a `Path` to it.
    scale: a sheet's grades and their names.
    request: other fields for each request. A value of None leaves one of ours out.
    max_chars: how much of each document the model sees.
    limit: label at most this many pairs now.
    dry_run: count the requests and tokens, and send nothing.
    queries, docs: their text, if the source lacks it.
    concurrency, rate, timeout, retries, force, progress: as for `collect`.
    options: see `FileOptions`.

    >>> pooled = sj.pool({"red shoes": ["d1"]}, docs={"d1": "Red running shoes"})
    >>> sj.label(pooled, model="any", dry_run=True)["requests"]
    1
    """
    where = None if dry_run else Endpoint.checked(endpoint, api_key_env)
    client = Client(concurrency, rate, timeout, retries, [where.key] if where and where.key else [])
    reading, given = Reading(Options(**options)), unwrapped(source)
    with ExitStack() as stack:
        study = stack.enter_context(opened(file)) if (file := study_among(given, reading)) else None
        _check_output(output, scale, is_study=study is not None, dry_run=dry_run)
        grades = study.scale if study else parse_scale(scale) if scale else DEFAULT_SCALE
        instructions = text_of(guidelines) or (study.setting("guidelines") if study else None)
        grader = Grader(model, text_of(prompt), grades, instructions, max_chars, request or {})
        earlier = earlier_labels(output, grader)
        guard(output, [source, queries, docs, prompt, guidelines], force=force or bool(earlier))

        rows = study.texts() if study else pairs_in(given, reading)
        inputs = Inputs(read_dataset(None, reading, queries=queries, docs=docs, so_far=True), [], reading)
        reading.check_columns()
        pairs = described(inputs, rows.select(PAIR).unique(maintain_order=True), [rows])
        journal = stack.enter_context(Journal(output, [model, grader.prompt]))
        labels: Labels = StudyLabels(study, grader) if study else SheetLabels(journal, output, grader, earlier)
        planned = plan_labels(pairs, labels.done, grader, limit)
        if where is None:
            return _forecast(planned, len(labels.done))
        failures = client.each(
            lambda pair: labels.add(pair, grader.grade(client, where, pair)), planned.pairs, progress
        )
        notes = planned.notes + labels.finish()

    labelled, already = len(planned.pairs) - len(failures), len(labels.done)
    message = f"{model} labelled {counted(labelled, 'pair')} in {output or source}."
    message += f" {already:,} were labelled already." if already else ""
    if failures:
        pair, reason = failures[0]
        raise InputError(
            f"{message} {len(failures):,} failed and have no grade, such as {quoted(pair['doc'])} for query "
            f"{quoted(pair['query'])}: {reason}. Do the same again to retry those.",
            kind="service",
        )
    return Summary(message, {"labelled": labelled, "already": already, "tokens": planned.tokens}, notes=notes)


def _check_output(output: FilePath | None, scale: Pairs | None, *, is_study: bool, dry_run: bool) -> None:
    if is_study and output is not None:
        raise InputError("does not go with a study, which keeps its own labels.", subject="output")
    if is_study and scale:
        raise InputError("does not go with a study, which has its own.", subject="scale")
    if not is_study and not dry_run and (output is None or format_of(output) in ("trec", "json")):
        raise InputError(
            "A sheet's labels go to a file of their own, apart from people's grades. It may be CSV, xlsx or "
            "JSON Lines.",
            remedy("To name one", output="labels.csv"),
            kind="missing",
        )


def _forecast(planned: LabelPlan, already: int) -> Summary:
    message = (
        f"This would send {counted(len(planned.pairs), 'request')} of about {planned.tokens:,} tokens in all, at "
        f"{CHARACTERS_PER_TOKEN} characters a token. {already:,} are labelled already."
    )
    return Summary(
        message, {"requests": len(planned.pairs), "tokens": planned.tokens, "already": already}, notes=planned.notes
    )
