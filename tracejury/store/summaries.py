"""Counts and means over a dataset's current results and grades, as corrected by learning where they are."""

import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from pydantic_core import from_json

from tracejury.domain.results import Answer
from tracejury.store import traces
from tracejury.store.database import Connection, Row, scalar
from tracejury.store.results import NOT_BY_STUDENT, raw_and_shown

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

HISTOGRAM_BINS = 10
UNANSWERED = ("failed", "declined", "unscored")
INSIDE, OUTSIDE = 1, 2  # The slices that a filter makes.

_TARGET = "dataset_id = :dataset_id AND scorer_id = :scorer_id AND version_id = :version_id"
_CURRENT = f"FROM results WHERE {_TARGET} AND is_current = 1"
_SHOWN = "iif(status = 'ok', coalesce(learned_verdict, verdict, 'unknown'), status)"  # As the index has it.
_SCORE, _CONFIDENCE = "coalesce(learned_score, score)", "coalesce(learned_confidence, confidence)"
_UNITS = 1e9  # The counts' sums are in billionths.
_GRADED = {
    "passed": "passed = 1 AND status = 'ok'",
    "not_passed": "passed = 0 AND status = 'ok'",
    "undecided": "passed IS NULL AND status = 'ok'",
    "failed": "status = 'failed'",
    "unscored": "status = 'incomplete'",
}
_GRADE_COLUMNS = {
    "revision_id": "revision_id",
    "scored": "score NOT NULL",
    "score_sum": "CAST(coalesce(score, 0) * 1e9 + 0.5 AS INTEGER)",
}


class MeanRating(NamedTuple):
    score: float | None
    confidence: float | None
    traces: int


class Target(NamedTuple):
    """One question's results in one dataset from one scorer."""

    dataset_id: int
    scorer_id: int
    version_id: int


class Graded(NamedTuple):
    """One rubric's grades in one dataset from one scorer."""

    dataset_id: int
    scorer_id: int
    rubric: str


class Partition(NamedTuple):
    """A byte for each revision id from `first` on: the number of its slice, or 0 for none."""

    first: int
    codes: bytes

    @classmethod
    def of(cls, slices: Mapping[int, "NDArray[np.int64]"]) -> "Partition":
        """From each slice's revisions. A revision that is in several goes to the last."""
        import numpy as np

        filled = [revision_ids for revision_ids in slices.values() if revision_ids.size]
        first = min((int(revision_ids.min()) for revision_ids in filled), default=1) - 1
        last = max((int(revision_ids.max()) for revision_ids in filled), default=first)
        codes = np.zeros(last - first + 1, np.uint8)
        for number, revision_ids in slices.items():
            codes[revision_ids - first] = number
        return cls(first, codes.tobytes())

    @classmethod
    def unpacked(cls, packed: bytes) -> "Partition":
        return cls(int.from_bytes(packed[:8], "little"), zlib.decompress(packed[8:]))

    def packed(self) -> bytes:
        return self.first.to_bytes(8, "little") + zlib.compress(self.codes, 1)

    def slices_of(self, revision_ids: "ArrayLike") -> "NDArray[np.uint8]":
        """A revision that is newer than the partition is in none."""
        import numpy as np

        codes = np.frombuffer(self.codes + bytes(1), np.uint8)
        return np.asarray(codes.take(np.asarray(revision_ids, dtype=int) - self.first, mode="clip"))


def is_member(revision_id: str) -> str:
    """SQL that tests a column against `membership`'s parameters."""
    return f"""(:codes IS NULL
        OR {revision_id} >= :first AND substr(:codes, {revision_id} - :first + 1, 1) = x'{INSIDE:02x}')"""


def membership(members: Partition | None) -> dict[str, object]:
    """With none, every revision is a member."""
    return members._asdict() if members else {"first": 0, "codes": None}


