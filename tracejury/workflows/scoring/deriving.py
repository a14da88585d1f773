"""What follows from some revisions' results: corrected answers, places in the queue, and rubric grades."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tracejury.domain.grading import grade
from tracejury.domain.questions import Wording
from tracejury.domain.queueing import doubt_after_learning
from tracejury.domain.results import Answer, Declined
from tracejury.domain.track_records import NOT_CLEARED, TrackRecord
from tracejury.store import calibrations, definitions, items, results
from tracejury.store.calibrations import CalibrationKey
from tracejury.store.database import Connection
from tracejury.workflows.catalog import Catalog, SavedQuestion
from tracejury.workflows.context import Context

if TYPE_CHECKING:
    from tracejury.stats.calibrations import Calibration


def calibration_of(db: Connection, key: CalibrationKey) -> Calibration | None:
    if (stored := calibrations.get(db, key)) is None:
        return None
    from tracejury.stats.calibrations import Calibration  # NumPy is slow to import.

    return Calibration.from_stored(stored)


def correct(
    db: Connection, key: CalibrationKey, revision_ids: Sequence[int]
) -> dict[int, Answer | Declined | None]:
    """Apply what has been learned, or take corrections away if nothing has. Returns them by revision."""
    calibration, record = calibration_of(db, key), calibrations.track_record(db, key)
    if calibration is None or (calibration.method == "none" and not record.misses_most):
        calibrations.clear_answers(db, key, revision_ids)
        return {}
    found = calibrations.answers(db, key, sorted(set(revision_ids) - calibrations.held_out(db, key)))
    from tracejury.stats.learners import corrected

    wording = definitions.version(db, key.version_id).wording
    # Labels correct no student, whose chances mean other things. But it clears only what its teacher may.
    calibrations.withhold_students(db, key, revision_ids, wording.cleared_as if record.misses_most else "")
    answers = corrected(calibration, wording, [answered.scored for answered in found])
    shown = [
        as_earned(wording, record, one.scored[0], answer) for one, answer in zip(found, answers, strict=True)
    ]
    calibrations.save_answers(db, zip((answered.id for answered in found), shown, strict=True))
    return {answered.revision_id: value for answered, value in zip(found, shown, strict=True)}


def as_earned(
    wording: Wording, record: TrackRecord, raw: Answer, learned: Answer | None
) -> Answer | Declined | None:
    """A scorer that misses most known cases clears no trace."""
    return NOT_CLEARED if record.misses_most and (learned or raw).verdict == wording.cleared_as else learned


def queue_afresh(context: Context, saved: SavedQuestion, revision_ids: Sequence[int]) -> None:
    db, (question, version) = context.database.connection, saved
    items.dequeue_untouched(db, version.meaning_id, revision_ids, context.clock())
    doubts = [
        (revision, doubt_after_learning(question, raw, shown))
        for revision, raw, shown in results.of_version(db, version.id, revision_ids)
    ]
    items.enqueue(db, version.meaning_id, [(revision, why) for revision, why in doubts if why])


def dimension_ids(current: Catalog, rubric_id: str) -> dict[int, str]:
    """By version. A rubric that is archived, or has another id now, has none."""
    dimensions = current.dimensions(rubric_id) if rubric_id in current.rubrics else ()
    return {saved.version.id: saved.question.key.id for saved in dimensions}


def grade_afresh(db: Connection, current: Catalog, rubric_id: str, revision_ids: Sequence[int]) -> None:
    """For every scorer. A grade with no result left under it goes."""
    answers = results.to_grade(db, revision_ids, dimension_ids(current, rubric_id))
    grades = {scored: grade(current.rubrics[rubric_id], found) for scored, found in answers.items()}
    results.replace_grades(db, rubric_id, revision_ids, grades)
