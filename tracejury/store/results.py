"""Results, and the rubric grades derived from them."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from tracejury.domain.grading import Grade
from tracejury.domain.questions import WRITTEN_BRIEFING, Question, QuestionKey, Wording
from tracejury.domain.results import BY_STUDENT, STUDENT, UNKNOWN, Answer, Declined, Evidence, Failure, Result
from tracejury.domain.track_records import NOT_CLEARED
from tracejury.store import definitions
from tracejury.store.database import Connection, Row, scalar
from tracejury.store.definitions import Version

ANSWER = ("verdict", "score", "confidence", "probabilities")
LEARNED = tuple(f"learned_{name}" for name in ANSWER)
IS_OUTDATED = f"""x.briefing != '' AND substr(x.briefing, 1, {WRITTEN_BRIEFING})
    != (SELECT hash FROM briefings WHERE briefings.version_id = x.version_id)"""
NOT_BY_STUDENT = f"origin != '{STUDENT}'"
_WITHOUT_ANSWER = {shape.status: shape for shape in (Failure, Declined)}
_DETAILED = "results x LEFT JOIN result_details ON result_id = x.id"


class Pair(NamedTuple):
    revision_id: int
    version_id: int


_SAID = f"model, origin, created_at, status, failure_kind, failure, {', '.join(ANSWER)}, briefing"
_DETAILS = "call_id, findings, response, evidence, reason"
_UNLEARNED = ", ".join(f"{column} = NULL" for column in LEARNED)
_SAVE = f"""INSERT INTO results (revision_id, version_id, scorer_id, dataset_id, is_current, {_SAID})
    SELECT r.id, ?2, ?3, t.dataset_id, t.revision_id = r.id AND ?4,
        ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15
    FROM revisions r JOIN traces t ON t.id = r.trace_id WHERE r.id = ?1
    ON CONFLICT DO UPDATE SET ({_SAID}) = (?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15), {_UNLEARNED},
        student_id = NULL
    WHERE status = 'failed' OR ?16
    RETURNING id, (SELECT 1 FROM result_details WHERE result_id = results.id)"""
_IS_NOT_HISTORY = "scorer_id NOT IN (SELECT id FROM scorer_versions WHERE is_history)"


def save(
    db: Connection,
    pair: Pair,
    scorer_id: int,
    result: Result,
    time: str,
    *,
    counts: bool = True,
    replaces: bool = False,
) -> bool:
    """Store a result in place of none, or of a failure. Only if it `replaces` is an answer overwritten."""
    value = result.value
    said = (
        (None, None, *as_columns(value))
        if isinstance(value, Answer)
        else (value.kind, value.message, *as_columns(None))
    )
    about = result.model, result.origin, time, value.status
    saved = db.execute(_SAVE, (*pair, scorer_id, counts, *about, *said, result.briefing, replaces)).fetchone()
    if not saved:
        return False
    result_id, had_details = saved
    details = result.findings, result.response, [one.plain() for one in result.evidence]
    if had_details or result.call_id or any(details):
        db.execute(
            f"INSERT OR REPLACE INTO result_details (result_id, {_DETAILS}) VALUES (?, ?, ?, ?, ?, ?)",
            (result_id, result.call_id, *map(json.dumps, details), result.reason),
        )
    if result.features:
        db.execute("INSERT INTO result_features VALUES (?, ?)", (result_id, result.features))
    return True


def note_briefing(db: Connection, version_id: int, written_briefing: str) -> None:
    db.execute("INSERT OR REPLACE INTO briefings VALUES (?, ?)", (version_id, written_briefing))


def retire_outdated(db: Connection, pair: Pair, scorer_id: int) -> bool:
    """If a judge gave the result under other guidance or examples, keep it as history and say so."""
    sql = f"""SELECT id, briefing FROM results x
              WHERE (revision_id, version_id, scorer_id) = (?, ?, ?) AND {IS_OUTDATED}"""
    if row := db.execute(sql, (*pair, scorer_id)).fetchone():
        keep_as_history(db, row["id"], scorer_id, row["briefing"])
    return bool(row)


def is_students(db: Connection, pair: Pair, scorer_id: int) -> bool:
    sql = "SELECT origin FROM results WHERE (revision_id, version_id, scorer_id) = (?, ?, ?)"
    return bool(scalar(db, sql, (*pair, scorer_id)) == STUDENT)


def keep_as_history(db: Connection, result_id: int, scorer_id: int, suffix: str) -> int:
    """Copy a result that is to be replaced, under that scorer's name and a longer fingerprint."""
    history_id = scalar(
        db,
        """INSERT INTO scorer_versions (name, fingerprint, profile, is_history)
           SELECT name, fingerprint || '-' || ?, profile, 1 FROM scorer_versions WHERE id = ?
           ON CONFLICT DO UPDATE SET is_history = 1 RETURNING id""",
        (suffix, scorer_id),
    )
    said = _SAID.removesuffix(", briefing")
    copy_id: int = scalar(
        db,
        f"""INSERT INTO results (revision_id, version_id, scorer_id, dataset_id, is_current, {said})
            SELECT revision_id, version_id, ?, dataset_id, 0, {said} FROM results WHERE id = ?
            ON CONFLICT DO UPDATE SET ({said}) = (excluded.{said.replace(", ", ", excluded.")})
            RETURNING id""",
        (history_id, result_id),
    )
    _copy_details(db, result_id, copy_id)
    return copy_id


