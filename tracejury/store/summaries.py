"""Counts and means over a dataset's current results, as corrected by learning where they are."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tracejury.store.database import Connection, Row, scalar

HISTOGRAM_BINS = 10

_CURRENT = "FROM results WHERE dataset_id = ? AND scorer_id = ? AND version_id = ? AND is_current = 1"
_PRESENT, _SCORE, _CONFIDENCE = (
    f"coalesce(learned_{one}, {one})" for one in ("p_present", "score", "confidence")
)


class MeanRating(NamedTuple):
    score: float | None
    confidence: float | None
    traces: int


class Target(NamedTuple):
    """One question's results in one dataset from one scorer."""

    dataset_id: int
    scorer_id: int
    version_id: int


Within = Sequence[int] | None
"""Some revisions, or with None the whole dataset."""


def _source(target: Target, within: Within) -> tuple[str, tuple[object, ...]]:
    if within is None:
        return _CURRENT, target
    listed = """FROM json_each(?) CROSS JOIN results ON revision_id = value
                WHERE scorer_id = ? AND version_id = ? AND +is_current = 1"""
    return listed, (json.dumps(within), *target[1:])


def has_results(db: Connection, dataset_id: int, scorer_id: int, version_id: int | None = None) -> bool:
    sql = "SELECT 1 FROM results WHERE dataset_id = ? AND scorer_id = ? AND is_current = 1"
    if version_id is None:
        return bool(scalar(db, sql, (dataset_id, scorer_id)))
    return bool(scalar(db, f"{sql} AND version_id = ?", (dataset_id, scorer_id, version_id)))


def verdict_counts(db: Connection, target: Target, within: Within = None) -> Counter[str]:
    source, parameters = _source(target, within)
    sql = f"SELECT status, verdict, learned_verdict, count(*) {source} GROUP BY 1, 2, 3"
    counts = Counter[str]()
    for status, verdict, learned, count in db.execute(sql, parameters):
        counts["failed" if status == "failed" else learned or verdict or "unknown"] += count
    return counts


def presence_histogram(db: Connection, target: Target) -> list[int]:
    """How many results fall in each equal step of the probability of present."""
    step = f"min(CAST({_PRESENT} * {HISTOGRAM_BINS} AS INTEGER), {HISTOGRAM_BINS - 1})"
    counts = dict(db.execute(f"SELECT {step}, count(*) {_CURRENT} GROUP BY 1", target).fetchall())
    return [counts.get(index, 0) for index in range(HISTOGRAM_BINS)]


def mean_rating(db: Connection, target: Target, within: Within = None) -> MeanRating:
    source, parameters = _source(target, within)
    sql = f"SELECT avg({_SCORE}), avg({_CONFIDENCE}), count(score) {source}"
    return MeanRating(*db.execute(sql, parameters).fetchone())


def ratings(db: Connection, target: Target, revision_id: int | None) -> dict[int, tuple[float, float | None]]:
    """Score and confidence by revision, for all that have a score or for one."""
    sql = f"""SELECT revision_id, {_SCORE}, {_CONFIDENCE} {_CURRENT}
              AND score NOT NULL AND revision_id = coalesce(?, revision_id)"""
    return {row[0]: (row[1], row[2]) for row in db.execute(sql, (*target, revision_id))}


def grade_counts(
    db: Connection, dataset_id: int, scorer_id: int, rubric: str, within: Within = None
) -> list[Row]:
    """For each pass state and band: its `traces`, how many are `scored`, and their summed `score`."""
    only = "" if within is None else "AND g.revision_id IN (SELECT value FROM json_each(?))"
    return db.execute(
        f"""SELECT g.passed, g.band, g.metrics, count(*) AS traces,
               count(g.score) AS scored, sum(g.score) AS score
           FROM grades g CROSS JOIN traces t ON t.revision_id = g.revision_id
           WHERE t.dataset_id = ? AND g.scorer_id = ? AND g.rubric = ? {only} GROUP BY 1, 2, 3""",
        (dataset_id, scorer_id, rubric, *([json.dumps(within)] if only else [])),
    ).fetchall()


def presence_sides(db: Connection, target: Target, low: float, high: float) -> tuple[int, list[int], int]:
    """By chance of present: how many are under `low`, the revisions between, and how many reach `high`."""
    sql = f"SELECT count(*) FILTER (WHERE {_PRESENT} < ?), count(*) FILTER (WHERE {_PRESENT} >= ?) {_CURRENT}"
    under, over = db.execute(sql, (low, high, *target)).fetchone()
    sql = f"SELECT revision_id {_CURRENT} AND {_PRESENT} >= ? AND {_PRESENT} < ?"
    return under, [row[0] for row in db.execute(sql, (*target, low, high))], over


def surest(db: Connection, target: Target, verdict: str, limit: int) -> list[int]:
    """The revisions with a verdict, those likeliest to be present first."""
    sql = f"""SELECT revision_id {_CURRENT} AND coalesce(learned_verdict, verdict) = ?
              ORDER BY {_PRESENT} DESC LIMIT ?"""
    return [row[0] for row in db.execute(sql, (*target, verdict, limit))]


def effort(db: Connection, scorer_id: int) -> tuple[float, float] | None:
    """Seconds and cost of a thousand results, over the scorer's runs."""
    sql = """SELECT 1000 * sum(seconds) / sum(answered + failed), 1000 * sum(spent) / sum(answered + failed)
             FROM runs WHERE scorer_id = ? AND seconds > 0"""
    seconds, cost = db.execute(sql, (scorer_id,)).fetchone()
    return None if seconds is None else (seconds, cost)


def sources(db: Connection, version_ids: Sequence[int], within: Sequence[int]) -> list[Row]:
    """Each version and scorer that has answered some of these revisions, the latest to do so first."""
    return db.execute(
        """SELECT version_id, scorer_id, s.name, s.fingerprint, max(model) AS model
           FROM json_each(?) CROSS JOIN results ON revision_id = value
           JOIN scorer_versions s ON s.id = scorer_id
           WHERE +version_id IN (SELECT value FROM json_each(?)) AND +is_current = 1 AND status = 'ok'
           GROUP BY 1, 2 ORDER BY max(created_at) DESC""",
        (json.dumps(within), json.dumps(version_ids)),
    ).fetchall()


def lowest_grades(db: Connection, dataset_id: int, scorer_id: int, rubric: str, limit: int) -> list[int]:
    """Revisions that do not pass, the lowest score first."""
    sql = """SELECT g.revision_id FROM grades g CROSS JOIN traces t ON t.revision_id = g.revision_id
             WHERE dataset_id = ? AND scorer_id = ? AND rubric = ? AND passed = 0 ORDER BY score LIMIT ?"""
    return [row[0] for row in db.execute(sql, (dataset_id, scorer_id, rubric, limit))]
