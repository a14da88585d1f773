"""Opens a workspace's SQLite file, brings it up to date, and hands out connections and transactions."""

import copy
import logging
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from tracejury.domain.errors import OvertakenError, StorageError
from tracejury.store import copies, failures, library, privacy, schema
from tracejury.store.writers import BUSY_SECONDS, Value, Writers, busy_timeout, steps_of_a_turn

__all__ = ["FILE_NAME", "Connection", "Database", "Row", "StorageError", "is_emptied", "scalar", "timestamp"]

Connection = sqlite3.Connection
Row = sqlite3.Row

FILE_NAME = "tracejury.sqlite3"


def timestamp(moment: datetime | None = None) -> str:
    """UTC text that sorts in time order."""
    return (moment or datetime.now(UTC)).isoformat(timespec="microseconds").replace("+00:00", "Z")


def scalar(connection: Connection, sql: str, parameters: Any = ()) -> Any:
    """The first column of the first row, or None if there is no row."""
    row = connection.execute(sql, parameters).fetchone()
    return row[0] if row else None


def is_emptied(path: Path) -> bool:
    """Cut to nothing. SQLite would take it for a new file, and throw its log away."""
    if not path.is_file() or path.stat().st_size:
        return False
    log = Path(f"{path}-wal")
    return bool(
        copies.known(path.parent) or (log.exists() and log.stat().st_size and not path.stat().st_size)
    )


@dataclass(eq=False)
class _Opened:
    """What a database shares with its pinned views."""

    writers: Writers
    thread: threading.local = field(default_factory=threading.local)
    file: os.stat_result | None = None
    trouble: str = ""


