"""Datasets, traces and their revisions."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tracejury.domain.queueing import AUDIT, ending
from tracejury.domain.traces import Trace
from tracejury.store.database import Connection, Row, scalar, timestamp
from tracejury.store.search import indexed_text


@dataclass(frozen=True)
class Dataset:
    id: int
    name: str
    review_budget: int
    reviews_needed: int


class Revision(NamedTuple):
    id: int
    hash: str
    message_count: int
    source: str
    created_at: str
    is_current: bool


def datasets(db: Connection) -> list[Dataset]:
    sql = (
        "SELECT id, name, review_budget, reviews_needed FROM datasets WHERE deletion IS NULL ORDER BY id DESC"
    )
    return [Dataset(*row) for row in db.execute(sql)]


def find_dataset(db: Connection, name: str) -> Dataset | None:
    sql = "SELECT id, name, review_budget, reviews_needed FROM datasets WHERE name = ?"
    row = db.execute(sql, (name,)).fetchone()
    return Dataset(*row) if row else None


def ensure_dataset(db: Connection, name: str) -> int:
    db.execute("INSERT OR IGNORE INTO datasets (name, created_at) VALUES (?, ?)", (name, timestamp()))
    return int(scalar(db, "SELECT id FROM datasets WHERE name = ?", (name,)))


def set_review_policy(db: Connection, dataset: Dataset) -> None:
    sql = (
        "UPDATE datasets SET review_budget = :review_budget, reviews_needed = :reviews_needed WHERE id = :id"
    )
    db.execute(sql, vars(dataset))


def count(db: Connection, dataset_id: int) -> int:
    return int(scalar(db, "SELECT trace_count FROM datasets WHERE id = ?", (dataset_id,)) or 0)


def known_hashes(db: Connection, dataset_id: int, names: Sequence[str]) -> dict[str, set[str]]:
    """The stored revisions of those traces that the dataset already has, by trace id."""
    rows = db.execute(
        """SELECT t.name, r.hash FROM traces t JOIN revisions r ON r.trace_id = t.id
           WHERE t.dataset_id = ? AND t.name IN (SELECT value FROM json_each(?))""",
        (dataset_id, json.dumps(names)),
    )
    known: dict[str, set[str]] = {}
    for name, digest in rows:
        known.setdefault(name, set()).add(digest)
    return known


def classify(known: dict[str, set[str]], trace: Trace) -> str:
    """Say whether storing a trace would add it, revise it or change nothing, and note it as known."""
    hashes = known.setdefault(trace.id, set())
    change = "unchanged" if trace.revision in hashes else "revised" if hashes else "added"
    hashes.add(trace.revision)
    return change


_ADD_TRACE = "INSERT INTO traces (id, dataset_id, name, revision_id) VALUES (?, ?, ?, ?)"


def save(db: Connection, dataset_id: int, batch: Sequence[Trace], source: str) -> Counter[str]:
    """Store traces, and count them as added, revised or unchanged."""
    known, now = known_hashes(db, dataset_id, [trace.id for trace in batch]), timestamp()
    revision_id, last_trace_id = db.execute(
        """SELECT max(last_revision_id, (SELECT coalesce(max(id), 0) FROM revisions)),
               max(last_trace_id, (SELECT coalesce(max(id), 0) FROM traces)) FROM workspace"""
    ).fetchone()
    changes: Counter[str] = Counter()
    added: list[tuple[int, int, str, int]] = []
    revisions, bodies, texts = [], [], []
    for trace in batch:
        change = classify(known, trace)
        changes[change] += 1
        if change == "unchanged":
            continue
        revision_id += 1
        if change == "added":
            trace_id = last_trace_id = last_trace_id + 1
            added.append((trace_id, dataset_id, trace.id, revision_id))
        else:
            db.executemany(_ADD_TRACE, added)  # It may be a revision of one of these.
            added.clear()
            trace_id = _supersede(db, dataset_id, trace.id, revision_id)
        summary = (trace.opening(), len(trace.messages), ending(trace))
        revisions.append((revision_id, trace_id, trace.revision, *summary, source, now))
        bodies.append((revision_id, trace.messages_json, trace.metadata_json))
        texts.append((revision_id, indexed_text(trace)))
    db.executemany(_ADD_TRACE, added)
    db.executemany("INSERT INTO revisions VALUES (?, ?, ?, ?, ?, ?, ?, ?)", revisions)
    db.executemany("INSERT INTO revision_bodies VALUES (?, ?, ?)", bodies)
    db.executemany("INSERT INTO revision_search (rowid, text) VALUES (?, ?)", texts)
    return changes


def _supersede(db: Connection, dataset_id: int, name: str, revision_id: int) -> int:
    """The old revision keeps its results and labels, but stops counting and leaves the queue.

    An audit goes on with it: an audit describes the revisions that it froze.
    """
    sql = "SELECT id, revision_id FROM traces WHERE dataset_id = ? AND name = ?"
    trace_id, old = db.execute(sql, (dataset_id, name)).fetchone()
    db.execute("UPDATE traces SET revision_id = ? WHERE id = ?", (revision_id, trace_id))
    for table in ("results", "grades"):
        db.execute(f"UPDATE {table} SET is_current = 0 WHERE revision_id = ?", (old,))
    db.execute(
        """UPDATE items SET state = 'superseded'
           WHERE revision_id = ? AND state NOT IN ('done', 'excluded') AND reason IS NOT ?""",
        (old, AUDIT),
    )
    return int(trace_id)


def revisions(db: Connection, dataset_id: int, trace_name: str) -> list[Revision]:
    """A trace's revisions, oldest first. Empty if there is no such trace."""
    rows = db.execute(
        """SELECT r.id, r.hash, r.message_count, r.source, r.created_at, r.id = t.revision_id
           FROM traces t JOIN revisions r ON r.trace_id = t.id
           WHERE t.dataset_id = ? AND t.name = ? ORDER BY r.id""",
        (dataset_id, trace_name),
    )
    return [Revision(*row) for row in rows]


_BODIES = """SELECT t.name, b.messages, b.metadata FROM traces t JOIN revisions r ON r.trace_id = t.id
             JOIN revision_bodies b ON b.revision_id = r.id"""


def _trace(row: Row) -> Trace:
    return Trace.from_json(*row)


def load(db: Connection, revision_id: int) -> Trace:
    return _trace(db.execute(f"{_BODIES} WHERE r.id = ?", (revision_id,)).fetchone())


def current(db: Connection, dataset_id: int, name: str) -> Trace | None:
    sql = f"{_BODIES} WHERE t.dataset_id = ? AND t.name = ? AND r.id = t.revision_id"
    row = db.execute(sql, (dataset_id, name)).fetchone()
    return _trace(row) if row else None


def load_all(db: Connection, dataset_id: int, *, history: bool) -> Iterator[Trace]:
    sql = f"{_BODIES} WHERE t.dataset_id = ? AND (? OR r.id = t.revision_id) ORDER BY t.id, r.id"
    return map(_trace, db.execute(sql, (dataset_id, history)))


def sample(db: Connection, dataset_id: int, size: int) -> list[Trace]:
    sql = "SELECT revision_id FROM traces WHERE dataset_id = ? ORDER BY shuffle LIMIT ?"
    return [load(db, row[0]) for row in db.execute(sql, (dataset_id, size)).fetchall()]
