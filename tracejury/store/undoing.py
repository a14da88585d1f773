"""Remembers what a dataset's latest imports stored, and takes it out again."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from tracejury.store import bodies, deleting, fields, search, traces
from tracejury.store.database import Connection, scalar
from tracejury.store.search import Entry

KEPT_IMPORTS = 10

_IN = "IN (SELECT value FROM json_each(?))"
_TURN = "trace_id, thread, turn, hash, own_id, time, position, messages, metadata, omitted, sheets"
_ITS_REVISIONS = """import_batches b CROSS JOIN revisions r
    ON r.id BETWEEN first_revision_id AND last_revision_id WHERE import_id = :id"""


class Import(NamedTuple):
    id: str
    dataset_id: int
    made_dataset: bool
    source: str
    author: str
    created_at: str


class Batch(NamedTuple):
    first_revision_id: int
    last_revision_id: int


class Obstacles(NamedTuple):
    """What rests on an import: labelled, noted, picked and since revised traces, audits, and active runs."""

    labelled: int
    noted: int
    picked: int
    revised: int
    audits: int
    runs: int


def record(db: Connection, entry: Import, stored: int) -> None:
    """Of a transaction that has just stored so many revisions."""
    if db.execute("INSERT OR IGNORE INTO imports VALUES (?, ?, ?, ?, ?, ?)", entry).rowcount:
        for old in of_dataset(db, entry.dataset_id)[KEPT_IMPORTS:]:
            forget(db, old.id)
    last = scalar(db, "SELECT max(id) FROM revisions")
    db.execute("INSERT INTO import_batches VALUES (?, ?, ?, ?)", (*entry[:2], last - stored + 1, last))


def keep_turns(db: Connection, import_id: str, dataset_id: int, names: Sequence[str]) -> None:
    """Before an import changes those of these traces."""
    db.execute(
        f"""INSERT OR IGNORE INTO import_turns (import_id, id, {_TURN}) SELECT ?, id, {_TURN} FROM turns
            WHERE trace_id IN (SELECT id FROM traces WHERE dataset_id = ? AND name {_IN})""",
        (import_id, dataset_id, json.dumps(names)),
    )


def of_dataset(db: Connection, dataset_id: int) -> list[Import]:
    """Newest first."""
    sql = "SELECT * FROM imports WHERE dataset_id = ? ORDER BY rowid DESC"
    return [Import(*row) for row in db.execute(sql, (dataset_id,))]


def forget(db: Connection, import_id: str) -> None:
    for table, column in (("import_turns", "import_id"), ("import_batches", "import_id"), ("imports", "id")):
        db.execute(f"DELETE FROM {table} WHERE {column} = ?", (import_id,))


def batches(db: Connection, import_id: str) -> list[Batch]:
    """Newest first."""
    sql = "SELECT first_revision_id, last_revision_id FROM import_batches WHERE import_id = ? ORDER BY 1 DESC"
    return [Batch(*row) for row in db.execute(sql, (import_id,))]


def changes(db: Connection, import_id: str) -> tuple[int, int]:
    """How many traces it added, and how many it revised."""
    row = db.execute(
        f"""SELECT total(is_first), total(NOT is_first) FROM (
                SELECT min(r.id) = (SELECT min(id) FROM revisions WHERE trace_id = r.trace_id) AS is_first
                FROM {_ITS_REVISIONS} GROUP BY r.trace_id)""",
        {"id": import_id},
    ).fetchone()
    return int(row[0]), int(row[1])


def obstacles(db: Connection, entry: Import, batch: Batch | None = None) -> Obstacles:
    """Given the newest batch that is left, the traces are only that one's."""
    revisions = f"{_ITS_REVISIONS} AND first_revision_id >= :first"
    row = db.execute(
        f"""SELECT (SELECT count(DISTINCT r.trace_id) FROM {revisions} AND EXISTS (
                    SELECT 1 FROM items i JOIN labels ON item_id = i.id WHERE revision_id = r.id)),
                (SELECT count(DISTINCT r.trace_id) FROM {revisions} AND EXISTS (
                    SELECT 1 FROM note_events WHERE revision_id = r.id)),
                (SELECT count(DISTINCT r.trace_id) FROM {revisions} AND EXISTS (
                    SELECT 1 FROM blind_pairs p JOIN picks ON pair_id = p.id
                    WHERE p.revision_id = r.id OR p.baseline_revision_id = r.id)),
                (SELECT count(*) FROM (SELECT 1 FROM {revisions} GROUP BY r.trace_id
                    HAVING max(r.id) != (SELECT revision_id FROM traces WHERE id = r.trace_id))),
                (SELECT count(DISTINCT audit_id) FROM audits a JOIN audit_strata ON audit_id = a.id
                    WHERE dataset_id = :dataset_id AND last_revision_id >= (
                        SELECT min(first_revision_id) FROM import_batches WHERE import_id = :id))
                + (SELECT count(DISTINCT pair_audit) FROM audits a JOIN audit_draws ON audit_id = a.id
                    WHERE dataset_id = :dataset_id AND pair_audit AND closed_at IS NULL AND revision_id >= (
                        SELECT min(first_revision_id) FROM import_batches WHERE import_id = :id)),
                (SELECT count(*) FROM runs WHERE dataset_id = :dataset_id AND state = 'active')""",
        entry._asdict() | {"first": batch.first_revision_id if batch else 0},
    ).fetchone()
    return Obstacles(*row)


