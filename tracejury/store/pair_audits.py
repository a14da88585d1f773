"""Audits of pairs. A row lasts only while its audit is open; the draws stay with those of other audits."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tracejury.store.database import Connection, scalar


class PairAudit(NamedTuple):
    """`planned` and `drawn` count pairs."""

    id: int
    cases_hash: str
    planned: int
    drawn: int
    pairs: bytes


def find(db: Connection, dataset_id: int, baseline_id: int, meaning_ids: Sequence[int]) -> PairAudit | None:
    sql = f"""SELECT {", ".join(PairAudit._fields)} FROM pair_audits
              WHERE (dataset_id, baseline_id, meaning_ids) = (?, ?, ?)"""
    row = db.execute(sql, (dataset_id, baseline_id, json.dumps(meaning_ids))).fetchone()
    return PairAudit(*row) if row else None


def add(
    db: Connection,
    dataset_id: int,
    baseline_id: int,
    meaning_ids: Sequence[int],
    link: Mapping[str, str],
    cases_hash: str,
    planned: int,
    pairs: bytes,
) -> PairAudit:
    sql = "INSERT INTO pair_audits VALUES (NULL, ?, ?, ?, ?, ?, ?, 0, ?) RETURNING id"
    about = dataset_id, baseline_id, json.dumps(meaning_ids), json.dumps(link)
    audit_id = scalar(db, sql, (*about, cases_hash, planned, pairs))
    return PairAudit(audit_id, cases_hash, planned, 0, pairs)


def link(db: Connection, audit_id: int) -> dict[str, str]:
    return dict(json.loads(scalar(db, "SELECT link FROM pair_audits WHERE id = ?", (audit_id,))))


def datasets(db: Connection, audit_id: int) -> set[int]:
    return set(
        db.execute("SELECT dataset_id, baseline_id FROM pair_audits WHERE id = ?", (audit_id,)).fetchone()
    )


def set_drawn(db: Connection, audit_id: int, drawn: int) -> None:
    db.execute("UPDATE pair_audits SET drawn = ? WHERE id = ?", (drawn, audit_id))


def remove(db: Connection, audit_id: int) -> None:
    db.execute("DELETE FROM pair_audits WHERE id = ?", (audit_id,))
