"""What an author adds to a dataset's report: its summary, and the notes that are pinned to it."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from tracejury.store.database import Connection


class Summary(NamedTuple):
    """Version 0 is the empty one that every dataset starts with."""

    version: int = 0
    time: str | None = None
    author: str | None = None
    text: str = ""


def summaries(db: Connection, dataset_id: int, limit: int = -1) -> list[Summary]:
    """The newest first."""
    sql = "SELECT version, time, author, text FROM summary_saves WHERE dataset_id = ? ORDER BY 1 DESC LIMIT ?"
    return [Summary(*row) for row in db.execute(sql, (dataset_id, limit))]


def add_summary(db: Connection, dataset_id: int, summary: Summary) -> None:
    db.execute("INSERT INTO summary_saves VALUES (?, ?, ?, ?, ?)", (dataset_id, *summary))


def pinned(db: Connection, dataset_id: int) -> list[str]:
    """The ids of the notes, withdrawn ones too, in the order in which they were pinned."""
    # SQLite takes is_pinned from the row that has the maximum.
    sql = """SELECT note_id, is_pinned, max(sequence) FROM pin_events WHERE dataset_id = ?
             GROUP BY note_id ORDER BY 3"""
    return [row[0] for row in db.execute(sql, (dataset_id,)) if row[1]]


def add_pin_event(db: Connection, dataset_id: int, event_id: str, note_id: str, *, is_pinned: bool) -> None:
    """One that is there already stays in its place."""
    sql = "INSERT INTO pin_events VALUES (NULL, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
    db.execute(sql, (dataset_id, event_id, note_id, is_pinned))


def pin_event_ids(db: Connection, dataset_id: int, note_ids: Sequence[str]) -> list[str]:
    sql = "SELECT id FROM pin_events WHERE dataset_id = ? AND note_id IN (SELECT value FROM json_each(?))"
    return [row[0] for row in db.execute(sql, (dataset_id, json.dumps(note_ids)))]
