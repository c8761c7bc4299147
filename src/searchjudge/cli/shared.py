"""The options that commands share, and printing. Nothing here imports a heavy library."""

import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click
from click.core import ParameterSource

from searchjudge import choices
from searchjudge.cli import bar
from searchjudge.cli.voice import Terminal
from searchjudge.disk import refuse_database
from searchjudge.errors import InputError, Note, Place
from searchjudge.render.notes import merged
from searchjudge.render.views import printable

if TYPE_CHECKING:
    from searchjudge.api.shown import Result

Decorator = Callable[[Any], Any]
BAD_INPUT = 2


JOBS = {
    "In the browser": "open",
    "Score": "eval score table curve explain",
    "Compare": "compare gate report overlap plan",
    "Experiment": "collect fuse tune",
    "Get judgments": "sample pool judge label clicks",
    "Check judgments": "status agreement audit",
    "Files and other tools": "inspect convert trec-eval",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return " ".join(JOBS.values()).split()

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for job, names in JOBS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(name.ljust(9), self.commands[name].get_short_help_str(90)) for name in names.split()]
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with bar.showing():
                return super().invoke(ctx)
        except InputError as error:
            tell(f"Error: {error.message.worded(Terminal(self.commands, ctx.invoked_subcommand))}")
            return BAD_INPUT


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="searchjudge")
def cli() -> None:
    """Is this search any good, and is that one better?

    Judgments come first, then runs. One sheet of engine, query, rank, url and relevant can stand for both.
    """


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def option(*names: str, help: str, **settings: Any) -> Decorator:
    return click.option(*names, help=help, show_default="default" in settings, **settings)


def one_of(literal: object) -> click.Choice[Any]:
    return click.Choice(get_args(literal))


def flag(*names: str, help: str) -> Decorator:
    return click.option(*names, help=help, is_flag=True)


def numbers(kind: type) -> Callable[[click.Context, click.Parameter, str | None], list[Any] | None]:
    def parse(context: click.Context, parameter: click.Parameter, text: str | None) -> list[Any] | None:
        try:
            return None if text is None else [kind(each) for each in text.replace(",", " ").split()]
        except ValueError:
            raise click.BadParameter(f"{text!r} is not a list of numbers with commas between them.") from None

    return parse


def _run_file(path: str) -> dict[str, Any]:
    import runpy

    refuse_database(path)
    try:
        return runpy.run_path(path)
    except Exception as error:
        raise InputError(f"{path} failed: {type(error).__name__}: {error}", place=Place(str(path))) from None


def _load_plugins(context: click.Context, parameter: click.Parameter, paths: tuple[str, ...]) -> None:
    context.meta["plugins"] = paths
    for path in paths:
        _run_file(path)


def _token_counter(context: click.Context, parameter: click.Parameter, path: str | None) -> Any:
    if path is not None and not callable(count := _run_file(path).get("count_tokens")):
        raise click.BadParameter(f"{path} defines no function count_tokens.")
    return path and count


positive = click.IntRange(min=1)
plain_format = option("--format", type=one_of(choices.TextFormat), default="table", help="How to print.")
output_format = together(
    plain_format, option("--digits", type=click.IntRange(0, 15), help="Decimals to show. JSON and CSV keep them all.")
)
_READING = {
    "columns": option(
        "--columns", metavar="[FILE:]ROLE=HEADER,...", multiple=True, help="Name unusual columns: query=Topic,doc=Page."
    ),
    "encoding": option(
        "--encoding", metavar="[FILE=]NAME", multiple=True, help="The encoding of text that is not UTF-8."
    ),
    "sheet": option("--sheet", metavar="NAME", help="Read only this sheet of a workbook."),
    "order": option("--order", type=one_of(choices.Order), help="Which column orders a run that has both."),
    "chunks": option("--chunks", metavar="SEP|FILE", help="Map chunk ids to documents, by a separator or a table."),
    "count_chunks": flag("--count-chunks", help="Where chunks map to documents, let cutoffs count the chunks."),
    "ignore_identical_ids": flag("--ignore-identical-ids", help="Drop a result whose id is the query's, as BEIR does."),
    "merge_urls": flag("--merge-urls", help="Take links that differ in http/https, www or a last slash as one."),
    "ids": option("--ids", type=one_of(choices.Ids), help="Take ids such as 007 and 7, or A and a, as two or as one."),
    "grades": option("--grades", metavar="MARK=N,...", multiple=True, help="What marks mean: good=2,fair=1,bad=0."),
    "conflicts": option(
        "--conflicts",
        type=one_of(choices.Conflicts),
        default="error",
        help="What counts where one person gave a pair two grades.",
    ),
    "chunked_judgments": flag("--chunked-judgments", help="Map the judged ids too."),
    "catalogue": option(
        "--catalogue", metavar="FILE", help="Leave out judgments of documents that this no longer holds."
    ),
    "subtopics": flag("--subtopics", help="The judgments are by subtopic."),
    "model_labels": option(
        "--model-labels", metavar="MODEL|FILE", help="Bring in a model's labels; 'any' for a study's only model."
    ),
    "assessor": option("--assessor", metavar="NAME", help="Only this assessor's judgments."),
    "top_grade": option(
        "--top-grade",
        metavar="N",
        type=click.FloatRange(1, 1000),
        help="The best grade on the scale, if no judgment has it yet.",
    ),
}


def _reading(*, up_to: str = "top_grade", without: str = "") -> Decorator:
    names = list(_READING)
    return together(*(_READING[name] for name in names[: names.index(up_to) + 1] if name != without))