def restore(db: Connection, result_id: int, copy_id: int) -> None:
    """From its copy in the history, which then goes."""
    sql = f"""UPDATE results SET ({_SAID}) = (SELECT {_SAID} FROM results WHERE id = ?), {_UNLEARNED}
              WHERE id = ?"""
    db.execute(sql, (copy_id, result_id))
    _copy_details(db, copy_id, result_id)
    db.execute("DELETE FROM result_details WHERE result_id = ?", (copy_id,))
    db.execute("DELETE FROM results WHERE id = ?", (copy_id,))


def _copy_details(db: Connection, source_id: int, target_id: int) -> None:
    db.execute("DELETE FROM result_details WHERE result_id = ?", (target_id,))
    db.execute(
        f"""INSERT INTO result_details (result_id, {_DETAILS})
            SELECT ?, {_DETAILS} FROM result_details WHERE result_id = ?""",
        (target_id, source_id),
    )


def as_columns(answer: Answer | None) -> tuple[Any, ...]:
    """The values of ANSWER."""
    if answer is None:
        return None, None, None, None
    return (
        answer.verdict,
        answer.score,
        answer.confidence,
        to_json(answer.probabilities).decode() if answer.probabilities else None,
    )


def as_answer(
    verdict: str | None, score: float | None, confidence: float | None, probabilities: str | None
) -> Answer:
    return Answer(
        None if verdict == UNKNOWN else verdict,
        from_json(probabilities) if probabilities else {},
        score,
        confidence,
    )


def value_of(row: Row) -> Answer | Failure:
    """The scorer's own."""
    if shape := _WITHOUT_ANSWER.get(row["status"]):
        return shape(row["failure_kind"], row["failure"])
    return as_answer(*map(row.__getitem__, ANSWER))


def learned_value(row: Row) -> Answer | Declined | None:
    if row["learned_verdict"] == NOT_CLEARED.status:
        return NOT_CLEARED
    return row["learned_verdict"] and as_answer(*map(row.__getitem__, LEARNED))


def _result(row: Row) -> Result:
    about = (BY_STUDENT,) if row["origin"] == STUDENT else ()
    return Result(
        value_of(row),
        row["model"],
        (*about, *json.loads(row["findings"] or "[]")),
        json.loads(row["response"] or "{}"),
        evidence=tuple(map(Evidence.from_plain, json.loads(row["evidence"] or "[]"))),
        origin=row["origin"],
        reason=row["reason"] or "",
        briefing=row["briefing"],
    )


def raw_and_shown(row: Row) -> tuple[Answer | Failure, Answer | Failure]:
    raw = value_of(row)
    return raw, learned_value(row) or raw


def values(
    db: Connection, revision_ids: Sequence[int], scorer_id: int, *, learned: bool = True
) -> dict[Pair, Answer | Failure]:
    """As corrected by learning where they are, or the scorer's own."""
    rows = db.execute(
        "SELECT * FROM results WHERE revision_id IN (SELECT value FROM json_each(?)) AND scorer_id = ?",
        (json.dumps(revision_ids), scorer_id),
    )
    return {Pair(row["revision_id"], row["version_id"]): raw_and_shown(row)[learned] for row in rows}


