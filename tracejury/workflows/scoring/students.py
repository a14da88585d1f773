"""Which questions a student can take, which students still hold, and storing their answers."""

from collections.abc import Sequence
from typing import NamedTuple

from tracejury.domain.promises import Guess, Promise
from tracejury.domain.questions import Question
from tracejury.domain.results import Evidence
from tracejury.domain.traces import Trace
from tracejury.formats.input_schemas import trace_complaint
from tracejury.store import calibrations, results, students
from tracejury.store.calibrations import CalibrationKey
from tracejury.store.students import StoredStudent, StudentAnswer
from tracejury.store.summaries import Target
from tracejury.store.workloads import Workload
from tracejury.workflows import catalog
from tracejury.workflows.catalog import NamedScorer, SavedQuestion
from tracejury.workflows.context import Context
from tracejury.workflows.scoring import deriving


class Fast(NamedTuple):
    """The terms of a fast run. `taught` are the versions that get a student.

    The teacher takes about `asked` pairs, among them every trace for the questions named `in_full`.
    """

    promise: Promise
    finishes: bool
    taught: tuple[int, ...]
    asked: int
    in_full: tuple[str, ...]

    @property
    def aim_in_words(self) -> str:
        if not self.taught:
            return ""
        target, confidence = self.promise.target * 100, self.promise.confidence * 100
        return (
            f"The scorer gives about {self.asked:,} results. A student that it teaches gives the rest. "
            f"The aim is precision and recall of {target:g}% against it, with {confidence:g}% confidence."
        )

    @property
    def in_full_in_words(self) -> str:
        if not self.in_full:
            return ""
        names = ", ".join(self.in_full)
        return f"Scored in full, because a student cannot tell when the scorer would decline: {names}."


def can_learn(context: Context, teacher: NamedScorer, saved: SavedQuestion) -> bool:
    """Not a rule, nor what the teacher may decline to clear: a student cannot tell when it would."""
    question, key = saved.question, CalibrationKey(saved.version.id, teacher.id)
    return not (
        question.wording.rule
        or (question.wording.needs_reasoning and not teacher.profile.can.reasons)
        or teacher.scorer.may_decline_to_clear(question)
        or calibrations.track_record(context.database.connection, key).misses_most
    )


def breaks_schema(trace: Trace, question: Question) -> bool:
    return bool(question.data_schema and trace_complaint(question.data_schema, trace))


def briefing_of(teacher: NamedScorer, question: Question) -> str:
    """An edit that changes it retires a student. An edit of the wording makes a version that has none."""
    return question.written_briefing if teacher.profile.can.is_briefed else ""


def holds(student: StoredStudent, teacher: NamedScorer, question: Question) -> bool:
    """Whether what it has shown is still true of its answers."""
    return bool(student.is_done and student.is_intact and student.briefing == briefing_of(teacher, question))


def for_live(
    context: Context, teacher: NamedScorer, workload: Workload, saved: SavedQuestion
) -> StoredStudent | None:
    """The latest that kept its promise on traces like these, unless an edit has retired it."""
    db = context.database.connection
    for student in students.of_question(db, Target(*workload[:2], saved.version.id)):
        if (
            student.filter in ("", workload.filter)
            and student.briefing == briefing_of(teacher, saved.question)
            and students.has_part(db, student.id, "model")
        ):
            return student if can_learn(context, teacher, saved) else None
    return None


def as_answer(saved: SavedQuestion, revision_id: int, student_id: int | None, guess: Guess) -> StudentAnswer:
    is_found = saved.question.wording.is_positive(str(guess.answer.verdict))
    evidence = Evidence(guess.message, found=is_found)
    return StudentAnswer(revision_id, saved.version.id, student_id, guess.answer, evidence)


def record(context: Context, scorer_id: int, given: Sequence[StudentAnswer]) -> int:
    """Returns how many were stored. None goes to the queue: what a student doubts is for its teacher."""
    with context.database.write() as db:
        current = catalog.load(context)
        pairs, revision_ids = {each[:2] for each in given}, sorted({each.revision_id for each in given})
        outdated = [pair for pair in students.outdated_among(db, scorer_id, revision_ids) if pair in pairs]
        for pair in outdated:
            results.retire_outdated(db, pair, scorer_id)
        count, rubrics = students.save_answers(db, scorer_id, given), set()
        for version_id in {each.version_id for each in given} & current.by_version.keys():
            saved, key = current.by_version[version_id], CalibrationKey(version_id, scorer_id)
            if calibrations.track_record(db, key).misses_most:
                calibrations.withhold_students(db, key, revision_ids, saved.question.wording.cleared_as)
            if replaced := [pair.revision_id for pair in outdated if pair.version_id == version_id]:
                deriving.queue_afresh(context, saved, replaced)
            rubrics.add(saved.question.key.rubric)
        for rubric in filter(None, rubrics):
            deriving.grade_afresh(db, current, rubric, revision_ids)
    return count
