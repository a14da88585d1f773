"""Counts and means over a dataset's current results, for the overview."""

from collections import Counter
from typing import NamedTuple

from tracejury.store.database import Connection, Row

HISTOGRAM_BINS = 10

_CURRENT = "FROM results WHERE dataset_id = ? AND scorer_id = ? AND version_id = ? AND is_current = 1"


class MeanRating(NamedTuple):
    score: float | None
    confidence: float | None
    traces: int


class Target(NamedTuple):
    """One question's results in one dataset from one scorer."""

    dataset_id: int
    scorer_id: int
    version_id: int


def verdict_counts(db: Connection, target: Target) -> Counter[str]:
    rows = db.execute(f"SELECT status, verdict, count(*) {_CURRENT} GROUP BY status, verdict", target)
    return Counter(
        {"failed" if status == "failed" else verdict or "unknown": n for status, verdict, n in rows}
    )


def presence_histogram(db: Connection, target: Target) -> list[int]:
    """How many results fall in each equal step of the probability of present."""
    step = f"min(CAST(p_present * {HISTOGRAM_BINS} AS INTEGER), {HISTOGRAM_BINS - 1})"
    counts = dict(db.execute(f"SELECT {step}, count(*) {_CURRENT} GROUP BY 1", target).fetchall())
    return [counts.get(index, 0) for index in range(HISTOGRAM_BINS)]


def mean_rating(db: Connection, target: Target) -> MeanRating:
    sql = f"SELECT avg(score), avg(confidence), count(score) {_CURRENT}"
    return MeanRating(*db.execute(sql, target).fetchone())


def ratings(db: Connection, target: Target, revision_id: int | None) -> dict[int, tuple[float, float | None]]:
    """Score and confidence by revision, for all that have a score or for one."""
    sql = f"""SELECT revision_id, score, confidence {_CURRENT}
              AND score NOT NULL AND revision_id = coalesce(?, revision_id)"""
    return {row[0]: (row[1], row[2]) for row in db.execute(sql, (*target, revision_id))}


def grade_counts(db: Connection, dataset_id: int, scorer_id: int, rubric: str) -> list[Row]:
    """For each pass state and band: its `traces`, how many are `scored`, and their summed `score`."""
    return db.execute(
        """SELECT g.passed, g.band, g.metrics, count(*) AS traces,
               count(g.score) AS scored, sum(g.score) AS score
           FROM grades g CROSS JOIN traces t ON t.revision_id = g.revision_id
           WHERE t.dataset_id = ? AND g.scorer_id = ? AND g.rubric = ? GROUP BY 1, 2, 3""",
        (dataset_id, scorer_id, rubric),
    ).fetchall()
