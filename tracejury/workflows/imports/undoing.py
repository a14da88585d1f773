"""Undoes an import: its new traces go, and those that it revised are as they were."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tracejury.domain import memos
from tracejury.domain.errors import TraceJuryError, UnknownError
from tracejury.store import live, traces, undoing
from tracejury.store.calibrations import CalibrationKey
from tracejury.store.undoing import KEPT_IMPORTS, Import, Obstacles
from tracejury.workflows import catalog
from tracejury.workflows.context import Context
from tracejury.workflows.datasets import deleting
from tracejury.workflows.review import labeling
from tracejury.workflows.scoring import deriving

_INSTEAD = "Import a corrected file, or use another dataset"


class Undone(NamedTuple):
    """`removed` traces were new, and `restored` ones are back at their earlier revision."""

    import_id: str
    dataset: str
    source: str
    removed: int
    restored: int
    dataset_deleted: bool = False

    def as_json(self) -> dict[str, Any]:
        return self._asdict()

    @property
    def in_words(self) -> str:
        changes = [f"{_traces(self.removed)} removed"] * bool(self.removed or not self.restored)
        changes += [f"{_traces(self.restored)} put back"] * bool(self.restored)
        emptied = f" “{self.dataset}” held nothing else, and is deleted." * self.dataset_deleted
        return f"Undid the import of {self.source}: {', '.join(changes)}.{emptied}"


def undo(context: Context, dataset: str, import_id: str = "") -> Undone:
    """With no id, the dataset's latest. Its results go too. If cut short, it can be repeated."""
    context.user.require_admin("undo an import")
    database, found = context.database, context.dataset(dataset)
    with database.snapshot() as db:
        entry = _find(undoing.of_dataset(db, found.id), import_id, found.name)
        _refuse(undoing.obstacles(db, entry), "Nothing was undone")
        added, revised = undoing.changes(db, entry.id)
    # Checking them would read several whole tables for each trace.
    database.connection.execute("PRAGMA foreign_keys = OFF")
    try:
        while _take_back_a_batch(context, entry):
            pass
    finally:
        database.connection.execute("PRAGMA foreign_keys = ON")
        memos.forget()
    with database.write() as db:
        is_watched = any(watch.dataset_id == found.id for watch in live.watches(db))
        if is_emptied := bool(entry.made_dataset) and not (traces.count(db, found.id) or is_watched):
            deleting.begin(context, found.name)
    if is_emptied:
        deleting.finish(context, wait=False)
    return Undone(entry.id, found.name, entry.source, added, revised, is_emptied)


def _find(imports: Sequence[Import], import_id: str, dataset: str) -> Import:
    if entry := next((one for one in imports if import_id in ("", one.id)), None):
        return entry
    which = f"no import “{import_id[:40]}”" if import_id else "no import"
    raise UnknownError(
        f"“{dataset}” has {which} to undo. It may be undone already, and only the last {KEPT_IMPORTS} can be."
    )


def _take_back_a_batch(context: Context, entry: Import) -> bool:
    with context.database.write(gives_way=True) as db:
        if not (batches := undoing.batches(db, entry.id)):
            undoing.forget(db, entry.id)
            return False
        _refuse(undoing.obstacles(db, entry, batches[0]), "The import is undone only in part")
        if restored := undoing.take_back(db, entry, batches[0]):
            _catch_up(context, restored)
        return True


def _catch_up(context: Context, revision_ids: list[int]) -> None:
    """Edits and learning have passed these revisions by while they were replaced."""
    db, current = context.database.connection, catalog.load(context)
    for item_id in undoing.superseded_items(db, revision_ids):
        labeling.settle(db, item_id)
    for version_id, scorer_id in undoing.answerers(db, revision_ids):
        if saved := current.by_version.get(version_id):
            deriving.correct(db, CalibrationKey(version_id, scorer_id), revision_ids)
            deriving.queue_afresh(context, saved, revision_ids)
    for rubric in current.rubrics:
        deriving.grade_afresh(db, current, rubric, revision_ids)


def _refuse(obstacles: Obstacles, outcome: str) -> None:
    labelled, noted, picked, revised, audits, runs = obstacles
    if labelled:
        cause = f"people have labelled {labelled:,} of its traces, and labels are never removed. {_INSTEAD}"
    elif noted:
        cause = f"people have written notes on {noted:,} of its traces, and notes are kept. {_INSTEAD}"
    elif picked:
        cause = (
            f"people have picked between {picked:,} of its traces and others, and picks are kept. {_INSTEAD}"
        )
    elif audits:
        cause = f"an audit draws from its traces. {_INSTEAD}"
    elif revised:
        cause = f"{revised:,} of its traces have changed since. Undo the later import first"
    elif runs:
        cause = "the dataset is being scored. Cancel the run, or let it finish"
    else:
        return
    raise TraceJuryError(f"{outcome}, because {cause}.")


def _traces(count: int) -> str:
    return f"{count:,} trace{'s' * (count != 1)}"
