"""Opening a study file, bringing its format up to date, and writing to it durably."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

from searchjudge.errors import InputError

APPLICATION_ID = 0x534A5544  # "SJUD"
MIGRATIONS = [
    each.read_text() for each in sorted((files(__package__) / "migrations").iterdir(), key=lambda each: each.name)
]


class StorageError(InputError):
    """The file could not be read or written, as on a full disk. What was saved before is intact."""


class Database:
    """One connection, which threads take in turn."""

    def __init__(self, path: str | os.PathLike[str], create: bool = False) -> None:
        self.path, self._lock = os.fspath(path), threading.RLock()
        if not create and not os.path.isfile(path):
            raise InputError(f"There is no study {path}. Make one with: searchjudge pool RUN... -o {path}")
        address = Path(path).resolve().as_uri()
        if not create and not os.access(Path(path).resolve().parent, os.W_OK) and not os.path.exists(f"{path}-wal"):
            address += "?immutable=1"  # on a read-only disk, SQLite cannot make its side files
        with self._errors():
            self._connection = sqlite3.connect(
                address, timeout=60, isolation_level=None, check_same_thread=False, uri=True
            )
            try:
                self._prepare(create)
            except BaseException:
                self.close()
                raise

    def _prepare(self, create: bool) -> None:
        is_new = create and not self.value("SELECT count(*) FROM sqlite_master")
        if not is_new and self.value("PRAGMA application_id") != APPLICATION_ID:
            raise InputError(f"{self.path} is a database, but not a searchjudge study. Choose another file.")
        if (version := self.value("PRAGMA user_version")) > len(MIGRATIONS):
            raise InputError(
                f"{self.path} has format version {version}, but this searchjudge knows only up to {len(MIGRATIONS)}. "
                "Upgrade searchjudge to open it."
            )
        self._connection.executescript("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
        if is_new:
            self._connection.execute("PRAGMA journal_mode = WAL")
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {number};"
            self._connection.executescript(f"BEGIN IMMEDIATE; {script}\n{marks} COMMIT;")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise StorageError(f"Cannot use {self.path}: {error}. Check the file, and the room on its disk.") from None

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction, which is on the disk when the block ends. One inside another joins it."""
        with self._lock, self._errors():
            if self._connection.in_transaction:
                yield self._connection
                return
            self._connection.execute("BEGIN IMMEDIATE")
            try:
                yield self._connection
                self._connection.commit()
            finally:
                self._connection.rollback()

    def rows(self, sql: str, *parameters: Any) -> list[Any]:
        with self._lock, self._errors():
            return self._connection.execute(sql, parameters).fetchall()

    def records(self, sql: str, *parameters: Any) -> list[dict[str, Any]]:
        with self._lock, self._errors():
            cursor = self._connection.execute(sql, parameters)
            return [dict(zip([each[0] for each in cursor.description], row, strict=True)) for row in cursor]

    def value(self, sql: str, *parameters: Any) -> Any:
        return next((row[0] for row in self.rows(sql, *parameters)), None)

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
