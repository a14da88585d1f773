"""What imports remember: the turns of joined conversations, and the columns that people chose."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from tracejury.domain.traces import Trace
from tracejury.store.database import Connection, scalar


class Turn(NamedTuple):
    """`key` tells it from the conversation's other turns, and is the same for a corrected one."""

    key: str
    trace: Trace
    time: str
    position: float | None


def turns(db: Connection, dataset_id: int, thread: str) -> dict[str, list[Turn]]:
    """By the trace that they were joined into, oldest first, with their earlier versions."""
    rows = db.execute(
        """SELECT t.name, turn, own_id, coalesce(u.messages, b.messages), coalesce(u.metadata, b.metadata),
               time, position
           FROM turns u CROSS JOIN traces t ON t.id = u.trace_id
           LEFT JOIN revisions r ON u.messages IS NULL AND r.trace_id = t.id AND r.hash = u.hash
           LEFT JOIN revision_bodies b ON b.revision_id = r.id
           WHERE thread = ? AND dataset_id = ? ORDER BY u.id""",
        (thread, dataset_id),
    )
    found: dict[str, list[Turn]] = {}
    for name, key, own_id, messages, metadata, time, position in rows:
        found.setdefault(name, []).append(
            Turn(key, Trace.from_json(own_id, messages, metadata), time, position)
        )
    return found


def is_joined(db: Connection, dataset_id: int, name: str) -> bool:
    sql = "SELECT 1 FROM traces t JOIN turns ON trace_id = t.id WHERE dataset_id = ? AND name = ? LIMIT 1"
    return bool(scalar(db, sql, (dataset_id, name)))


def has_conversations(db: Connection, dataset: str) -> bool:
    """Whether any of its latest traces came with a conversation id."""
    sql = """SELECT 1 FROM (SELECT id FROM traces WHERE dataset_id = (SELECT id FROM datasets WHERE name = ?)
                            ORDER BY id DESC LIMIT 100) t CROSS JOIN turns ON trace_id = t.id LIMIT 1"""
    return bool(scalar(db, sql, (dataset,)))


def add_turns(db: Connection, dataset_id: int, thread: str, joined: Trace, new: Iterable[Turn]) -> None:
    for key, trace, time, position in new:
        body = (
            (None, None) if trace.revision == joined.revision else (trace.messages_json, trace.metadata_json)
        )
        db.execute(
            """INSERT OR IGNORE INTO turns
                   (trace_id, thread, turn, hash, own_id, time, position, messages, metadata)
               SELECT id, ?, ?, ?, ?, ?, ?, ?, ? FROM traces WHERE dataset_id = ? AND name = ?""",
            (thread, key, trace.revision, trace.id, time, position, *body, dataset_id, joined.id),
        )


def layouts(db: Connection) -> dict[str, dict[str, Any]]:
    return {signature: json.loads(layout) for signature, layout in db.execute("SELECT * FROM layouts")}


def set_layout(db: Connection, signature: str, layout: dict[str, Any] | None) -> None:
    db.execute("DELETE FROM layouts WHERE signature = ?", (signature,))
    if layout:
        db.execute("INSERT INTO layouts VALUES (?, ?)", (signature, json.dumps(layout)))
