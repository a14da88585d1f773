"""Calls to services: recorded before they are sent, and kept with their cost and native response."""

import json
from collections.abc import Collection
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


def stored(db: Connection, digest: str) -> tuple[int, int, str] | None:
    sql = """SELECT id, status, response FROM calls
             WHERE digest = ? AND state IN ('answered', 'unusable') AND NOT released"""
    row = db.execute(sql, (digest,)).fetchone()
    return (row[0], row[1], row[2]) if row else None


def doubted(db: Connection, pairs: Collection[str], process: str) -> set[str]:
    rows = db.execute(
        f"""SELECT pair FROM call_pairs JOIN calls ON id = call_id
            WHERE pair IN (SELECT value FROM json_each(:pairs)) AND {_IN_DOUBT}""",
        {"pairs": json.dumps(list(pairs)), "process": process},
    )
    return {row[0] for row in rows}


def add(
    db: Connection,
    digest: str,
    pairs: Collection[str],
    cost: float | None,
    *,
    scorer: str,
    run_id: int | None,
    process: str,
) -> int:
    call_id: int = scalar(
        db,
        """INSERT INTO calls (digest, scorer, run_id, process, state, cost, created_at)
           VALUES (?, ?, ?, ?, 'sent', ?, ?) RETURNING id""",
        (digest, scorer, run_id, process, cost, timestamp()),
    )
    db.executemany("INSERT OR IGNORE INTO call_pairs VALUES (?, ?)", [(pair, call_id) for pair in pairs])
    db.execute("UPDATE runs SET spent = spent + ? WHERE id = ?", (cost or 0, run_id))
    return call_id


def close(db: Connection, call_id: int, state: str, status: int, response: str, cost: float | None) -> None:
    """With no `cost`, the estimate stands."""
    run_id, estimate = db.execute("SELECT run_id, cost FROM calls WHERE id = ?", (call_id,)).fetchone()
    cost = estimate if cost is None else cost
    sql = "UPDATE calls SET state = ?, status = ?, response = ?, cost = ? WHERE id = ?"
    db.execute(sql, (state, status, response, cost, call_id))
    db.execute("UPDATE runs SET spent = spent + ? WHERE id = ?", ((cost or 0) - (estimate or 0), run_id))


def spoil(db: Connection, call_id: int) -> None:
    db.execute("UPDATE calls SET state = 'unusable' WHERE id = ?", (call_id,))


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


def learn(db: Connection, fact: str) -> None:
    db.execute("INSERT OR IGNORE INTO service_facts VALUES (?)", (fact,))
