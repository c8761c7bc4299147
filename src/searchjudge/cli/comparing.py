"""Commands that say whether one run is better than another."""

import os
from typing import Any

import click

import searchjudge as sj
from searchjudge import choices
from searchjudge.cli import shared
from searchjudge.cli.shared import cli, flag, judged, option, show
from searchjudge.disk import open_plain

alpha = option("--alpha", type=float, default=0.05, help="The significance level.")
todo = shared.together(
    option("--todo", metavar="FILE", help="Write the pairs to judge, most decisive first."), shared.force
)
method = shared.together(
    option("--baseline", metavar="NAME", help="The run to compare with, if not the first."),
    option(
        "--test",
        type=shared.one_of(choices.Test),
        metavar="[t|randomisation|tukey]",
        default="t",
        help="The paired test.",
    ),
    option(
        "--correction",
        type=shared.one_of(choices.Correction),
        default="holm",
        help="For several comparisons.",
    ),
    alpha,
    option(
        "--draws", type=shared.positive, help="Random draws for the randomised tests: 10,000, or more for many pairs."
    ),
    shared.seed,
)


def unjudged(literal: object) -> shared.Decorator:
    return option(
        "--unjudged",
        type=shared.one_of(literal),
        default="auto",
        help="auto is bounds, unless the judgments are an answer key.",
    )


@cli.command()
@shared.inputs
@shared.measures
@flag("--all-pairs", help="Compare every run with every other.")
@method
@unjudged(choices.Unjudged)
@flag("--ppi", help="Combine --model-labels on all queries with judgments on a random sample.")
@option(
    "--changes", type=click.IntRange(min=0), default=0, help="Show this many gains and losses, with their documents."
)
@todo
@shared.ties
@shared.texts
@shared.output_format
@shared.reading
def compare(runs: tuple[str, ...], **options: Any) -> None:
    """Is the difference real?

    The first run is the baseline. With no -m: nDCG@10.
    """
    show(sj.compare, judged(options), runs, **options)


@cli.command()
@click.argument("judgments")
@click.argument("baseline", required=False)
@click.argument("candidate", required=False, metavar="[RUN]")
@option("--margin", type=float, required=True, help="The largest drop that may ship, such as 0.01.")
@shared.more_judgments
@shared.measures
@alpha
@shared.groups
@option("--protect", metavar="GROUP", multiple=True, help="A group that must pass too. With --groups alone, all must.")
@option("--summary", metavar="FILE", help="Also append a Markdown summary to this file.")
@unjudged(choices.UnjudgedInGates)
@todo
@shared.ties
@shared.texts
@shared.output_format
@shared.reading
def gate(summary: str | None, **options: Any) -> int:
    """May this change ship?

    Exit status: 0 pass, 1 fail, 2 bad input, 3 needs judging, 4 inconclusive.
    """
    from searchjudge.inputs.outputs import guard

    guard(summary, [*options.values(), click.get_current_context().meta["plugins"]], force=True)
    if summary and options["todo"] and os.path.realpath(summary) == os.path.realpath(options["todo"]):
        raise sj.InputError("must be another file than the sheet of pairs to judge.", subject="summary")
    result = show(sj.gate, judged(options), **options)
    if summary:
        with open_plain(summary, "ab") as file:  # CI systems gather every step's summary in one file
            file.write(f"{result.render('markdown', options['digits'], voice=shared.voice())}\n\n".encode())
    return result.exit_status


@cli.command()
@shared.inputs
@option("-o", "--output", metavar="FILE.html", required=True, help="The page to write.")
@option("--title", default="Search evaluation", help="The page's heading.")
@shared.at
@shared.measures
@method
@unjudged(choices.UnjudgedInGates)
@shared.ties
@shared.texts
@shared.output_format
@shared.reading
def report(runs: tuple[str, ...], **options: Any) -> None:
    """The verdict, means, curves and rankings on one page."""
    show(sj.report, judged(options), runs, **options)
