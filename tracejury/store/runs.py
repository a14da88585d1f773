"""Runs: their state, their progress, and which traces their filters chose."""

import json
import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

from tracejury.domain.errors import UnknownError
from tracejury.domain.promises import Promise
from tracejury.store import students
from tracejury.store.database import Connection, Row, scalar, timestamp
from tracejury.store.results import Pair
from tracejury.store.summaries import Partition, Target
from tracejury.store.workloads import LAST, Workload, bindings


@dataclass(frozen=True)
class Run:
    """A fast run has a `promise`. Its `pairs` and `answered` are the teacher's, and its `stage` is reading,
    teaching or answering while it has students at work.
    """

    id: int
    dataset: str
    scorer: str
    workload: Workload
    state: str
    message: str
    urgent: bool
    pairs: int
    answered: int
    failed: int
    estimated_seconds: float
    seconds: float
    budget: float | None
    spent: float
    cluster: str
    process_id: int | None
    out_of_budget: bool
    judge: str
    whole: bool
    is_escalating: bool
    escalated: int
    failure: str
    first_cursor: int
    promise: Promise | None
    finishes: bool
    by_students: int
    stage: str
    stage_share: float

    @property
    def payer(self) -> str:
        """The scorer whose calls it pays for."""
        return self.judge or self.scorer

    @property
    def finished_pairs(self) -> int:
        return self.answered + self.failed

    @property
    def progress(self) -> float:
        return min(1.0, self.finished_pairs / max(1, self.pairs))

    @property
    def is_live(self) -> bool:
        """Whether a watch started it. Students that earlier runs have left may then answer."""
        return bool(self.workload.keeps_students) and not self.promise

    @property
    def stage_progress(self) -> float:
        return self.stage_share if self.stage in ("reading", "answering") else self.progress

    @property
    def seconds_left(self) -> float:
        """The first results come late and in lumps, so the estimate counts as a stretch already timed."""
        stretch = min(0.1, 30 / max(1, self.estimated_seconds))
        return (
            (1 - self.progress)
            * (self.seconds + stretch * self.estimated_seconds)
            / (self.progress + stretch)
        )


def measured_speed(db: Connection, scorer_id: int) -> float | None:
    """Work a second over the latest runs, once they add up to a few seconds."""
    speed: float | None = scalar(
        db,
        """SELECT sum(work) / sum(seconds) FROM (
               SELECT work, seconds FROM runs WHERE scorer_id = ? AND seconds > 0 AND cluster = ''
                   AND judge = '' ORDER BY id DESC LIMIT 10)
           HAVING sum(seconds) > 3 AND sum(work) > 0""",
        (scorer_id,),
    )
    return speed


def start(
    db: Connection,
    workload: Workload,
    *,
    pairs: int,
    seconds: float,
    budget: float | None,
    urgent: bool,
    author: str,
    is_anothers: Callable[[Run], bool],
    cluster: str = "",
    judge: str = "",
    whole: bool = False,
    promise: Promise | None = None,
    finishes: bool = False,
) -> int:
    """Start a run, or restart the unfinished one that asks the same of the same dataset.

    A run that `is_anothers` is left to whoever is counting its results. One whose filter meets other
    traces by now is replaced.
    """
    fields: dict[str, object] = {"urgent": urgent, "pairs": pairs, "seconds": seconds, "author": author}
    same = None
    for run in unfinished(db):
        if (
            urgent
            or run.urgent
            or is_anothers(run)
            or (*run.workload[:2], run.workload.filter, run.judge) != (*workload[:2], workload.filter, judge)
            or run.workload.after_trace_id != workload.after_trace_id
        ):
            continue
        cuts_short = run.state == "active" and workload.last_shuffle < run.workload.last_shuffle
        before, asked = set(run.workload.version_ids), set(workload.version_ids)
        if (before, run.workload.members, run.promise) == (
            asked,
            workload.members,
            promise,
        ) and not cuts_short:
            same = run.id
        elif run.state != "active" and before <= asked:
            set_state(db, run.id, "cancelled")
    _forget_failures(db, same)
    fields |= {
        "id": same,
        "now": timestamp(),
        "budget": budget,
        "cluster": cluster,
        "judge": judge,
        "whole": whole,
        "promise": promise and json.dumps(asdict(promise)),
        "finishes": finishes,
        "process_id": os.getpid(),
        "members": workload.members and workload.members.packed(),
    }
    return int(
        scalar(
            db,
            """INSERT INTO runs (id, dataset_id, scorer_id, version_ids, state, urgent, cursor, last_shuffle,
                   last_trace_id, pairs, estimated_seconds, budget, author, created_at, cluster,
                   after_trace_id, process_id, judge, whole, first_cursor, filter, members, promise, finishes,
                   keeps_students)
               VALUES (:id, :dataset_id, :scorer_id, :versions, 'active', :urgent, :cursor, :last_shuffle,
                   (SELECT coalesce(max(id), 0) FROM traces), :pairs, :seconds, :budget, :author, :now,
                   :cluster, :after_trace_id, :process_id, :judge, :whole, :cursor, :filter, :members,
                   :promise, :finishes, :keeps_students)
               ON CONFLICT DO UPDATE SET state = 'active', message = '', cursor = :cursor,
                   last_shuffle = :last_shuffle, last_trace_id = excluded.last_trace_id, pairs = :pairs,
                   estimated_seconds = :seconds, answered = 0, failed = 0, work = 0, seconds = 0,
                   budget = :budget, spent = 0, cluster = :cluster, judged = 0, out_of_budget = 0,
                   process_id = :process_id, whole = :whole, is_escalating = 0, escalated = 0, failure = '',
                   first_cursor = :cursor, finishes = :finishes, keeps_students = :keeps_students,
                   by_students = 0, stage = ''
               RETURNING id""",
            bindings(workload) | fields,
        )
    )


