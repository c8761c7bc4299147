"""What the user said about how to read their input."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from searchjudge.errors import InputError, one_of, quoted

Kind = Literal["judgments", "run"]
Pairs = str | Iterable[str] | Mapping[Any, Any]


class Options(TypedDict, total=False):
    """The keywords that every call which reads input takes. `Reading` describes them."""

    encoding: Pairs | None
    columns: Pairs | None
    grades: Pairs | None
    order: str | None
    sheet: str | None
    chunks: Any
    chunked_judgments: bool
    merge_urls: bool
    subtopics: bool
    assessor: str | None
    top_grade: float | None
    model_labels: Any


@dataclass
class Reading:
    """How to read the inputs of one call, and what was read so far: a pipe can serve as both judgments and run."""

    encoding: Pairs | None = None  # a name, or file=name for one file
    columns: Pairs | None = None  # role=header, or role=number where there is no header
    grades: Pairs | None = None  # mark=number
    order: str | None = None  # "rank" or "score"
    sheet: str | None = None  # one sheet of a workbook
    chunks: str | Mapping[Any, Any] | Callable[[str], Any] | Any = None  # a separator, a table or a function
    chunked_judgments: bool = False  # the judged ids are chunks too
    merge_urls: bool = False
    subtopics: bool = False
    assessor: str | None = None  # only this assessor's judgments
    model_labels: Any = None  # fill unjudged pairs with labels: a model's name, True for the only one, or an input
    top_grade: float | None = None  # the best grade on the scale, if no judgment has it yet
    single_precision: bool = False  # compare scores as float32, as trec_eval 9 does
    scores_decide: bool = False  # even where they rise with rank, as in trec_eval
    opened: dict[Any, Any] = field(default_factory=dict, init=False)
    matched_columns: set[str] = field(default_factory=set, init=False)

    def __post_init__(self) -> None:
        self.model_labels = None if self.model_labels is False else self.model_labels
        if self.order is not None:
            one_of("--order", self.order, ("rank", "score"))

    def encoding_of(self, name: str) -> str | None:
        given = self.encoding or ()
        items = [given] if isinstance(given, str) else given
        by_file = (
            {str(file): each for file, each in items.items()}
            if isinstance(items, Mapping)
            else dict(item.rpartition("=")[::2] for item in items)
        )
        return by_file.get(name, by_file.get(""))


def pairs(given: Pairs | None, option: str, example: str) -> list[tuple[str, str]]:
    """The pairs in a mapping, or in text such as "a=1,b=2"."""
    if isinstance(given, Mapping):
        return [(str(key), str(value)) for key, value in given.items()]
    items = [item for text in ([given] if isinstance(given, str) else given or ()) for item in text.split(",")]
    for item in items:
        if "=" not in item:
            raise InputError(f"{option}: cannot read {quoted(item)}. Write it like {example}.")
    return [(key.strip(), value.strip()) for key, _, value in (item.partition("=") for item in items)]