def by_dimension(
    db: Connection, revision_id: int, scorer_id: int, dimensions: Mapping[int, str]
) -> dict[str, Answer | Failure]:
    """What a grade is made from, as shown. `dimensions` has their ids by version."""
    return to_grade(db, [revision_id], dimensions).get((revision_id, scorer_id), {})


def to_grade(
    db: Connection, revision_ids: Sequence[int], dimensions: Mapping[int, str]
) -> dict[tuple[int, int], dict[str, Answer | Failure]]:
    """The same for several revisions and every scorer, by (revision, scorer)."""
    rows = db.execute(
        f"""SELECT * FROM results WHERE revision_id IN (SELECT value FROM json_each(?))
            AND version_id IN (SELECT value FROM json_each(?)) AND +{_IS_NOT_HISTORY}""",
        (json.dumps(revision_ids), json.dumps([*dimensions])),
    )
    found: dict[tuple[int, int], dict[str, Answer | Failure]] = {}
    for row in rows:
        answers = found.setdefault((row["revision_id"], row["scorer_id"]), {})
        answers[dimensions[row["version_id"]]] = learned_value(row) or value_of(row)
    return found


def detailed(
    db: Connection, revision_id: int, scorer_id: int
) -> dict[int, tuple[Result, Answer | Declined | None]]:
    """One revision's whole results by question version, each with its answer as learning corrects it."""
    rows = db.execute(
        f"SELECT * FROM {_DETAILED} WHERE revision_id = ? AND scorer_id = ?", (revision_id, scorer_id)
    )
    return {row["version_id"]: (_result(row), learned_value(row)) for row in rows}


def of_wording(db: Connection, revision_id: int, question: Question, fingerprint: str) -> Result | None:
    """From any question that has been worded so, published or not. A failure does not count.

    Nor does a student's answer, or that of a judge in this scorer's place.
    """
    row = db.execute(
        f"""SELECT x.*, findings, response, evidence, reason FROM {_DETAILED}
            JOIN question_versions v ON v.id = version_id JOIN scorer_versions s ON s.id = scorer_id
            WHERE revision_id = ? AND hash = ? AND fingerprint = ? AND status != 'failed' AND {NOT_BY_STUDENT}
                AND substr(briefing, 1, {WRITTEN_BRIEFING}) IN ('', ?)
                AND x.id NOT IN (SELECT result_id FROM escalations)""",
        (revision_id, question.wording.version, fingerprint, question.written_briefing),
    ).fetchone()
    return row and _result(row)


def exported(wording: Wording, row: Sequence[Any]) -> dict[str, Any]:
    """From the values of ANSWER and LEARNED."""
    columns = {"verdict": row[0]} | wording.columns(as_answer(*row[:4]))
    if row[4]:
        learned = {"verdict": row[4]} | wording.columns(as_answer(*row[4:8]))
        columns |= {f"learned_{name}": value for name, value in learned.items()}
    return columns


def export_one(db: Connection, revision_id: int, version: Version, scorer_id: int) -> dict[str, Any]:
    """Empty if there is no result."""
    row = db.execute(
        f"""SELECT {", ".join(ANSWER + LEARNED)}, status, model FROM results
            WHERE revision_id = ? AND version_id = ? AND scorer_id = ?""",
        (revision_id, version.id, scorer_id),
    ).fetchone()
    return exported(version.wording, row) | {"status": row["status"], "model": row["model"]} if row else {}


def of_pair(db: Connection, pair: Pair) -> list[tuple[Answer | Failure, Answer | Failure]]:
    """From every scorer but students, raw and as shown."""
    rows = db.execute(
        f"""SELECT * FROM results WHERE revision_id = ? AND version_id = ? AND +{_IS_NOT_HISTORY}
            AND {NOT_BY_STUDENT}""",
        pair,
    )
    return list(map(raw_and_shown, rows))


def of_version(
    db: Connection, version_id: int, revision_ids: Sequence[int]
) -> Iterator[tuple[int, Answer | Failure, Answer | Failure]]:
    """Every scorer's own results for those revisions that are current: the id, raw and as shown."""
    rows = db.execute(
        f"""SELECT x.* FROM json_each(?) wanted CROSS JOIN results x ON revision_id = wanted.value
            WHERE version_id = ? AND +is_current = 1 AND {NOT_BY_STUDENT}""",
        (json.dumps(revision_ids), version_id),
    )
    return ((row["revision_id"], *raw_and_shown(row)) for row in rows)


