"""Files that are packed with gzip, bzip2, xz or zstd, or that are the one file in a zip."""

import gzip
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from searchjudge.errors import InputError, Place, listed

SUFFIXES = {".gz", ".bz2", ".xz", ".zst", ".zip"}
_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "zip": rb"PK\x03\x04",
}
_PART_OF_A_WORKBOOK = re.compile(r"\[Content_Types\]\.xml$|mimetype$|xl/")


def packing_of(raw: IO[bytes]) -> str | None:
    start = raw.read(16)
    found = next((name for name, signature in _SIGNATURES.items() if re.match(signature, start)), None)
    if found == "zip":
        try:
            found = None if any(map(_PART_OF_A_WORKBOOK.match, zipfile.ZipFile(raw).namelist())) else found
        except zipfile.BadZipFile:
            found = None  # the workbook reader says that it is damaged
    raw.seek(0)
    return found


@contextmanager
def unpacked(raw: IO[bytes], packing: str, name: str) -> Iterator[Any]:
    """The contents as a stream, so that a large run need not fit in memory or on disk."""
    with io.BufferedReader(_Checked(raw, packing, name)) as stream:
        if stream.peek(262)[257:262] == b"ustar":
            raise InputError(
                f"{name} is a tar archive. Unpack it, and give its files.", kind="unreadable", place=Place(name)
            )
        yield stream


class _Checked(io.RawIOBase):
    """Each library has errors of its own for damaged data. Here they become one."""

    def __init__(self, raw: IO[bytes], packing: str, name: str) -> None:
        self._name, self._packing = name, packing
        self._stream: Any = self._checked(_opened, raw, packing, name)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._checked(self._stream.readinto, buffer)

    def _checked(self, step: Any, *arguments: object) -> Any:
        try:
            return step(*arguments)
        except InputError:
            raise
        except Exception as error:
            problem = f"{self._name} is a damaged or incomplete {self._packing} file ({error}). Copy it again."
            raise InputError(problem, kind="unreadable", place=Place(self._name)) from None


def _opened(raw: IO[bytes], packing: str, name: str) -> Any:
    if packing == "gzip":
        return gzip.GzipFile(fileobj=raw)
    if packing != "zip":
        from xopen import xopen

        return xopen(raw, "rb", threads=0, format={"bzip2": "bz2", "zstd": "zst"}.get(packing, packing))
    archive = zipfile.ZipFile(raw)
    files = [each for each in archive.namelist() if not re.search(r"/$|^__MACOSX/|(^|/)\.", each)]
    if len(files) != 1:
        problem = f"{name} holds {listed(files, 5) or 'no file'}. Unpack it, and give a file or the folder."
        raise InputError(problem, kind="ambiguous", place=Place(name))
    return archive.open(files[0])
