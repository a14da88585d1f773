"""Pins notes to a dataset's report, which shows each at the message that it marks."""

import uuid
from typing import Any

from tracejury.domain.errors import TraceJuryError, UnknownError
from tracejury.store import notes as stored_notes
from tracejury.store import reports
from tracejury.workflows.context import Context
from tracejury.workflows.exploring import notes
from tracejury.workflows.exploring.notes import Note

MAX_PINS = 50


def pin(context: Context, dataset: str, note_id: str, *, pinned: bool = True, event_id: str = "") -> None:
    """Or take it off the report. Sending the same event twice stores it once."""
    context.user.require_admin("choose the report's examples")
    with context.database.write() as db:
        dataset_id = context.dataset(dataset).id
        if not (events := stored_notes.events(db, dataset_id, note_id)):
            raise UnknownError(f"“{dataset}” has no note “{note_id[:80]}”. Check the id.")
        is_change = pinned != (note_id in ids(context, dataset))
        if pinned and is_change:
            if events[-1].kind == "withdrawal":
                raise TraceJuryError("That note has been withdrawn. Pin another.")
            if len(listed(context, dataset)) >= MAX_PINS:
                raise TraceJuryError(f"A report can have up to {MAX_PINS} pinned notes. Unpin one first.")
        if is_change or event_id:
            reports.add_pin_event(db, dataset_id, event_id or uuid.uuid4().hex, note_id, is_pinned=pinned)


def write(context: Context, dataset: str, trace_id: str, text: str, *, message: int | None = None) -> str:
    """Write a note and pin it, or else do neither. Returns its id."""
    with context.database.write():
        note_id = notes.write(context, dataset, trace_id, text, message=message)
        pin(context, dataset, note_id)
    return note_id


def ids(context: Context, dataset: str) -> list[str]:
    return reports.pinned(context.database.connection, context.dataset(dataset).id)


def listed(context: Context, dataset: str) -> list[Note]:
    """Those that stand and that the user may see, in the order in which they were pinned.

    Whatever shows their texts calls `notes.mark_seen`.
    """
    if not (pinned := ids(context, dataset)):
        return []
    standing = {note.id: note for note in notes.listed(context, dataset)}
    return [standing[note_id] for note_id in pinned if note_id in standing]


def rows(context: Context, dataset: str) -> list[dict[str, Any]]:
    """With the columns of an export of notes."""
    found = listed(context, dataset)
    notes.mark_seen(context, dataset, found)
    return [{column: getattr(note, column) for column in notes.COLUMNS} for note in found]
