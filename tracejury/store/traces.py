"""Datasets, traces and their revisions."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

from tracejury.domain.queueing import ending
from tracejury.domain.traces import Trace
from tracejury.store import bodies, fields, items, search
from tracejury.store.database import Connection, scalar, timestamp
from tracejury.store.search import Entry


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


def save(db: Connection, dataset_id: int, batch: Sequence[Trace], source: str) -> Counter[str]:
    """Store traces, and count them as added, revised or unchanged."""
    known, now = known_hashes(db, dataset_id, [trace.id for trace in batch]), timestamp()
    revision_id, last_trace_id = db.execute(
        """SELECT max(last_revision_id, (SELECT coalesce(max(id), 0) FROM revisions)),
               max(last_trace_id, (SELECT coalesce(max(id), 0) FROM traces)) FROM workspace"""
    ).fetchone()
    changes: Counter[str] = Counter()
    added: list[Entry] = []
    revised: list[tuple[int, Trace]] = []
    for trace in batch:
        change = classify(known, trace)
        changes[change] += 1
        revision_id += change != "unchanged"
        if change == "added":
            last_trace_id += 1
            added.append(Entry(last_trace_id, revision_id, trace))
        elif change == "revised":
            revised.append((revision_id, trace))
    db.executemany(
        "INSERT INTO traces (id, dataset_id, name, revision_id) VALUES (?, ?, ?, ?)",
        [(entry.trace_id, dataset_id, entry.trace.id, entry.revision_id) for entry in added],
    )
    _add_revisions(db, added, source, now)
    db.executemany(
        "INSERT INTO revision_bodies (revision_id, messages, metadata) VALUES (?, ?, ?)",
        [(entry.revision_id, entry.trace.messages_json, entry.trace.metadata_json) for entry in added],
    )
    search.update(db, add=added)
    found = fields.Batch()
    for entry in added:
        found.add(entry.revision_id, entry.trace, now)
    _revise(db, dataset_id, revised, source, now, found)
    found.save(db, dataset_id)
    return changes


def _add_revisions(db: Connection, entries: Sequence[Entry], source: str, now: str) -> None:
    rows = []
    for trace_id, revision_id, trace, _ in entries:
        summary = (trace.opening(), len(trace.messages), ending(trace))
        rows.append((revision_id, trace_id, trace.revision, *summary, source, now))
    db.executemany("INSERT INTO revisions VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)


def _revise(
    db: Connection,
    dataset_id: int,
    revised: Sequence[tuple[int, Trace]],
    source: str,
    now: str,
    found: fields.Batch,
) -> None:
    """Given each new revision's id. The old one keeps its results and labels, but stops counting."""
    first: dict[str, Entry] = {}
    last: dict[str, Entry] = {}
    for revision_id, trace in revised:
        if trace.id not in first:
            (first[trace.id],) = _entries(db, _CURRENT, dataset_id, trace.id)
        trace_id, old_id, *_ = last.get(trace.id, first[trace.id])
        in_parts = trace.size >= search.IN_PARTS_FROM_CHARACTERS
        last[trace.id] = Entry(trace_id, revision_id, trace, in_parts)
        _add_revisions(db, [last[trace.id]], source, now)
        found.add(revision_id, trace, _first_stored(db, trace_id), [old_id])
        bodies.replace(db, trace_id, old_id, revision_id, trace, in_parts=in_parts)
        db.execute("UPDATE traces SET revision_id = ? WHERE id = ?", (revision_id, trace_id))
        for table in ("results", "grades"):
            db.execute(f"UPDATE {table} SET is_current = 0 WHERE revision_id = ?", (old_id,))
        db.execute("DELETE FROM revision_vectors WHERE revision_id = ?", (old_id,))
        items.supersede(db, old_id)
    search.update(db, remove=first.values(), add=last.values())


def _first_stored(db: Connection, trace_id: int) -> str:
    sql = "SELECT created_at FROM revisions WHERE id = (SELECT min(id) FROM revisions WHERE trace_id = ?)"
    return str(scalar(db, sql, (trace_id,)))


def revisions(db: Connection, dataset_id: int, trace_name: str) -> list[Revision]:
    """A trace's revisions, oldest first. Empty if there is no such trace."""
    rows = db.execute(
        """SELECT r.id, r.hash, r.message_count, r.source, r.created_at, r.id = t.revision_id
           FROM traces t JOIN revisions r ON r.trace_id = t.id
           WHERE t.dataset_id = ? AND t.name = ? ORDER BY r.id""",
        (dataset_id, trace_name),
    )
    return [Revision(*row) for row in rows]


_BODY = "r.id, t.name, b.messages, b.metadata"
_FROM = "FROM traces t JOIN revisions r ON r.trace_id = t.id JOIN revision_bodies b ON b.revision_id = r.id"
_CURRENT = "t.dataset_id = ? AND t.name = ? AND r.id = t.revision_id"


def load(db: Connection, revision_id: int) -> Trace:
    return bodies.read(db, *db.execute(f"SELECT {_BODY} {_FROM} WHERE r.id = ?", (revision_id,)).fetchone())


def load_page(db: Connection, revision_ids: Sequence[int], characters: int) -> list[Trace]:
    """The first of these, up to about that much text. One that is gone has no messages."""
    sql = """SELECT value, messages, metadata FROM json_each(?)
             LEFT JOIN revision_bodies ON revision_id = value"""
    page: list[Trace] = []
    with closing(db.execute(sql, (json.dumps(revision_ids),))) as rows:
        for revision_id, messages, metadata in rows:
            page.append(bodies.read(db, revision_id, "", messages or "[]", metadata or "{}"))
            if (characters := characters - len(messages or "")) < 0:
                break
    return page


def current(db: Connection, dataset_id: int, name: str) -> Trace | None:
    row = db.execute(f"SELECT {_BODY} {_FROM} WHERE {_CURRENT}", (dataset_id, name)).fetchone()
    return bodies.read(db, *row) if row else None


def load_all(db: Connection, dataset_id: int, *, history: bool) -> Iterator[Trace]:
    sql = f"SELECT {_BODY} {_FROM} WHERE t.dataset_id = ? AND (? OR r.id = t.revision_id) ORDER BY t.id, r.id"
    return (bodies.read(db, *row) for row in db.execute(sql, (dataset_id, history)))


def indexed(db: Connection, dataset_id: int, *, by_revision: bool = False) -> Iterator[Entry]:
    """The revisions that are in the search index, by trace. Earlier formats left replaced ones in it."""
    order = "+t.dataset_id = ? AND b.base_id IS NULL ORDER BY b.revision_id"
    return _entries(
        db, order if by_revision else "t.dataset_id = ? AND b.base_id IS NULL ORDER BY t.id", dataset_id
    )


def current_between(db: Connection, first_id: int, last_id: int) -> Iterator[Entry]:
    return _entries(db, "r.id BETWEEN ? AND ? AND r.id = t.revision_id", first_id, last_id)


def _entries(db: Connection, condition: str, *parameters: object) -> Iterator[Entry]:
    sql = f"SELECT t.id, b.in_parts, {_BODY} {_FROM} WHERE {condition}"
    for trace_id, in_parts, *body in db.execute(sql, parameters):
        yield Entry(trace_id, body[0], bodies.read(db, *body), in_parts)


def sample(db: Connection, dataset_id: int, size: int) -> list[Trace]:
    sql = "SELECT revision_id FROM traces WHERE dataset_id = ? ORDER BY shuffle LIMIT ?"
    return [load(db, row[0]) for row in db.execute(sql, (dataset_id, size)).fetchall()]
