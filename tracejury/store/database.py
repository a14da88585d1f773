"""Opens a workspace's SQLite file, migrates it, and hands out connections and transactions."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from tracejury.domain.errors import TraceJuryError

Connection = sqlite3.Connection
Row = sqlite3.Row

FILE_NAME = "tracejury.sqlite3"
# Append-only: a released file is never edited. Their count is the format version.
_MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))
_BUSY_SECONDS = 60


class StorageError(TraceJuryError):
    """The disk or the file failed. Nothing was half-written, and trying again may work."""


def timestamp(moment: datetime | None = None) -> str:
    """UTC text that sorts in time order."""
    return (moment or datetime.now(UTC)).isoformat(timespec="microseconds").replace("+00:00", "Z")


def scalar(connection: Connection, sql: str, parameters: Any = ()) -> Any:
    """The first column of the first row, or None if there is no row."""
    row = connection.execute(sql, parameters).fetchone()
    return row[0] if row else None


class Database:
    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        self._thread = threading.local()
        try:
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            if self._format_version() != len(_MIGRATIONS):
                with FileLock(folder / "migration.lock"):
                    self._migrate()
        except (OSError, sqlite3.DatabaseError) as error:
            raise self._failure(error) from error

    @property
    def connection(self) -> Connection:
        """This thread's connection, for single reads."""
        if not hasattr(self._thread, "connection"):
            self._thread.connection = self._connect()
        connection: Connection = self._thread.connection
        return connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """All or nothing. Takes the write lock first, so that what it reads cannot go stale."""
        with self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Several reads that see one moment."""
        with self._transaction("BEGIN") as connection:
            yield connection

    def close(self) -> None:
        if hasattr(self._thread, "connection"):
            self._thread.connection.close()
            del self._thread.connection

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        connection = self.connection
        if connection.in_transaction:
            yield connection
            return
        try:
            connection.execute(begin)
            with connection:
                yield connection
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname == "SQLITE_ERROR":  # A mistake in our SQL, not in the disk.
                raise
            raise self._failure(error) from error

    def _connect(self) -> Connection:
        connection = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None)
        connection.row_factory = Row
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = FULL")  # A confirmed label survives a power cut.
        connection.execute("PRAGMA cache_size = -32000")
        return connection

    def _format_version(self) -> int:
        version: int = scalar(self.connection, "PRAGMA user_version")
        if version > len(_MIGRATIONS):
            raise TraceJuryError(f"{self.path} was written by a newer TraceJury. Upgrade to open it.")
        return version

    def _migrate(self) -> None:
        import sqlite_utils  # It imports pandas, which would slow every command.

        def apply(script: Path, version: int, database: sqlite_utils.Database) -> None:
            database.executescript(script.read_text(encoding="utf-8"))
            database.execute(f"PRAGMA user_version = {version}")

        migrations = sqlite_utils.Migrations("tracejury")
        for version, script in enumerate(_MIGRATIONS, start=1):
            migrations(name=script.stem)(partial(apply, script, version))  # type: ignore[type-var]
        with closing(sqlite3.connect(self.path, timeout=_BUSY_SECONDS)) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
            migrations.apply(sqlite_utils.Database(connection, execute_plugins=False))

    def _failure(self, error: Exception) -> StorageError:
        return StorageError(
            f"The workspace {self.path.parent} cannot be used ({error}). Check that it is a folder you can "
            "write to, on a disk with free space, or choose another with --workspace."
        )
