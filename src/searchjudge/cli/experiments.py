"""Commands that make runs from runs, choose among them, plan a comparison, and read logs."""

from typing import Any

import click

import searchjudge as sj
from searchjudge import choices
from searchjudge.cli import shared
from searchjudge.cli.comparing import alpha
from searchjudge.cli.shared import cli, judged, option, show
from searchjudge.errors import counted

recipe = shared.together(
    option(
        "--scaling",
        type=shared.one_of(choices.Scaling),
        help="Of each query's scores, for sum and mnz: by default min-max.",
    ),
    option("--rrf-k", metavar="K", type=float, help="For rrf, which adds up 1 / (K + rank): by default 60."),
)


def _fused(runs: tuple[str, ...], output: str, **options: Any) -> "sj.Summary":
    run = sj.fuse(runs, output, **options)
    message = f"Wrote {counted(len(run), 'result')} for {counted(len(run.queries), 'query')} to {output}."
    return sj.Summary(message, {"output": output, "rows": len(run), "queries": len(run.queries)}, notes=run.notes)


@cli.command()
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@option("-o", "--output", metavar="RUN", required=True, help="The run to write.")
@option(
    "--method",
    type=shared.one_of(choices.FusionMethod),
    default="rrf",
    help="By ranks, by scaled scores, or by those times the runs that have the result.",
)
@option("--run-weights", metavar="0.3,0.7", callback=shared.numbers(float), help="One for each run.")
@recipe
@option("--depth", type=shared.positive, help="Keep only so many results for each query.")
@shared.force
@shared.plain_format
@shared.run_options
def fuse(**options: Any) -> None:
    """One ranking from several."""
    show(_fused, **options)


@cli.command()
@shared.optional_inputs
@shared.scores
@shared.measures
@option("--fuse", type=shared.one_of(choices.FusionMethod), help="Search the runs' weights under this method.")
@recipe
@option("--step", type=float, help="Between the weights that are tried: 0.1, or more for over four runs.")
@option("--folds", type=click.IntRange(min=2), default=5, help="How many parts the queries are cut into.")
@option("--baseline", metavar="NAME", help="The run to beat: the first or, with --fuse, the best by itself.")
@option("-o", "--output", metavar="PLOT", help="Plot score against setting, as .svg, .png or .pdf.")
@alpha
@shared.seed
@option(
    "--unjudged",
    type=shared.one_of(choices.UnjudgedWithoutEstimates),
    default="auto",
    help="auto is bounds, unless the judgments are an answer key.",
)
@shared.slices
@shared.todo
@shared.ties
@shared.texts
@shared.output_format
@shared.reading
def tune(runs: tuple[str, ...], **options: Any) -> None:
    """Which run, or which mix, is best, and how much of that is luck?

    With no -m: nDCG@10.
    """
    show(sj.tune, judged(options), runs, **options)


@cli.command()
@shared.optional_inputs
@option("--difference", type=float, required=True, help="The least difference in means that matters, such as 0.02.")
@option("--spread", type=float, help="In place of runs: the standard deviation of single queries' differences.")
@option("--power", type=float, default=0.8, help="The chance to detect it.")
@alpha
@shared.scores
@shared.measures
@shared.over
@shared.weights
@shared.texts
@shared.plain_format
@shared.reading
def plan(runs: tuple[str, ...], **options: Any) -> None:
    """How many queries does it take to detect a difference?

    Give runs like those that you will compare.
    """
    show(sj.plan, judged(options), runs, **options)


@cli.command()
@click.argument("log")
@option("-n", "--size", type=shared.positive, default=200, help="How many queries to draw.")
@option("-o", "--output", metavar="QUERIES", required=True, help="The table of query, weight and count to write.")
@shared.seed
@shared.force
@shared.plain_format
@shared.file_options
def sample(**options: Any) -> None:
    """Which queries stand for this log?

    LOG has a query on each line, queries with counts, or UBI records. Give QUERIES to --weights later.
    """
    show(sj.sample, **options)


@cli.command()
@click.argument("log")
@option("-o", "--output", metavar="LABELS", required=True, help="The labels to write.")
@option("--queries", metavar="FILE", help="Label only these queries, under their ids.")
@option("--top-grade", metavar="N", type=click.FloatRange(1, 1000), default=3, help="The top of the scale.")
@option(
    "--min-impressions",
    metavar="N",
    type=shared.positive,
    default=1,
    help="Give no label to a pair that was shown less often.",
)
@shared.force
@shared.plain_format
@shared.file_options
def clicks(**options: Any) -> None:
    """What do clicks say, once position is allowed for?

    LOG has UBI events, or query, doc_id, position and clicks. Give LABELS to --model-labels later.
    """
    show(sj.clicks, **options)
