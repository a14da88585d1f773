"""Works out corrected answers, grades and queues again after an edit or a calibration, in short transactions.

The edit's own transaction only notes what is out of date. Any thread or process may then do the work.
"""

import logging
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from filelock import FileLock

from tracejury.domain.errors import StorageError
from tracejury.store import calibrations, items, refreshes, results
from tracejury.store.calibrations import CalibrationKey
from tracejury.store.database import Connection
from tracejury.store.refreshes import Refresh
from tracejury.store.writers import steps_of_a_turn
from tracejury.workflows import catalog
from tracejury.workflows.catalog import Catalog
from tracejury.workflows.context import Context
from tracejury.workflows.scoring import deriving

log = logging.getLogger(__name__)


def note(context: Context, outdated: Iterable[Refresh]) -> None:
    """The work is done once the outermost transaction has committed, and before its block is left."""

    def finish_saved() -> None:
        try:
            finish(context)
        except StorageError as error:
            raise StorageError(
                f"The change is saved, but not yet applied to every trace. {error} "
                "That goes on when the dashboard is up, or at the next command."
            ) from error

    with context.database.write() as db:
        for refresh in outdated:
            refreshes.note(db, refresh)
            context.database.after_commit(finish_saved)


def is_stale(db: Connection, version_ids: Sequence[int]) -> bool:
    """Whether these question versions' answers, or their rubrics' grades, are partly out of date."""
    return bool(refreshes.pending(db, version_ids))


def finish(context: Context, version_ids: Sequence[int] | None = None) -> None:
    """Do all that is noted, or enough that these versions are not stale. Inside a transaction, nothing."""
    db = context.database.connection
    if not db.in_transaction and refreshes.pending(db, version_ids):
        with _at_work(context):
            _work(context, version_ids)


@contextmanager
def snapshot(context: Context, version_ids: Sequence[int]) -> Iterator[Connection]:
    """Reads of one moment, at which these versions are not stale. Inside a transaction, of its moment."""
    is_nested = context.database.connection.in_transaction
    while True:
        with context.database.snapshot() as db:
            if is_nested or not is_stale(db, version_ids):
                yield db
                return
        finish(context, version_ids)


def take_up(context: Context) -> None:
    """Finish what was cut short, unless someone is at it."""
    if refreshes.pending(context.database.connection):
        with _at_work(context) as is_alone:
            try:
                if is_alone:
                    _work(context, None)
            except StorageError as error:
                log.warning("A saved change is not yet applied to every trace. %s", error)


@contextmanager
def _at_work(context: Context) -> Iterator[bool]:
    """The lock only tells others that the work is in hand. Several can share the work safely."""
    with ExitStack() as stack:
        lock = FileLock(context.folder / "refresh.lock", timeout=0)
        with suppress(OSError):  # Its Timeout is one.
            stack.enter_context(lock)
        yield lock.is_locked


def _work(context: Context, version_ids: Sequence[int] | None) -> None:
    while waiting := refreshes.pending(context.database.connection, version_ids):
        for refresh in waiting:
            # What is stored from here on follows the edit already, so the list cannot fall short.
            revision_ids = _revisions(context, refresh)
            while _take_turn(context, refresh, revision_ids):
                pass


def _revisions(context: Context, refresh: Refresh) -> list[int]:
    """Those that it may change, in order."""
    with context.database.snapshot() as db:
        current, found = catalog.load_owner(context, refresh.version_id, refresh.rubric), list[int]()
        if refresh.kind == "answers":
            key = CalibrationKey(refresh.version_id, refresh.scorer_id)
            found = calibrations.answered_revisions(db, key, by_students=True)
        elif refresh.kind == "grades":
            versions = deriving.dimension_ids(current, refresh.rubric)
            found = results.graded_revisions(db, refresh.rubric) + results.scored_revisions(db, [*versions])
        elif saved := current.by_version.get(refresh.version_id):
            found = items.queued_revisions(db, saved.version.meaning_id)
            found += results.scored_revisions(db, [refresh.version_id])
    return sorted(set(found))


def _take_turn(context: Context, refresh: Refresh, revision_ids: list[int]) -> bool:
    """One transaction. False once there is no more to do."""
    with context.database.write(gives_way=True) as db:
        if (cursor := refreshes.cursor(db, refresh)) is None:
            return False
        if (first := bisect_right(revision_ids, cursor)) == len(revision_ids):
            refreshes.remove(db, refresh)
            return False
        current = catalog.load_owner(context, refresh.version_id, refresh.rubric)
        for step in steps_of_a_turn(revision_ids, first):
            _redo(context, current, refresh, step)
            refreshes.advance(db, refresh, step[-1])
    return True


def _redo(context: Context, current: Catalog, refresh: Refresh, revision_ids: Sequence[int]) -> None:
    db, rubric = context.database.connection, refresh.rubric
    if refresh.kind == "answers":
        deriving.correct(db, CalibrationKey(refresh.version_id, refresh.scorer_id), revision_ids)
    if saved := current.by_version.get(refresh.version_id):
        deriving.queue_afresh(context, saved, revision_ids)
        rubric = saved.question.key.rubric if refresh.kind == "answers" else ""
    if rubric:
        deriving.grade_afresh(db, current, rubric, revision_ids)
