"""What a run has to do. The list is never stored: it is the pairs in its range that have no answer."""

import json
from collections.abc import Iterator
from contextlib import closing
from heapq import nsmallest
from typing import NamedTuple

from tracejury.store import students, summaries, traces
from tracejury.store.database import Connection, scalar
from tracejury.store.results import IS_OUTDATED, NOT_BY_STUDENT
from tracejury.store.summaries import Partition, Target

LAST = 2**63 - 1


class Workload(NamedTuple):
    """Traces with an id in (after_trace_id, last_trace_id] and a shuffle in (cursor, last_shuffle].

    With a `filter`, they are also among the `members` that it had when the run was planned.
    A student's answer is still missing, unless the workload `keeps_students`.
    """

    dataset_id: int
    scorer_id: int
    version_ids: tuple[int, ...]
    cursor: int = -1
    last_shuffle: int = LAST
    last_trace_id: int = LAST
    after_trace_id: int = 0
    filter: str = ""
    members: Partition | None = None
    keeps_students: bool = False

    @property
    def is_whole(self) -> bool:
        """Whether it is of every trace in the dataset."""
        return self == Workload(*self[:3], keeps_students=self.keeps_students)

    @property
    def unsampled(self) -> "Workload":
        """Of the whole dataset, or of all that its filter met."""
        return Workload(
            *self[:3], filter=self.filter, members=self.members, keeps_students=self.keeps_students
        )

    def sampled(self, share: float) -> "Workload":
        return self._replace(last_shuffle=min(LAST, int(share * LAST)))


class Pending(NamedTuple):
    shuffle: int
    revision_id: int
    version_ids: list[int]


_MISSING = f"""FROM json_each(:versions) v WHERE NOT EXISTS (
    SELECT 1 FROM results x WHERE x.revision_id = t.revision_id AND x.version_id = v.value
        AND x.scorer_id = :scorer_id AND x.status != 'failed' AND NOT ({IS_OUTDATED})
        AND (:keeps_students OR {NOT_BY_STUDENT}))"""
_IN_RANGE = f"""t.shuffle > :cursor AND t.shuffle <= :last_shuffle
    AND t.id > :after_trace_id AND t.id <= :last_trace_id AND {summaries.is_member("t.revision_id")}"""
_IN_WORKLOAD = f"FROM traces t INDEXED BY traces_shuffled WHERE t.dataset_id = :dataset_id AND {_IN_RANGE}"


def bindings(workload: Workload) -> dict[str, object]:
    versions = {"versions": json.dumps(workload.version_ids)}
    return workload._asdict() | versions | summaries.membership(workload.members)


def pending(db: Connection, workload: Workload, limit: int) -> Iterator[Pending]:
    """The next traces that lack an answer, in random order, each with the questions it lacks."""
    rows = db.execute(
        f"""SELECT t.shuffle, t.revision_id, (SELECT json_group_array(v.value) {_MISSING}) AS missing
            {_IN_WORKLOAD} AND missing != '[]' ORDER BY t.shuffle LIMIT :limit""",
        bindings(workload) | {"limit": limit},
    ).fetchall()
    return (Pending(shuffle, revision_id, json.loads(missing)) for shuffle, revision_id, missing in rows)


def in_range(db: Connection, workload: Workload, limit: int) -> list[tuple[int, int]]:
    """The shuffle and the revision of its next traces, answered or not."""
    sql = f"SELECT t.shuffle, t.revision_id {_IN_WORKLOAD} ORDER BY t.shuffle LIMIT :limit"
    return [(row[0], row[1]) for row in db.execute(sql, bindings(workload) | {"limit": limit})]


def revisions_in_range(db: Connection, workload: Workload) -> list[int]:
    """Of all its traces, in their random order."""
    sql = f"SELECT t.revision_id {_IN_WORKLOAD} ORDER BY t.shuffle"
    return [row[0] for row in db.execute(sql, bindings(workload))]


def count_in_range(db: Connection, workload: Workload) -> int:
    return int(scalar(db, f"SELECT count(*) {_IN_WORKLOAD}", bindings(workload)))


def count_outdated(db: Connection, target: Target, members: Partition | None = None) -> int:
    """A judge's answers that were given under other guidance or examples."""
    sql = f"""SELECT count(*) FROM results x INDEXED BY briefed_results
              WHERE dataset_id = :dataset_id AND scorer_id = :scorer_id AND version_id = :version_id
                  AND is_current = 1 AND {IS_OUTDATED} AND {summaries.is_member("revision_id")}"""
    return int(scalar(db, sql, target._asdict() | summaries.membership(members)))


