"""Commands that say how good a run is."""

from typing import Any

import click

import searchjudge as sj
from searchjudge import choices
from searchjudge.cli import shared
from searchjudge.cli.shared import at, cli, flag, judged, option, show
from searchjudge.errors import InputError

per_query = flag("-q", "--per-query", help="Show each query too.")


@cli.command("eval")
@shared.optional_inputs
@shared.datasets
@shared.measures
@per_query
@shared.ties
@option(
    "--unjudged",
    type=shared.one_of(choices.UnjudgedInScores),
    default="irrelevant",
    help="What an unjudged result counts as.",
)
@shared.todo
@shared.slices
@shared.texts
@shared.seed
@option(
    "--cluster",
    metavar="ADDRESS",
    help="A Dask scheduler. Each RUN is then a file or a folder of shards. 'here' reads shards on this machine.",
)
@shared.output_format
@shared.reading
def evaluate(runs: tuple[str, ...], **options: Any) -> None:
    """How good is each run?

    With no -m: nDCG@10, AP, P@10, R@100, RR and Judged@10.
    """
    if options["judgments"] is None and not options["datasets"]:
        raise click.UsageError("Missing argument 'JUDGMENTS'.")
    shared.show_one_or_each(sj.evaluate, "evaluate_datasets", runs, options)


@cli.command()
@option("--retrieved", metavar="IDS|FILE", required=True, help="The results, best first: 3,1,7 or a file of ids.")
@option("--relevant", metavar="IDS|FILE", required=True, help="All the relevant documents, in the same way.")
@shared.output_format
def score(retrieved: str, relevant: str, **options: Any) -> None:
    """Precision, recall and F of one list."""
    from searchjudge.formats.bare_lists import typed_or_in_file

    show(sj.score, typed_or_in_file(retrieved), typed_or_in_file(relevant), **options)


@cli.command()
@shared.inputs
@option("-o", "--output", metavar="FILE.xlsx", help="Also save the tables, with charts, as a workbook.")
@shared.force
@at
@shared.rel
@shared.output_format
@shared.judgment_options
def table(runs: tuple[str, ...], **options: Any) -> None:
    """Precision, recall and F at each rank, as fractions."""
    show(sj.table, judged(options), runs, **options)


@cli.command()
@shared.inputs
@option("-o", "--output", metavar="FILE", help="Save the plot as .svg, .png or .pdf, or a workbook as .xlsx.")
@shared.force
@option("--kind", type=shared.one_of(choices.PlotKind), default="all", help="Which curves to plot.")
@option("--query", metavar="ID", multiple=True, help="Plot this query. Repeat for more.")
@at
@option("--levels", metavar="0,0.5,1", callback=shared.numbers(float), help="Other recall levels than 0, 0.1, ..., 1.")
@per_query
@shared.rel
@shared.docs
@shared.output_format
@shared.judgment_options
def curve(runs: tuple[str, ...], **options: Any) -> None:
    """Interpolated precision at standard recall levels, and its plot.

    Where the gold is evidence: recall against the budget, and against k.
    """
    show(sj.curve, judged(options), runs, **options)


@cli.command()
@click.argument("measure", required=False)
@click.argument("judgments", required=False)
@click.argument("runs", nargs=-1, metavar="[RUN]...")
@shared.more_judgments
@option("--query", metavar="ID", help="Show the working for this query.")
@shared.plugins
@shared.count_tokens
@shared.docs
@shared.output_format
@shared.reading
def explain(measure: str | None, runs: tuple[str, ...], **options: Any) -> None:
    """Which measures exist, what one means, and how a query got its value."""
    show(sj.explain, measure, judged(options), runs, **options)


@cli.command()
@click.argument("first")
@click.argument("second", required=False)
@option("-p", type=float, default=0.9, help="Persistence: the nearer to 1, the deeper it looks.")
@option("--depth", type=shared.positive, help="Only the top results.")
@shared.output_format
@shared.run_options
def overlap(**options: Any) -> None:
    """How alike two runs are, by rank-biased overlap. It needs no judgments."""
    show(sj.overlap, **options)


def _refuse(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
    if value not in (None, "qrels", "trec_results"):
        raise InputError(
            f"{parameter.opts[0]} {value}: the preference, judge-group and z-score modes are not supported. "
            "Use trec_eval for them."
        )


def _unsupported(*names: str) -> shared.Decorator:
    return click.option(*names, hidden=True, expose_value=False, callback=_refuse)


@cli.command("trec-eval")
@click.argument("judgments")
@click.argument("run")
@flag("-q", "--query_eval_wanted", "per_query", help="Print each query too.")
@flag("-c", "--complete_rel_info_wanted", "complete", help="Average over all judged queries.")
@flag("-n", "--nosummary", "no_summary", help="Print no summary.")
@option(
    "-l", "--level_for_rel", "level", type=click.IntRange(min=0), default=1, help="The least grade that is relevant."
)
@option(
    "-m",
    "--measure",
    "measures",
    metavar="NAME[.PARAMS]",
    multiple=True,
    help="A measure, or official, set or all_trec.",
)
@option("-M", "--Max_retrieved_per_topic", "depth", type=shared.positive, help="Only the top results.")
@flag("-J", "--Judged_docs_only", "judged_only", help="Drop unjudged results.")
@option(
    "-N", "--Number_docs_in_coll", "collection_size", type=int, default=0, help="The collection's size, for utility."
)
@option("--as", "version", type=shared.one_of(choices.TrecVersion), default=10, help="Follow trec_eval 9.0.8 or 10.")
@option("--encoding", metavar="NAME", help="The encoding of text that is not UTF-8.")
@click.option("-D", "--Debug_level", hidden=True, expose_value=False)
@click.version_option(None, "-v", "--version", "show_version", package_name="searchjudge")
@_unsupported("-R", "--Rel_info_format")
@_unsupported("-T", "--Results_format")
@_unsupported("-Z", "--Zscore")
def trec_eval(no_summary: bool, **options: Any) -> None:
    """trec_eval's own flags and output."""
    printed = sj.trec_eval(summary=not no_summary, **options)
    shared.say(printed.text, end="")
    shared.tell_notes(printed.notes)
