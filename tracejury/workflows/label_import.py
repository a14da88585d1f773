"""Merges labels from a file into a dataset. Merging the same file twice adds nothing."""

from collections import Counter
from itertools import islice

from tracejury.domain.errors import TraceJuryError
from tracejury.domain.hashing import content_hash
from tracejury.domain.labels import Label
from tracejury.formats.labels import LabelRow, read_labels
from tracejury.formats.records import Rejection
from tracejury.store.database import Connection, timestamp
from tracejury.workflows.context import Context, StorageError
from tracejury.workflows.importing import Source, Summary
from tracejury.workflows.labeling import store_event
from tracejury.workflows.subjects import Subject, locate

_BATCH_ROWS = 500
_CLOCK_SLACK_SECONDS = 86_400


def import_labels(context: Context, dataset: str, source: Source) -> Summary:
    """Rows that name no reviewer are the acting user's."""
    context.user.require_admin("import labels")
    context.dataset(dataset)
    name, file = source
    entries, summary, changes = read_labels(file), Summary(), Counter[str]()
    while batch := list(islice(entries, _BATCH_ROWS)):
        with context.database.write() as db:
            for entry in batch:
                try:
                    if isinstance(entry, Rejection):
                        raise TraceJuryError(entry.reason)
                    changes["added" if _store(context, db, dataset, entry.value) else "unchanged"] += 1
                except StorageError:
                    raise
                except TraceJuryError as error:
                    summary.rejected.append(Rejection(f"{name}, {entry.where}", str(error)))
    summary.changes = changes
    return summary


def _store(context: Context, db: Connection, dataset: str, row: LabelRow) -> bool:
    if row.time and row.time.timestamp() > context.clock() + _CLOCK_SLACK_SECONDS:
        raise TraceJuryError(
            f"Its time, {row.time:%Y-%m-%d}, is in the future. Correct it or leave it empty."
        )
    located = locate(context, Subject(dataset, row.trace_id, str(row.question), row.revision, row.version))
    reviewer = context.acting_as(row.reviewer or context.user.name).user.name
    verdict = (
        located.version.wording.outcome(row.label) if row.kind in ("label", "adjudication") else row.kind
    )
    content = (
        row.trace_id,
        located.revision.hash,
        str(row.question),
        located.version.hash,
        reviewer,
        row.kind,
    )
    event = Label(
        id=row.id
        or content_hash(*content, verdict, row.note, row.undoes, timestamp(row.time) if row.time else ""),
        time=timestamp(row.time),
        reviewer=reviewer,
        verdict=verdict,
        **row.model_dump(include={"kind", "note", "marked_message", "draw", "blind", "extra", "undoes"}),
    )
    return store_event(db, located, event)