class Database:
    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        self._opened = _Opened(Writers(folder))
        self.restore_id: str | None = None
        library.check()
        with failures.explained_with_files(folder):
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._bring_up_to_date()
            self._opened.file = self.path.stat()

    def __eq__(self, other: object) -> bool:
        """A cache that is keyed by a pinned database cannot outlast a restore."""
        return isinstance(other, Database) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self._opened, self.restore_id))

    @property
    def connection(self) -> Connection:
        """This thread's connection, for single reads."""
        thread = self._opened.thread
        if not hasattr(thread, "connection"):
            thread.connection = self._connect()
        connection: Connection = thread.connection
        return connection

    @property
    def trouble(self) -> str:
        """Why this process's last write failed, until one succeeds."""
        return self._opened.trouble

    def pinned(self) -> Self:
        """For one piece of work. After a restore its ids mean other things, so it can write no more."""
        pinned = copy.copy(self)
        with self.explained():
            pinned.restore_id = self._checked_restore_id()
        return pinned

    def check(self) -> None:
        """Refuse if this can no longer be written to rightly."""
        with self.explained():
            if self.restore_id not in (self._checked_restore_id(), None):
                raise OvertakenError("A backup was restored while this was under way. Try again.")

    def explained(self) -> AbstractContextManager[None]:
        """Gives single reads the errors that transactions have."""
        return failures.explained(self.path.parent)

    def explain(self, error: Exception) -> Exception:
        return failures.explain(error, self.path.parent)

    @contextmanager
    def write(self, *, gives_way: bool = False) -> Iterator[Connection]:
        """All or nothing. Takes the write lock first, so that what it reads cannot go stale.

        One of a long series `gives_way` to other writers, even if it changes few rows.
        """
        with self.explained():
            connection = self.connection
        if connection.in_transaction:
            yield connection
            return
        changes, afterwards = connection.total_changes, list[Callable[[], None]]()
        self._opened.thread.afterwards = afterwards
        try:
            with self.explained(), self._opened.writers.turn(connection, gives_way=gives_way), connection:
                self.check()
                yield connection
        except StorageError as error:
            if isinstance(error.__cause__, sqlite3.Error):
                self._opened.trouble = str(error)
            raise
        if connection.total_changes > changes:
            self._opened.trouble = ""
        for work in afterwards:
            work()

    def write_in_steps(self, values: Sequence[Value], work: Callable[[Sequence[Value]], int | None]) -> int:
        """Work through a list of any length in short transactions. Returns the sum of what `work` does.

        It is not all or nothing, so doing it again must be harmless.
        """
        done = total = 0
        while done < len(values):
            with self.write(gives_way=True):
                for step in steps_of_a_turn(values, done):
                    total += work(step) or 0
                    done += len(step)
        return total

    def after_commit(self, work: Callable[[], None]) -> None:
        """Inside a write: do this once the outermost one has committed, and not if it fails."""
        self._opened.thread.afterwards.append(work)

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Several reads that see one moment."""
        with self.explained():
            connection = self.connection
        if connection.in_transaction:
            yield connection
            return
        with self.explained(), connection:
            connection.execute("BEGIN")
            yield connection

    def compact(self) -> None:
        """Rewrite the file. Only that is sure to leave no old bytes: secure_delete misses rows that moved."""
        with self.explained(), self._opened.writers.turn(self.connection, "VACUUM"):
            pass

    def empty_log(self) -> bool:
        """False if a reader still needs it. Writers are kept waiting for a moment at most."""
        self.connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        with self._opened.writers.turn(self.connection), busy_timeout(self.connection, 200):
            self.connection.commit()  # A checkpoint takes the lock itself, and cannot be told to ask often.
            return not scalar(self.connection, "PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        thread = self._opened.thread
        if hasattr(thread, "connection"):
            thread.connection.close()
            del thread.connection

    def _connect(self) -> Connection:
        connection = copies.connect(self.path)
        connection.row_factory = Row
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = FULL")  # A confirmed label survives a power cut.
        connection.execute("PRAGMA cache_size = -32000")
        # The log counts towards the workspace's size, so it is kept to about a megabyte between large writes.
        connection.execute("PRAGMA wal_autocheckpoint = 250")
        connection.execute("PRAGMA journal_size_limit = 1048576")
        return connection

    def _checked_restore_id(self) -> str:
        """What is written to a file that has been replaced is lost, and a newer format has other rules."""
        file = self._opened.file
        if not (file and self.path.exists() and os.path.samestat(self.path.stat(), file)):
            raise StorageError(f"{self.path} was moved or replaced while in use. Start TraceJury again.")
        self._refuse_newer(self.connection)
        return str(scalar(self.connection, "SELECT restore_id FROM workspace"))

    def _refuse_newer(self, db: Connection) -> None:
        if (found := schema.format_of(db)) > schema.FORMAT:
            raise StorageError(
                f"{self.path.parent} was upgraded by a newer TraceJury, to format {found}; this one reads "
                f"up to {schema.FORMAT}. Upgrade TraceJury and start it again, or `tracejury restore` the "
                "backup that the upgrade left in its folder `backups`."
            )

    def _bring_up_to_date(self) -> None:
        folder = self.path.parent
        if is_emptied(self.path):
            raise failures.damaged(folder)
        privacy.create(self.path)
        privacy.tighten(self.path)
        with closing(sqlite3.connect(self.path, BUSY_SECONDS, isolation_level=None)) as db:
            if schema.format_of(db) <= schema.FORMAT and schema.is_foreign(db):
                raise failures.damaged(folder)
            self._refuse_newer(db)
            # A backup that someone has copied into place is not in WAL mode.
            if schema.format_of(db) < schema.FORMAT or scalar(db, "PRAGMA journal_mode") != "wal":
                with copies.upkeep(folder):
                    self._upgrade(db)
            self.connection  # noqa: B018  Closing the last connection would checkpoint and reopen the log.

    def _upgrade(self, db: Connection) -> None:
        made: list[Path] = []

        def back_up(old: int) -> None:
            if old:
                made.append(copies.new_path(self.path.parent, f"format-{old}"))
                copies.write(self.path, *made)
                words = "Upgrading the workspace from format %d to %d. Its backup is %s"
                logging.getLogger(__name__).warning(words, old, schema.FORMAT, *made)

        db.execute("PRAGMA journal_mode = WAL")
        try:
            schema.migrate(db, back_up)
        finally:
            if made and schema.format_of(db) < schema.FORMAT:  # Each failed try would fill the disk further.
                copies.remove(*made)
