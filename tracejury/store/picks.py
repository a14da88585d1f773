"""Pairs of runs that were drawn for people, and their picks between them."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tracejury.store import reviewers
from tracejury.store.database import Connection, scalar


class Source(NamedTuple):
    """The traces on one side of a comparison."""

    dataset_id: int
    filter: str


class BlindPair(NamedTuple):
    """`new_side` is where the run of `revision_id` stands: "a" or "b"."""

    id: str
    reviewer: str
    new_side: str
    dataset_id: int
    filter: str
    revision_id: int
    baseline_id: int
    baseline_filter: str
    baseline_revision_id: int


class Event(NamedTuple):
    """A pick, or with no verdict the undo of one."""

    id: str
    pair_id: str
    time: str
    reviewer: str
    verdict: str | None
    note: str = ""
    blind: bool = False
    undoes: str | None = None


_PAIR = ", ".join(f"p.{name}" for name in BlindPair._fields)
_EVENT = ", ".join(f"e.{name}" for name in Event._fields)
_STANDS = "e.verdict NOT NULL AND NOT EXISTS (SELECT 1 FROM picks WHERE undoes = e.id)"
_OF_DATASET = ":id IN (p.dataset_id, p.baseline_id)"


def add_pair(db: Connection, pair: BlindPair) -> None:
    db.execute(f"INSERT INTO blind_pairs VALUES ({', '.join('?' * len(pair))})", pair)


def find_pair(db: Connection, pair_id: str) -> BlindPair | None:
    row = db.execute(f"SELECT {_PAIR} FROM blind_pairs p WHERE id = ?", (pair_id,)).fetchone()
    return BlindPair(*row) if row else None


def between(db: Connection, new: Source, baseline: Source) -> list[tuple[BlindPair, Event | None]]:
    """The pairs that were drawn from these, oldest first, each with the pick that stands."""
    rows = db.execute(
        f"""SELECT {_PAIR}, {_EVENT} FROM blind_pairs p LEFT JOIN picks e ON e.pair_id = p.id AND {_STANDS}
            WHERE (dataset_id, filter, baseline_id, baseline_filter) = (?, ?, ?, ?) ORDER BY p.rowid""",
        (*new, *baseline),
    )
    size = len(BlindPair._fields)
    return [(BlindPair(*row[:size]), Event(*row[size:]) if row[size] else None) for row in rows]


def append(db: Connection, event: Event) -> None:
    reviewers.remember(db, event.reviewer)
    db.execute(
        f"INSERT INTO picks ({', '.join(Event._fields)}) VALUES ({', '.join('?' * len(event))})", event
    )


def find(db: Connection, event_id: str) -> Event | None:
    row = db.execute(f"SELECT {_EVENT} FROM picks e WHERE id = ?", (event_id,)).fetchone()
    return Event(*row) if row else None


def events(db: Connection, pair_id: str) -> list[Event]:
    """Oldest first. A pick must be undone before the next, so the last one stands if it is a pick."""
    sql = f"SELECT {_EVENT} FROM picks e WHERE pair_id = ? ORDER BY sequence"
    return [Event(*row) for row in db.execute(sql, (pair_id,))]


def count(db: Connection, dataset_id: int) -> int:
    """Of those that stand, with the dataset on either side."""
    sql = (
        f"SELECT count(*) FROM blind_pairs p JOIN picks e ON pair_id = p.id WHERE {_OF_DATASET} AND {_STANDS}"
    )
    return int(scalar(db, sql, {"id": dataset_id}))


def export_rows(db: Connection, dataset_id: int, *, history: bool) -> Iterator[dict[str, Any]]:
    """With the dataset on either side. `current_id` is the current revision of its own trace."""
    rows = db.execute(
        f"""SELECT {_EVENT}, p.reviewer AS picker, new_side, p.revision_id, baseline_revision_id,
                d.name AS dataset, p.filter AS "where", t.name AS trace_id, r.hash AS revision,
                bd.name AS baseline, baseline_filter AS baseline_where, bt.name AS baseline_trace_id,
                br.hash AS baseline_revision,
                iif(p.dataset_id = :id, t.revision_id, bt.revision_id) AS current_id
            FROM blind_pairs p JOIN picks e ON pair_id = p.id
            JOIN datasets d ON d.id = p.dataset_id JOIN datasets bd ON bd.id = baseline_id
            JOIN revisions r ON r.id = p.revision_id JOIN revisions br ON br.id = baseline_revision_id
            JOIN traces t ON t.id = r.trace_id JOIN traces bt ON bt.id = br.trace_id
            WHERE {_OF_DATASET} AND d.deletion IS NULL AND bd.deletion IS NULL AND (:history OR {_STANDS})
            ORDER BY sequence""",
        {"id": dataset_id, "history": history},
    )
    return map(dict, rows)


def revealed(db: Connection, revision_ids: Sequence[int], reviewer: str) -> set[int]:
    """Those of which this person has been told the side."""
    sql = (
        "SELECT revision_id FROM json_each(?) CROSS JOIN side_reveals ON revision_id = value AND reviewer = ?"
    )
    return {row[0] for row in db.execute(sql, (json.dumps(revision_ids), reviewer))}


def note_reveals(db: Connection, revision_ids: Sequence[int], reviewer: str) -> None:
    sql = "INSERT OR IGNORE INTO side_reveals SELECT value, ? FROM json_each(?)"
    db.execute(sql, (reviewer, json.dumps(revision_ids)))
