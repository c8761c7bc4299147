"""Rewrite the reference in measures.md from the measures' declarations."""

from pathlib import Path

from searchjudge.display.explanations import describe
from searchjudge.measures.registry import DEFINITIONS

PAGE, HEADING = Path(__file__).with_name("measures.md"), "## Reference\n"


def section(each):
    formula = "\n".join(f"    {line}" for line in each["formula"])
    parameters, aliases = (", ".join(f"`{name}`" for name in each[key]) for key in ("parameters", "aliases"))
    also = f" Also called {aliases}." if aliases else ""
    parts = [f"### {each['name']}", each["meaning"], formula, each["caveats"], f"Parameters: {parameters}.{also}"]
    return "\n" + "\n\n".join(parts) + "\n"


def page():
    opening = PAGE.read_text(encoding="utf-8").partition(HEADING)[0]
    return opening + HEADING + "".join(section(describe(each)) for each in DEFINITIONS.values())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