_RUNS = """SELECT runs.*, d.name AS dataset, s.name AS scorer FROM runs
           JOIN datasets d ON d.id = dataset_id JOIN scorer_versions s ON s.id = scorer_id"""


_unpacked = lru_cache(maxsize=8)(Partition.unpacked)  # Runs are polled many times a second.


def _run(row: Row) -> Run:
    fields: dict[str, Any] = dict(row) | {"version_ids": tuple(json.loads(row["version_ids"]))}
    fields["members"] = row["members"] and _unpacked(row["members"])
    fields["promise"] = row["promise"] and Promise(**json.loads(row["promise"]))
    fields["workload"] = Workload(*(fields[name] for name in Workload._fields))
    return Run(*(fields[name] for name in Run.__dataclass_fields__))


def get(db: Connection, run_id: int) -> Run:
    if row := db.execute(f"{_RUNS} WHERE runs.id = ?", (run_id,)).fetchone():
        return _run(row)
    raise UnknownError(f"There is no run {run_id}. Use the id that starting it gave.")


def unfinished(db: Connection) -> list[Run]:
    """Urgent runs first, then the oldest."""
    sql = f"{_RUNS} WHERE state IN ('active', 'paused', 'stopped') ORDER BY urgent DESC, runs.id"
    return list(map(_run, db.execute(sql)))


def active(db: Connection) -> list[Run]:
    return [run for run in unfinished(db) if run.state == "active"]


def set_state(
    db: Connection, run_id: int, state: str, message: str = "", *, out_of_budget: bool = False
) -> None:
    db.execute(
        """UPDATE runs SET state = ?, message = ?, out_of_budget = ?
           WHERE id = ? AND state NOT IN ('done', 'cancelled')""",
        (state, message, out_of_budget, run_id),
    )
    if state in ("done", "cancelled"):
        _forget_failures(db, run_id)


def selections(
    db: Connection, dataset_id: int, scorer_id: int, version_ids: Sequence[int]
) -> list[tuple[str, Partition]]:
    """The filters of runs of any of these questions, with what each chose and passed over. Oldest first."""
    sql = """SELECT filter, members FROM runs WHERE dataset_id = ? AND scorer_id = ? AND is_selective
             AND EXISTS (SELECT 1 FROM json_each(version_ids)
                         WHERE value IN (SELECT value FROM json_each(?))) ORDER BY id"""
    rows = db.execute(sql, (dataset_id, scorer_id, json.dumps(version_ids)))
    return [(where, _unpacked(members)) for where, members in rows]


def make_up_for_selections(db: Connection, run: Run) -> None:
    """If it has finished the whole dataset, nothing that filtered or fast runs passed over is left."""
    workload = run.workload._replace(cursor=run.first_cursor, last_trace_id=LAST)
    if workload == workload.unsampled and not run.promise:
        for version_id in workload.version_ids:
            students.end_selections(db, Target(*workload[:2], version_id), workload.filter)
    if workload.is_whole:
        db.execute(
            """UPDATE runs SET is_selective = 0 WHERE dataset_id = :dataset_id AND scorer_id = :scorer_id
                   AND is_selective AND last_trace_id <= :last_trace_id AND NOT EXISTS (
                       SELECT 1 FROM json_each(version_ids)
                       WHERE value NOT IN (SELECT value FROM json_each(:versions)))""",
            bindings(run.workload),
        )


