"""What the user said about how to read their inputs, and what one call has read so far."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, get_args

from searchjudge.choices import Conflicts, Ids, Order
from searchjudge.data.headers import BY_QUERY, BY_ROW, ROLE_SYNONYMS
from searchjudge.errors import InputError, at_least, one_of, quoted, suggestion

Pairs = str | Iterable[str] | Mapping[str, str | float] | Mapping[int, str | float] | Mapping[float, str | float]
Columns = Pairs | Mapping[str, Pairs]  # the last is by file
ROLES = tuple({**BY_ROW, **BY_QUERY})
ABSENT = "-"  # in place of a header: there is no such column


@dataclass(frozen=True)
class Options:
    """`api.keywords` describes them."""

    encoding: Pairs | None = None
    columns: Columns | None = None
    grades: Pairs | None = None
    order: Order | None = None
    sheet: str | None = None
    chunks: object = None
    chunked_judgments: bool = False
    count_chunks: bool = False
    ignore_identical_ids: bool = False
    count_tokens: Callable[[str], int] | None = None
    evidence: bool = False  # the gold is passages, whatever it looks like
    merge_urls: bool = False
    ids: Ids | None = None
    conflicts: Conflicts = "error"
    catalogue: object = None
    subtopics: bool = False
    assessor: str | None = None
    model_labels: object = None
    top_grade: float | None = None
    single_precision: bool = False  # compare scores as float32, as trec_eval 9 does
    scores_decide: bool = False  # even where they rise with rank, as in trec_eval
    keeps_rows: bool = False  # every column of every row is wanted, so a long table is read whole
    file: str | None = None  # the one input that these are for

    def __post_init__(self) -> None:
        at_least(1, top_grade=self.top_grade)
        if self.order is not None:
            one_of("order", self.order, get_args(Order))
        if self.ids is not None:
            one_of("ids", self.ids, get_args(Ids))
        one_of("conflicts", self.conflicts, get_args(Conflicts))

    @property
    def wants_labels(self) -> bool:
        return self.model_labels is not None and self.model_labels is not False

    @cached_property
    def spelling(self) -> frozenset[str]:
        """The rules for ids that were asked for, whatever the inputs hold."""
        return frozenset([*(["links", "twins"] if self.merge_urls else []), *filter(None, [self.ids])])

    @cached_property
    def columns_by_file(self) -> dict[str, list[tuple[str, str]]]:
        """Each role with its header or number. Those for every file stand under ""."""
        found: dict[str, list[tuple[str, str]]] = {}
        for file, given in _by_file(self.columns):
            found.setdefault(file, []).extend(map(_role_and_header, pairs(given, "columns", "query=Topic,doc=Page")))
        return found

    @cached_property
    def named_columns(self) -> list[tuple[str, str]]:
        """Those that hold here: a file's own, and for its other roles the ones for every file."""
        own = self.columns_by_file.get(self.file, []) if self.file else []
        return own + [each for each in self.columns_by_file.get("", []) if each[0] not in dict(own)]

    def says_absent(self, role: str) -> bool:
        return (role, ABSENT) in self.named_columns

    def encoding_of(self, name: str) -> str | None:
        given = self.encoding or ()
        items = [given] if isinstance(given, str) else given
        by_file = (
            {str(file): str(each) for file, each in items.items()}
            if isinstance(items, Mapping)
            else dict(item.rpartition("=")[::2] for item in items)
        )
        return by_file.get(name, by_file.get(""))


DEFAULTS = Options()


class Reading:
    """The context of one call. Each input is read once, so that a pipe can serve as both judgments and run."""

    def __init__(self, options: Options = DEFAULTS, matched_columns: Iterable[str] = ()) -> None:
        self.options = options
        self.sources: dict[str | int, Any] = {}
        self.tables: dict[str | int, Any] = {}
        self.texts: dict[object, Any] = {}  # for each file of text, its table, or None if it holds plain records
        self.matched_columns = set(matched_columns)  # the headers in the `columns` option that some input has
        self.unknown_chunks: set[str] = set()
        self.held_rows: dict[str, int] = {}  # of each long table that is kept in memory

    def about(self, given: object) -> "Reading":
        """The same, with the columns that were named for this input alone."""
        if not self.options.columns or not isinstance(given, str | os.PathLike):
            return self
        file = next((each for each in self.options.columns_by_file if each and _is_same(each, given)), None)
        if file is None:
            return self
        self.matched_columns.add(f"{file}:")
        scoped = copy(self)
        scoped.options = replace(self.options, file=file)
        return scoped

    def check_columns(self) -> None:
        """Once all is read: a header that no input has is a slip."""
        for file, named in self.options.columns_by_file.items():
            if file and f"{file}:" not in self.matched_columns:
                raise InputError(
                    f"names the file {quoted(file)}, which holds no run or judgments here.", subject="columns"
                )
            for role, header in named:
                if header != ABSENT and header not in self.matched_columns:
                    raise InputError(
                        f"names {quoted(header)} as the {role}, but "
                        f"{f'{file} has no such' if file else 'no input has such a'} column. Check its spelling.",
                        subject="columns",
                    )


def _is_same(named: str, path: str | os.PathLike[str]) -> bool:
    return os.path.abspath(named) == os.path.abspath(path) or named == os.path.basename(path)


def for_file(file: str, *named: tuple[str, str], **roles: str) -> str | dict[str, str]:
    """A value for the `columns` option that leaves the other files alone."""
    typed = ",".join(f"{role}={header}" for role, header in [*named, *roles.items()])
    return f"{file}:{typed}" if os.path.exists(file) else typed if named else roles


def _by_file(given: Any) -> Iterator[tuple[str, Pairs]]:
    if isinstance(given, Mapping):
        for key, value in given.items():
            is_file = isinstance(value, Mapping) or (os.path.exists(key) and "=" in str(value))
            yield (os.fspath(key), value) if is_file else ("", {key: value})
        return
    for text in [given] if isinstance(given, str) else given or ():
        file, _, role = text.partition("=")[0].rpartition(":")
        is_scoped = file and ROLE_SYNONYMS.get(role.strip().lower(), role.strip().lower()) in ROLES
        yield (file, text[len(file) + 1 :]) if is_scoped else ("", text)


def _role_and_header(pair: tuple[str, str]) -> tuple[str, str]:
    """Either side of a pair may name the role."""
    left, right = pair
    role, other = (ROLE_SYNONYMS.get(each.lower(), each.lower()) for each in pair)
    if role not in ROLES and other not in ROLES:
        raise InputError(f"has no role {quoted(left)}.{suggestion(left, ROLES)}", subject="columns", choices=ROLES)
    return (role, right) if role in ROLES else (other, left)


def pairs(given: Pairs | None, option: str, example: str) -> list[tuple[str, str]]:
    """The pairs in a mapping, or in text such as "a=1,b=2"."""
    if isinstance(given, Mapping):
        return [(str(key), str(value)) for key, value in given.items()]
    items = [item for text in ([given] if isinstance(given, str) else given or ()) for item in text.split(",")]
    for item in items:
        if "=" not in item:
            raise InputError(f"cannot be {quoted(item)}. Write it like {example}.", subject=option)
    return [(key.strip(), value.strip()) for key, _, value in (item.partition("=") for item in items)]