def of_revisions(
    db: Connection, revision_ids: Sequence[int], version_id: int, scorer_id: int
) -> dict[int, tuple[Answer | Failure, Answer | Failure]]:
    """By revision, raw and as shown."""
    rows = db.execute(
        """SELECT x.* FROM json_each(?) wanted CROSS JOIN results x ON revision_id = wanted.value
           WHERE version_id = ? AND scorer_id = ?""",
        (json.dumps(revision_ids), version_id, scorer_id),
    )
    return {row["revision_id"]: raw_and_shown(row) for row in rows}


def graded_traces(
    db: Connection, dataset_id: int, scorer_id: int, rubric: str, most: int | None
) -> list[Row]:
    """Each one's `name` and `revision_id`: all that have a whole grade, or a random sample."""
    return db.execute(
        """SELECT name, revision_id FROM traces t INDEXED BY traces_shuffled WHERE dataset_id = ? AND EXISTS (
               SELECT 1 FROM grades
               WHERE (revision_id, scorer_id, rubric, status) = (t.revision_id, ?, ?, 'ok'))
           ORDER BY shuffle LIMIT ?""",
        (dataset_id, scorer_id, rubric, most or -1),
    ).fetchall()


def latest_failure(db: Connection, dataset_id: int, scorer_id: int) -> str | None:
    sql = """SELECT failure FROM result_counts c CROSS JOIN counted_results x
             USING (dataset_id, scorer_id, version_id, shown) JOIN results USING (id)
             WHERE c.dataset_id = ? AND c.scorer_id = ? AND c.shown = 'failed' AND x.is_current = 1
             ORDER BY created_at DESC LIMIT 1"""
    message: str | None = scalar(db, sql, (dataset_id, scorer_id))
    return message


def any_scored(db: Connection, version_ids: Sequence[int]) -> bool:
    sql = "SELECT 1 FROM result_counts WHERE version_id IN (SELECT value FROM json_each(?))"
    return bool(scalar(db, sql, (json.dumps(version_ids),)))


def scored_revisions(db: Connection, version_ids: Sequence[int]) -> list[int]:
    """Wherever any of these question versions has a result."""
    if not any_scored(db, version_ids):  # A new wording needs no search.
        return []
    sql = "SELECT DISTINCT revision_id FROM results WHERE version_id IN (SELECT value FROM json_each(?))"
    return [row[0] for row in db.execute(sql, (json.dumps(version_ids),))]


def graded_revisions(db: Connection, rubric: str) -> list[int]:
    return [row[0] for row in db.execute("SELECT revision_id FROM grades WHERE rubric = ?", (rubric,))]


def replace_grades(
    db: Connection, rubric: str, revision_ids: Sequence[int], grades: Mapping[tuple[int, int], Grade]
) -> None:
    """These revisions get those grades, by (revision, scorer), and keep no other."""
    stored = db.execute(
        """SELECT revision_id, scorer_id, rubric FROM grades
           WHERE revision_id IN (SELECT value FROM json_each(?)) AND rubric = ?""",
        (json.dumps(revision_ids), rubric),
    )
    dropped = [tuple(row) for row in stored if row[:2] not in grades]
    own = "WHERE (revision_id, scorer_id, rubric) = (?, ?, ?)"
    db.executemany(f"UPDATE grades SET is_current = 0 {own}", dropped)  # This takes it out of the counts.
    db.executemany(f"DELETE FROM grades {own}", dropped)
    db.executemany(
        """INSERT INTO grades SELECT r.id, ?3, ?2, t.dataset_id, t.revision_id = r.id, ?4, ?5, ?6, ?7, ?8
           FROM revisions r JOIN traces t ON t.id = r.trace_id WHERE r.id = ?1
           ON CONFLICT DO UPDATE SET (score, band, passed, metrics, status) = (?4, ?5, ?6, ?7, ?8)
           WHERE (score, band, passed, metrics, status) IS NOT (?4, ?5, ?6, ?7, ?8)""",
        (
            (*scored, rubric, grade.score, grade.band, grade.passed, json.dumps(grade.metrics), grade.status)
            for scored, grade in grades.items()
        ),
    )


def grade_of(row: Row) -> Grade:
    return Grade(
        row["score"],
        row["band"],
        None if row["passed"] is None else bool(row["passed"]),
        json.loads(row["metrics"]),
        row["status"],
    )


