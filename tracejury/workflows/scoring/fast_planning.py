"""Works out which questions of a fast run get a student, and about what their teacher will have to do."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from tracejury.domain.errors import TraceJuryError
from tracejury.domain.promises import Promise, usual_calls
from tracejury.store import students, traces, workloads
from tracejury.store.runs import Run
from tracejury.store.students import StoredStudent
from tracejury.store.summaries import Target
from tracejury.store.workloads import Workload
from tracejury.workflows import catalog
from tracejury.workflows.catalog import NamedScorer, SavedQuestion
from tracejury.workflows.context import Context
from tracejury.workflows.scoring import students as student_rules
from tracejury.workflows.scoring.asking import in_money
from tracejury.workflows.scoring.planning import Plan, in_words, measure
from tracejury.workflows.scoring.students import Fast

HOW_TO_FINISH = "To finish, score again with --fast --finish, or with `finish` in Python and over HTTP."
WORTH_IT_FROM = 2000
"""With fewer traces, the teacher would have to answer most of them."""

_FEWEST_TRACES = 100  # The teacher's first sample would take them all.
_SIZED_TRACES = 20
# What a student itself takes, in seconds. Beside any teacher it is small.
_A_TRACE, _A_CHARACTER, _AN_ANSWER = 1e-4, 3e-7, 5e-5


def as_asked(
    context: Context,
    full: Plan,
    *,
    fast: bool,
    target: float | None = None,
    confidence: float | None = None,
    finish: bool = False,
) -> Plan:
    """From the options that commands, Python and HTTP share."""
    given = {"target": target, "confidence": confidence}
    chosen = {name: value for name, value in given.items() if value is not None}
    if fast:
        return plan(context, full, Promise(**chosen), finish=finish)
    if chosen or finish:
        raise TraceJuryError("Only a fast run has a target, a confidence or a promise to finish. Add --fast.")
    return full


def plan(context: Context, full: Plan, promise: Promise, *, finish: bool = False) -> Plan:
    """The fast way to do what `full` would. With `finish`, the teacher goes on until the promise is shown."""
    if full.escalation:
        raise TraceJuryError("A fast run cannot escalate. Make the judge its teacher, with --scorer.")
    if full.workload != full.workload.unsampled:
        raise TraceJuryError("A fast run scores every trace, and draws its own sample. Leave out --sample.")
    current, teacher = catalog.load(context), full.scorer
    workload = full.workload._replace(keeps_students=True)
    questions = [current.by_version[version] for version in workload.version_ids]
    learnable = [saved for saved in questions if student_rules.can_learn(context, teacher, saved)]
    taught = [
        saved for saved in learnable if _needs_student(context, teacher, workload, saved, promise, finish)
    ]
    others = [saved for saved in questions if saved not in taught]
    plain = _measure(context, full, workload, others)
    in_full = [
        saved.question.name for saved in others if saved not in learnable and not saved.question.wording.rule
    ]
    fast = Fast(promise, finish, _versions(taught), plain.pairs, tuple(in_full))
    if not taught:
        return replace(plain, workload=workload, fast=fast)

    whole = full if not others else _measure(context, full, full.workload, taught)
    each = [_calls(context, workload, saved, promise, finish=finish) for saved in taught]
    # One call answers every question about a trace, and their draws overlap in part.
    asked = max(each) * math.sqrt(len(each)) if teacher.profile.can.is_hosted else fmean(each)
    share = min(1, asked / max(1, whole.traces))
    is_priced = plain.cost is not None and whole.cost is not None
    return replace(
        full,
        workload=workload,
        traces=max(plain.traces, whole.traces),
        pairs=plain.pairs + whole.pairs,
        seconds=plain.seconds + share * whole.seconds + _students_seconds(context, whole),
        calls=plain.calls + math.ceil(share * whole.calls),
        cost=(plain.cost or 0) + share * (whole.cost or 0) if is_priced else None,
        fast=fast._replace(asked=plain.pairs + math.ceil(share * whole.pairs)),
    )


def rest(context: Context, run: Run, missing: Plan) -> Plan:
    """The teacher's part of all that is `missing`, were the run resumed."""
    share = min(1, (run.pairs - run.finished_pairs) / max(1, missing.pairs))
    return replace(
        missing,
        seconds=share * missing.seconds,
        calls=math.ceil(share * missing.calls),
        cost=missing.cost and share * missing.cost,
    )


