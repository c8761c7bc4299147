"""Taking things out of a study. A grade is only ever withdrawn, so the history keeps it."""

import polars as pl

from searchjudge.errors import InputError, quoted
from searchjudge.study import answers, queries, shelf
from searchjudge.study.store import Store
from searchjudge.transport import Progress
from searchjudge.workbench.turns import in_turns


def withdraw_file(study: Store, name: str, progress: Progress) -> None:
    if name not in study.setting("graded_files", []):
        raise InputError(f"The grades of {quoted(name)} did not come from a file. Only they can take them back.")
    for part in in_turns(answers.standing(study).filter(~pl.col("on_page"), assessor=name), progress):
        answers.withdraw(study, part["judgment"])


def remove_example(study: Store) -> None:
    """The example is all that such a study holds, and must not mix with the user's own data."""
    with study.writing():
        if study.setting("is_example"):
            answers.withdraw(study, answers.standing(study)["judgment"])
            queries.retire(study, queries.listed(study)["query"])
            for each in shelf.entries(study):
                shelf.remove(study, each.name)
            study.configure(**dict.fromkeys(["is_example", "scale", "preferences", "has_rounds"]))
