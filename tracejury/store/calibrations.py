"""What has been learned from labels, and the corrected answers that sit beside the scorer's own."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tracejury.domain.results import UNKNOWN, Answer, Declined, Result
from tracejury.domain.track_records import TrackRecord
from tracejury.store.database import Connection, scalar
from tracejury.store.results import ANSWER, LEARNED, NOT_BY_STUDENT, as_answer, as_columns

_IS_OWN = "+id NOT IN (SELECT result_id FROM escalations)"


class CalibrationKey(NamedTuple):
    """One scorer, on one version of a question."""

    version_id: int
    scorer_id: int


class LabelEvents(NamedTuple):
    """Label events on what the scorer has answered, now and at its last calibration."""

    key: CalibrationKey
    events: int
    events_learned: int


class Lesson(NamedTuple):
    """`examples` is a hash of the pinned ones. `held_out` are the revisions that taught the calibration.

    `combined_record` has a judge's answers in place of those that were escalated.
    """

    events: int
    calibration: str
    held_out: Sequence[int]
    record: TrackRecord
    examples: str
    combined_record: TrackRecord


class Answered(NamedTuple):
    id: int
    revision_id: int
    revision: str
    scored: tuple[Answer, bytes]


def progress(db: Connection) -> list[LabelEvents]:
    """For the current version of each question."""
    rows = db.execute(
        f"""SELECT v.id, x.scorer_id, count(*), iif(s.record IS NULL, 0, s.events)
           FROM labels l CROSS JOIN items i ON i.id = l.item_id
           CROSS JOIN question_versions first ON first.id = i.meaning_id
           CROSS JOIN questions q ON q.id = first.question_id
           CROSS JOIN question_versions v ON v.id = q.version_id AND v.meaning_id = i.meaning_id
           CROSS JOIN results x ON x.revision_id = i.revision_id AND x.version_id = v.id AND x.status = 'ok'
               AND x.{NOT_BY_STUDENT}
           LEFT JOIN lessons s ON s.version_id = v.id AND s.scorer_id = x.scorer_id GROUP BY 1, 2"""
    )
    return [LabelEvents(CalibrationKey(*row[:2]), *row[2:]) for row in rows]


def overtaught(db: Connection) -> list[LabelEvents]:
    """Calibrations that were learned from more labels than there are now."""
    events = {one.key: one.events for one in progress(db)}
    learned = (
        (CalibrationKey(*row[:2]), row[2])
        for row in db.execute("SELECT version_id, scorer_id, events FROM lessons")
    )
    return [LabelEvents(key, events.get(key, 0), old) for key, old in learned if events.get(key, 0) < old]


def drop(db: Connection, key: CalibrationKey) -> None:
    db.execute("DELETE FROM lessons WHERE version_id = ? AND scorer_id = ?", key)


def get(db: Connection, key: CalibrationKey) -> str | None:
    calibration: str | None = scalar(
        db, "SELECT lesson FROM lessons WHERE version_id = ? AND scorer_id = ?", key
    )
    return calibration


def save(db: Connection, key: CalibrationKey, lesson: Lesson) -> None:
    events, calibration, held_out, record, examples, combined = lesson
    sql = "INSERT OR REPLACE INTO lessons VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
    db.execute(
        sql,
        (*key, events, calibration, json.dumps(held_out), json.dumps(record), examples, json.dumps(combined)),
    )


def mark_due(db: Connection, key: CalibrationKey) -> None:
    """After answers were replaced."""
    db.execute("UPDATE lessons SET events = 0 WHERE version_id = ? AND scorer_id = ?", key)


def track_record(db: Connection, key: CalibrationKey, *, combined: bool = False) -> TrackRecord:
    column = "coalesce(combined_record, record)" if combined else "record"
    stored = scalar(db, f"SELECT {column} FROM lessons WHERE version_id = ? AND scorer_id = ?", key)
    return TrackRecord(*json.loads(stored or "[]"))


def examples_learned(db: Connection) -> dict[CalibrationKey, str]:
    """For each scorer and version that has results, a hash of the examples that it last learned with."""
    rows = db.execute(
        """SELECT version_id, scorer_id, coalesce(examples, '')
           FROM (SELECT DISTINCT version_id, scorer_id FROM result_counts WHERE size)
           LEFT JOIN lessons USING (version_id, scorer_id)"""
    )
    return {CalibrationKey(*row[:2]): row[2] for row in rows}


def example_results(db: Connection, key: CalibrationKey) -> dict[str, tuple[Answer, bytes] | None]:
    """By the hash of the text. None where the scorer declined."""
    rows = db.execute("SELECT * FROM example_results WHERE version_id = ? AND scorer_id = ?", key)
    return {
        row["hash"]: row["verdict"] and (as_answer(*map(row.__getitem__, ANSWER)), row["features"])
        for row in rows
    }


def save_example_result(db: Connection, key: CalibrationKey, text_hash: str, result: Result) -> None:
    answer = as_columns(result.value if isinstance(result.value, Answer) else None)
    sql = "INSERT OR REPLACE INTO example_results VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
    db.execute(sql, (*key, text_hash, *answer, result.features))


def raw_verdicts(db: Connection, key: CalibrationKey) -> dict[str, int]:
    """How many of the scorer's own current results have each, in all datasets."""
    own = "e.dataset_id IN (SELECT id FROM datasets) AND e.version_id = ?1 AND e.scorer_id = ?2"
    escalated = f"""FROM escalations e JOIN results x ON x.id = result_id
                    JOIN results own ON own.id = first_id WHERE {own}"""
    sql = f"""SELECT verdict, sum(size) FROM (
                  SELECT iif(raw = '', shown, raw) AS verdict, size FROM result_counts e WHERE {own}
                  UNION ALL SELECT verdict, -size FROM student_counts e WHERE {own}
                  UNION ALL SELECT x.verdict, -x.is_current {escalated}
                  UNION ALL SELECT own.verdict, x.is_current {escalated}
              ) GROUP BY 1"""
    return dict(db.execute(sql, key).fetchall())


