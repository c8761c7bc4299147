"""Commands for choosing what to judge, judging it, and checking the judgments."""

from typing import Any

import click

import searchjudge as sj
from searchjudge import choices
from searchjudge.cli import shared
from searchjudge.cli.shared import cli, flag, judged, option, show, tell
from searchjudge.errors import Note
from searchjudge.render.views import printable

scale = option("--scale", metavar="0=No,1=Yes", help="The grades and their names. By default 0 to 3.")
allow_images = option(
    "--allow-images", metavar="HOST", multiple=True, help="Let the pages load pictures from this host."
)


def announce(links: dict[str, str], notes: list[Note]) -> None:
    for name, link in links.items():
        shared.say(f"{printable(name)}: {link}")
    shared.tell_notes(notes)


def one_measure(default: str | None) -> shared.Decorator:
    return shared.together(
        option("-m", "--measure", metavar="NAME", default=default, help="The measure."), shared.plugins
    )


@cli.command()
@click.argument("runs", nargs=-1, required=True, metavar="RUN...")
@option(
    "-o", "--output", metavar="FILE", required=True, help="A sheet (.csv, .xlsx), or a study (.db) to make or add to."
)
@option("--depth", type=shared.positive, help="The top results of each run to consider. By default 10.")
@option("--budget", type=shared.positive, help="The most pairs to choose.")
@option(
    "--strategy",
    type=shared.one_of(choices.Strategy),
    default="depth",
    help="Which pairs a budget goes to.",
)
@option("--skip", metavar="JUDGMENTS", multiple=True, help="What is judged already. Repeat for more.")
@shared.flag("--rejudge", help="Also offer skipped pairs whose title or text has changed.")
@shared.texts
@scale
@shared.text_file("--guidelines", help="A text file of instructions for a study's assessors.")
@option("--per-pair", type=shared.positive, help="The judgments that a study wants for each pair. By default 1.")
@shared.seed
@shared.force
@shared.plain_format
@shared.reading
def pool(**options: Any) -> None:
    """What should be judged next?"""
    show(sj.pool, **options)


@cli.command()
@click.argument("study", metavar="STUDY.db")
@option(
    "--assessor",
    "assessors",
    metavar="NAME",
    multiple=True,
    help="Print a new link for this assessor. Repeat for more.",
)
@option(
    "--lead",
    "leads",
    metavar="NAME",
    multiple=True,
    help="The same for a lead, who sees progress and rules on disputes.",
)
@option("--revoke", metavar="NAME", multiple=True, help="End this person's links, and exit.")
@flag("--links-only", help="Print links to where the study was last served, and exit.")
@option("--host", help="The address to listen on, if not 127.0.0.1. 0.0.0.0 lets other machines in.")
@option("--port", type=click.IntRange(0, 65535), help="The port, if not 8765, or 0 for any free one.")
@option("--public-url", metavar="URL", help="The address of a proxy in front of the server.")
@allow_images
def judge(study: str, revoke: tuple[str, ...], links_only: bool, allow_images: tuple[str, ...], **options: Any) -> None:
    """Serve the judging page.

    With no names, you get a lead's link. Earlier links keep working until they are revoked.
    """
    from searchjudge.web import server as serving
    from searchjudge.web.addresses import LOOPBACK, Address

    where = {name: value for name in ("host", "port", "public_url") if (value := options.pop(name)) is not None}
    if revoke or links_only:
        with sj.Study(study) as opened:
            for name in revoke:
                opened.revoke(name)
                tell(f"Revoked the links of {name}.")
        announce(*serving.links_only(study, Address(**where) if where else None, allow_images=allow_images, **options))
        return
    server, address = sj.judge(study, allow_images=allow_images, **options, **where), Address(**where)
    announce(server.links, server.notes)
    if address.host not in LOOPBACK and not address.url.startswith("https:"):
        tell(
            "Note: other machines can connect, over plain HTTP. "
            "Outside a network that you trust, put an HTTPS proxy in front."
        )
    behind = f", from port {server.port}," if address.public_url else ""
    tell(f"Serving {study} at {server.url}{behind} until Ctrl-C. Each link is a secret; --assessor NAME makes another.")
    server.run()


@cli.command("open")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@option("--port", type=click.IntRange(0, 65535), help="The port. By default the study's last, or any that is free.")
@flag("--no-browser", help="Only print the link.")
@allow_images
def open_workbench(files: tuple[str, ...], port: int | None, no_browser: bool, **options: Any) -> None:
    """The whole job in a browser.

    It needs no file. Name any of: results, judgments, queries, documents, a study (.db) and engine files (.toml).
    """
    import threading
    import webbrowser

    server = sj.open_workbench(files, port=port or 0, **options)
    announce(server.links, server.notes)
    tell(f"The workbench keeps everything in {server.study}, and runs until Ctrl-C. The link is a secret.")
    if not no_browser:  # some browsers do not return until they are closed
        threading.Thread(target=webbrowser.open, args=list(server.links.values()), daemon=True).start()
    server.run()


@cli.command()
@shared.inputs
@one_measure(None)
@shared.seed
@shared.output_format
@shared.reading
def status(runs: tuple[str, ...], **options: Any) -> None:
    """Can judging stop? How settled the order of the runs is.

    A study remembers its runs, so it needs no RUN.
    """
    show(sj.settled, judged(options), runs, **options)


@cli.command()
@click.argument("judgments", nargs=-1, required=True)
@option(
    "--run", "runs", metavar="RUN", multiple=True, help="A run, to see whether the winner survives. Repeat for more."
)
@one_measure("nDCG@10")
@option(
    "--level",
    type=shared.one_of(choices.Level),
    default="ordinal",
    help="The scale that alpha assumes.",
)
@shared.rel
@option("--raters", metavar="HEADER,...", multiple=True, help="A sheet's rater columns, if their names do not show it.")
@shared.seed
@shared.output_format
@shared.rater_options
def agreement(**options: Any) -> None:
    """Do the judges agree, and does it change the winner?

    Give a study, a file for each assessor, or a sheet with a column for each.
    """
    show(sj.agreement, **options)


@cli.command()
@shared.inputs
@option("--groups", metavar="FILE", help="Each run's team: a table of run and group.")
@option("--depth", type=shared.positive, help="The pool's depth. By default, as deep as the runs are judged.")
@one_measure("nDCG@10")
@shared.output_format
@shared.reading
def audit(runs: tuple[str, ...], **options: Any) -> None:
    """Are these judgments fair to a run that was not pooled?"""
    show(sj.audit, judged(options), runs, **options)
