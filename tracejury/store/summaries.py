"""Counts and means over a dataset's current results and grades, as corrected by learning where they are."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic_core import from_json

from tracejury.store.database import Connection, Row, scalar

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

HISTOGRAM_BINS = 10

_TARGET = "dataset_id = :dataset_id AND scorer_id = :scorer_id AND version_id = :version_id"
_CURRENT = f"FROM results WHERE {_TARGET} AND is_current = 1"
_PRESENT, _SCORE, _CONFIDENCE = (
    f"coalesce(learned_{one}, {one})" for one in ("p_present", "score", "confidence")
)
_UNITS = 1e9  # The counts' sums are in billionths.


class MeanRating(NamedTuple):
    score: float | None
    confidence: float | None
    traces: int


class Target(NamedTuple):
    """One question's results in one dataset from one scorer."""

    dataset_id: int
    scorer_id: int
    version_id: int


class Partition(NamedTuple):
    """A byte for each revision id from `first` on: the number of its slice, or 0 for none."""

    first: int
    codes: bytes

    def slices_of(self, revision_ids: "ArrayLike") -> "NDArray[np.uint8]":
        """A revision that is newer than the partition is in none."""
        import numpy as np

        codes = np.frombuffer(self.codes + bytes(1), np.uint8)
        return np.asarray(codes.take(np.asarray(revision_ids, dtype=int) - self.first, mode="clip"))


@dataclass
class Tally:
    """Of results, or of grades. Only grades have `bands`, and `violations` of a safety rubric's metrics."""

    counts: Counter[str] = field(default_factory=Counter)
    bands: Counter[str] = field(default_factory=Counter)
    violations: Counter[str] = field(default_factory=Counter)
    sums: Counter[str] = field(default_factory=Counter)

    @property
    def answered(self) -> int:
        return self.counts.total() - self.counts["failed"]

    @property
    def mean(self) -> MeanRating:
        def mean(total: str, count: str) -> float | None:
            return self.sums[total] / self.sums[count] / _UNITS if self.sums[count] else None

        return MeanRating(
            mean("score_sum", "scored"), mean("confidence_sum", "with_confidence"), self.sums["scored"]
        )


def tallies(db: Connection, target: Target, partition: Partition | None = None) -> dict[int, Tally]:
    """By the number of the slice. With no partition, the whole dataset is number 0."""
    sums = ("scored", "score_sum", "with_confidence", "confidence_sum")
    found = defaultdict[int, Tally](Tally)
    for number, group in _groups(db, "result", _TARGET, target._asdict(), ["shown"], sums, partition):
        _add(found[number], group, sums)
    return found


def grade_tallies(
    db: Connection, dataset_id: int, scorer_id: int, rubric: str, partition: Partition | None = None
) -> dict[int, Tally]:
    condition = "dataset_id = :dataset_id AND scorer_id = :scorer_id AND rubric = :rubric"
    chosen = {"dataset_id": dataset_id, "scorer_id": scorer_id, "rubric": rubric}
    sums, found = ("scored", "score_sum"), defaultdict[int, Tally](Tally)
    for number, group in _groups(
        db, "grade", condition, chosen, ["shown", "band", "metrics"], sums, partition
    ):
        tally, size = found[number], group["size"]
        _add(tally, group, sums)
        tally.bands[group["band"]] += size
        tally.violations.update({name: size for name, one in json.loads(group["metrics"]).items() if one})
    return found


def _groups(
    db: Connection,
    noun: str,
    condition: str,
    parameters: dict[str, object],
    keys: Sequence[str],
    sums: Sequence[str],
    partition: Partition | None,
) -> Iterator[tuple[int, dict[str, Any]]]:
    """(slice, group). The whole dataset is read from the stored counts, and slices from what those count."""
    grouped, summed = ", ".join(keys), ", ".join(f"sum({one}) AS {one}" for one in ("size", *sums))
    sql = f"SELECT {grouped}, {summed} FROM {noun}_counts WHERE size AND {condition} GROUP BY {grouped}"
    whole = db.execute(sql, parameters).fetchall()
    if partition is None:
        yield from ((0, dict(row)) for row in whole)
        return
    import numpy as np

    # Grouping by slice would make SQLite sort, which takes five times as long as handing over lists.
    used = [name for name in sums if any(row[name] for row in whole)]
    lists = ", ".join(f"json_group_array({one}) AS {one}" for one in ("revision_id", *used))
    sql = f"""SELECT {grouped}, {lists} FROM counted_{noun}s
              WHERE is_current = 1 AND {condition} GROUP BY {grouped}"""
    for row in db.execute(sql, parameters).fetchall():
        slices = partition.slices_of(from_json(row["revision_id"]))
        totals = {name: np.bincount(slices, from_json(row[name])) for name in used} | {
            "size": np.bincount(slices)
        }
        for number in np.flatnonzero(totals["size"]).tolist():
            yield (
                number,
                {key: row[key] for key in keys} | {name: int(one[number]) for name, one in totals.items()},
            )


