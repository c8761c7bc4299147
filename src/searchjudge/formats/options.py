"""What the user said about how to read their inputs, and what one call has read so far."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

from searchjudge.choices import Order
from searchjudge.data.headers import BY_QUERY, BY_ROW, ROLE_SYNONYMS
from searchjudge.errors import InputError, at_least, one_of, quoted, suggestion

Pairs = str | Iterable[str] | Mapping[str, str | float] | Mapping[int, str | float] | Mapping[float, str | float]
ROLES = tuple({**BY_ROW, **BY_QUERY})
ABSENT = "-"  # in place of a header: there is no such column


@dataclass(frozen=True)
class Options:
    """`api.keywords` describes them."""

    encoding: Pairs | None = None
    columns: Pairs | None = None
    grades: Pairs | None = None
    order: Order | None = None
    sheet: str | None = None
    chunks: object = None
    chunked_judgments: bool = False
    merge_urls: bool = False
    subtopics: bool = False
    assessor: str | None = None
    model_labels: object = None
    top_grade: float | None = None
    single_precision: bool = False  # compare scores as float32, as trec_eval 9 does
    scores_decide: bool = False  # even where they rise with rank, as in trec_eval

    def __post_init__(self) -> None:
        at_least(1, top_grade=self.top_grade)
        if self.order is not None:
            one_of("order", self.order, get_args(Order))

    @property
    def wants_labels(self) -> bool:
        return self.model_labels is not None and self.model_labels is not False

    @cached_property
    def spelling(self) -> frozenset[str]:
        """The rules for ids that were asked for, whatever the inputs hold."""
        return frozenset(["links", "twins"] if self.merge_urls else [])

    @cached_property
    def named_columns(self) -> list[tuple[str, str]]:
        """Each role with its header or number. Either side of a pair may name the role."""
        named = []
        for left, right in pairs(self.columns, "columns", "query=Topic,doc=Page"):
            role, other = (ROLE_SYNONYMS.get(each.lower(), each.lower()) for each in (left, right))
            if role not in ROLES and other not in ROLES:
                raise InputError(
                    f"has no role {quoted(left)}.{suggestion(left, ROLES)}", subject="columns", choices=ROLES
                )
            named.append((role, right) if role in ROLES else (other, left))
        return named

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
        self.matched_columns = set(matched_columns)  # the headers in the `columns` option that some input has
        self.unknown_chunks: set[str] = set()

    def check_columns(self) -> None:
        """Once all is read: a header that no input has is a slip."""
        for role, header in self.options.named_columns:
            if header != ABSENT and header not in self.matched_columns:
                raise InputError(
                    f"names {quoted(header)} as the {role}, but no input has such a column. Check its spelling.",
                    subject="columns",
                )


def pairs(given: Pairs | None, option: str, example: str) -> list[tuple[str, str]]:
    """The pairs in a mapping, or in text such as "a=1,b=2"."""
    if isinstance(given, Mapping):
        return [(str(key), str(value)) for key, value in given.items()]
    items = [item for text in ([given] if isinstance(given, str) else given or ()) for item in text.split(",")]
    for item in items:
        if "=" not in item:
            raise InputError(f"cannot be {quoted(item)}. Write it like {example}.", subject=option)
    return [(key.strip(), value.strip()) for key, _, value in (item.partition("=") for item in items)]
