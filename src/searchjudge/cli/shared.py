"""The options that commands share, and printing. Nothing here imports a heavy library."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from searchjudge.disk import read_text, refuse_database
from searchjudge.display.views import printable
from searchjudge.errors import InputError

if TYPE_CHECKING:
    from searchjudge.display.result import Result

Decorator = Callable[[Any], Any]


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        order = "eval table curve explain compare gate report overlap collect pool judge label status agreement audit"
        return sorted(self.commands, key=lambda name: (order + " " + name).split().index(name))


@click.group(cls=_InOrder, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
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


def flag(*names: str, help: str) -> Decorator:
    return click.option(*names, help=help, is_flag=True)


def numbers(kind: type) -> Callable[[click.Context, click.Parameter, str | None], list[Any] | None]:
    def parse(context: click.Context, parameter: click.Parameter, text: str | None) -> list[Any] | None:
        try:
            return None if text is None else [kind(each) for each in text.replace(",", " ").split()]
        except ValueError:
            raise click.BadParameter(f"{text!r} is not a list of numbers with commas between them.") from None

    return parse


def _load_plugins(context: click.Context, parameter: click.Parameter, paths: tuple[str, ...]) -> None:
    for path in paths:
        import runpy

        refuse_database(path)
        try:
            runpy.run_path(path)
        except Exception as error:
            raise InputError(f"{path} failed: {type(error).__name__}: {error}") from None


positive = click.IntRange(min=1)
output_format = together(
    option(
        "--format",
        type=click.Choice(["table", "json", "csv", "markdown", "latex"]),
        default="table",
        help="How to print.",
    ),
    option("--digits", type=click.IntRange(0, 15), help="Decimals to show. JSON and CSV keep them all."),
)
reading = together(
    option("--columns", metavar="ROLE=HEADER,...", multiple=True, help="Name unusual columns: query=Topic,doc=Page."),
    option("--grades", metavar="MARK=N,...", multiple=True, help="What marks mean: good=2,fair=1,bad=0."),
    option("--order", type=click.Choice(["rank", "score"]), help="Which column orders a run that has both."),
    option("--encoding", metavar="[FILE=]NAME", multiple=True, help="The encoding of text that is not UTF-8."),
    option("--sheet", metavar="NAME", help="Read only this sheet of a workbook."),
    option("--chunks", metavar="SEP|FILE", help="Map chunk ids to documents, by a separator or a table."),
    flag("--chunked-judgments", help="Map the judged ids too."),
    flag("--merge-urls", help="Take links that differ in http/https, www or a last slash as one."),
    flag("--subtopics", help="The judgments are by subtopic."),
    option(
        "--top-grade", type=click.FloatRange(1, 1000), help="The best grade on the scale, if no judgment has it yet."
    ),
    option("--assessor", metavar="NAME", help="Only this assessor's judgments."),
    option(
        "--model-labels",
        metavar="MODEL|FILE",
        help="Fill unjudged pairs with a model's labels; 'any' for the only model.",
    ),
)
more_judgments = option(
    "-j", "--judgments", "more", metavar="FILE", multiple=True, help="More judgments, such as a filled-in sheet."
)
inputs = together(click.argument("judgments"), click.argument("runs", nargs=-1, metavar="[RUN]..."), more_judgments)
plugins = option(
    "--plugin",
    metavar="FILE.py",
    multiple=True,
    expose_value=False,
    callback=_load_plugins,
    help="A file that declares measures of your own.",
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
)
ties = option(
    "--ties",
    type=click.Choice(["id", "average"]),
    default="id",
    help="Order tied scores by id, or average over all orders.",
)
seed = option("--seed", type=click.IntRange(min=0), default=0, help="The seed for random draws.")
queries = option("--queries", metavar="FILE", help="The queries' text, and any other columns.")
texts = together(queries, option("--docs", metavar="FILE", help="The documents' text: a file or a folder."))
groups = option(
    "--groups", "--by", metavar="FILE|COLUMN", help="Each query's group: a table, or a column of the inputs."
)
rel = option("--rel", type=click.FloatRange(min=0, min_open=True), default=1, help="The least grade that is relevant.")
force = flag("--force", help="Overwrite the output file.")


def judged(options: dict[str, Any]) -> Any:
    """The judgments argument with any others, taken out of the options."""
    first, more = options.pop("judgments"), options.pop("more")
    return [first, *more] if more else first


def text_file(*names: str, help: str) -> Decorator:
    """An option that names a file, and whose value is the file's text."""

    def read(context: click.Context, parameter: click.Parameter, path: str | None) -> str | None:
        return sys.stdin.read() if path == "-" else path and read_text(path)

    return option(*names, metavar="FILE", callback=read, help=help)


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)


def show(call: Callable[..., "Result"], *arguments: Any, format: str, digits: int | None, **options: Any) -> Any:
    """Make a library call, and print its result and its notes."""
    result = call(*arguments, **options)
    print(result.render(format, digits), flush=True)
    for note in result.notes:
        tell(f"Note: {note}")
    return result


@contextmanager
def progress(what: str) -> Iterator[Callable[[int, int], None]]:
    """A progress bar on a terminal, moved by calling it with the work done and the total."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not os.isatty(2)) as bar:
        task = bar.add_task(what, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
