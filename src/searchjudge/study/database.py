"""Opening a study file, bringing its format up to date, and writing to it durably."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

from searchjudge.disk import database_uri, is_on_network
from searchjudge.errors import InputError, Place, remedy

APPLICATION_ID = 0x534A5544  # "SJUD"
MIGRATIONS = [
    each.read_text() for each in sorted((files(__package__) / "migrations").iterdir(), key=lambda each: each.name)
]


class StorageError(InputError):
    """The file could not be read or written, as on a full disk. What was saved before is intact."""

    usual_kind = "storage"


def _connect(address: str) -> sqlite3.Connection:
    return sqlite3.connect(address, timeout=60, isolation_level=None, check_same_thread=False, uri=True)


def _is_read_only(file: Path) -> bool:
    """The mode counts by itself, since the superuser may write to anything."""
    return file.exists() and not all(
        os.access(each, os.W_OK) and each.stat().st_mode & 0o222 for each in (file, file.parent)
    )


class Database:
    """One connection, which threads take in turn. `path` is the name as given, and `file` holds from any folder."""

    def __init__(self, path: str | os.PathLike[str], *, create: bool = False) -> None:
        self.path, self.file, self._lock = os.fspath(path), Path(path).resolve(), threading.RLock()
        if not create and not self.file.is_file():
            raise InputError(
                f"There is no study {path}.",
                remedy("To make one", command="pool", runs=None, output=self.path),
                kind="unreadable",
                place=Place(self.path),
            )
        if sqlite3.sqlite_version_info < (3, 31):
            raise InputError(
                f"A study needs SQLite 3.31 or later, but this Python has {sqlite3.sqlite_version}.", kind="storage"
            )
        self._is_remote = is_on_network(self.file)  # SQLite's log needs memory that all its users share
        self.read_only, access = self._is_remote or _is_read_only(self.file), ""
        if create and not self.file.exists():
            self.check_writable()
        if self.read_only:  # a reader would make side files, and could not remove them
            access = "?mode=ro" if self._log.exists() else "?immutable=1"
        with self._errors():
            self._connection = _connect(database_uri(self.file) + access)
            try:
                self._prepare(create=create)
            except BaseException:
                self._connection.close()
                raise

    @property
    def _log(self) -> Path:
        return Path(f"{self.file}-wal")

    @property
    def _version(self) -> int:
        return self.value("PRAGMA user_version")

    def _prepare(self, *, create: bool) -> None:
        is_new = create and not self.value("SELECT count(*) FROM sqlite_master")
        if not is_new:
            self._check()
        if self.read_only and self._version < len(MIGRATIONS):
            with closing(self._connection) as original:
                self._connection = _connect("")  # a temporary copy, to upgrade in its place
                original.backup(self._connection)
        self._connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON")
        if is_new:
            self._connection.execute("PRAGMA journal_mode = WAL")
        for number in range(self._version + 1, len(MIGRATIONS) + 1):
            self._migrate(number)

    def _check(self) -> None:
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise InputError(
                f"{self.path} is a database, but not a searchjudge study. Choose another file.",
                kind="unreadable",
                place=Place(self.path),
            )
        if self._version > len(MIGRATIONS):
            raise InputError(
                f"{self.path} has format version {self._version}, but this searchjudge knows only up to "
                f"{len(MIGRATIONS)}. Upgrade searchjudge to open it.",
                kind="unreadable",
                place=Place(self.path),
            )
        # SQLite reads the missing end of a last page as zeros, without a word. Only the log can make up for it.
        if self.file.stat().st_size % self.value("PRAGMA page_size"):
            has_log = self._log.exists() and self._log.stat().st_size > 0
            if not has_log or self.value("PRAGMA integrity_check") != "ok":
                raise StorageError(
                    f"{self.path} is cut short, so grades may be missing. Copy the whole file again.",
                    place=Place(self.path),
                )

    def _migrate(self, number: int) -> None:
        marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {number};"
        try:
            self._connection.executescript(f"BEGIN IMMEDIATE; {MIGRATIONS[number - 1]}\n{marks} COMMIT;")
        except sqlite3.DatabaseError:
            self._connection.rollback()
            if self._version < number:  # otherwise another process was quicker
                raise

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_CORRUPT:
                raise StorageError(
                    f"{self.path} is damaged or cut short. Copy the whole file again.", place=Place(self.path)
                ) from None
            raise StorageError(
                f"Cannot use {self.path}: {error}. Check the file, and the room on its disk.", place=Place(self.path)
            ) from None

    def check_writable(self) -> None:
        if self._is_remote:
            problem = (
                "is on a network drive, where grades could be lost. Keep it on a local disk while people work on it."
            )
            raise StorageError(f"{self.path} {problem}", place=Place(self.path))
        if self.read_only:
            problem = "is read-only. Make it and its folder writable, or work on a copy."
            raise StorageError(f"{self.path} {problem}", place=Place(self.path))

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction, which is on the disk when the block ends. One inside another joins it."""
        self.check_writable()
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

    def checkpoint(self) -> None:
        """Copy what the log holds into the file itself, as far as that holds nobody up."""
        self.rows("PRAGMA wal_checkpoint(PASSIVE)")

    def close(self) -> None:
        with self._lock:
            # The last to close empties the log. If an idle reader outlasts this one, a copy of the file must still be
            # whole.
            with suppress(sqlite3.Error):
                self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
