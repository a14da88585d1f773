"""Students: what each has shown, what it is made of, and its answers, which stand in its teacher's column."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from tracejury.domain.promises import Shown
from tracejury.domain.results import STUDENT, Answer, Evidence, Failure
from tracejury.domain.track_records import NOT_CLEARED
from tracejury.store import results
from tracejury.store.database import Connection, Row, scalar, timestamp
from tracejury.store.results import ANSWER, IS_OUTDATED, LEARNED, NOT_BY_STUDENT, Pair
from tracejury.store.summaries import Partition, Target, is_member, membership

Part = Literal["traces", "plan", "model"]

UNCHECKED = 0
"""In place of a student's id, for its answers on traces that it was not checked on."""

_OF_TARGET = "dataset_id = :dataset_id AND scorer_id = :scorer_id AND version_id = :version_id"
_IS_TEACHERS = f"status != 'failed' AND {NOT_BY_STUDENT} AND NOT ({IS_OUTDATED})"


class StoredStudent(NamedTuple):
    id: int
    dataset_id: int
    scorer_id: int
    version_id: int
    run_id: int
    filter: str
    briefing: str
    shown: Shown | None
    is_done: bool
    is_selective: bool
    is_intact: bool
    drifted_at: int | None
    retrainings: int

    @property
    def target(self) -> Target:
        return Target(self.dataset_id, self.scorer_id, self.version_id)


class StudentAnswer(NamedTuple):
    revision_id: int
    version_id: int
    student_id: int | None
    answer: Answer
    evidence: Evidence


def _student(row: Row) -> StoredStudent:
    return StoredStudent(*row)._replace(shown=row["shown"] and Shown.from_plain(json.loads(row["shown"])))


def add(db: Connection, target: Target, run_id: int, where: str, briefing: str) -> None:
    """A run that is started again goes on with the student that it has."""
    db.execute(
        """INSERT OR IGNORE INTO students (dataset_id, scorer_id, version_id, run_id, filter, briefing)
           VALUES (?, ?, ?, ?, ?, ?)""",
        (*target, run_id, where, briefing),
    )


def of_run(db: Connection, run_id: int) -> list[StoredStudent]:
    return list(map(_student, db.execute("SELECT * FROM students WHERE run_id = ? ORDER BY id", (run_id,))))


def of_question(db: Connection, target: Target) -> list[StoredStudent]:
    """The latest first."""
    rows = db.execute(f"SELECT * FROM students WHERE {_OF_TARGET} ORDER BY id DESC", target._asdict())
    return list(map(_student, rows))


def update(db: Connection, student_id: int, **columns: object) -> None:
    if isinstance(shown := columns.get("shown"), Shown):
        columns["shown"] = json.dumps(shown.plain())
    changes = ", ".join(f"{name} = :{name}" for name in columns)
    db.execute(f"UPDATE students SET {changes} WHERE id = :id", columns | {"id": student_id})


def end_selections(db: Connection, target: Target, where: str) -> None:
    """Once every trace has a result: those of that filter, or with none all."""
    sql = (
        f"UPDATE students SET is_selective = 0 WHERE {_OF_TARGET} AND is_selective AND :where IN ('', filter)"
    )
    db.execute(sql, target._asdict() | {"where": where})


def part(db: Connection, student_id: int, name: Part) -> bytes | None:
    sql = "SELECT content FROM student_parts WHERE student_id = ? AND name = ?"
    content: bytes | None = scalar(db, sql, (student_id, name))
    return content


def has_part(db: Connection, student_id: int, name: Part) -> bool:
    return bool(
        scalar(db, "SELECT 1 FROM student_parts WHERE student_id = ? AND name = ?", (student_id, name))
    )


def save_part(db: Connection, student: StoredStudent, name: Part, content: bytes | None) -> None:
    """With no content, it is removed."""
    db.execute("DELETE FROM student_parts WHERE student_id = ? AND name = ?", (student.id, name))
    if content is not None:
        db.execute(
            "INSERT INTO student_parts VALUES (?, ?, ?, ?)", (student.id, student.dataset_id, name, content)
        )


def drop_earlier_parts(db: Connection, student: StoredStudent) -> None:
    """Of the students that it has taken the place of."""
    db.execute(
        f"""DELETE FROM student_parts WHERE student_id IN (
                SELECT id FROM students WHERE {_OF_TARGET} AND id < :id AND filter = :filter AND is_done)""",
        student._asdict(),
    )


def counts(db: Connection, target: Target, members: Partition | None = None) -> Counter[int]:
    """How many of the current results each student gave, by its id or UNCHECKED."""
    found = Counter[int]()
    for (student_id, _), size in verdict_counts(db, target, members).items():
        found[student_id] += size
    return found


def verdict_counts(
    db: Connection, target: Target, members: Partition | None = None
) -> dict[tuple[int, str], int]:
    """By student and verdict. Only with `members` are the results themselves read."""
    sql = f"SELECT student_id, verdict, size FROM student_counts WHERE {_OF_TARGET} AND size"
    rows = db.execute(sql, target._asdict()).fetchall()
    if rows and members:
        sql = f"""SELECT coalesce(student_id, {UNCHECKED}), verdict, count(*) FROM results
                  WHERE {_OF_TARGET} AND is_current = 1 AND {is_member("revision_id")}
                      AND NOT {NOT_BY_STUDENT} GROUP BY 1, 2"""
        rows = db.execute(sql, target._asdict() | membership(members)).fetchall()
    return {(student_id, verdict): size for student_id, verdict, size in rows}


