"""The only way to open a user's file as plain bytes, which is never done to a database.

Closing any descriptor of a file drops every POSIX lock that the process holds on it. If this process has a study open,
the next one then takes itself for the last, and deletes the log that holds the newest grades.
"""

import os
import re
from contextlib import closing
from pathlib import Path, PurePath
from typing import IO

from searchjudge.errors import InputError, Place

FilePath = str | os.PathLike[str]

_NETWORK_SYSTEMS = "nfs nfs4 cifs smb3 smbfs afs afpfs webdav davfs fuse.sshfs fuse.rclone".split()


def database_uri(path: PurePath) -> str:
    """SQLite takes no host, so that of a Windows share goes into the path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def is_database(path: FilePath) -> bool:
    """Whether SQLite takes this file for one of its own, even a damaged one. It alone can look without losing locks."""
    import sqlite3

    if not os.path.isfile(path):
        return False
    try:
        with closing(sqlite3.connect(f"{database_uri(Path(path).resolve())}?immutable=1", uri=True)) as connection:
            return connection.execute("PRAGMA page_count").fetchone()[0] > 0
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT


def is_side_file(path: FilePath) -> bool:
    """Whether this is one of the files that SQLite keeps beside a database."""
    owner = re.fullmatch(r"(.+)-(wal|shm|journal)", os.path.realpath(path), re.DOTALL)
    return owner is not None and is_database(owner[1])


def refuse_database(path: FilePath) -> None:
    if is_side_file(path):
        raise InputError(
            f"{path} is one of the working files of a study. Leave it out, and leave it where it is.",
            kind="mismatch",
            place=Place(str(path)),
        )
    if is_database(path):
        raise InputError(
            f"{path} is a study, which can stand only for judgments. Name another file here.",
            kind="mismatch",
            place=Place(str(path)),
        )


def open_plain(path: FilePath, mode: str = "rb") -> IO[bytes]:
    refuse_database(path)
    return open(path, mode)


def text_of(given: str | os.PathLike[str] | None) -> str | None:
    """Text that may be given as it is, or as a `Path` to it."""
    return read_text(given) if isinstance(given, os.PathLike) else given


def read_text(path: FilePath) -> str:
    """A small file of settings or instructions."""
    try:
        with open_plain(path) as file:
            return file.read().decode("utf-8-sig").replace("\r\n", "\n")
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Check the path.", kind="unreadable", place=Place(str(path))
        ) from None
    except UnicodeError:
        raise InputError(
            f"{path} is not UTF-8 text. Save it in that encoding.", kind="unreadable", place=Place(str(path))
        ) from None


def is_on_network(path: PurePath) -> bool:
    """Whether a full path is known to lie on another machine's disk."""
    import psutil

    if path.drive.startswith("\\\\") and not path.drive.endswith(":"):  # a Windows share
        return True
    holding = [each for each in psutil.disk_partitions(all=True) if path.is_relative_to(each.mountpoint)]
    disk = max(reversed(holding), key=lambda each: len(each.mountpoint), default=None)
    return disk is not None and (disk.fstype in _NETWORK_SYSTEMS or "remote" in disk.opts.split(","))
