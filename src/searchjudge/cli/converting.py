"""The commands that are about files themselves."""

from typing import Any

import click

import searchjudge as sj
from searchjudge import choices
from searchjudge.cli import shared
from searchjudge.cli.shared import cli, flag, option, show


@cli.command()
@click.argument("source", metavar="IN")
@click.argument("output", metavar="OUT")
@option("--kind", type=shared.one_of(choices.Contents), help="Which to take, where IN could be either or holds both.")
@option(
    "--to",
    type=shared.one_of(choices.FileFormat),
    help="The format, if not the one that OUT's name implies.",
)
@option("--run", metavar="NAME", help="Only this run.")
@flag("--each", help="From a study, every assessor's grades instead of the merged ones.")
@shared.force
@shared.plain_format
@shared.judgment_options
def convert(**options: Any) -> None:
    """The same data in another format, into and out of a study too.

    Into a study (OUT ends in .db), --assessor names who gave the grades.
    """
    show(sj.convert, **options)


@cli.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@shared.plain_format
@shared.grade_options
def inspect(**options: Any) -> None:
    """What is in these files, how will they be read, and what is wrong with them?

    A folder stands for its files. Every file is read, whatever is wrong with the others.
    """
    show(sj.inspect, **options)