# As the classes of keywords in `api.keywords`.
file_options, run_options, judgment_options = (
    _reading(up_to="sheet"),
    _reading(up_to="ids"),
    _reading(up_to="assessor"),
)
grade_options = _reading(up_to="model_labels")
rater_options, reading = _reading(without="assessor"), _reading()
more_judgments = option(
    "-j", "--judgments", "more", metavar="FILE", multiple=True, help="More judgments, such as a filled-in sheet."
)
inputs = together(click.argument("judgments"), click.argument("runs", nargs=-1, metavar="[RUN]..."), more_judgments)
optional_inputs = together(
    click.argument("judgments", required=False),
    click.argument("runs", nargs=-1, metavar="[RUN]..."),
    more_judgments,
)
scores = option(
    "--scores",
    metavar="TABLE",
    multiple=True,
    help="Per-query values from elsewhere, in place of JUDGMENTS and RUN. Repeat for more.",
)
datasets = option(
    "--dataset",
    "datasets",
    nargs=3,
    multiple=True,
    metavar="NAME JUDGMENTS RUNS",
    help="In place of the arguments. Repeat for a column for each. RUNS is a folder, a file or a quoted pattern.",
)
plugins = option(
    "--plugin",
    metavar="FILE.py",
    multiple=True,
    expose_value=False,
    callback=_load_plugins,
    help="A file that declares measures of your own.",
)
count_tokens = option(
    "--count-tokens",
    metavar="FILE.py",
    callback=_token_counter,
    help="For a budget of tokens: a file that defines count_tokens(text).",
)
measures = together(
    option(
        "-m",
        "--measure",
        "measures",
        metavar="NAME",
        multiple=True,
        help="A measure, such as nDCG@10. Repeat for more.",
    ),
    plugins,
    count_tokens,
)
ties = option(
    "--ties",
    type=one_of(choices.Ties),
    default="id",
    help="Order tied scores by id, or average over all orders.",
)
seed = option("--seed", type=click.IntRange(min=0), default=0, help="The seed for random draws.")
queries = option("--queries", metavar="FILE", help="The queries' text, and any other columns.")
docs = option("--docs", metavar="FILE", help="The documents' text: a file or a folder.")
texts = together(queries, docs)
groups = option(
    "--groups", "--by", metavar="FILE|COLUMN", help="Each query's group: a table, or a column of the inputs."
)
over = option("--over", metavar="judged|answered|all|FILE", default="judged", help="The queries that a mean is over.")
weights = option("--weights", metavar="FILE|COLUMN", help="Each query's weight, such as its traffic.")
slices = together(over, groups, weights)
rel = option("--rel", type=click.FloatRange(min=0, min_open=True), default=1, help="The least grade that is relevant.")
todo = together(
    option("--todo", metavar="FILE", help="Write the pairs to judge, in order, or queue them in a study."),
    flag("--force", help="Overwrite that file."),
)
at = option("--at", metavar="5,10,15", callback=numbers(int), help="Only these cutoffs.")
force = flag("--force", help="Overwrite the output file.")


def judged(options: dict[str, Any]) -> Any:
    """The judgments argument with any others, taken out of the options."""
    first, more = options.pop("judgments"), options.pop("more")
    return [first, *more] if more else first


def show_one_or_each(
    one: Callable[..., "Result"], each: str, runs: tuple[str, ...], options: dict[str, Any], **fixed: Any
) -> None:
    """Call `one` or, if datasets were named, the call that is named `each`, with the options that it has."""
    import searchjudge
    from searchjudge.api.calls import keywords_of

    context, given = click.get_current_context(), options.pop("datasets")
    if not given:
        show(partial(one, **fixed), judged(options), runs, **options)
        return
    call = getattr(searchjudge, each)
    known = {*keywords_of(call.__wrapped__), "format", "digits", "datasets"}
    for parameter in (each for each in context.command.params if each.expose_value and each.name not in known):
        if (
            context.get_parameter_source(str(parameter.name)) is ParameterSource.COMMANDLINE
            and context.params[str(parameter.name)]
        ):
            raise click.UsageError(f"--dataset does not go with {parameter.get_error_hint(context)}.")
    if len(named := {name: (judgments, own) for name, judgments, own in given}) < len(given):
        raise click.UsageError(
            "Give each --dataset its own name. For several runs, give a folder, or commas between them."
        )
    show(partial(call, **fixed), named, **{name: value for name, value in options.items() if name in known})


def text_file(*names: str, help: str) -> Decorator:
    """An option that names a file of text, or "-" for standard input."""

    def given(context: click.Context, parameter: click.Parameter, path: str | None) -> str | Path | None:
        return sys.stdin.read() if path == "-" else Path(path) if path else None

    return option(*names, metavar="FILE", callback=given, help=help)


def voice() -> Terminal:
    return Terminal(cli.commands, click.get_current_context().info_name)


def say(text: str, end: str = "\n") -> None:
    bar.end()
    print(text, end=end, flush=True)


def tell(message: str) -> None:
    bar.end()
    print(printable(message), file=sys.stderr)


def tell_notes(notes: Iterable[Note], beside: str = "") -> None:
    for message in merged(notes, beside):
        tell(f"Note: {message.worded(voice())}")


def show(
    call: Callable[..., "Result"],
    *arguments: Any,
    format: choices.TextFormat,
    digits: int | None = None,
    **options: Any,
) -> Any:
    """Make a library call, and print its result and its notes."""
    result = call(*arguments, **options)
    say(text := result.render(format, digits, voice=voice()))
    tell_notes(result.notes, "" if format == "json" else text)
    return result
