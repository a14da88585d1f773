"""Writes, edits and withdraws notes on traces. Sending the same event twice stores it once."""

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cache
from typing import Any

from tracejury.domain.errors import NotAllowedError, TraceJuryError, UnknownError
from tracejury.domain.hashing import content_hash
from tracejury.domain.labels import MAX_NOTE_LENGTH
from tracejury.domain.searches import words_of
from tracejury.store import listing, notes, reports, traces
from tracejury.store.database import Connection, timestamp
from tracejury.store.notes import Event, Note, NoteKind, Scope
from tracejury.store.traces import Revision
from tracejury.workflows.context import Context
from tracejury.workflows.review import blindness
from tracejury.workflows.review.subjects import Subject, find_revision, revisions_of

__all__ = ["Note", "edit", "listed", "mark_seen", "withdraw", "write"]

COLUMNS = ("id", "time", "trace_id", "revision", "message", "reviewer", "text")

_FEW_TRACES = 1000


def write(
    context: Context,
    dataset: str,
    trace_id: str,
    text: str,
    *,
    message: int | None = None,
    revision: str = "",
    event_id: str = "",
) -> str:
    """Note something about a trace, or about its message at a position from 0. Returns the note's id.

    With no `event_id`, a note that the user has there already is not written again.
    """
    reviewer, text = context.user.name, checked(text)
    with context.database.write() as db:
        dataset_id, noted = context.dataset(dataset).id, place(context, dataset, trace_id, revision, message)
        note_id = event_id or uuid.uuid4().hex
        event = Event(note_id, note_id, noted.id, message, now(context), reviewer, "note", text)
        if not event_id and (same := written_before(db, dataset_id, event)):
            return same.id
        store_event(db, dataset_id, event)
    return note_id


def edit(context: Context, dataset: str, note_id: str, text: str, *, event_id: str = "") -> None:
    """Give one's own note another text. One that was withdrawn stands again."""
    _amend(context, dataset, note_id, "edit", checked(text), event_id)


def withdraw(context: Context, dataset: str, note_id: str, *, event_id: str = "") -> None:
    """Take a note back. It stays in the history."""
    _amend(context, dataset, note_id, "withdrawal", "", event_id)


def listed(context: Context, dataset: str, revision_ids: Sequence[int] | None = None) -> list[Note]:
    """The notes that stand on the traces with these current revisions, or on all. Oldest first.

    A reviewer gets none of other people's on a trace that has an item open to them.
    Whatever shows their texts calls `mark_seen`.
    """
    with context.database.snapshot() as db:
        visible = scope(context, context.dataset(dataset).id)
        if revision_ids is not None and len(revision_ids) <= _FEW_TRACES:
            return notes.standing(db, visible, list(dict.fromkeys(map(int, revision_ids))))
        found = notes.standing(db, visible)
    if revision_ids is None or not found:
        return found
    wanted = {note.current_revision_id for note in found}.intersection(revision_ids)
    return [note for note in found if note.current_revision_id in wanted]


def beside(
    context: Context, dataset: str, trace_id: str, revision: str, *, only_own: bool = False
) -> dict[str, Any]:
    """What a browser needs to show a revision's notes, and to add to them (components/desk/reader.js).

    A note on a message that this revision has in another form is about the trace, and says so in `elsewhere`.
    `known` are the user's events that these notes already reflect. Others' notes are marked as seen.
    """
    reviewer = context.user.name
    with context.database.snapshot() as db:
        dataset_id, revisions = context.dataset(dataset).id, revisions_of(context, dataset, trace_id)
        ids = {known.hash: known.id for known in revisions}
        is_blind = only_own or bool(blindness.hidden_items(context, dataset_id, [*ids.values()]))
        current = [revisions[-1].id]
        written = notes.standing(db, Scope(dataset_id, reviewer, current * is_blind), current)
        pinned = reports.pinned(db, dataset_id)
        pin_events = reports.pin_event_ids(db, dataset_id, [note.id for note in written])
        messages = cache(lambda known: traces.load(db, ids[known]).messages)

        def placed(note: Note) -> dict[str, Any]:
            said = {name: getattr(note, name) for name in ("id", "time", "reviewer", "text")}
            said["pinned"] = note.id in pinned
            if (at := note.message) is not None and note.revision != revision:
                then, here = (
                    [shown[:3] for shown in messages(known)[at : at + 1]]
                    for known in (note.revision, revision)
                )
                if then != here:
                    return said | {"elsewhere": at}
            return said | {"message": at}

        found = {
            "key": f"{dataset_id}:0:note:{content_hash(trace_id)}",  # It has an item's form, for forget.js.
            "subject": asdict(Subject(dataset, trace_id, "", revision)),
            "notes": list(map(placed, written)),
            "known": notes.event_ids(db, [*ids.values()], reviewer) + pin_events,
            "can_pin": context.user.is_admin,
            "is_blind": is_blind,
        }
    mark_seen(context, dataset, written)
    return found