def count_pending(db: Connection, workload: Workload) -> tuple[int, int]:
    """How many traces lack an answer, and how many pairs."""
    gaps = _gaps(db, workload)
    if gaps and workload.members and workload == workload.unsampled:
        size = count_in_range(db, workload)
        left = {version: size - _count_done(db, workload, version) for version in gaps}
        gaps = {version: count for version, count in left.items() if count}
        if len(gaps) < 2 or size in gaps.values():
            return max(gaps.values(), default=0), sum(gaps.values())
    if not workload.is_whole:
        trace_count, pairs = db.execute(
            f"""WITH gaps AS MATERIALIZED (SELECT (SELECT count(*) {_MISSING}) AS missing {_IN_WORKLOAD})
                SELECT count(*), coalesce(sum(missing), 0) FROM gaps WHERE missing""",
            bindings(workload._replace(version_ids=tuple(gaps))),
        ).fetchone()
        return trace_count, pairs
    total, widest, pairs = (
        traces.count(db, workload.dataset_id),
        max(gaps.values(), default=0),
        sum(gaps.values()),
    )
    if len(gaps) < 2 or widest == total:
        return widest, pairs
    parameters = bindings(workload._replace(version_ids=tuple(gaps)))
    if widest > total / 2:  # After a sample, it is the finished traces that are few.
        sql = f"""SELECT count(*) FROM counted_results t WHERE dataset_id = :dataset_id AND is_current = 1
                  AND scorer_id = :scorer_id AND version_id = :fewest AND NOT EXISTS (SELECT 1 {_MISSING})"""
        return total - scalar(db, sql, parameters | {"fewest": max(gaps, key=gaps.__getitem__)}), pairs
    return sum(1 for _ in _newest_gaps(db, parameters, pairs)), pairs


def examples(db: Connection, workload: Workload, limit: int) -> Iterator[Pending]:
    """Some pending traces, to estimate from. Where few are left, it finds them sooner than `pending`."""
    gaps = _gaps(db, workload)
    workload, pairs = workload._replace(version_ids=tuple(gaps)), sum(gaps.values())
    if not workload.is_whole or max(gaps.values(), default=0) > traces.count(db, workload.dataset_id) / 20:
        return pending(db, workload, limit)
    return iter(nsmallest(limit, _newest_gaps(db, bindings(workload), pairs)))


def failed_revisions(db: Connection, workload: Workload) -> Iterator[Pending]:
    """The pending traces that have a stored failure."""
    rows = db.execute(
        f"""SELECT t.shuffle, t.revision_id, (SELECT json_group_array(v.value) {_MISSING})
            FROM (SELECT DISTINCT revision_id AS id FROM counted_results
                  WHERE dataset_id = :dataset_id AND scorer_id = :scorer_id AND is_current = 1
                      AND version_id IN (SELECT value FROM json_each(:versions)) AND shown = 'failed')
            CROSS JOIN revisions r USING (id) CROSS JOIN traces t ON t.id = r.trace_id WHERE {_IN_RANGE}""",
        bindings(workload),
    ).fetchall()
    return (Pending(shuffle, revision_id, json.loads(missing)) for shuffle, revision_id, missing in rows)


def _gaps(db: Connection, workload: Workload) -> dict[int, int]:
    """By version, where there are any: how many of the whole dataset's traces lack an answer."""
    total = traces.count(db, workload.dataset_id)
    tallies = {one: summaries.tallies(db, Target(*workload[:2], one))[0] for one in workload.version_ids}
    done = {
        version: tally.answered
        + tally.counts["declined"]
        - _count_replaceable(db, workload._replace(members=None), version)
        for version, tally in tallies.items()
    }
    return {version: total - count for version, count in done.items() if count < total}


def _count_done(db: Connection, workload: Workload, version_id: int) -> int:
    """Among a filter's members. Reading the results' index is far quicker than looking each trace up."""
    target = Target(*workload[:2], version_id)
    sql = f"""SELECT count(*) FROM counted_results WHERE dataset_id = :dataset_id AND scorer_id = :scorer_id
              AND version_id = :version_id AND is_current = 1 AND shown != 'failed'
              AND {summaries.is_member("revision_id")}"""
    answered = scalar(db, sql, target._asdict() | summaries.membership(workload.members))
    return int(answered) - _count_replaceable(db, workload, version_id)


def _count_replaceable(db: Connection, workload: Workload, version_id: int) -> int:
    """Results that stand, but that the workload would ask for again."""
    target = Target(*workload[:2], version_id)
    count = count_outdated(db, target, workload.members)
    if not workload.keeps_students:
        count += sum(students.counts(db, target, workload.members).values())
    return count


def _newest_gaps(db: Connection, parameters: dict[str, object], pairs: int) -> Iterator[Pending]:
    """Stops once all the pairs are found: a scored dataset's gaps are mostly its newest traces."""
    sql = f"""SELECT t.shuffle, t.revision_id, (SELECT json_group_array(v.value) {_MISSING}) AS missing
              FROM traces t WHERE dataset_id = :dataset_id ORDER BY t.id DESC"""
    with closing(db.execute(sql, parameters)) as rows:
        while pairs > 0 and (row := rows.fetchone()):
            if row["missing"] != "[]":
                found = Pending(row["shuffle"], row["revision_id"], json.loads(row["missing"]))
                pairs -= len(found.version_ids)
                yield found


def shuffle_of(db: Connection, dataset_id: int, trace_name: str) -> int:
    return int(
        scalar(db, "SELECT shuffle FROM traces WHERE dataset_id = ? AND name = ?", (dataset_id, trace_name))
    )
