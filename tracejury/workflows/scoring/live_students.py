"""Live traces: a student answers those that it is sure of, and its teacher checks a few at random.

No promise covers these answers. If the checks show that the traffic has drifted, the teacher takes every
trace for a while, and the student is taught again.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from tracejury.domain.promises import Guess
from tracejury.stats.drift import has_drifted
from tracejury.stats.features import Features
from tracejury.stats.students import Student
from tracejury.stats.teaching import Plan
from tracejury.store import runs, students, traces
from tracejury.store.runs import Run
from tracejury.store.students import StoredStudent
from tracejury.store.workloads import Pending
from tracejury.workflows.catalog import NamedScorer, SavedQuestion
from tracejury.workflows.context import Context
from tracejury.workflows.scoring import students as student_rules

CHECK_ONE_IN = 20
LESSONS_AFTER_DRIFT = 200
_SURE = 0.8
_PAGE_TRACES = 200
_MOST_CHECKS, _MOST_LESSONS = 2000, 3000


def left_to_teacher(
    context: Context,
    run: Run,
    teacher: NamedScorer,
    questions: Sequence[SavedQuestion],
    upcoming: Iterable[Pending],
) -> Iterator[Pending]:
    """What is upcoming, less what students answer on the way."""
    db, upcoming = context.database.connection, iter(upcoming)
    while page := list(islice(upcoming, _PAGE_TRACES)):
        loaded = [traces.load(db, pending.revision_id) for pending in page]
        given, checks = [], dict[int, list[tuple[int, str | None]]]()
        for saved in questions:
            stored = student_rules.for_live(context, teacher, run.workload, saved)
            if not (stored and _may_answer(context, stored, saved)):
                continue
            if not (model := students.part(db, stored.id, "model")):
                continue
            guesses = Student.load(model, saved.question.wording).guess(loaded)
            for pending, trace, guess in zip(page, loaded, guesses, strict=True):
                if (
                    stored.version_id not in pending.version_ids
                    or not teacher.scorer.surely_reads(trace, saved.question)
                    or student_rules.breaks_schema(trace, saved.question)
                ):
                    continue
                sure = guess if guess and _is_sure(guess) else None
                if pending.shuffle % CHECK_ONE_IN == 0:
                    checks.setdefault(stored.id, []).append(
                        (pending.revision_id, sure and sure.answer.verdict)
                    )
                elif sure:
                    given.append(student_rules.as_answer(saved, pending.revision_id, None, sure))
        with context.database.write():
            runs.add_by_students(db, run.id, student_rules.record(context, teacher.id, given))
            runs.expect(
                db, run.id, max(0, (now := runs.get(db, run.id)).pairs - now.finished_pairs - len(given))
            )
            for student_id, verdicts in checks.items():
                students.add_checks(db, student_id, verdicts)
        answered = {each[:2] for each in given}
        for pending in page:
            if left := [
                version for version in pending.version_ids if (pending.revision_id, version) not in answered
            ]:
                yield pending._replace(version_ids=left)


def _may_answer(context: Context, stored: StoredStudent, saved: SavedQuestion) -> bool:
    """It also notes a drift, and teaches the student again once that is due."""
    db = context.database.connection
    if stored.drifted_at is None:
        if not _has_drifted(context, stored, saved):
            return True
        with context.database.write():
            students.note_drift(db, stored.id)
        return False
    if students.count_taught_after(db, stored.target, stored.drifted_at) < LESSONS_AFTER_DRIFT:
        return False
    _teach_again(context, stored, saved)
    return True


def _is_sure(guess: Guess) -> bool:
    answer = guess.answer
    return answer.probabilities.get(str(answer.verdict), answer.confidence or 0) >= _SURE


def _has_drifted(context: Context, stored: StoredStudent, saved: SavedQuestion) -> bool:
    """A trace that the student left to the teacher has the teacher's answer, which is right."""
    db, wording = context.database.connection, saved.question.wording
    said = dict(students.checks(db, stored.id, _MOST_CHECKS))
    values = students.teachers_values(db, stored.target, list(said))
    checks = [
        (verdict, values[revision_id])
        for revision_id in said
        if revision_id in values
        and (verdict := said[revision_id] or getattr(values[revision_id], "verdict", None))
        in wording.outcomes
    ]
    assert stored.shown
    return bool(checks) and has_drifted(wording, stored.shown.promise, checks)


def _teach_again(context: Context, stored: StoredStudent, saved: SavedQuestion) -> None:
    """From the teacher's latest answers."""
    db, wording = context.database.connection, saved.question.wording
    revision_ids = students.taught_revisions(db, stored.target, _MOST_LESSONS)
    values = students.teachers_values(db, stored.target, revision_ids)
    features = Features(wording)
    features.add(traces.load(db, revision_id) for revision_id in revision_ids)
    known = dict(enumerate(values[revision_id] for revision_id in revision_ids))
    plan = Plan(wording, features, known=known)
    while wanted := plan.wanted():
        plan.record({position: known[position] for position in wanted})
    model = plan.student.dump() if plan.student else None
    with context.database.write():
        students.save_part(db, stored, "model", model)
        students.drop_checks(db, stored.id)
        students.update(db, stored.id, drifted_at=None, retrainings=stored.retrainings + 1)