def finding(context: Context, dataset_id: int, search: str) -> dict[str, list[int]]:
    """For each word or phrase, the current revisions that have it in a note. Empty if no note has any."""
    db, visible = context.database.connection, scope(context, dataset_id)
    words = (f'"{text}"' if is_phrase else text for text, is_phrase in words_of(search))
    found = {word: notes.noted_traces(db, visible, word) for word in words}
    return found if any(found.values()) else {}


def rows(
    context: Context, dataset: str, revision_ids: Sequence[int] | None, *, history: bool
) -> list[dict[str, Any]]:
    """For an export. With `history`, each edit and withdrawal is a row too."""
    dataset_id = context.dataset(dataset).id
    if history:
        wanted = None if revision_ids is None else set(revision_ids)
        events = notes.history(context.database.connection, scope(context, dataset_id))
        found = [row for row in events if wanted is None or row["current_revision_id"] in wanted]
    else:
        found = [note._asdict() for note in listed(context, dataset, revision_ids)]
    others = {row["current_revision_id"] for row in found if row["reviewer"] != context.user.name}
    blindness.note_commented(context, dataset_id, sorted(others))
    return found


def mark_seen(context: Context, dataset: str, shown: Iterable[Note]) -> None:
    """Another's note may give an answer away, so the user's later labels on its trace are not blind."""
    others = {note.current_revision_id for note in shown if note.reviewer != context.user.name}
    if others:
        blindness.note_commented(context, context.dataset(dataset).id, sorted(others))


def scope(context: Context, dataset_id: int) -> Scope:
    """The notes that this user may see."""
    db = context.database.connection
    if context.user.is_admin or not notes.count(db, dataset_id):
        return Scope(dataset_id)
    # An audit's item can be about an earlier revision.
    hidden = listing.current_revisions(db, list(blindness.hidden_items(context, dataset_id)))
    return Scope(dataset_id, context.user.name, list(hidden.values()))


def place(context: Context, dataset: str, trace_id: str, revision: str, message: int | None) -> Revision:
    """The revision that a note is about: the current one, unless another is named."""
    found = (
        find_revision(context, dataset, trace_id, revision)
        if revision
        else revisions_of(context, dataset, trace_id)[-1]
    )
    if message is not None and not 0 <= message < found.message_count:
        raise TraceJuryError(
            f"“{trace_id}” has no message {message}. Give a position from 0 to {found.message_count - 1}."
        )
    return found


def checked(text: str) -> str:
    if not (text := text.replace("\r\n", "\n").strip()):
        raise TraceJuryError("The note is empty. Write what you saw.")
    if len(text) > MAX_NOTE_LENGTH:
        raise TraceJuryError(f"A note can have up to {MAX_NOTE_LENGTH:,} characters. Shorten it.")
    return text.encode(errors="replace").decode()  # Half of an emoji cannot be stored.


def now(context: Context, earlier: Iterable[Event] = ()) -> str:
    """Unless another clock ran ahead: an edit must not sort before what it changes."""
    return max([timestamp(datetime.fromtimestamp(context.clock(), UTC)), *(event.time for event in earlier)])


def written_before(db: Connection, dataset_id: int, event: Event) -> Note | None:
    """The same person's note with the same text, in the same place."""
    on_trace = notes.standing(
        db, Scope(dataset_id), [*listing.current_revisions(db, [event.revision_id]).values()]
    )
    said = event.reviewer, event.message, event.text
    return next((note for note in on_trace if (note.reviewer, note.message, note.text) == said), None)


def store_event(db: Connection, dataset_id: int, event: Event) -> bool:
    """Returns false if it was already there."""
    if not (known := notes.find(db, dataset_id, event.id)):
        notes.append(db, dataset_id, event)
    elif _substance(known) != _substance(event):
        raise TraceJuryError(f"The id “{event.id}” belongs to a different note. Use another, or none.")
    return not known


def _amend(context: Context, dataset: str, note_id: str, kind: NoteKind, text: str, event_id: str) -> None:
    with context.database.write() as db:
        dataset_id, reviewer = context.dataset(dataset).id, context.user.name
        if not (events := notes.events(db, dataset_id, note_id)):
            raise UnknownError(f"“{dataset}” has no note “{note_id[:80]}”. Check the id.")
        if events[0].reviewer != reviewer:
            if kind == "edit":
                raise NotAllowedError("Only its author can edit a note. Write one of your own.")
            context.user.require_admin("withdraw someone else's note")
        if event_id or events[-1].text != text:
            event = events[0]._replace(
                id=event_id or uuid.uuid4().hex,
                time=now(context, events),
                reviewer=reviewer,
                kind=kind,
                text=text,
            )
            store_event(db, dataset_id, event)


def _substance(event: Event) -> Event:
    # Spreadsheets change line ends.
    return event._replace(time="", text=" ".join(event.text.split()))
