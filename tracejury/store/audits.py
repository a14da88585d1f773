"""Audits: their frozen strata, and the traces drawn from them."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from tracejury.store.database import Connection, Row, scalar, timestamp
from tracejury.store.summaries import Partition, is_member, membership


class Audit(NamedTuple):
    """`size` is how many traces its strata hold. With a `filter`, they are those that met it.

    One side of a `pair_audit` has no strata, and all of its draws from the start.
    """

    id: int
    dataset_id: int
    meaning_ids: list[int]
    seed: int
    planned: int
    wanted: int
    last_trace_id: int
    opened_at: str
    drawn: int
    size: int
    filter: str
    pair_audit: int


class Frozen(NamedTuple):
    """Strata, as they are stored, and the newest trace and revision in them."""

    strata: Sequence[bytes] = ()
    last_trace_id: int = 0
    last_revision_id: int = 0

    @property
    def size(self) -> int:
        return sum(map(len, self.strata)) // 8


class Draw(NamedTuple):
    stratum: int
    revision_id: int


class DrawnItem(NamedTuple):
    """The last three say what one reviewer has done with it."""

    revision_id: int
    state: str
    reviews: int
    labelled: bool
    skipped: bool
    revealed: bool


def _audit(row: Row) -> Audit:
    fields = dict(row) | {"meaning_ids": json.loads(row["meaning_ids"])}
    return Audit._make(fields[name] for name in Audit._fields)


def open_in(db: Connection, dataset_id: int, *, of_pairs: bool = False) -> list[Audit]:
    rows = db.execute(
        """SELECT *, (SELECT coalesce(max(sequence), 0) FROM audit_draws WHERE audit_id = id) AS drawn,
               (SELECT max(last_trace_id) FROM audit_strata WHERE audit_id = id) AS last_trace_id,
               (SELECT sum(size) FROM audit_strata WHERE audit_id = id) AS size
           FROM audits WHERE dataset_id = ? AND closed_at IS NULL AND (pair_audit > 0) = ? ORDER BY id""",
        (dataset_id, of_pairs),
    )
    return list(map(_audit, rows))


def add(
    db: Connection,
    dataset_id: int,
    meaning_ids: Sequence[int],
    seed: int,
    size: int,
    author: str,
    where: str,
    pair_audit: int = 0,
) -> int:
    """It has no strata yet."""
    audit_id: int = scalar(
        db,
        """INSERT INTO audits (dataset_id, meaning_ids, seed, planned, wanted, author, opened_at, filter,
               pair_audit) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id""",
        (
            dataset_id,
            json.dumps(sorted(meaning_ids)),
            seed,
            size,
            size,
            author,
            timestamp(),
            where,
            pair_audit,
        ),
    )
    return audit_id


def close(db: Connection, audit_id: int) -> None:
    db.execute("UPDATE audits SET closed_at = ? WHERE id = ?", (timestamp(), audit_id))


def resize(db: Connection, audit_id: int, planned: int, wanted: int) -> None:
    db.execute("UPDATE audits SET planned = ?, wanted = ? WHERE id = ?", (planned, wanted, audit_id))


def count_later_traces(db: Connection, audit: Audit) -> int:
    sql = "SELECT count(*) FROM traces WHERE dataset_id = ? AND id > ?"
    return int(scalar(db, sql, (audit.dataset_id, audit.last_trace_id)))


def count_revised(db: Connection, audit: Audit) -> int:
    """How many of its traces have a newer revision than the one that it describes."""
    sql = """SELECT count(*) FROM traces t WHERE +dataset_id = :dataset_id
             AND revision_id > (SELECT min(last_revision_id) FROM audit_strata WHERE audit_id = :id)
             AND revision_id > (SELECT min(last_revision_id) FROM audit_strata
                                WHERE audit_id = :id AND last_trace_id >= t.id)"""
    return int(scalar(db, sql, {"id": audit.id, "dataset_id": audit.dataset_id}))


def later_traces(
    db: Connection, dataset_id: int, last_trace_id: int, members: Partition | None = None
) -> list[tuple[int, int]]:
    """(trace, its current revision) for those added after one, oldest first."""
    sql = f"""SELECT id, revision_id FROM traces
              WHERE dataset_id = :dataset_id AND id > :after AND {is_member("revision_id")} ORDER BY id"""
    asked = {"dataset_id": dataset_id, "after": last_trace_id} | membership(members)
    return [(row[0], row[1]) for row in db.execute(sql, asked)]


def add_strata(db: Connection, audit_id: int, frozen: Frozen) -> None:
    first, lasts = len(sizes(db, audit_id)), (frozen.last_trace_id, frozen.last_revision_id)
    rows = [(audit_id, first + at, len(one) // 8, *lasts, one) for at, one in enumerate(frozen.strata)]
    db.executemany("INSERT INTO audit_strata VALUES (?, ?, ?, ?, ?, ?)", rows)


def sizes(db: Connection, audit_id: int) -> list[int]:
    sql = "SELECT size FROM audit_strata WHERE audit_id = ? ORDER BY number"
    return [row[0] for row in db.execute(sql, (audit_id,))]


def members(db: Connection, audit_id: int) -> list[bytes]:
    sql = "SELECT members FROM audit_strata WHERE audit_id = ? ORDER BY number"
    return [row[0] for row in db.execute(sql, (audit_id,))]


def draws(db: Connection, audit_id: int) -> list[Draw]:
    """In the order drawn."""
    sql = "SELECT stratum, revision_id FROM audit_draws WHERE audit_id = ? ORDER BY sequence"
    return [Draw(*row) for row in db.execute(sql, (audit_id,))]


def drawn_items(db: Connection, audit: Audit, reviewer: str) -> list[DrawnItem]:
    rows = db.execute(
        """SELECT i.revision_id, state, reviews,
               EXISTS (SELECT 1 FROM standing_labels s JOIN labels l USING (sequence)
                       WHERE s.item_id = i.id AND reviewer = :reviewer AND kind = 'label'),
               EXISTS (SELECT 1 FROM skips WHERE item_id = i.id AND reviewer = :reviewer),
               EXISTS (SELECT 1 FROM reveals
                       WHERE (revision_id, meaning_id, reviewer) = (i.revision_id, i.meaning_id, :reviewer))
           FROM audit_draws d CROSS JOIN json_each(:meanings)
               CROSS JOIN items i ON (i.revision_id, meaning_id) = (d.revision_id, value)
           WHERE audit_id = :id""",
        {"id": audit.id, "meanings": json.dumps(audit.meaning_ids), "reviewer": reviewer},
    )
    return [DrawnItem(*row) for row in rows]


def add_draw(db: Connection, audit_id: int, sequence: int, stratum: int, place: int) -> int:
    """Draw the member at a place in its stratum's order, and return its revision."""
    sql = "SELECT rowid FROM audit_strata WHERE audit_id = ? AND number = ?"
    with db.blobopen("audit_strata", "members", scalar(db, sql, (audit_id, stratum)), readonly=True) as blob:
        blob.seek(8 * place)
        revision_id = int.from_bytes(blob.read(8), "little")
    add_chosen_draw(db, audit_id, sequence, revision_id, stratum)
    return revision_id


def add_chosen_draw(db: Connection, audit_id: int, sequence: int, revision_id: int, stratum: int = 0) -> None:
    db.execute("INSERT INTO audit_draws VALUES (?, ?, ?, ?)", (audit_id, sequence, stratum, revision_id))


def drawn_revisions(db: Connection, meaning_id: int) -> set[int]:
    """Those that an open audit of the question has drawn, in any dataset."""
    sql = """SELECT revision_id FROM audits, json_each(meaning_ids) m JOIN audit_draws ON audit_id = audits.id
             WHERE closed_at IS NULL AND m.value = ?"""
    return {row[0] for row in db.execute(sql, (meaning_id,))}
