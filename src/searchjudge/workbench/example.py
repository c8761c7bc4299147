"""The bundled example: a made-up kitchen shop, whose grades come from a rule."""

from contextlib import chdir
from importlib.resources import as_file, files

from searchjudge.errors import InputError
from searchjudge.study import queries, shelf
from searchjudge.study.store import Store
from searchjudge.transport import Progress
from searchjudge.workbench.adding import add
from searchjudge.workbench.reading import Dropped

_FILES = {
    "queries.csv": "queries",
    "results.csv": "run",
    "example-grades.csv": "judgments",
    "products.csv": "documents",
}


def load(study: Store, progress: Progress) -> None:
    if shelf.entries(study) or study.has_grades() or len(queries.listed(study)):
        raise InputError("The example needs an empty study, so that it cannot mix with your own data.", kind="conflict")
    study.set_scale({0.0: "Wrong product", 1.0: "Wrong material", 2.0: "Right"})
    with as_file(files(__package__) / "shop") as folder, chdir(folder):
        add(study, [Dropped(name, kind) for name, kind in _FILES.items()], progress)
    study.configure(is_example=True)