@dataclass
class Tally:
    """Of results, or of grades. Only grades have `bands`, and `violations` of a safety rubric's metrics.

    Only results have `raw`, the counts before learning `corrected` some of them.
    """

    counts: Counter[str] = field(default_factory=Counter)
    raw: Counter[str] = field(default_factory=Counter)
    corrected: int = 0
    bands: Counter[str] = field(default_factory=Counter)
    violations: Counter[str] = field(default_factory=Counter)
    sums: Counter[str] = field(default_factory=Counter)

    @property
    def answered(self) -> int:
        return self.counts.total() - sum(self.counts[reason] for reason in UNANSWERED)

    @property
    def mean(self) -> MeanRating:
        def mean(total: str, count: str) -> float | None:
            return self.sums[total] / self.sums[count] / _UNITS if self.sums[count] else None

        return MeanRating(
            mean("score_sum", "scored"), mean("confidence_sum", "with_confidence"), self.sums["scored"]
        )


def tallies(db: Connection, scope: Target | Graded) -> dict[int, Tally]:
    """From the stored counts. The whole dataset is slice number 0."""
    keys, sums = ["shown", "band", "metrics"] if isinstance(scope, Graded) else ["shown", "raw"], _sums(scope)
    found = defaultdict[int, Tally](Tally)
    for group in _stored_groups(db, scope, keys, sums):
        tally = found[0]
        _add(tally, dict(group), sums)
        if isinstance(scope, Graded):
            tally.bands[group["band"]] += group["size"]
            tally.violations.update(
                {name: group["size"] for name, is_so in json.loads(group["metrics"]).items() if is_so}
            )
    return found


def sliced_tallies(
    db: Connection, scope: Target | Graded, partition: Partition, sizes: Mapping[int, int], *, means: bool
) -> dict[int, Tally]:
    """By the number of the slice, without bands or violations. `sizes` has each one's count of traces.

    Grouping by slice would make SQLite sort, which takes five times as long as handing over lists.
    """
    import numpy as np

    keys, sums = ["shown"] if isinstance(scope, Graded) else ["shown", "raw"], _sums(scope) if means else []
    groups = sorted(_stored_groups(db, scope, keys, sums), key=lambda group: -group["size"])
    used = [name for name in sums if any(group[name] for group in groups)]
    # If every trace has a result, the largest group need not be read: it is what the others leave.
    is_complete = sum(group["size"] for group in groups) == traces.count(db, scope.dataset_id)
    implied = groups[0] if groups and is_complete and not used else None
    found, left = defaultdict[int, Tally](Tally), Counter(sizes)
    for row in _listed_groups(db, scope, groups, implied, used):
        slices = partition.slices_of(_numbers(row["revision_id"]))
        totals = {name: np.bincount(slices, _numbers(row[name])) for name in used}
        totals["size"] = np.bincount(slices)
        for number in np.flatnonzero(totals["size"]).tolist():
            amounts = {name: int(total[number]) for name, total in totals.items()}
            _add(found[number], {key: row[key] for key in keys} | amounts, used)
            left[number] -= amounts["size"]
    for number, size in (+left).items() if implied else ():
        _add(found[number], dict(cast(Row, implied)) | {"size": size}, [])
    return found


def shown(db: Connection, scope: Target | Graded, revision_ids: Sequence[int]) -> dict[int, str]:
    """The part that each of these revisions is counted in, if it has a result or a grade."""
    noun, condition = _rows_of(scope)
    sql = f"""SELECT revision_id, shown FROM json_each(:ids) wanted CROSS JOIN counted_{noun}s
              ON revision_id = wanted.value WHERE {condition}"""
    return dict(db.execute(sql, scope._asdict() | {"ids": json.dumps(revision_ids)}).fetchall())


def by_shown(db: Connection, scope: Target | Graded) -> dict[str, list[int]]:
    """The current revisions in each part, but for those with no result or grade."""
    noun, condition = _rows_of(scope)
    sql = f"""SELECT shown, json_group_array(revision_id) FROM counted_{noun}s
              WHERE is_current = 1 AND {condition} GROUP BY shown"""
    return {part: from_json(listed) for part, listed in db.execute(sql, scope._asdict())}


def scores(db: Connection, scope: Target | Graded) -> tuple[list[int], list[float]]:
    """The current revisions that have a score, and their scores."""
    noun, condition = _rows_of(scope)
    sql = f"""SELECT json_group_array(revision_id), json_group_array(score_sum) FROM counted_{noun}s
              WHERE is_current = 1 AND scored AND {condition}"""
    revision_ids, sums = map(from_json, db.execute(sql, scope._asdict()).fetchone())
    return revision_ids, [total / _UNITS for total in sums]


