"""After each batch of labels, corrects a question's results and reorders its queue. Raw results stay."""

from __future__ import annotations

import threading
import time
from typing import TYPE_CHECKING, NamedTuple

from tracejury.domain.labels import teaching_verdict
from tracejury.domain.questions import QuestionKey
from tracejury.store import labels, lessons, results
from tracejury.store.lessons import Progress, Pupil
from tracejury.workflows import catalog
from tracejury.workflows.catalog import SavedQuestion
from tracejury.workflows.context import Context
from tracejury.workflows.scoring import recording

if TYPE_CHECKING:
    from tracejury.domain.results import Answer
    from tracejury.stats.lessons import Lesson

BATCH_LABELS = 10
_MOST_LABELS = 1000  # The latest. More would take over a few seconds, and teach little more.
_CHUNK_RESULTS = 500  # A label or a claim may wait for one chunk to be written.
_POLL_SECONDS, _PAUSE_SECONDS = 2, 20
_REST = 3  # Times as long as it worked, so that a large dataset leaves the pages responsive.
_LEARNING = threading.Lock()

METHODS = {
    "none": "The labels show nothing to correct so far.",
    "calibration": "Its answers are recalibrated.",
    "head": "Its answers are recalibrated, and a small head on the model's own features helps further.",
}


class Status(NamedTuple):
    """`method` is one of METHODS, or None until there is a batch of labels to learn from."""

    is_on: bool
    labels: int = 0
    method: str | None = None

    def __str__(self) -> str:
        if not self.is_on:
            return "Learning is off, so results are the scorer's own."
        if self.method is None:
            return f"Learning starts at {BATCH_LABELS} labels from the queue or a file."
        return f"Learned from {self.labels:,} labels. {METHODS[self.method]}"


def catch_up(context: Context, *, fewest: int = 1) -> None:
    """Learn every question that has had this many label events since it last learned."""
    with _LEARNING:
        for due in lessons.progress(context.database.connection):
            if due.events >= BATCH_LABELS and due.events - due.events_learned >= fewest:
                _learn(context, due)


def relearn(context: Context) -> None:
    """After labels were deleted with their dataset, so that nothing learned from them stays."""
    with _LEARNING:
        for due in lessons.overtaught(context.database.connection):
            if due.pupil.version_id in catalog.load(context).by_version:
                _learn(context, due)
            else:
                with context.database.write() as db:
                    lessons.drop(db, due.pupil)


def status(context: Context, saved: SavedQuestion, scorer_id: int) -> Status:
    db = context.database.connection
    lesson = recording.lesson_of(db, Pupil(saved.version.id, scorer_id))
    if lesson is None or lesson.labels < BATCH_LABELS:
        return Status(lessons.is_on(db, saved.version.id))
    return Status(True, lesson.labels, lesson.method)


def switch(context: Context, question: QuestionKey, *, on: bool) -> None:
    """For every scorer and dataset."""
    context.user.require_admin("switch learning on or off")
    with context.database.write() as db:
        saved = catalog.load(context).question(question)
        lessons.switch(db, saved.version.id, on=on)
        if not on:
            recording.follow_answers(
                context, saved.version.id, results.scored_revisions(db, [saved.version.id])
            )
    catch_up(context)


class Learner:
    """For the dashboard: learns after each full batch, and from the rest once labeling pauses."""

    def __init__(self) -> None:
        self._latest_label, self._quiet_polls = -1, 0

    def step(self, context: Context) -> float:
        """Returns the seconds until the next step."""
        latest, started = labels.latest_sequence(context.database.connection), time.monotonic()
        self._latest_label, self._quiet_polls = (
            latest,
            self._quiet_polls + 1 if latest == self._latest_label else 0,
        )
        # Now and then with no new label too, because labelled traces may have been scored since.
        if not self._quiet_polls * _POLL_SECONDS % _PAUSE_SECONDS:
            catch_up(context, fewest=1 if self._quiet_polls else BATCH_LABELS)
        return _POLL_SECONDS + _REST * (time.monotonic() - started)


def _learn(context: Context, due: Progress) -> None:
    """The lesson is marked as learned last, so one that is cut short is taken up again."""
    pupil, database = due.pupil, context.database
    saved = catalog.load(context).by_version.get(pupil.version_id)
    if saved is None or saved.question.wording.rule:
        return
    lesson, held_out = _teach(context, saved, pupil)
    stored = lesson.stored()
    with database.write() as db:
        if not lessons.is_on(db, pupil.version_id):
            return
        before = recording.lesson_of(db, pupil)
        was_idle = before is None or (before.method == "none" and due.events_learned)
        lessons.save(db, pupil, 0, stored)  # Results that come in from here on are corrected as they do.
    is_idle = was_idle and lesson.method == "none"
    revision_ids = [] if is_idle else lessons.answered_revisions(database.connection, pupil)
    for start in range(0, len(revision_ids), _CHUNK_RESULTS):
        chunk = lessons.answers(database.connection, pupil, revision_ids[start : start + _CHUNK_RESULTS])
        learned = lesson.apply(saved.question.wording.scale, [one.scored for one in chunk])
        with database.write() as db:
            if lessons.get(db, pupil) != stored:  # It was switched off, or another process has moved on.
                return
            changes = zip(chunk, learned, strict=True)
            lessons.save_answers(db, ((one.id, held_out.get(one.id, answer)) for one, answer in changes))
            recording.follow_answers(
                context, pupil.version_id, [(pupil.scorer_id, one.revision_id) for one in chunk]
            )
    with database.write() as db:
        if lessons.get(db, pupil) == stored:
            lessons.save(db, pupil, due.events, stored)


def _teach(context: Context, saved: SavedQuestion, pupil: Pupil) -> tuple[Lesson, dict[int, Answer | None]]:
    """The lesson, and by result id the held-out answers of the traces that taught it."""
    from tracejury.stats.lessons import UNTAUGHT, teach

    with context.database.snapshot() as db:
        events = labels.events_by_revision(db, saved.version.meaning_id)
        verdicts = {one: verdict for one in events if (verdict := teaching_verdict(events[one]))}
        answered = set(lessons.answered_revisions(db, pupil))
        taught = lessons.answers(db, pupil, [one for one in verdicts if one in answered][-_MOST_LABELS:])
    if len(taught) < BATCH_LABELS:
        return UNTAUGHT, {}
    lesson, corrected = teach(
        saved.question.wording.scale,
        [one.scored for one in taught],
        [verdicts[one.revision_id] for one in taught],
        [one.revision for one in taught],
    )
    return lesson, {one.id: answer for one, answer in zip(taught, corrected, strict=True)}
