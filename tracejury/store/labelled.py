"""What the workbench reads about a question's labels, and about traces that it might try."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from tracejury.store.database import Connection, scalar

_COLUMNS = "SELECT r.id, t.name, r.opening, r.ending, r.message_count"


class Candidate(NamedTuple):
    revision_id: int
    trace_id: str
    opening: str
    ending: str
    message_count: int


def revisions_with_labels(db: Connection, meaning_id: int, dataset_id: int | None = None) -> set[int]:
    """Current ones, in one dataset or in all."""
    rows = db.execute(
        """SELECT i.revision_id FROM standing_labels s CROSS JOIN items i ON i.id = s.item_id
           JOIN traces t ON t.revision_id = i.revision_id
           WHERE meaning_id = ? AND i.dataset_id = coalesce(?, i.dataset_id) AND state != 'excluded'""",
        (meaning_id, dataset_id),
    )
    return {row[0] for row in rows}


def has_labels(db: Connection, meaning_id: int) -> bool:
    sql = (
        "SELECT 1 FROM standing_labels s CROSS JOIN items i ON i.id = s.item_id WHERE meaning_id = ? LIMIT 1"
    )
    return bool(scalar(db, sql, (meaning_id,)))


def candidates(db: Connection, dataset_id: int, limit: int) -> list[Candidate]:
    """The first of the dataset's lasting random order."""
    sql = f"""{_COLUMNS} FROM traces t JOIN revisions r ON r.id = t.revision_id
              WHERE dataset_id = ? ORDER BY shuffle LIMIT ?"""
    return [Candidate(*row) for row in db.execute(sql, (dataset_id, limit))]


def described(db: Connection, dataset_id: int, revision_ids: Sequence[int]) -> list[Candidate]:
    """Those that are current in the dataset, in the same order."""
    sql = f"""{_COLUMNS} FROM json_each(?) j CROSS JOIN traces t ON t.revision_id = j.value
              JOIN revisions r ON r.id = j.value WHERE dataset_id = ? ORDER BY j.key"""
    return [Candidate(*row) for row in db.execute(sql, (json.dumps(revision_ids), dataset_id))]
