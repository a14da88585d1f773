"""Calls to services: recorded before they are sent, and kept with their cost and native response."""

import json
from collections.abc import Collection, Mapping
from typing import NamedTuple

from tracejury.store.database import Connection, scalar, timestamp

# A call still marked as sent by another process may have died with it.
_IN_DOUBT = "NOT released AND (state = 'in_doubt' OR state = 'sent' AND process != :process)"
_WITHHELD = f"{_IN_DOUBT} OR NOT released AND state = 'unusable'"


class Spending(NamedTuple):
    """`unpriced` calls have no known cost. `withheld` ones are not sent again without leave."""

    calls: int
    cost: float
    unpriced: int
    withheld: int


def stored(db: Connection, digest: str, *, even_unusable: bool) -> tuple[int, int, str] | None:
    sql = """SELECT id, status, response FROM calls
             WHERE digest = ? AND (state = 'answered' OR ? AND state = 'unusable') AND NOT released
                 AND response != ''"""
    row = db.execute(sql, (digest, even_unusable)).fetchone()
    return (row[0], row[1], row[2]) if row else None


def is_in_doubt(db: Connection, digest: str, process: str) -> bool:
    sql = f"SELECT 1 FROM calls WHERE digest = :digest AND {_IN_DOUBT}"
    return bool(scalar(db, sql, {"digest": digest, "process": process}))


def withheld(db: Connection, pairs: Collection[str], process: str) -> dict[str, str | None]:
    rows = db.execute(
        f"""SELECT pair, failure FROM call_pairs JOIN calls ON id = call_id
            WHERE pair IN (SELECT value FROM json_each(:pairs))
                AND ({_IN_DOUBT} OR NOT released AND failure NOT NULL)""",
        {"pairs": json.dumps(list(pairs)), "process": process},
    )
    return dict(rows.fetchall())


def add(
    db: Connection,
    digest: str,
    pairs: Collection[str],
    estimate: float | None,
    reserved: float | None,
    *,
    scorer: str,
    run_id: int | None,
    process: str,
) -> int:
    call_id: int = scalar(
        db,
        """INSERT INTO calls (digest, scorer, run_id, process, state, estimate, cost, created_at)
           VALUES (?, ?, ?, ?, 'sent', ?, ?, ?) RETURNING id""",
        (digest, scorer, run_id, process, estimate, reserved, timestamp()),
    )
    sql = "INSERT OR IGNORE INTO call_pairs (pair, call_id) VALUES (?, ?)"
    db.executemany(sql, [(pair, call_id) for pair in pairs])
    db.execute("UPDATE runs SET spent = spent + ? WHERE id = ?", (reserved or 0, run_id))
    return call_id


def close(db: Connection, call_id: int, state: str, status: int, response: str, cost: float | None) -> float:
    """Returns the call's cost. With none given, what was reserved stands."""
    run_id, reserved = db.execute("SELECT run_id, cost FROM calls WHERE id = ?", (call_id,)).fetchone()
    cost = reserved if cost is None else cost
    # A response that is there already is the blank left by deleting a dataset.
    sql = "UPDATE calls SET state = ?, status = ?, response = coalesce(response, ?), cost = ? WHERE id = ?"
    db.execute(sql, (state, status, response, cost, call_id))
    db.execute("UPDATE runs SET spent = spent + ? WHERE id = ?", ((cost or 0) - (reserved or 0), run_id))
    return cost or 0


def markup(db: Connection, scorer: str) -> float:
    """The scorer's latest cost over its estimate, if that is above 1."""
    sql = """SELECT cost / estimate FROM calls WHERE scorer = ? AND estimate > 0
             AND state IN ('answered', 'unusable') ORDER BY id DESC LIMIT 1"""
    return float(max(1, scalar(db, sql, (scorer,)) or 1))


def spoil(db: Connection, call_id: int, failures: Mapping[str, str]) -> None:
    db.execute("UPDATE calls SET state = 'unusable' WHERE id = ?", (call_id,))
    sql = "INSERT OR REPLACE INTO call_pairs SELECT ?, id, ? FROM calls WHERE id = ? AND response != ''"
    db.executemany(sql, [(pair, message, call_id) for pair, message in failures.items()])


def release(db: Connection, scorer: str, process: str) -> None:
    sql = f"UPDATE calls SET released = 1 WHERE scorer = :scorer AND ({_WITHHELD})"
    db.execute(sql, {"scorer": scorer, "process": process})


def spending(db: Connection, scorer: str, process: str) -> Spending:
    sql = f"""SELECT count(*), total(cost), count(*) - count(cost),
                  count(*) FILTER (WHERE {_WITHHELD})
              FROM calls WHERE scorer = :scorer AND state != 'declined'"""
    return Spending(*db.execute(sql, {"scorer": scorer, "process": process}).fetchone())


def knows(db: Connection, fact: str) -> bool:
    return bool(scalar(db, "SELECT 1 FROM service_facts WHERE fact = ?", (fact,)))


def learn(db: Connection, fact: str, instead_of: str) -> None:
    db.execute("INSERT OR IGNORE INTO service_facts VALUES (?)", (fact,))
    db.execute("DELETE FROM service_facts WHERE fact = ?", (instead_of,))
