"""Working notes that go to a nameless temporary file, so that memory does not grow with an import.

Only what this process put in is ever unpickled.
"""

import pickle
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from tracejury.store.database import StorageError

Value = TypeVar("Value")


class _OnDisk:
    _SCHEMA = ""
    _is_used = False

    @cached_property
    def _db(self) -> sqlite3.Connection:
        db = sqlite3.connect("", check_same_thread=False)
        db.executescript(f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000; {self._SCHEMA}")
        self._is_used = True
        return db

    def close(self) -> None:
        if self._is_used:
            self._db.close()


@contextmanager
def _space_checked() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        reason = f"The temporary folder cannot be written ({error}). Free some space, or set TMPDIR."
        raise StorageError(reason) from error


class SpillingDict(_OnDisk, Generic[Value]):
    """A dict that keeps only its latest entries in memory."""

    _SCHEMA = "CREATE TABLE entries (key TEXT PRIMARY KEY, value BLOB) WITHOUT ROWID"

    def __init__(self, in_memory: int = 100_000) -> None:
        self._latest: dict[str, Value] = {}
        self._in_memory = in_memory

    def get(self, key: str) -> Value | None:
        if key in self._latest or not self._is_used:
            return self._latest.get(key)
        row = self._db.execute("SELECT value FROM entries WHERE key = ?", (key,)).fetchone()
        return pickle.loads(row[0]) if row else None

    def put(self, key: str, value: Value) -> None:
        self._latest[key] = value
        if len(self._latest) > self._in_memory:
            with _space_checked():
                rows = ((key, pickle.dumps(self._latest[key])) for key in sorted(self._latest))
                self._db.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)
            self._latest.clear()


@dataclass(eq=False)
class Pile(Generic[Value]):
    key: str
    length: int
    size: int
    values: Iterator[Value]


class Piles(_OnDisk, Generic[Value]):
    """Sorts values into piles by key."""

    _SCHEMA = """CREATE TABLE entries (key TEXT, value BLOB, size INTEGER);
                 CREATE INDEX by_key ON entries (key, size)"""

    def __init__(self) -> None:
        self.length = 0

    def add(self, key: str, value: Value) -> None:
        packed = pickle.dumps(value)
        with _space_checked():
            self._db.execute("INSERT INTO entries VALUES (?, ?, ?)", (key, packed, len(packed)))
        self.length += 1

    def has(self, key: str) -> bool:
        return self._is_used and bool(
            self._db.execute("SELECT 1 FROM entries WHERE key = ?", (key,)).fetchone()
        )

    def __iter__(self) -> Iterator[Pile[Value]]:
        """In the order in which they were begun. `size` is in bytes, and is known before any is loaded."""
        if self._is_used:
            sql = "SELECT key, count(*), sum(size) FROM entries GROUP BY key ORDER BY min(rowid)"
            with _space_checked():
                for key, length, size in self._db.execute(sql):
                    yield Pile(key, length, size, self._values(key))

    def _values(self, key: str) -> Iterator[Value]:
        for (rowid,) in sorted(self._db.execute("SELECT rowid FROM entries WHERE key = ?", (key,))):
            yield pickle.loads(
                self._db.execute("SELECT value FROM entries WHERE rowid = ?", (rowid,)).fetchone()[0]
            )