def grades(db: Connection, rubric: str, scorer_id: int, revision_ids: Sequence[int]) -> dict[int, Grade]:
    rows = db.execute(
        """SELECT * FROM grades
           WHERE rubric = ? AND scorer_id = ? AND revision_id IN (SELECT value FROM json_each(?))""",
        (rubric, scorer_id, json.dumps(revision_ids)),
    )
    return {row["revision_id"]: grade_of(row) for row in rows}


def export_rows(
    db: Connection, dataset_id: int, scorer_ids: Sequence[int] | None
) -> Iterator[dict[str, Any]]:
    """Current results of those scorers; with None, all results of any revision, version and scorer.

    A judge's fingerprint goes on, after a dash, with what it was shown.
    """
    scorers = db.execute("SELECT id, name, fingerprint FROM scorer_versions").fetchall()
    sources = {
        (version.id, scorer_id): (
            version.wording,
            version.wording.subject(version.key)
            | {"version": version.hash, "definition": version.wording.text}
            | {"scorer": name, "fingerprint": fingerprint},
        )
        for version in definitions.published_versions(db)
        for scorer_id, name, fingerprint in scorers
        if scorer_ids is None or (version.is_current and scorer_id in scorer_ids)
    }
    revisions, response = "r.id = t.revision_id", "NULL"
    if scorer_ids is None:
        revisions = "r.trace_id = t.id"
        response = "coalesce((SELECT nullif(response, '') FROM calls WHERE id = call_id), d.response, '{}')"
    rows = db.cursor()
    rows.row_factory = None  # A Row finds a column by searching its names.
    rows.execute(
        f"""SELECT version_id, scorer_id, {", ".join(ANSWER + LEARNED)},
                x.revision_id, t.name AS trace_id, r.hash AS revision, model, origin, status,
                failure AS error,
                x.created_at AS time, call_id AS call, {response} AS response,
                nullif(findings, '[]') AS findings, nullif(evidence, '[]') AS evidence,
                nullif(reason, '') AS reason, iif(origin != 'judge', '', coalesce((
                    SELECT '-' || fingerprint || iif(e.briefing = '', '', '-' || e.briefing)
                    FROM escalations e JOIN scorer_versions s ON s.id = judge_id WHERE e.result_id = x.id
                ), '-' || nullif(briefing, ''), '')) AS shown
            FROM traces t CROSS JOIN revisions r ON {revisions} CROSS JOIN results x ON x.revision_id = r.id
            LEFT JOIN result_details d ON d.result_id = x.id WHERE t.dataset_id = ? ORDER BY t.id, r.id""",
        (dataset_id,),
    )
    names = [column[0] for column in rows.description[10:]]
    for row in rows:
        if source := sources.get(row[:2]):
            plain = dict(zip(names, row[10:], strict=True), **source[1], **exported(source[0], row[2:10]))
            plain["fingerprint"] += plain.pop("shown")
            yield plain


def export_grades(db: Connection, dataset_id: int, scorer_ids: Sequence[int]) -> Iterable[Row]:
    return db.execute(
        """SELECT g.*, t.name AS trace_id, r.hash AS revision, s.name AS scorer, s.fingerprint,
               (SELECT max(model) FROM results x WHERE x.revision_id = r.id AND x.scorer_id = s.id) AS model
           FROM traces t CROSS JOIN grades g ON t.revision_id = g.revision_id
           JOIN revisions r ON r.id = g.revision_id JOIN scorer_versions s ON s.id = g.scorer_id
           WHERE t.dataset_id = ? AND g.scorer_id IN (SELECT value FROM json_each(?)) ORDER BY t.id""",
        (dataset_id, json.dumps(scorer_ids)),
    )


def ever_scored(db: Connection, revision_id: int, scorer: str) -> set[QuestionKey]:
    """The questions that any version of the named scorer has answered, in any wording."""
    rows = db.execute(
        """SELECT q.name, q.rubric FROM results x JOIN scorer_versions s ON s.id = x.scorer_id
           JOIN question_versions v ON v.id = x.version_id JOIN questions q ON q.id = v.question_id
           WHERE x.revision_id = ? AND s.name = ? AND is_published""",
        (revision_id, scorer),
    )
    return {QuestionKey(*row) for row in rows}