def _add(tally: Tally, group: dict[str, Any], sums: Sequence[str]) -> None:
    tally.counts[group["shown"]] += group["size"]
    tally.sums.update({name: group.get(name, 0) for name in sums})


def has_results(db: Connection, dataset_id: int, scorer_id: int, version_id: int | None = None) -> bool:
    sql = """SELECT 1 FROM result_counts
             WHERE dataset_id = ? AND scorer_id = ? AND version_id = coalesce(?, version_id) AND size"""
    return bool(scalar(db, sql, (dataset_id, scorer_id, version_id)))


def presence_histogram(db: Connection, target: Target) -> list[int]:
    """How many results fall in each equal step of the probability of present."""
    sql = f"SELECT step, sum(size) FROM result_counts WHERE {_TARGET} GROUP BY 1"
    counts = dict(db.execute(sql, target._asdict()).fetchall())
    return [counts.get(index, 0) for index in range(HISTOGRAM_BINS)]


def ratings(db: Connection, target: Target, revision_id: int | None) -> dict[int, tuple[float, float | None]]:
    """Score and confidence by revision, for all that have a score or for one."""
    only = "" if revision_id is None else "AND revision_id = :revision_id"
    sql = f"SELECT revision_id, {_SCORE}, {_CONFIDENCE} {_CURRENT} AND score NOT NULL {only}"
    rows = db.execute(sql, target._asdict() | {"revision_id": revision_id})
    return {row[0]: (row[1], row[2]) for row in rows}


def presence_sides(db: Connection, target: Target, low: float, high: float) -> tuple[int, list[int], int]:
    """By chance of present: how many are under `low`, the revisions between, and how many reach `high`."""
    under, between, over = db.execute(
        f"""SELECT count(*) FILTER (WHERE {_PRESENT} < :low),
               json_group_array(revision_id) FILTER (WHERE {_PRESENT} >= :low AND {_PRESENT} < :high),
               count(*) FILTER (WHERE {_PRESENT} >= :high) {_CURRENT}""",
        target._asdict() | {"low": low, "high": high},
    ).fetchone()
    return under, json.loads(between), over


def surest(db: Connection, target: Target, verdict: str, limit: int) -> list[int]:
    """The revisions with a verdict, those likeliest to be present first."""
    sql = f"""SELECT revision_id {_CURRENT} AND coalesce(learned_verdict, verdict) = :verdict
              ORDER BY {_PRESENT} DESC LIMIT :limit"""
    return [row[0] for row in db.execute(sql, target._asdict() | {"verdict": verdict, "limit": limit})]


def effort(db: Connection, scorer_id: int) -> tuple[float, float] | None:
    """Seconds and cost of a thousand results, over the scorer's runs."""
    sql = """SELECT 1000 * sum(seconds) / sum(answered + failed), 1000 * sum(spent) / sum(answered + failed)
             FROM runs WHERE scorer_id = ? AND seconds > 0"""
    seconds, cost = db.execute(sql, (scorer_id,)).fetchone()
    return None if seconds is None else (seconds, cost)


def sources(
    db: Connection, dataset_id: int, version_ids: Sequence[int], partition: Partition
) -> dict[int, list[Row]]:
    """By slice: each version and scorer that has answered some of it, with its newest trace's model and time.

    The latest comes first.
    """
    answered = db.execute(
        """SELECT scorer_id, version_id, json_group_array(revision_id) FROM counted_results
           WHERE dataset_id = ? AND is_current = 1 AND shown != 'failed'
               AND scorer_id IN (SELECT id FROM scorer_versions)
               AND version_id IN (SELECT value FROM json_each(?)) GROUP BY 1, 2""",
        (dataset_id, json.dumps(version_ids)),
    )
    sql = """SELECT version_id, scorer_id, s.name, model, created_at FROM results x
             JOIN scorer_versions s ON s.id = scorer_id
             WHERE (revision_id, scorer_id, version_id) = (?, ?, ?)"""
    found = defaultdict[int, list[Row]](list)
    for *source, listed in answered.fetchall():
        revision_ids = sorted(from_json(listed))
        for number, newest in dict(
            zip(partition.slices_of(revision_ids).tolist(), revision_ids, strict=True)
        ).items():
            found[number].append(db.execute(sql, (newest, *source)).fetchone())
    for rows in found.values():
        rows.sort(key=lambda row: row["created_at"], reverse=True)
    return found


def lowest_grades(db: Connection, dataset_id: int, scorer_id: int, rubric: str, limit: int) -> list[int]:
    """Revisions that do not pass, the lowest score first."""
    sql = """SELECT revision_id FROM grades WHERE dataset_id = ? AND scorer_id = ? AND rubric = ?
             AND is_current = 1 AND passed = 0 ORDER BY score, revision_id LIMIT ?"""
    return [row[0] for row in db.execute(sql, (dataset_id, scorer_id, rubric, limit))]
