"""Errors and notes as data, which each front end words in its own voice, and the words that messages share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Literal, Self, TypeVar

Text = TypeVar("Text", bound=str)

Kind = Literal[
    "invalid",  # a value, or a file's contents, cannot be right
    "option",  # an option's value cannot be used
    "unreadable",
    "empty",
    "missing",  # something that the job needs was not given
    "ambiguous",  # two readings would give different numbers
    "conflict",  # the inputs contradict themselves
    "mismatch",  # two inputs do not belong together
    "limit",
    "output",  # an output cannot be written, or cannot hold something
    "storage",
    "service",  # an engine, a model or a cluster failed
    "assumption",  # the rest are for notes
    "left_out",
    "merged",
    "unjudged",
    "ties",
    "caution",
    "done",
]
SWAPPED = "the arguments may be swapped: judgments come first, then runs."
# None is for the user to fill in. In a list, it stands for what was given already.
Setting = str | float | bool | Mapping[str, str] | list[str | None] | None


@dataclass(frozen=True)
class Place:
    """Where something was found. `within` is a part of the file, such as a sheet, and `unit` is what `line` counts."""

    file: str
    line: int | None = None
    unit: str = "line"
    within: str = ""

    def __str__(self) -> str:
        return ", ".join(filter(None, [self.file, self.within, f"{self.unit} {self.line}" if self.line else ""]))


@dataclass(frozen=True)
class Remedy:
    """Options that would mend something, by their names in Python. With a `command`, they are for another call.

    `purpose` opens the sentence, as in "If rank 1 is the best result". `choices` are what the first option could be.
    """

    purpose: str
    settings: Mapping[str, Setting]
    choices: tuple[str, ...] = ()
    command: str | None = None


def remedy(purpose: str, *, choices: Iterable[str] = (), command: str | None = None, **settings: Setting) -> Remedy:
    return Remedy(purpose, settings, tuple(choices), command)


class Voice:
    """How a front end spells options and commands. This one is Python's."""

    def name(self, option: str) -> str:
        return option

    def setting(self, option: str, value: Setting = None) -> str:
        return f"{option}={_literal(value)}"

    def call(self, command: str, settings: Mapping[str, Setting]) -> str:
        return f"sj.{command}({', '.join(self.setting(*each) for each in settings.items())})"

    def advice(self, remedy: Remedy) -> str:
        if remedy.command:
            return f"{remedy.purpose}, use {self.call(remedy.command, remedy.settings)}."
        return f"{remedy.purpose}, pass {' and '.join(self.setting(*each) for each in remedy.settings.items())}."


def _literal(value: Setting) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return "..." if value is None else repr(value)


PYTHON = Voice()


@dataclass(frozen=True)
class Message:
    """What an error or a note says. With a `subject`, the text goes on from that option's name."""

    text: str
    kind: Kind
    place: Place | None = None
    remedies: tuple[Remedy, ...] = ()
    subject: str | None = None
    choices: tuple[str, ...] = ()
    run: str | None = None  # the one run that it is about
    gist: str = ""  # a note is not shown beside output that has these words, since it would repeat that

    @property
    def names_place(self) -> bool:
        """Whether the sentence is about the file itself, as in "a.csv is empty" or "Cannot read a.csv"."""
        return self.text.startswith((f"{self.place} ", "Cannot ")) and str(self.place) in self.text

    def worded(self, voice: Voice = PYTHON) -> str:
        text = f"{voice.name(self.subject)} {self.text}" if self.subject else self.text
        if self.run is not None:
            text = f"{self.run}: {text}"
        elif self.place and not self.names_place:
            text = f"{self.place}: {text}"
        choices = f"Choose from {', '.join(self.choices)}." if self.choices else ""
        return " ".join(filter(None, [text, choices, *map(voice.advice, self.remedies)]))


class _Explained:
    message: Message

    @property
    def kind(self) -> Kind:
        """What sort of trouble it is, such as "ambiguous" or "conflict"."""
        return self.message.kind

    @property
    def place(self) -> Place | None:
        """The file, and the line if it is known."""
        return self.message.place

    @property
    def remedies(self) -> tuple[Remedy, ...]:
        """Each way to mend it."""
        return self.message.remedies

    @property
    def option(self) -> str | None:
        """The keyword that mends it, if one does."""
        offered = (name for each in self.remedies if not each.command for name in each.settings)
        return next(offered, self.message.subject)

    @property
    def choices(self) -> tuple[Setting, ...]:
        """What `option` could be."""
        own = [each for each in self.remedies if not each.command and self.option in each.settings]
        offered = (choice for each in own for choice in each.choices or [each.settings[self.option or ""]])
        return self.message.choices or tuple(choice for choice in offered if choice is not None)


class InputError(_Explained, ValueError):
    """Something that was given cannot be used. It says where, what was found, and what to do.

    >>> try:
    ...     sj.evaluate("examples/rag.jsonl")
    ... except sj.InputError as error:
    ...     error.kind, error.option, error.choices
    ('mismatch', 'chunks', ('#',))
    """

    usual_kind: Kind = "invalid"

    def __init__(
        self,
        text: str,
        *remedies: Remedy,
        kind: Kind | None = None,
        place: Place | None = None,
        subject: str | None = None,
        choices: Iterable[str] = (),
    ) -> None:
        kind = kind or ("option" if subject else self.usual_kind)
        self.message = Message(text, kind, place, remedies, subject, tuple(choices))
        super().__init__(self.message.worded())


class EmptyInput(InputError):
    """An input holds no records, which is no fault where nothing need be judged yet."""

    usual_kind = "empty"


class Note(_Explained, str):
    """Something to know about a result. It is the sentence itself, and has the same fields as an `InputError`.

    >>> (note,) = sj.evaluate({"q1": ["a"], "q2": ["b"]}, {"q1": ["a"]}).notes
    >>> note
    "run: no results for 1 judged query of 2 ('q2'). A missing query scores 0."
    >>> note.kind
    'missing'
    """

    def __new__(cls, message: Message) -> Self:
        made = super().__new__(cls, message.worded())
        made.message = message
        return made

    def __reduce__(self) -> tuple[type[Self], tuple[Message]]:
        return type(self), (self.message,)


def note(
    kind: Kind, text: str, *remedies: Remedy, place: Place | None = None, run: str | None = None, gist: str = ""
) -> Note:
    return Note(Message(text, kind, place, remedies, run=run, gist=gist))


def counted(number: int, noun: str) -> str:
    """The number with its noun, such as "1 query" or "1,200 queries"."""
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{number:,} {noun if number == 1 else plural}"


def quoted(value: object) -> str:
    """A user's value, made short and safe to put in a message."""
    text = str(value)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def listed(values: Iterable[object], most: int = 3) -> str:
    """The first few of a user's values."""
    first = list(islice(values, most + 1))
    return ", ".join(map(quoted, first[:most])) + (", ..." if len(first) > most else "")


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or nothing when none is near."""
    from difflib import get_close_matches

    spelled = {choice.lower(): choice for choice in choices}
    near = get_close_matches(word.lower(), spelled, n=1, cutoff=0.55)
    return f" Did you mean {spelled[near[0]]}?" if near else ""


def one_of(option: str, value: Text, choices: Iterable[str]) -> Text:
    """An option's value, once it is known to be among the choices."""
    choices = list(choices)
    if value not in choices:
        raise InputError(f"cannot be {quoted(value)}.", subject=option, choices=choices)
    return value


def at_least(least: float, **values: float | None) -> None:
    for option, value in values.items():
        if value is not None and not value >= least:
            raise InputError(f"is {value}, but must be {least:g} or more.", subject=option)