def held_out(db: Connection, key: CalibrationKey) -> set[int]:
    """The revisions whose corrected answers came with the calibration, and are not to be made from it."""
    sql = "SELECT held_out FROM lessons WHERE version_id = ? AND scorer_id = ?"
    return set(json.loads(scalar(db, sql, key)))


_QUESTION = "(SELECT question_id FROM question_versions WHERE id = :version_id)"


def is_on(db: Connection, version_id: int) -> bool:
    return bool(
        scalar(db, f"SELECT learns FROM questions WHERE id = {_QUESTION}", {"version_id": version_id})
    )


def switch(db: Connection, version_id: int, *, on: bool) -> list[CalibrationKey]:
    """For every version of the question. It forgets what was learned, and returns whose that was."""
    parameters = {"version_id": version_id, "on": on}
    db.execute(f"UPDATE questions SET learns = :on WHERE id = {_QUESTION}", parameters)
    forgotten = db.execute(
        f"""DELETE FROM lessons
            WHERE version_id IN (SELECT id FROM question_versions WHERE question_id = {_QUESTION})
            RETURNING version_id, scorer_id""",
        parameters,
    )
    return [CalibrationKey(*row) for row in forgotten]


def answered_revisions(db: Connection, key: CalibrationKey, *, by_students: bool = False) -> list[int]:
    """By the scorer itself, and also `by_students` if asked."""
    sql = "SELECT revision_id FROM results WHERE version_id = ? AND scorer_id = ? AND status = 'ok'"
    if not by_students:
        sql += f" AND {NOT_BY_STUDENT}"
    return [row[0] for row in db.execute(sql, key)]


def scores(db: Connection, key: CalibrationKey) -> list[float]:
    """The scorer's own, on a dimension."""
    sql = f"""SELECT score FROM results WHERE dataset_id IN (SELECT id FROM datasets) AND is_current = 1
              AND version_id = ? AND scorer_id = ? AND score NOT NULL AND {_IS_OWN} AND {NOT_BY_STUDENT}"""
    return [row[0] for row in db.execute(sql, key)]


def answers(db: Connection, key: CalibrationKey, revision_ids: Sequence[int]) -> list[Answered]:
    """The scorer's own, even where a judge's now stands, with their features, in the order asked for."""
    rows = db.execute(
        f"""SELECT x.id, x.revision_id, own.{", own.".join(ANSWER)}, r.hash,
                coalesce(features, x'') AS features
            FROM json_each(?) wanted CROSS JOIN results x ON x.revision_id = wanted.value
            LEFT JOIN escalations e ON e.result_id = x.id
            CROSS JOIN results own ON own.id = coalesce(first_id, x.id)
            JOIN revisions r ON r.id = x.revision_id LEFT JOIN result_features f ON f.result_id = x.id
            WHERE x.version_id = ? AND x.scorer_id = ? AND own.status = 'ok' AND own.{NOT_BY_STUDENT}""",
        (json.dumps(revision_ids), *key),
    )
    return [
        Answered(
            row["id"],
            row["revision_id"],
            row["hash"],
            (as_answer(*map(row.__getitem__, ANSWER)), row["features"]),
        )
        for row in rows
    ]


def clear_answers(db: Connection, key: CalibrationKey, revision_ids: Sequence[int]) -> None:
    db.execute(
        f"""UPDATE results SET {", ".join(f"{column} = NULL" for column in LEARNED)}
            WHERE revision_id IN (SELECT value FROM json_each(?)) AND version_id = ? AND scorer_id = ?
                AND learned_verdict NOT NULL""",
        (json.dumps(revision_ids), *key),
    )


def withhold_students(
    db: Connection, key: CalibrationKey, revision_ids: Sequence[int], cleared_as: str
) -> None:
    """Students' answers with this verdict are declined, as their teacher's are. An empty one ends that."""
    db.execute(
        f"""UPDATE results SET learned_verdict = iif(verdict = ?4, '{Declined.status}', NULL)
            WHERE revision_id IN (SELECT value FROM json_each(?1)) AND version_id = ?2 AND scorer_id = ?3
                AND NOT {NOT_BY_STUDENT} AND (verdict = ?4) = (learned_verdict IS NULL)""",
        (json.dumps(revision_ids), *key, cleared_as),
    )


def save_answers(db: Connection, learned: Iterable[tuple[int, Answer | Declined | None]]) -> None:
    """By result id. None takes a correction away. A judge's answer to an escalation gets none."""
    columns = (
        ((value.status, None, None, None) if isinstance(value, Declined) else as_columns(value), result_id)
        for result_id, value in learned
    )
    db.executemany(
        f"""UPDATE results SET ({", ".join(LEARNED)})
            = (coalesce(?1, iif(?4 IS NULL, NULL, '{UNKNOWN}')), ?2, ?3, ?4)
            WHERE id = ?5 AND {_IS_OWN}""",
        ((*values, result_id) for values, result_id in columns),
    )
