"""Getting at a file's bytes, whether it is plain, packed or a pipe, and writing a file whole or not at all."""

import io
import os
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np

from searchjudge.disk import is_database, is_side_file, open_plain, refuse_database
from searchjudge.errors import InputError, Place, remedy
from searchjudge.formats import packing
from searchjudge.progress import step

Key = Callable[[bytes], object]  # of a line

LONGEST_LINE = 16 << 20
BLOCK_BYTES = 3 << 20
BOM = b"\xef\xbb\xbf"

_SIGNATURES = {
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"PAR1\x15": "parquet",
    b"SQLite format 3\0": "study",  # packed, since a plain one is never opened here
}
KNOWN_SUFFIXES = {
    ".txt",
    ".run",
    ".res",
    ".trec",
    ".tsv",
    ".csv",
    ".xlsx",
    ".json",
    ".jsonl",
    ".parquet",
    *packing.SUFFIXES,
}


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def is_study_name(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in (".db", ".sqlite", ".sqlite3")


def stem(name: str) -> str:
    """A file's name without its extensions. The dots in a name such as bm25.k0.9.run stay."""
    path = Path(name)
    known = False
    while path.suffix.lower() in KNOWN_SUFFIXES:
        known, path = known or path.suffix.lower() not in packing.SUFFIXES, path.with_suffix("")
    return path.stem if not known and path.suffix[1:].isalpha() else path.name


def files_in(path: str | os.PathLike[str]) -> list[Path]:
    """A folder's files, apart from hidden ones and the working files that jobs, editors and studies leave."""
    files = sorted(
        each
        for each in Path(path).iterdir()
        if each.is_file() and not each.name.startswith((".", "_", "~$")) and not is_side_file(each)
    )
    if not files:
        raise InputError(
            f"{path} is an empty folder. Name a file, or a folder of them.", kind="empty", place=Place(str(path))
        )
    return files


class Source:
    """One input file. A pipe is copied to a temporary file, so that it can be read again."""

    def __init__(self, given: Any, encoding: str | None = None) -> None:
        self.name = os.fspath(given) if is_path(given) else str(getattr(given, "name", "the stream"))
        self.path = self.name
        if not is_path(given):
            if not is_database(self.name):  # an open study's newest grades are not in the file itself
                self._spool(given)
        elif self.name == "-":
            self.name = "stdin"
            self._spool(sys.stdin.buffer)
        elif not os.path.isfile(self.path):
            with self._errors(), open(self.path, "rb") as pipe:
                self._spool(pipe)
        elif is_study_name(self.path) and not os.path.getsize(self.path):
            raise InputError(f"{self.name} is cut short: the file is empty.", kind="storage", place=Place(self.name))
        self.binary = "study" if is_database(self.path) else self._by_signature()
        if encoding and not self.binary:
            try:
                with self.open() as stream:
                    self._spool(io.TextIOWrapper(stream, encoding, newline=""))
            except LookupError:
                raise InputError(
                    f"cannot be {encoding!r}. Try cp1252, latin-1 or utf-16.", subject="encoding"
                ) from None
            except UnicodeError as error:
                raise InputError(
                    f"{self.name} is not in the encoding {encoding} ({error}).",
                    remedy("To name an encoding for this file alone", encoding={self.name: "NAME"}),
                    kind="unreadable",
                    place=Place(self.name),
                ) from None

    def _by_signature(self) -> str | None:
        with self.open() as stream:
            kind = next((kind for mark, kind in _SIGNATURES.items() if stream.peek(16).startswith(mark)), None)
            if kind == "study":
                self._spool(stream)
        return kind

    def _spool(self, stream: IO[Any]) -> None:
        from tempfile import NamedTemporaryFile

        copy = NamedTemporaryFile(prefix="searchjudge-", delete=False)  # noqa: SIM115 (removed with this object)
        weakref.finalize(self, os.remove, copy.name)
        with copy:
            while data := stream.read(BLOCK_BYTES):
                copy.write(data.encode() if isinstance(data, str) else data)
        self.path = copy.name

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot read {self.name}: {error.strerror or error}. Check the path.",
                kind="unreadable",
                place=Place(self.name),
            ) from None

    @contextmanager
    def open(self) -> Iterator[Any]:
        with self._errors(), open_plain(self.path) as raw:
            packed = packing.packing_of(raw)
            with packing.unpacked(raw, packed, self.name) if packed else nullcontext(raw) as stream:
                yield stream

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    @cached_property
    def _start(self) -> bytes:
        with self.open() as stream:
            return stream.read(1 << 16)

    @cached_property
    def is_long(self) -> bool:
        """Whether it holds more than a block."""
        if not self._is_packed:
            return os.path.getsize(self.path) > BLOCK_BYTES
        with self.open() as stream:
            return len(stream.read(BLOCK_BYTES + 1)) > BLOCK_BYTES

    @cached_property
    def _is_packed(self) -> bool:
        with self._errors(), open_plain(self.path) as raw:
            return bool(packing.packing_of(raw))

    @cached_property
    def line_end(self) -> bytes:
        return b"\r" if b"\r" in self._start and b"\n" not in self._start else b"\n"

    @cached_property
    def head(self) -> list[str]:
        """The first lines, to tell the format by."""
        data = unix_lines(self._start)
        if len(self._start) == 1 << 16:
            data = data[: data.rfind(b"\n") + 1] or data.decode(errors="ignore").encode()
        return self.decode(data).split("\n")

    def decode(self, data: bytes, lines_before: int = 0) -> str:
        try:
            text = data.decode("utf-8-sig")
            if (at := data.find(b"\0")) < 0:
                return text
        except UnicodeDecodeError as error:
            at = error.start + (len(BOM) if data.startswith(BOM) else 0)
        line = lines_before + data.count(b"\n", 0, at) + 1
        raise InputError(
            f"the byte 0x{data[at]:02x} is not UTF-8 text. Save the file as UTF-8, or name its encoding.",
            remedy("For Western text from Windows", encoding={self.name: "cp1252"}),
            remedy("For Excel's Unicode text", encoding={self.name: "utf-16"}),
            kind="unreadable",
            place=Place(self.name, line),
        )

    def blocks(self, key: Key | None = None, *, times: int = 1) -> Iterator[bytes]:
        """The text as blocks of whole lines. Neighbouring lines with the same `key` stay in one block.

        A format with long lines may ask for blocks of several `times` the usual size.
        """
        size = times * BLOCK_BYTES
        with self.open() as stream, step(f"Reading {os.path.basename(self.name)}") as reading:
            reading.total = None if self._is_packed else os.path.getsize(self.path)
            held: list[bytes] = []
            offset = unfinished = 0  # the bytes before the line that is being read, and that line's bytes so far
            while data := stream.read(size):
                reading.done += len(data)
                data = data.replace(b"\r", b"\n") if self.line_end == b"\r" else data
                end = data.rfind(b"\n") + 1
                if unfinished + (data.find(b"\n") if end else len(data)) > LONGEST_LINE:
                    raise InputError(
                        f"the line is longer than the limit of {LONGEST_LINE >> 20} MiB. Give one record on each line.",
                        kind="limit",
                        place=Place(self.name, self.lines_before(offset) + 1),
                    )
                offset, unfinished = (
                    (offset + unfinished + end, len(data) - end) if end else (offset, unfinished + len(data))
                )
                if len(data) == size and (end := _last_stretch(data, end, key) if key and end else end):
                    yield b"".join([*held, memoryview(data)[:end]])
                    held, data = [], data[end:]
                held.append(data)
            if any(held):
                yield b"".join([*held, b"\n"] if unfinished else held)

    def lines_before(self, offset: int) -> int:
        """The number of lines in the first bytes. Only an error needs it, so nothing counts as it reads."""
        lines = 0
        with self.open() as stream:
            while offset > 0 and (data := stream.read(min(offset, BLOCK_BYTES))):
                lines, offset = lines + data.count(self.line_end), offset - len(data)
        return lines

    def text(self) -> bytes:
        """All of the text, checked to be UTF-8, with line feeds and no byte-order mark."""
        data = unix_lines(b"".join(self.blocks()))
        if not data.isascii() or b"\0" in data:
            self.decode(data)
        return data