def answered_among(db: Connection, revision_ids: Sequence[int], version_id: int, scorer_id: int) -> set[int]:
    """Those of these revisions whose result is a student's."""
    rows = db.execute(
        f"""SELECT revision_id FROM json_each(?) wanted CROSS JOIN results ON revision_id = wanted.value
            WHERE version_id = ? AND scorer_id = ? AND NOT {NOT_BY_STUDENT}""",
        (json.dumps(revision_ids), version_id, scorer_id),
    )
    return {row[0] for row in rows}


def taught_revisions(
    db: Connection, target: Target, limit: int, members: Partition | None = None
) -> list[int]:
    """The newest of those that the teacher has answered."""
    sql = f"""SELECT revision_id FROM results x WHERE {_OF_TARGET} AND is_current = 1
              AND {is_member("revision_id")} AND {_IS_TEACHERS} ORDER BY +revision_id DESC LIMIT :limit"""
    return [row[0] for row in db.execute(sql, target._asdict() | membership(members) | {"limit": limit})]


def count_taught_after(db: Connection, target: Target, result_id: int) -> int:
    sql = f"SELECT count(*) FROM results x NOT INDEXED WHERE id > :after AND {_OF_TARGET} AND {_IS_TEACHERS}"
    return int(scalar(db, sql, target._asdict() | {"after": result_id}))


def note_drift(db: Connection, student_id: int) -> None:
    db.execute("UPDATE students SET drifted_at = (SELECT max(id) FROM results) WHERE id = ?", (student_id,))


def teachers_values(
    db: Connection, target: Target, revision_ids: Sequence[int]
) -> dict[int, Answer | Failure]:
    """By revision, as labels have corrected them. Failures and outdated answers are left out."""
    rows = db.execute(
        f"""SELECT x.* FROM json_each(?) wanted CROSS JOIN results x ON revision_id = wanted.value
            WHERE version_id = ? AND scorer_id = ? AND {_IS_TEACHERS}""",
        (json.dumps(revision_ids), target.version_id, target.scorer_id),
    )
    both = {row["revision_id"]: results.raw_and_shown(row) for row in rows}
    return {revision: raw if shown == NOT_CLEARED else shown for revision, (raw, shown) in both.items()}


_WRITTEN = f"model, origin, created_at, status, student_id, {', '.join(ANSWER)}"
_REPLACED = f"{_WRITTEN}, failure_kind, failure, briefing, {', '.join(LEARNED)}"
_GIVEN = f"given (revision_id, version_id, student_id, evidence, {', '.join(ANSWER)})"
_SAVE = f"""INSERT INTO results AS x (revision_id, version_id, scorer_id, dataset_id, is_current, {_WRITTEN})
    SELECT revision_id, version_id, ?, dataset_id, 1, '{STUDENT}', '{STUDENT}', ?, 'ok', student_id,
        {", ".join(ANSWER)}
    FROM given CROSS JOIN traces USING (revision_id) WHERE true
    ON CONFLICT DO UPDATE SET ({_REPLACED}) = (excluded.{_REPLACED.replace(", ", ", excluded.")})
    WHERE NOT ({_IS_TEACHERS})"""
_POINT = f"""INSERT OR REPLACE INTO result_details (result_id, findings, response, evidence)
    SELECT id, '[]', '{{}}', evidence FROM given CROSS JOIN results USING (revision_id, version_id)
    WHERE scorer_id = ? AND NOT {NOT_BY_STUDENT}"""
_STATEMENT_ROWS = 500


def save_answers(db: Connection, scorer_id: int, given: Sequence[StudentAnswer]) -> int:
    """For current revisions, and never in place of a teacher's answer that holds. Returns how many.

    Many rows go in one statement, because SQLite keeps a journal for each statement that fires a trigger.
    """
    now, saved = timestamp(), 0
    written = {passage: json.dumps([passage.plain()]) for passage in {each.evidence for each in given}}
    for start in range(0, len(given), _STATEMENT_ROWS):
        some, values = given[start : start + _STATEMENT_ROWS], list[object]()
        for revision_id, version_id, student_id, answer, evidence in some:
            values += revision_id, version_id, student_id, written[evidence], *results.as_columns(answer)
        table = f"WITH {_GIVEN} AS (VALUES {', '.join(['(?, ?, ?, ?, ?, ?, ?, ?)'] * len(some))})"
        db.execute(f"{table} {_SAVE}", (*values, scorer_id, now))
        saved += scalar(db, "SELECT changes()")
        db.execute(f"{table} {_POINT}", (*values, scorer_id))
    return saved


def outdated_among(db: Connection, scorer_id: int, revision_ids: Iterable[int]) -> list[Pair]:
    rows = db.execute(
        f"""SELECT revision_id, version_id FROM json_each(?) wanted CROSS JOIN results x
            ON revision_id = wanted.value WHERE scorer_id = ? AND {IS_OUTDATED}""",
        (json.dumps([*revision_ids]), scorer_id),
    )
    return [Pair(*row) for row in rows]


def add_checks(db: Connection, student_id: int, verdicts: Iterable[tuple[int, str | None]]) -> None:
    """By revision."""
    sql = "INSERT OR IGNORE INTO student_checks VALUES (?, ?, ?)"
    db.executemany(sql, ((student_id, *check) for check in verdicts))


def checks(db: Connection, student_id: int, limit: int) -> list[tuple[int, str | None]]:
    """The latest ones, oldest first."""
    sql = "SELECT revision_id, verdict FROM student_checks WHERE student_id = ? ORDER BY 1 DESC LIMIT ?"
    return [tuple(row) for row in db.execute(sql, (student_id, limit))][::-1]


def drop_checks(db: Connection, student_id: int) -> None:
    db.execute("DELETE FROM student_checks WHERE student_id = ?", (student_id,))