def _rows_of(scope: Target | Graded) -> tuple[str, str]:
    condition = " AND ".join(f"{name} = :{name}" for name in scope._fields)
    return "grade" if isinstance(scope, Graded) else "result", condition


def _sums(scope: Target | Graded) -> list[str]:
    return ["scored", "score_sum", *["with_confidence", "confidence_sum"] * isinstance(scope, Target)]


def _add(tally: Tally, group: Mapping[str, Any], sums: Sequence[str]) -> None:
    tally.counts[group["shown"]] += group["size"]
    tally.sums.update({name: group[name] for name in sums})
    if "raw" in group:
        tally.raw[group["raw"] or group["shown"]] += group["size"]
        tally.corrected += group["size"] * (bool(group["raw"]) and group["shown"] != "declined")


def _stored_groups(
    db: Connection, scope: Target | Graded, keys: Sequence[str], sums: Sequence[str]
) -> list[Row]:
    (noun, condition), grouped = _rows_of(scope), ", ".join(keys)
    summed = ", ".join(f"sum({name}) AS {name}" for name in ("size", *sums))
    sql = f"SELECT {grouped}, {summed} FROM {noun}_counts WHERE size AND {condition} GROUP BY {grouped}"
    return db.execute(sql, scope._asdict()).fetchall()


def _listed_groups(
    db: Connection, scope: Target | Graded, groups: Sequence[Row], skipped: Row | None, sums: Sequence[str]
) -> Iterator[Row]:
    """Each of the stored groups, which come the largest first, with lists of its revisions and their sums."""
    condition = f"is_current = 1 AND {_rows_of(scope)[1]}"
    if isinstance(scope, Graded):  # Their view's `shown` is in no index.
        lists = ", ".join(
            f"group_concat({_GRADE_COLUMNS[name]}) AS {name}" for name in ("revision_id", *sums)
        )
        for group in (group for group in groups if group is not skipped):
            sql = (
                f"SELECT :shown AS shown, {lists} FROM grades WHERE {condition} AND {_GRADED[group['shown']]}"
            )
            yield db.execute(sql, scope._asdict() | {"shown": group["shown"]}).fetchone()
        return
    lists = ", ".join(f"group_concat({name}) AS {name}" for name in ("revision_id", *sums))
    source = f"FROM counted_results WHERE {condition} AND shown = :shown"
    for part in dict.fromkeys(group["shown"] for group in groups):
        largest, *others = (group for group in groups if group["shown"] == part)
        asked = scope._asdict() | {"shown": part, "raw": largest["raw"]}
        if largest is not skipped:
            sql = f"SELECT :shown AS shown, :raw AS raw, {lists} {source} {'AND raw = :raw' * bool(others)}"
            yield db.execute(sql, asked).fetchone()
        if others:  # Only the few that learning has moved are sorted.
            yield from db.execute(f"SELECT shown, raw, {lists} {source} AND raw != :raw GROUP BY raw", asked)


def _numbers(listed: str | None) -> "NDArray[np.int64]":
    import numpy as np

    return np.fromstring(listed or "", np.int64, sep=",")


def has_results(db: Connection, dataset_id: int, scorer_id: int, version_id: int | None = None) -> bool:
    sql = """SELECT 1 FROM result_counts
             WHERE dataset_id = ? AND scorer_id = ? AND version_id = coalesce(?, version_id) AND size"""
    return bool(scalar(db, sql, (dataset_id, scorer_id, version_id)))


def answers_by_scorer(db: Connection, dataset_id: int, version_ids: Sequence[int]) -> dict[int, int]:
    sql = """SELECT scorer_id, sum(size) FROM result_counts
             WHERE dataset_id = ? AND scorer_id IN (SELECT id FROM scorer_versions) AND shown != 'failed'
                 AND version_id IN (SELECT value FROM json_each(?)) AND size GROUP BY 1"""
    return dict(db.execute(sql, (dataset_id, json.dumps(version_ids))).fetchall())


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
        f"""SELECT count(*) FILTER (WHERE {_SCORE} < :low),
               json_group_array(revision_id) FILTER (WHERE {_SCORE} >= :low AND {_SCORE} < :high),
               count(*) FILTER (WHERE {_SCORE} >= :high) {_CURRENT}""",
        target._asdict() | {"low": low, "high": high},
    ).fetchone()
    return under, json.loads(between), over


