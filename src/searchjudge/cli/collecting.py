"""Commands that call a server: a search engine, or a model."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import click

import searchjudge as sj
from searchjudge.cli import shared
from searchjudge.cli.judging import scale
from searchjudge.cli.shared import cli, flag, option, show
from searchjudge.errors import Note, counted, listed
from searchjudge.progress import step

pacing = shared.together(
    option("--concurrency", type=shared.positive, help="Requests at a time."),
    option("--rate", type=float, help="The most requests a second."),
    option("--timeout", type=float, help="Seconds to wait for a reply."),
    option("--retries", type=click.IntRange(min=0), help="Further tries after a failure that may pass."),
)


def _with_progress(call: Callable[..., Any], what: str) -> Callable[..., Any]:
    def wrapped(**options: Any) -> Any:
        with step(what) as asking:
            return call(progress=asking.reach, **{key: value for key, value in options.items() if value is not None})

    return wrapped


def _json_object(context: click.Context, parameter: click.Parameter, text: str | None) -> Any:
    try:
        return text and dict(json.loads(text))
    except (ValueError, TypeError):
        raise click.BadParameter('give a JSON object, such as {"temperature": null}.') from None


def _values(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, list[Any]]:
    def typed(text: str) -> Any:
        try:
            return json.loads(text, parse_constant=str)
        except ValueError:
            return text.strip()

    slots: dict[str, list[Any]] = {}
    for name, equals, text in (each.partition("=") for each in given):
        if not (equals and text):
            raise click.BadParameter("give a slot and its values, as in boost=1,2,4.")
        whole = typed(f"[{text}]")  # so that a list or a quoted text may hold commas
        slots.setdefault(name.strip(), []).extend(whole if isinstance(whole, list) else map(typed, text.split(",")))
    return slots


@cli.command()
@click.argument("engine", metavar="ENGINE.toml")
@click.argument("queries")
@option(
    "-o",
    "--output",
    metavar="RUN",
    required=True,
    help="The run to write. .jsonl, .csv and .parquet keep text and latency.",
)
@option(
    "--set",
    "slots",
    metavar="NAME=1,2,4",
    multiple=True,
    callback=_values,
    help="Values for a slot: a run for each. RUN may then be a folder.",
)
@option("--depth", type=shared.positive, help="Results for each query, if not the engine file's.")
@pacing
@option("--encoding", metavar="NAME", help="The encoding of the queries, if not UTF-8.")
@shared.force
@shared.plain_format
def collect(**options: Any) -> None:
    """What does a live engine return?

    If it is interrupted or a query fails, the same command resumes.
    """
    slots = options.pop("slots")
    if all(len(values) == 1 for values in slots.values()) and not os.path.isdir(options["output"]):
        show(
            _with_progress(sj.collect, "Collecting"),
            slots={name: values[0] for name, values in slots.items()},
            **options,
        )
    else:
        show(_with_progress(_sweep, "Collecting"), slots=slots, **options)


def _sweep(**options: Any) -> "sj.Summary":
    runs = sj.sweep(**options)
    notes = [Note(replace(each.message, run=name)) for name, run in runs.items() for each in run.notes]
    message = f"Collected {counted(len(runs), 'run')} for {options['output']}: {listed(runs, 6)}."
    return sj.Summary(message, {"runs": {name: each.figures for name, each in runs.items()}}, notes=notes)


@cli.command()
@click.argument("source", metavar="STUDY.db|SHEET")
@option("--endpoint", metavar="URL", help="An OpenAI-compatible address, such as http://127.0.0.1:8080/v1.")
@option("--model", metavar="NAME", required=True, help="The model to ask.")
@option("--api-key-env", metavar="NAME", help="The environment variable that holds the key.")
@option("-o", "--output", metavar="FILE", help="Where a sheet's labels go. A study keeps its own.")
@flag("--dry-run", help="Count the requests and tokens, and send nothing.")
@option("--limit", type=shared.positive, help="Label at most this many pairs now.")
@shared.text_file("--prompt", help="Your own prompt, with {query} and {text}.")
@scale
@shared.text_file("--guidelines", help="Instructions to add to the prompt.")
@option(
    "--request", metavar="JSON", callback=_json_object, help="Other fields for each request; null drops one of ours."
)
@option("--max-chars", type=shared.positive, default=4000, help="How much of each document the model sees.")
@shared.texts
@pacing
@shared.force
@shared.plain_format
@shared.file_options
def label(**options: Any) -> None:
    """What grade does a model give?

    Its labels are kept apart from people's grades, and count only with --model-labels.
    """
    show(_with_progress(sj.label, "Labelling"), **options)
