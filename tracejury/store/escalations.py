"""Judges' answers that stand in the local model's column, in place of its own."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tracejury.domain.results import Answer, Failure, Result
from tracejury.store import results
from tracejury.store.database import Connection, scalar, timestamp
from tracejury.store.results import NOT_BY_STUDENT, Pair
from tracejury.store.summaries import Partition, Target, is_member, membership

_OF_TARGET = "e.dataset_id = ? AND e.scorer_id = ? AND e.version_id = ?"


class Standing(NamedTuple):
    """A result as shown. The other fields are empty unless a judge gave it."""

    value: Answer | Failure
    judge_id: int | None
    briefing: str | None
    cause: str | None


class Tally(NamedTuple):
    """Of one question's current results in a dataset. `checked` were sure on both sides."""

    escalated: int
    checked: int
    disagreed: int
    judge: str | None


def standing(db: Connection, revision_ids: Sequence[int], scorer_id: int) -> dict[Pair, Standing]:
    """A student's answer is not the model's, and is left out."""
    rows = db.execute(
        f"""SELECT x.*, judge_id, e.briefing AS judges_briefing, cause FROM json_each(?) wanted
           CROSS JOIN results x ON x.revision_id = wanted.value AND x.scorer_id = ? AND {NOT_BY_STUDENT}
           LEFT JOIN escalations e ON e.result_id = x.id""",
        (json.dumps(revision_ids), scorer_id),
    )
    return {
        Pair(row["revision_id"], row["version_id"]): Standing(
            results.raw_and_shown(row)[1], row["judge_id"], row["judges_briefing"], row["cause"]
        )
        for row in rows
    }


def save(
    db: Connection, pair: Pair, scorer_id: int, judge_id: int, result: Result, cause: str, agrees: bool | None
) -> None:
    """The answer that it replaces is kept as history."""
    result_id, dataset_id = db.execute(
        "SELECT id, dataset_id FROM results WHERE (revision_id, version_id, scorer_id) = (?, ?, ?)",
        (*pair, scorer_id),
    ).fetchone()
    first_id = _retire_judges(db, result_id) or results.keep_as_history(db, result_id, scorer_id, "first")
    results.save(db, pair, scorer_id, replace(result, briefing=""), timestamp(), replaces=True)
    db.execute(
        "INSERT OR REPLACE INTO escalations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (result_id, dataset_id, scorer_id, *pair[::-1], first_id, judge_id, result.briefing, cause, agrees),
    )


def values(
    db: Connection, revision_ids: Sequence[int], version_id: int, scorer_id: int, *, first: bool
) -> dict[int, Answer | Failure]:
    """By revision, for those that were escalated: the model's own, or the judge's."""
    rows = db.execute(
        f"""SELECT x.* FROM json_each(?) wanted CROSS JOIN escalations e ON e.revision_id = wanted.value
            JOIN results x ON x.id = {"first_id" if first else "result_id"}
            WHERE e.version_id = ? AND e.scorer_id = ?""",
        (json.dumps(revision_ids), version_id, scorer_id),
    )
    return {row["revision_id"]: results.value_of(row) for row in rows}


def take_back(db: Connection, target: Target, limit: int) -> list[int]:
    """Put some of the model's own answers back, and return their revisions. The judge's become history."""
    sql = f"SELECT result_id, revision_id FROM escalations e WHERE {_OF_TARGET} LIMIT ?"
    rows = db.execute(sql, (*target, limit)).fetchall()
    for result_id, _ in rows:
        first_id = _retire_judges(db, result_id)
        db.execute("DELETE FROM escalations WHERE result_id = ?", (result_id,))
        results.restore(db, result_id, int(first_id or 0))
    return [revision_id for _, revision_id in rows]


def exist(db: Connection, target: Target) -> bool:
    return bool(scalar(db, f"SELECT 1 FROM escalations e WHERE {_OF_TARGET}", tuple(target)))


def count(db: Connection, scorer_id: int) -> int:
    return int(scalar(db, "SELECT count(*) FROM escalations WHERE scorer_id = ?", (scorer_id,)))


def tally(db: Connection, target: Target) -> Tally:
    row = db.execute(
        f"""SELECT count(*), count(agrees), count(*) FILTER (WHERE NOT agrees), max(s.name)
            FROM escalations e JOIN results x ON x.id = result_id JOIN scorer_versions s ON s.id = judge_id
            WHERE {_OF_TARGET} AND is_current""",
        tuple(target),
    ).fetchone()
    return Tally(*row)


def by_judge(
    db: Connection,
    dataset_id: int,
    scorer_id: int,
    version_ids: Sequence[int],
    members: Partition | None = None,
) -> dict[str, int]:
    """How many of the current results each judge gave."""
    sql = f"""SELECT s.name, count(*)
              FROM escalations e JOIN results x ON x.id = result_id JOIN scorer_versions s ON s.id = judge_id
              WHERE e.dataset_id = :dataset_id AND e.scorer_id = :scorer_id AND is_current
                  AND e.version_id IN (SELECT value FROM json_each(:versions))
                  AND {is_member("x.revision_id")} GROUP BY s.name"""
    asked = {"dataset_id": dataset_id, "scorer_id": scorer_id, "versions": json.dumps(version_ids)}
    return dict(map(tuple, db.execute(sql, asked | membership(members))))


def cost_of_one(db: Connection, dataset_id: int) -> float | None:
    """What the dataset's escalations have cost, over the answers that stand. None if a price is unknown."""
    cost: float | None = scalar(
        db,
        """SELECT iif(count(cost) = count(*), total(cost), NULL)
               / (SELECT count(*) FROM escalations WHERE dataset_id = :id)
           FROM calls WHERE run_id IN (SELECT id FROM runs WHERE dataset_id = :id AND judge != '')""",
        {"id": dataset_id},
    )
    return cost


def _retire_judges(db: Connection, result_id: int) -> int | None:
    """Keep a judge's answer as history, if it is one. Returns the id of the model's own."""
    sql = "SELECT first_id, judge_id, briefing FROM escalations WHERE result_id = ?"
    if not (row := db.execute(sql, (result_id,)).fetchone()):
        return None
    results.keep_as_history(db, result_id, row["judge_id"], row["briefing"] or "escalated")
    return int(row["first_id"])
