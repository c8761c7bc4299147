"""Commands that say whether one run is better than another."""

import os
from typing import Any

import click

import searchjudge as sj
from searchjudge import choices
from searchjudge.cli import shared
from searchjudge.cli.shared import cli, flag, judged, option, show
from searchjudge.disk import open_plain
from searchjudge.render.views import as_markdown

alpha = option("--alpha", type=float, default=0.05, help="The significance level.")
changes = option(
    "--changes", type=click.IntRange(min=0), default=0, help="Show this many losses and gains, with their documents."
)
method = shared.together(
    option("--baseline", metavar="NAME", help="The run to compare with, if not the first."),
    option(
        "--test",
        type=shared.one_of(choices.Test),
        metavar="[t|randomisation|tukey|wilcoxon]",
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


def _margins(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, float]:
    try:
        return {name: float(value) for name, _, value in (each.rpartition("=") for each in given)}
    except ValueError:
        raise click.BadParameter("Give a number such as 0.01, or a measure with its number, as in P@10=0.05.") from None


unjudged = option(
    "--unjudged",
    type=shared.one_of(choices.Unjudged),
    default="auto",
    help="auto is bounds, unless the judgments are an answer key.",
)


@cli.command()
@shared.optional_inputs
@shared.datasets
@shared.scores
@shared.measures
@flag("--all-pairs", help="Compare every run with every other.")
@method
@unjudged
@flag("--ppi", help="Combine --model-labels on all queries with judgments on a random sample.")
@changes
@shared.slices
@shared.todo
@shared.ties
@shared.texts
@shared.output_format
@shared.reading
def compare(runs: tuple[str, ...], **options: Any) -> None:
    """Is the difference real?

    The first run is the baseline. With no -m: nDCG@10.
    """
    shared.show_one_or_each(sj.compare, "compare_datasets", runs, options)


@cli.command()
@click.argument("judgments", required=False)
@click.argument("baseline", required=False)
@click.argument("candidate", required=False, metavar="[RUN]")
@option(
    "--margin",
    metavar="[MEASURE=]DROP",
    multiple=True,
    required=True,
    callback=_margins,
    help="The largest drop that may ship, such as 0.01. Repeat to give a measure its own.",
)
@shared.more_judgments
@shared.scores
@shared.measures
@alpha
@shared.slices
@option("--protect", metavar="GROUP", multiple=True, help="A group that must pass too. With --groups alone, all must.")
@option("--must-hold", metavar="ID|FILE", multiple=True, help="A query that must not get worse, or a file of them.")
@option("--max-newly-empty", metavar="N", type=click.IntRange(min=0), help="How many queries may newly find nothing.")
@option("--max-latency", metavar="MS", type=float, help="The most for the 95th percentile of latency.")
@option("--max-slowdown", metavar="FACTOR", type=float, help="The most for that over the baseline's, such as 1.2.")
@changes
@option("--summary", metavar="FILE", help="Also append a Markdown summary to this file.")
@unjudged
@shared.seed
@shared.todo
@shared.ties
@shared.texts
@shared.output_format
@shared.reading
def gate(summary: str | None, must_hold: tuple[str, ...], **options: Any) -> int:
    """May this change ship?

    Exit status: 0 pass, 1 fail, 2 bad input, 3 needs judging, 4 inconclusive.
    """
    from searchjudge.formats.options import Reading
    from searchjudge.inputs.outputs import guard
    from searchjudge.inputs.scope import ids_in

    guard(summary, [*options.values(), must_hold, click.get_current_context().meta["plugins"]], force=True)
    if summary and options["todo"] and os.path.realpath(summary) == os.path.realpath(options["todo"]):
        raise sj.InputError("must be another file than the sheet of pairs to judge.", subject="summary")
    held = [query for each in must_hold for query in (ids_in(each, Reading()) if os.path.exists(each) else [each])]
    result = show(sj.gate, judged(options), must_hold=held, **options)
    if summary:
        with open_plain(summary, "ab") as file:  # CI systems gather every step's summary in one file
            notes = (as_markdown(f"Note: {each.message.worded(shared.voice())}") for each in result.notes)
            parts = [result.render("markdown", options["digits"], voice=shared.voice()), *notes]
            file.write("".join(f"{part}\n\n" for part in parts).encode())
    return result.exit_status


@cli.command()
@shared.optional_inputs
@shared.datasets
@shared.scores
@option("-o", "--output", metavar="FILE.html", required=True, help="The page to write.")
@option("--title", default="Search evaluation", help="The page's heading.")
@shared.at
@shared.measures
@method
@unjudged
@shared.slices
@shared.ties
@shared.texts
@shared.output_format
@shared.reading
def report(runs: tuple[str, ...], **options: Any) -> None:
    """The verdict, means, curves and rankings on one page."""
    digits = {} if options["digits"] is None else {"digits": options["digits"]}
    shared.show_one_or_each(sj.report, "report_datasets", runs, options, **digits)