def _last_stretch(block: bytes, end: int, key: Key) -> int:
    """Where the lines start that have the key of the last one before `end`, or 0. A wrong guess costs only time."""

    def key_at(at: int) -> tuple[object, int]:
        while True:
            start = block.rfind(b"\n", 0, at) + 1
            line = block[start : block.find(b"\n", start)].strip()
            if not start or (line and not line.startswith(b"#")):
                return key(line), start
            at = start - 1

    low, (last, high) = 0, key_at(end - 1)
    while low < high:
        middle = (low + high) // 2
        found, start = key_at(middle)
        low, high = (low, start) if found == last else (middle + 1, high)
    return high if high > block.find(b"\n") + 1 else 0  # the first line may be the end of one, and so mislead


def count_lines(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == 10))  # six times as fast as bytes.count


def unix_lines(data: bytes) -> bytes:
    """With every kind of line end as a line feed, and without the byte-order marks that start files, joined or not."""
    if b"\r" in data:
        codes = np.frombuffer(data, np.uint8)
        has_lone = data.endswith(b"\r") or ((codes[:-1] == 13) & (codes[1:] != 10)).any()
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if has_lone else data.replace(b"\r", b"")
    return data.removeprefix(BOM).replace(b"\n" + BOM, b"\n") if BOM[:1] in data else data


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file to write, which takes the path's place only once it is complete."""
    refuse_database(path)
    target = Path(os.path.realpath(path))
    special = os.path.exists(path) and not os.path.isfile(path)
    draft = Path(path) if special else target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.part")
    try:
        with open(draft, "wb") as file:
            yield file
            if not special:
                file.flush()
                os.fsync(file.fileno())
        if not special:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Choose another place.",
            kind="output",
            place=Place(str(path)),
        ) from None
    finally:
        if not special and os.path.exists(draft):
            draft.unlink()
