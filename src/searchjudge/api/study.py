"""A look into a study."""

import os
from typing import Self

import polars as pl

from searchjudge.api.calls import public
from searchjudge.data.headers import PUBLIC
from searchjudge.disk import FilePath
from searchjudge.study import people, shelf
from searchjudge.study.store import IN_SIGHT, Store


class Study(os.PathLike[str]):
    """A study file. It stands wherever its path does. Use it in a `with` block, or close it.

    path: the file, which `pool` or `convert` made.

    >>> sj.convert({"q": {"a": 1}}, "study.db", assessor="ann")
    Added 1 grade to the new study study.db.
    >>> with sj.Study("study.db") as study:
    ...     study.history().select("assessor", "query_id", "doc_id", "grade").rows()
    ...     study.progress(), len(study.pairs()), len(study.ratings()), study.runs()
    ...     secret = study.invite("bob")
    ...     study.revoke("bob")
    ...     study.assessors()["name"].to_list()
    [('ann', 'q', 'a', 1.0)]
    ({'done': 1, 'required': 1}, 1, 1, {})
    ['ann', 'bob']
    >>> sj.Study("study.db").close()
    """

    @public
    def __init__(self, path: FilePath) -> None:
        self._store = Store(path)

    def __fspath__(self) -> str:
        return os.fspath(self._store.file)

    def __repr__(self) -> str:
        return f"<Study {self.path!r}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the file."""
        self._store.close()

    @property
    def path(self) -> str:
        """The file, as it was named."""
        return self._store.path

    @property
    def scale(self) -> dict[float, str]:
        """Each grade with its name, lowest first."""
        return self._store.scale

    @property
    def guidelines(self) -> str | None:
        """The instructions that assessors see."""
        return self._store.setting("guidelines")

    def progress(self) -> dict[str, int]:
        """The judgments that are `done` and `required`, counting those that adaptive pooling has yet to ask for."""
        return self._store.progress()

    @public
    def history(self) -> pl.DataFrame:
        """Every answer ever given, in order of arrival: at, assessor, query_id, doc_id, kind, grade, ruling and note.

        One that is `superseded` arrived after a newer one, and changed nothing. One that is `in_sight` was given
        in the workbench, with the rankings on the screen.
        """
        return self._store.history()

    @public
    def ratings(self) -> pl.DataFrame:
        """The current grades, rulings and model labels: query_id, doc_id, grade, assessor, ruling, model and note."""
        return self._store.ratings().drop("source", "line", IN_SIGHT).rename(PUBLIC)

    @public
    def pairs(self) -> pl.DataFrame:
        """Each pair with the text that assessors see, and whether it is `queued` for judging."""
        queued = self._store.pairs().select("pair", "queued")
        return self._store.texts().join(queued, "pair", maintain_order="left").drop("pair").rename(PUBLIC)

    @public
    def runs(self) -> dict[str, pl.DataFrame]:
        """The top results of each pooled run: query_id, doc_id and rank."""
        return {name: top.rename(PUBLIC) for name, top in shelf.tops(self._store).items()}

    @public
    def assessors(self) -> pl.DataFrame:
        """Each person's name, whether they `lead`, how many pairs they have `graded`, and whether they are `linked`."""
        rows = [(each.name, each.lead, each.graded, each.linked) for each in people.everyone(self._store)]
        return pl.DataFrame(
            rows, {"name": pl.String, "lead": pl.Boolean, "graded": pl.Int64, "linked": pl.Boolean}, orient="row"
        )

    @public
    def invite(self, name: str, *, lead: bool = False) -> str:
        """The secret of a new link, to put after the page's address and a "#". It cannot be shown again.

        name: the person. If they are known, the link opens their work.
        lead: the link also opens the lead's page.
        """
        return people.invite(self._store, name, lead=lead)

    @public
    def revoke(self, name: str) -> None:
        """End all of a person's links. Their judgments stay.

        name: the person.
        """
        people.revoke(self._store, name)
