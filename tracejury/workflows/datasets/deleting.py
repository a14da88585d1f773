"""Deletes a dataset for good. It vanishes at once, and is erased in steps that can be taken up again."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from filelock import Timeout

from tracejury.domain import memos
from tracejury.domain.errors import StorageError, TraceJuryError
from tracejury.store import audits, copies, deleting, failures, traces, uses
from tracejury.store.deleting import Contents
from tracejury.workflows.context import Context
from tracejury.workflows.review import auditing

OnProgress = Callable[[str], None]

_BATCH_CALLS = 5000
_READER_SECONDS = 10
_TAKEN_UP = "Erasing it goes on when the dashboard is up, or at the next command."

log = logging.getLogger(__name__)


class Deletion(NamedTuple):
    """What goes with a dataset, and the backups that hold it and stay."""

    dataset: str
    contents: Contents
    backups: list[str]

    def as_json(self) -> dict[str, Any]:
        return {"dataset": self.dataset, **self.contents._asdict(), "backups": self.backups}

    @property
    def in_words(self) -> str:
        counts = self.contents._asdict().items()
        *most, last = (
            f"{count:,} {name.replace('_', ' ').removesuffix('s' * (count == 1))}"
            for name, count in counts
            if count or name in ("traces", "results", "labels")
        )
        return f"{', '.join(most)} and {last}"

    @property
    def warning(self) -> str:
        return f"Deleting “{self.dataset}” removes its {self.in_words}. It cannot be undone."

    @property
    def copies_in_words(self) -> str:
        return _copies_in_words(self.backups)


def preview(context: Context, dataset: str) -> Deletion:
    context.user.require_admin("delete a dataset")
    with context.database.snapshot() as db:
        found = context.dataset(dataset)
        return Deletion(found.name, deleting.contents(db, found.id), _holding(context, found.name))


def begin(context: Context, dataset: str) -> Deletion:
    """Take it out of use. `finish` erases it."""
    deletion = preview(context, dataset)
    with context.database.write() as db:
        dataset_id = context.dataset(dataset).id
        for side in audits.open_in(db, dataset_id, of_pairs=True):
            auditing.close_pairs(context, side.pair_audit)
        uses.outlive(db, dataset_id)
        deleting.begin(db, dataset_id, deletion.dataset)
    return deletion


def require_name(dataset: str, typed: str) -> None:
    if typed.split() != dataset.split():
        raise TraceJuryError(f"Nothing was deleted. To delete “{dataset}”, type exactly that name.")


def delete(context: Context, dataset: str, on_progress: OnProgress = lambda words: None) -> Deletion:
    """Returns once it is erased."""
    deletion = begin(context, dataset)
    try:
        finish(context, on_progress)
    except StorageError as error:
        raise StorageError(
            f"“{deletion.dataset}” is deleted, but its text is not yet erased from the file. {error} "
            f"{_TAKEN_UP} {deletion.copies_in_words}"
        ) from error
    return deletion._replace(backups=_holding(context, deletion.dataset))


def finish(context: Context, on_progress: OnProgress = lambda words: None, *, wait: bool = True) -> None:
    """Erase every dataset whose deletion has begun. Unless told to `wait`, leave it to whoever is at it."""
    database = context.database
    with (
        failures.explained_with_files(context.folder),
        suppress(Timeout),
        copies.upkeep(context.folder, wait=wait),
    ):
        for dataset_id, stage, _ in deleting.unfinished(database.connection):
            if stage == "begun":
                _remove_rows(context, dataset_id, on_progress)
                on_progress("Erasing its text from the file")
                _compact(context)
                with database.write() as db:
                    deleting.set_stage(db, dataset_id, "compacted")
            _empty_log(context)
            with database.write() as db:
                deleting.set_stage(db, dataset_id, "done")
            memos.forget()


def take_up(context: Context) -> bool:
    """Finish what was cut short, and say so in the log. False if the disk or a reader stands in the way."""
    if not (waiting := deleting.unfinished(context.database.connection)):
        return True
    try:
        finish(context, wait=False)
    except StorageError as error:
        log.warning("A deleted dataset's text is not yet erased from the file. %s", error)
        return False
    if not deleting.unfinished(context.database.connection):
        held = sorted({path for one in waiting for path in _holding(context, one.created_at)})
        log.warning("A deleted dataset has been erased. %s", _copies_in_words(held))
    return True


def traces_left(context: Context) -> int | None:
    """Of the deletions under way. None if there is none."""
    db = context.database.connection
    waiting = deleting.unfinished(db)
    return sum(traces.count(db, one.dataset_id) for one in waiting) if waiting else None


def deleted_ids(context: Context) -> list[int]:
    return deleting.deleted_ids(context.database.connection)


def _remove_rows(context: Context, dataset_id: int, on_progress: OnProgress) -> None:
    from tracejury.workflows.review import learning

    database = context.database
    left = traces.count(database.connection, dataset_id)
    # Checking them would read several whole tables for each trace.
    database.connection.execute("PRAGMA foreign_keys = OFF")
    try:
        while True:
            on_progress(f"Deleting: {left:,} traces to go")
            with database.write() as db:
                if not (removed := deleting.remove_traces(db, dataset_id)):
                    deleting.remove_the_rest(db, dataset_id)
                    break
            left -= removed
    finally:
        database.connection.execute("PRAGMA foreign_keys = ON")
    call_ids = deleting.calls_to_blank(database.connection)
    for start in range(0, len(call_ids), _BATCH_CALLS):
        with database.write() as db:
            deleting.blank_calls(db, call_ids[start : start + _BATCH_CALLS])
    learning.relearn(context)


def _compact(context: Context) -> None:
    database, is_first, has_more = context.database, True, True
    while has_more:
        with database.write() as db:
            has_more, is_first = deleting.merge_index(db, is_first=is_first), False
    try:
        database.empty_log()  # Rebuilding needs the room.
        database.compact()
    except StorageError as error:
        raise StorageError(
            f"{error} Rewriting it takes room for a copy there, and in the temporary folder."
        ) from error
    finally:
        database.empty_log()


def _empty_log(context: Context) -> None:
    deadline = time.monotonic() + _READER_SECONDS
    while not context.database.empty_log():
        if time.monotonic() > deadline:
            raise StorageError("Something is still reading the workspace, such as an export. Let it finish.")
        time.sleep(0.3)


def _holding(context: Context, name_or_creation: str) -> list[str]:
    """One that cannot be read may hold anything."""
    held = ((path, copies.datasets_in(path)) for path in copies.known(context.folder))
    return [
        str(path) for path, found in held if found is None or name_or_creation in (*found, *found.values())
    ]


def _copies_in_words(backups: list[str]) -> str:
    downloads = "Files that were imported, exported or downloaded are not touched."
    if not backups:
        return f"No backup that TraceJury knows of holds it. {downloads}"
    return "\n".join([f"{downloads} These backups still hold its text, until you remove them:", *backups])
