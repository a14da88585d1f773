"""Spans that have been received, and the datasets that score their new traces."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tracejury.store.database import Connection, scalar

KEPT_DAYS = 7


class Watch(NamedTuple):
    dataset_id: int
    scorer: str
    share: float
    definition_ids: str
    budget: float | None
    spent: float
    after_trace_id: int
    seen_revision_id: int
    run_id: int | None
    message: str


def add_batches(db: Connection, rows: Iterable[tuple[str, str, str, float, bytes]]) -> None:
    """(dataset, trace, digest, when it is due, body). One that is sent again is stored once."""
    sql = "INSERT OR IGNORE INTO span_batches (dataset, trace, digest, due_at, body) VALUES (?, ?, ?, ?, ?)"
    db.executemany(sql, rows)


def postpone(db: Connection, traces: Iterable[tuple[str, str]], later_than: float, until: float) -> None:
    sql = "UPDATE span_batches SET due_at = max(due_at, ?) WHERE dataset = ? AND trace = ? AND due_at > ?"
    db.executemany(sql, [(until, *trace, later_than) for trace in traces])


def was_built(db: Connection, dataset: str, trace: str) -> bool:
    sql = "SELECT 1 FROM span_batches WHERE dataset = ? AND trace = ? AND due_at IS NULL"
    return bool(scalar(db, sql, (dataset, trace)))


def count_new(db: Connection) -> int:
    return int(scalar(db, "SELECT count(*) FROM span_batches WHERE due_at NOT NULL"))


def due_traces(db: Connection, now: float, limit: int) -> list[tuple[str, str]]:
    """(dataset, trace) for those that have waited long enough."""
    sql = "SELECT DISTINCT dataset, trace FROM span_batches WHERE due_at <= ? ORDER BY due_at LIMIT ?"
    return [(row[0], row[1]) for row in db.execute(sql, (now, limit))]


def batches(db: Connection, dataset: str, traces: Sequence[str]) -> list[tuple[int, str, bytes]]:
    """(id, trace, body). An expired one's body is empty."""
    sql = """SELECT id, trace, body FROM span_batches
             WHERE dataset = ? AND trace IN (SELECT value FROM json_each(?))"""
    return [tuple(row) for row in db.execute(sql, (dataset, json.dumps(traces)))]


def mark_joined(db: Connection, batch_ids: Sequence[int], now: float) -> None:
    sql = """UPDATE span_batches SET due_at = NULL, joined_at = ?
             WHERE id IN (SELECT value FROM json_each(?)) AND due_at NOT NULL"""
    db.execute(sql, (now, json.dumps(batch_ids)))


def expired_batches(db: Connection, now: float, limit: int) -> list[int]:
    sql = "SELECT id FROM span_batches WHERE joined_at < ? LIMIT ?"
    return [row[0] for row in db.execute(sql, (now - KEPT_DAYS * 86_400, limit))]


def empty_batches(db: Connection, batch_ids: Sequence[int]) -> None:
    sql = "UPDATE span_batches SET body = x'', joined_at = NULL WHERE id IN (SELECT value FROM json_each(?))"
    db.execute(sql, (json.dumps(batch_ids),))


def note_problem(db: Connection, dataset: str, reason: str, traces: int) -> None:
    db.execute(
        """INSERT INTO span_problems VALUES (?, ?, ?)
           ON CONFLICT DO UPDATE SET reason = excluded.reason, traces = traces + excluded.traces""",
        (dataset, reason, traces),
    )


def problems(db: Connection) -> list[tuple[str, str, int]]:
    return [tuple(row) for row in db.execute("SELECT * FROM span_problems")]


def watches(db: Connection) -> list[Watch]:
    return [Watch(*row) for row in db.execute("SELECT * FROM watches")]


def save_watch(db: Connection, watch: Watch) -> None:
    db.execute(f"INSERT OR REPLACE INTO watches VALUES ({', '.join('?' * len(watch))})", watch)


def remove_watch(db: Connection, dataset_id: int) -> None:
    db.execute("DELETE FROM watches WHERE dataset_id = ?", (dataset_id,))


def newest(db: Connection, dataset_id: int, after_revision_id: int = 0) -> tuple[int, int]:
    """The dataset's last trace and revision, among those revised after one. Zeros if there is none."""
    sql = "SELECT max(id), max(revision_id) FROM traces WHERE +dataset_id = ? AND revision_id > ?"
    trace_id, revision_id = db.execute(sql, (dataset_id, after_revision_id)).fetchone()
    return trace_id or 0, revision_id or 0


def definition_ids(db: Connection) -> dict[tuple[str, str], int]:
    """By kind and name. An id lasts through a renaming."""
    return {
        (kind, name): number for number, kind, name in db.execute("SELECT id, kind, name FROM definitions")
    }