def surest(
    db: Connection, target: Target, verdict: str, limit: int, members: Partition | None = None
) -> list[int]:
    """The revisions with a verdict, the surest first."""
    sql = f"""SELECT revision_id {_CURRENT} AND coalesce(learned_verdict, verdict) = :verdict
              AND {is_member("revision_id")} ORDER BY {_SCORE} DESC, {_CONFIDENCE} DESC LIMIT :limit"""
    asked = target._asdict() | membership(members) | {"verdict": verdict, "limit": limit}
    return [row[0] for row in db.execute(sql, asked)]


def highest(db: Connection, target: Target, verdict: str, most: float) -> Generator[tuple[int, Answer]]:
    """Revisions with a verdict of the scorer's own, and their answers as shown, from `most` downwards."""
    sql = f"""SELECT id {_CURRENT} AND {_SHOWN} = :verdict AND coalesce({_SCORE}, 0) <= :most
              AND {NOT_BY_STUDENT} ORDER BY {_SCORE} DESC, revision_id"""
    for (result_id,) in db.execute(sql, target._asdict() | {"verdict": verdict, "most": most}):
        row = db.execute("SELECT * FROM results WHERE id = ?", (result_id,)).fetchone()
        yield row["revision_id"], cast(Answer, raw_and_shown(row)[1])


def effort(db: Connection, scorer_id: int) -> tuple[float, float] | None:
    """Seconds and cost of a thousand of the scorer's own answers, over its runs."""
    sql = """SELECT 1000 * sum(seconds) / sum(judged), 1000 * sum(spent) / sum(judged)
             FROM runs WHERE scorer_id = ? AND seconds > 0 AND judge = ''"""
    seconds, cost = db.execute(sql, (scorer_id,)).fetchone()
    return None if seconds is None else (seconds, cost)


def sources(
    db: Connection, dataset_id: int, version_ids: Sequence[int], partition: Partition
) -> dict[int, list[Row]]:
    """By slice: each version and scorer that has answered some of it, with its newest trace's model and time.

    The latest comes first.
    """
    import numpy as np

    answered = db.execute(
        """SELECT scorer_id, version_id, group_concat(revision_id) FROM counted_results
           WHERE dataset_id = ? AND is_current = 1 AND shown NOT IN ('failed', 'declined')
               AND scorer_id IN (SELECT id FROM scorer_versions)
               AND version_id IN (SELECT value FROM json_each(?)) GROUP BY 1, 2""",
        (dataset_id, json.dumps(version_ids)),
    )
    sql = """SELECT version_id, scorer_id, s.name, model, created_at FROM results x
             JOIN scorer_versions s ON s.id = scorer_id
             WHERE (revision_id, scorer_id, version_id) = (?, ?, ?)"""
    found = defaultdict[int, list[Row]](list)
    for *source, listed in answered.fetchall():
        revision_ids, newest = _numbers(listed), np.zeros(256, np.int64)
        np.maximum.at(newest, partition.slices_of(revision_ids), revision_ids)
        for number in np.flatnonzero(newest).tolist():
            found[number].append(db.execute(sql, (int(newest[number]), *source)).fetchone())
    for rows in found.values():
        rows.sort(key=lambda row: row["created_at"], reverse=True)
    return found


def lowest_grades(db: Connection, scope: Graded, limit: int, members: Partition | None = None) -> list[int]:
    """Revisions that do not pass, the lowest score first."""
    sql = f"""SELECT revision_id FROM grades WHERE {_rows_of(scope)[1]} AND is_current = 1 AND passed = 0
              AND status = 'ok' AND {is_member("revision_id")} ORDER BY score, revision_id LIMIT :limit"""
    return [row[0] for row in db.execute(sql, scope._asdict() | membership(members) | {"limit": limit})]
