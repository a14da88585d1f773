"""Turns what SQLite and the system say about a workspace into a cause and a remedy."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tracejury.domain.errors import DamagedError, StorageError

_KEPT = "What was saved before is safe."
_FULL = f"The disk of {{place}} is full. {_KEPT} Free some space, and try again."
_FAILED = f"The disk of {{place}} is full or failing ({{cause}}). {_KEPT} Free some space, and try again."
_READ_ONLY = (
    "TraceJury cannot write to {place}. Give your user write access to that folder and its files, "
    "or use another folder."
)
_BUSY = "Another program has kept {place} locked for a minute. Let it finish, or close it, and try again."
_DAMAGED = (
    "The database in {place} is damaged, or is not TraceJury's. Put a backup in its place with "
    "`tracejury restore FILE`, which sets this one aside. Look for one in its folder `backups`."
)
_OTHER = "{place} cannot be used ({cause}). Check that it is a folder, or choose another."

# What is not here, such as a broken constraint, is a mistake in our SQL and not in the disk.
_BY_SQLITE_CODE = {
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_IOERR: _FAILED,
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_CANTOPEN: _READ_ONLY,
    sqlite3.SQLITE_PERM: _READ_ONLY,
    sqlite3.SQLITE_BUSY: _BUSY,
    sqlite3.SQLITE_PROTOCOL: _BUSY,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
}
_BY_ERRNO: dict[int | None, str] = {
    errno.ENOSPC: _FULL,
    errno.EDQUOT: _FULL,
    errno.EFBIG: _FAILED,
    errno.EIO: _FAILED,
    errno.EACCES: _READ_ONLY,
    errno.EPERM: _READ_ONLY,
    errno.EROFS: _READ_ONLY,
}


def primary_code(error: sqlite3.Error) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def damaged(folder: Path) -> DamagedError:
    return DamagedError(_DAMAGED.format(place=folder))


def busy(folder: Path) -> StorageError:
    return StorageError(_BUSY.format(place=folder))


def explain(error: Exception, folder: Path) -> Exception:
    """A StorageError if SQLite met a fault of the disk or the file, and otherwise the error itself."""
    words = _BY_SQLITE_CODE.get(primary_code(error)) if isinstance(error, sqlite3.Error) else None
    if words is None:
        return error
    return damaged(folder) if words is _DAMAGED else StorageError(words.format(place=folder, cause=error))


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        if (failure := explain(error, folder)) is error:
            raise
        raise failure from error


@contextmanager
def explained_with_files(folder: Path) -> Iterator[None]:
    """For code whose own files are all in `folder`, so that the system's errors are about it too."""
    try:
        with explained(folder):
            yield
    except OSError as error:
        words = _BY_ERRNO.get(error.errno, _OTHER)
        raise StorageError(words.format(place=folder, cause=error.strerror or error)) from error