def take_back(db: Connection, entry: Import, batch: Batch) -> list[int]:
    """Returns the earlier revisions that are current again. Foreign keys must be off."""
    deleting.keep_ids_unused(db)
    rows = db.execute(
        """SELECT id, (SELECT max(id) FROM revisions WHERE trace_id = t.id AND id < ?1) FROM traces t
           WHERE revision_id BETWEEN ?1 AND ?2""",
        batch,
    ).fetchall()
    earlier = {trace_id: revision_id for trace_id, revision_id in rows if revision_id}
    restored = [Entry(trace_id, old, traces.load(db, old)) for trace_id, old in earlier.items()]
    search.update(db, remove=traces.current_between(db, *batch), add=restored)
    for trace_id, revision_id in earlier.items():
        bodies.reinstate(db, trace_id, revision_id)
        db.execute("UPDATE traces SET revision_id = ? WHERE id = ?", (revision_id, trace_id))
        db.execute("DELETE FROM turns WHERE trace_id = ?", (trace_id,))
        db.execute(
            f"""INSERT INTO turns ({_TURN}) SELECT {_TURN} FROM import_turns
                WHERE trace_id = ? AND import_id = ? ORDER BY id""",
            (trace_id, entry.id),
        )
    # The counts follow changes, and not deletions.
    for table, change in (
        ("results", "is_current = 0"),
        ("grades", "is_current = 0"),
        ("items", "reason = NULL"),
    ):
        db.execute(f"UPDATE {table} SET {change} WHERE revision_id BETWEEN ? AND ?", batch)
    gone = [trace_id for trace_id, revision_id in rows if not revision_id]
    taken_back = range(batch.first_revision_id, batch.last_revision_id + 1)
    deleting.remove(db, entry.dataset_id, gone, taken_back)
    fields.remove(db, entry.dataset_id, taken_back)
    current = (json.dumps([*earlier.values()]),)
    db.execute(f"UPDATE grades SET is_current = 1 WHERE revision_id {_IN}", current)
    db.execute(
        f"""UPDATE results SET is_current = 1 WHERE revision_id {_IN} AND +version_id IN (
                SELECT v.id FROM question_versions v JOIN questions q ON q.id = question_id
                WHERE is_published)
            AND +scorer_id NOT IN (SELECT id FROM scorer_versions WHERE is_history)""",
        current,
    )
    db.execute(
        "DELETE FROM import_batches WHERE import_id = ? AND first_revision_id = ?", (entry.id, batch[0])
    )
    return [*earlier.values()]


def superseded_items(db: Connection, revision_ids: Sequence[int]) -> list[int]:
    sql = f"SELECT id FROM items WHERE revision_id {_IN} AND +state = 'superseded'"
    return [row[0] for row in db.execute(sql, (json.dumps(revision_ids),))]


def answerers(db: Connection, revision_ids: Sequence[int]) -> list[tuple[int, int]]:
    """The question versions and scorers that have results for these."""
    sql = f"SELECT DISTINCT version_id, scorer_id FROM results WHERE revision_id {_IN} AND +is_current"
    return [(row[0], row[1]) for row in db.execute(sql, (json.dumps(revision_ids),))]
