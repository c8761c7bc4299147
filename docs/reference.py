"""Rewrite the references: the measures from their declarations, the library from its docstrings, and the commands."""

import inspect
import re
from pathlib import Path

import click

import searchjudge as sj
from searchjudge.cli import cli

FOLDER, HEADING = Path(__file__).parent, "## Reference\n"


def measure(each):
    formula = "\n".join(f"    {line}" for line in each.formula)
    parameters, aliases = (", ".join(f"`{name}`" for name in names) for names in (each.parameters, each.aliases))
    also = f" Also called {aliases}." if aliases else ""
    return [f"### {each.name}", each.meaning, formula, each.caveats, f"Parameters: {parameters}.{also}"]


def signature(call):
    """Without the types, which an editor shows better."""
    bare = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(call).parameters.values()
        if each.name != "self"
    ]
    return re.sub(r"=<[^>]*>|=\(0\.0, [^)]*\)", "=...", str(inspect.Signature(bare)))


def docstring(thing):
    for paragraph in inspect.getdoc(thing).split("\n\n"):
        if paragraph.startswith(">>>"):
            yield f"```python\n{paragraph}\n```"
        else:
            yield (
                re.sub(r"^([\w, ]+): ", r"- `\1`: ", paragraph, flags=re.MULTILINE)
                if re.match(r"[a-z_, ]+: ", paragraph)
                else paragraph
            )


def members(kind):
    """Its own methods and properties. Those of every result are listed once, under Result."""
    shared = set() if kind is sj.Result else set(dir(sj.Result)) if issubclass(kind, sj.Result) else set()
    own = {name for each in kind.__mro__ if each.__module__.startswith("searchjudge") for name in vars(each)}
    for name in sorted(name for name in own - shared if not name.startswith("_")):
        member = getattr(kind, name, None)
        if isinstance(member, property) or inspect.isroutine(member):
            called = "" if isinstance(member, property) else signature(member)
            yield f"| `{name}{called}` | {' '.join((inspect.getdoc(member) or '').split())} |"


def public(name):
    thing = getattr(sj, name)
    if name == "Cutoff":
        return ["### Cutoff", "The annotation of a measure's own `k`, which is checked to be a whole number from 1."]
    is_called = not inspect.isclass(thing) or name in ("Evaluator", "Judgments", "Run", "Study")
    rows = list(members(thing)) if inspect.isclass(thing) and name not in ("Hits", "Ranked") else []
    table = "\n".join(["| Member | |", "| --- | --- |", *rows]) if rows else ""
    return [f"### {name}", f"`sj.{name}{signature(thing)}`" if is_called else "", *docstring(thing), table]


def command(name):
    parent = click.Context(cli, info_name="searchjudge", **cli.context_settings)
    context = click.Context(cli.commands[name], parent, name, terminal_width=110)
    return [f"### {name}", f"```text\n{context.get_help()}\n```"]


def pages():
    """Each page's path with its text. What stands above the heading is written by hand."""
    names = sorted(sj.__all__, key=lambda name: (name[0].isupper(), name.lower()))
    sections = {
        "measures.md": map(measure, sj.explain().measures),
        "api.md": map(public, names),
        "commands.md": map(command, cli.list_commands(click.Context(cli))),
    }
    for name, entries in sections.items():
        opening = (FOLDER / name).read_text(encoding="utf-8").partition(HEADING)[0]
        yield (
            FOLDER / name,
            opening + HEADING + "".join("\n" + "\n\n".join(filter(None, each)) + "\n" for each in entries),
        )


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, encoding="utf-8")