def take_over(db: Connection, earlier_id: int, run_id: int) -> None:
    """A watch's latest run answers for what the earlier ones chose, so that their members do not pile up."""
    sql = "UPDATE runs SET is_selective = 1 WHERE id = ? AND (SELECT is_selective FROM runs WHERE id = ?)"
    db.execute(sql, (run_id, earlier_id))
    db.execute("UPDATE runs SET is_selective = 0, members = NULL WHERE id = ?", (earlier_id,))


def set_budget(db: Connection, run_id: int, budget: float) -> None:
    db.execute("UPDATE runs SET budget = ? WHERE id = ?", (budget, run_id))


def add_progress(
    db: Connection,
    run_id: int,
    *,
    answered: Collection[Pair],
    failed: Collection[Pair] = (),
    judged: int = 0,
    work: float = 0,
    seconds: float = 0,
) -> None:
    """A pair counts as failed once, however often it is tried, and no longer once it is answered."""
    sql = "INSERT OR IGNORE INTO run_failures VALUES (?, ?, ?)"
    change = db.executemany(sql, [(*pair, run_id) for pair in failed]).rowcount
    sql = "DELETE FROM run_failures WHERE revision_id = ? AND version_id = ? AND run_id = ?"
    change -= db.executemany(sql, [(*pair, run_id) for pair in answered]).rowcount
    db.execute(
        """UPDATE runs SET answered = answered + ?, failed = failed + ?, judged = judged + ?, work = work + ?,
               seconds = seconds + ? WHERE id = ?""",
        (len(answered), change, judged, work, seconds, run_id),
    )
    if answered:
        sql = """UPDATE runs SET is_selective = 1
                 WHERE id = ? AND members NOT NULL AND NOT (is_selective OR is_escalating)"""
        db.execute(sql, (run_id,))


def begin_escalating(db: Connection, run: Run, pairs: int) -> None:
    """It goes through its traces again, for that many results."""
    db.execute(
        """UPDATE runs SET is_escalating = 1, cursor = first_cursor, pairs = answered + failed + ?
           WHERE id = ? AND cursor = ?""",
        (pairs, run.id, run.workload.cursor),
    )


def add_escalated(db: Connection, run_id: int, count: int) -> None:
    db.execute("UPDATE runs SET escalated = escalated + ? WHERE id = ?", (count, run_id))


def set_stage(db: Connection, run_id: int, stage: str, share: float) -> None:
    db.execute("UPDATE runs SET stage = ?, stage_share = ? WHERE id = ?", (stage, min(1, share), run_id))


def expect(db: Connection, run_id: int, pairs_left: int) -> None:
    """A fast run learns as it goes how much its teacher has to do."""
    sql = """UPDATE runs SET pairs = answered + failed + ?1,
                 estimated_seconds = estimated_seconds * (answered + failed + ?1) / max(1, pairs)
             WHERE id = ?2"""
    db.execute(sql, (pairs_left, run_id))


def add_by_students(db: Connection, run_id: int, count: int) -> None:
    sql = """UPDATE runs SET by_students = by_students + ?1,
                 is_selective = is_selective OR (?1 AND members NOT NULL) WHERE id = ?2"""
    db.execute(sql, (count, run_id))


def failed_or_gone(db: Connection, run_id: int, version_id: int, revision_ids: Sequence[int]) -> list[int]:
    """Those that it cannot ask about: they failed in it, or an import was undone."""
    sql = """SELECT value FROM json_each(?) WHERE value NOT IN (SELECT id FROM revisions) OR EXISTS (
                 SELECT 1 FROM run_failures WHERE (revision_id, version_id, run_id) = (value, ?, ?))"""
    return [row[0] for row in db.execute(sql, (json.dumps(revision_ids), version_id, run_id))]


def note_failure(db: Connection, run_id: int, message: str) -> None:
    """No result holds it where an earlier answer stands."""
    db.execute("UPDATE runs SET failure = ? WHERE id = ?", (message, run_id))


def _forget_failures(db: Connection, run_id: int | None) -> None:
    db.execute("DELETE FROM run_failures WHERE run_id = ?", (run_id,))


def move_cursor(db: Connection, run: Run, cursor: int) -> None:
    """It stays put if the run was restarted meanwhile."""
    db.execute(
        "UPDATE runs SET cursor = ? WHERE id = ? AND cursor = ?", (cursor, run.id, run.workload.cursor)
    )