def outcome(context: Context, run: Run) -> dict[str, Any]:
    """What each of its questions' students has shown, and what finishing would take."""
    current, teacher, found = catalog.load(context), catalog.scorer(context, run.scorer), []
    for saved in filter(None, map(current.by_version.get, run.workload.version_ids)):
        student = _speaks_for(context, run, teacher, saved)
        if student and student.shown:
            about = {"question": str(saved.question.key), "kept": student.shown.is_kept}
            found.append(about | student.shown.plain() | {"sentence": student.shown.sentence})
    outcome: dict[str, Any] = {"by_students": run.by_students, "students": found}
    unkept = [entry["question"] for entry in found if entry["state"] == "not_shown"]
    if unkept and run.promise:
        asked = [saved for saved in current.questions.values() if str(saved.question.key) in unkept]
        workload = run.workload.unsampled._replace(version_ids=_versions(asked), keeps_students=False)
        left = plan(context, measure(context, teacher, workload, asked), run.promise, finish=True)
        outcome["finishing"] = {
            "seconds": round(left.seconds),
            "cost": left.cost,
            "sentence": f"Finishing takes {effort_in_words(left)}. {HOW_TO_FINISH}",
        }
    return outcome


def outcome_in_words(found: Mapping[str, Any]) -> list[str]:
    lines = [f"{entry['question']}: {entry['sentence']}" for entry in found["students"]]
    if found["by_students"]:
        lines.insert(0, f"Students gave {found['by_students']:,} of them.")
    if "finishing" in found:
        lines.append(found["finishing"]["sentence"])
    return lines


def progress_in_words(run: Run) -> str:
    """Empty unless it is at a stage that only a fast run has."""
    if run.stage == "reading":
        return f"Reading the traces for the student: {run.stage_share:.0%}"
    if run.stage == "answering":
        return f"The student is answering: {run.by_students:,} results so far"
    if run.stage == "teaching":
        counts = f"{run.finished_pairs:,} of about {max(run.pairs, run.finished_pairs):,} results"
        return f"Teaching and checking the student: {counts}, {in_words(run.seconds_left)} left"
    return ""


def effort_in_words(planned: Plan) -> str:
    duration = in_words(planned.seconds)
    if not planned.is_paid:
        return duration
    if planned.cost is None:
        return f"{duration}, at a price that is not known"
    return f"{duration} and about {in_money(planned.cost, planned.payer.scorer.unit)}"


def _versions(questions: Sequence[SavedQuestion]) -> tuple[int, ...]:
    return tuple(saved.version.id for saved in questions)


def _measure(context: Context, full: Plan, workload: Workload, questions: Sequence[SavedQuestion]) -> Plan:
    narrowed = workload._replace(version_ids=_versions(questions))
    return measure(context, full.scorer, narrowed, questions, resend=full.resend)


def _needs_student(
    context: Context,
    teacher: NamedScorer,
    workload: Workload,
    saved: SavedQuestion,
    promise: Promise,
    finish: bool,
) -> bool:
    """Not if earlier students' answers will do, and the teacher can take what is left sooner than a check."""
    db, target = context.database.connection, Target(*workload[:2], saved.version.id)
    answered = students.counts(db, target, workload.members)
    will_do = {
        student.id
        for student in students.of_question(db, target)
        if student_rules.holds(student, teacher, saved.question) and _will_do(student, promise, finish)
    }
    if answered.keys() - will_do:
        return True
    missing, _ = workloads.count_pending(db, workload._replace(version_ids=(saved.version.id,)))
    return missing > (usual_calls(answered.total()) if answered else _FEWEST_TRACES)


def _will_do(student: StoredStudent, promise: Promise, finish: bool) -> bool:
    assert student.shown
    tried = student.shown.promise
    if not student.shown.is_kept:
        return tried == promise and not (finish or student.shown.unanswered)
    return tried.target >= promise.target and tried.confidence >= promise.confidence


def _calls(
    context: Context, workload: Workload, saved: SavedQuestion, promise: Promise, *, finish: bool
) -> int:
    """An earlier student that did not show the promise knows better than the usual figure."""
    db = context.database.connection
    for student in students.of_question(db, Target(*workload[:2], saved.version.id))[:1] if finish else ():
        if student.shown and student.shown.state == "not_shown" and student.shown.promise == promise:
            return student.shown.calls_to_finish
    size = (
        workloads.count_in_range(db, workload) if workload.members else traces.count(db, workload.dataset_id)
    )
    return min(size, round(usual_calls(size), -2))  # It is no more exact than that.


def _students_seconds(context: Context, whole: Plan) -> float:
    examples = traces.sample(context.database.connection, whole.workload.dataset_id, _SIZED_TRACES)
    characters = fmean(len(trace.messages_json) for trace in examples)
    return whole.traces * (_A_TRACE + characters * _A_CHARACTER) + whole.pairs * _AN_ANSWER


def _speaks_for(
    context: Context, run: Run, teacher: NamedScorer, saved: SavedQuestion
) -> StoredStudent | None:
    """The run's own student, or else the earlier one whose answers it has left standing."""
    known = students.of_question(context.database.connection, Target(*run.workload[:2], saved.version.id))
    if own := [student for student in known if student.run_id == run.id]:
        return own[0]
    answered = students.counts(context.database.connection, Target(*run.workload[:2], saved.version.id))
    standing = (
        student
        for student in known
        if answered[student.id]
        and student.filter in ("", run.workload.filter)
        and student_rules.holds(student, teacher, saved.question)
    )
    return next(standing, None)
