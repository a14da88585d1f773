"""Stores results, and keeps what follows from them in step: the queue and rubric grades."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from tracejury.domain.grading import grade
from tracejury.domain.queueing import doubt_after_learning
from tracejury.domain.results import Answer, Result
from tracejury.store import items, lessons, results
from tracejury.store.database import Connection, timestamp
from tracejury.store.lessons import Pupil
from tracejury.store.results import Pair
from tracejury.workflows import catalog
from tracejury.workflows.catalog import Catalog, SavedQuestion
from tracejury.workflows.context import Context

if TYPE_CHECKING:
    from tracejury.stats.lessons import Lesson


def record(
    context: Context, scorer_id: int, found: Mapping[Pair, Result], times: Mapping[Pair, str] = {}
) -> None:
    """`times` are for results that were made elsewhere, and earlier."""
    with context.database.write() as db:
        current, now = catalog.load(context), timestamp()
        added: dict[int, dict[int, Result]] = {}
        for pair, result in found.items():
            # The question may have been reworded while it was being scored.
            is_new = results.save(db, pair, scorer_id, result, times.get(pair, now))
            if is_new and pair.version_id in current.by_version:
                added.setdefault(pair.version_id, {})[pair.revision_id] = result
        to_grade: dict[str, set[tuple[int, int]]] = {}
        for version_id, new in added.items():
            question, version = current.by_version[version_id]
            learned = _correct(db, Pupil(version_id, scorer_id), question.wording.scale, list(new))
            doubts = (
                (
                    revision,
                    doubt_after_learning(one.value, learned.get(revision) or one.value, question.limits),
                )
                for revision, one in new.items()
            )
            items.enqueue(db, version.meaning_id, [(revision, why) for revision, why in doubts if why])
            if question.key.rubric:
                to_grade.setdefault(question.key.rubric, set()).update((scorer_id, one) for one in new)
        for rubric, scored in to_grade.items():
            _grade(db, current, rubric, scored)


def lesson_of(db: Connection, pupil: Pupil) -> Lesson | None:
    if (stored := lessons.get(db, pupil)) is None:
        return None
    from tracejury.stats.lessons import Lesson  # SciPy is slow to import.

    return Lesson.from_stored(stored)


def requeue(context: Context, item_ids: Iterable[int]) -> None:
    """Open items with no reason to be queued get the scorers' reasons, if there are any."""
    with context.database.write() as db:
        by_meaning = catalog.load(context).by_meaning
        for item in (items.get(db, item_id) for item_id in item_ids):
            if item.state == "open" and not item.reason and (saved := by_meaning.get(item.meaning_id)):
                values = results.of_pair(db, Pair(item.revision_id, saved.version.id))
                doubts = filter(None, (doubt_after_learning(*one, saved.question.limits) for one in values))
                items.enqueue(db, item.meaning_id, [(item.revision_id, why) for why in doubts])


def follow_edits(context: Context, before: Catalog, after: Catalog) -> None:
    """New limits, weights and thresholds apply to existing results, with no rescoring."""
    with context.database.write() as db:
        for key, saved in after.questions.items():
            old = before.questions.get(key)
            if not old or (old.version.id, old.question.limits) != (saved.version.id, saved.question.limits):
                scored = (revision for _, revision in results.scored_revisions(db, [saved.version.id]))
                _queue_afresh(
                    context, saved, sorted({*scored, *items.queued_revisions(db, saved.version.meaning_id)})
                )
        for rubric_id, rubric in after.rubrics.items():
            if before.rubrics.get(rubric_id) != rubric:
                results.clear_grades(db, rubric_id)
                version_ids = [saved.version.id for saved in after.dimensions(rubric_id)]
                _grade(db, after, rubric_id, results.scored_revisions(db, version_ids))


def follow_answers(context: Context, version_id: int, scored: Sequence[tuple[int, int]]) -> None:
    """After learning has changed what these (scorer, revision) pairs show."""
    with context.database.write() as db:
        current = catalog.load(context)
        if saved := current.by_version.get(version_id):
            _queue_afresh(context, saved, sorted({revision for _, revision in scored}))
            if saved.question.key.rubric:
                _grade(db, current, saved.question.key.rubric, scored)


def _correct(
    db: Connection, pupil: Pupil, scale: tuple[int, int] | None, revision_ids: list[int]
) -> dict[int, Answer | None]:
    """Apply what has been learned so far to new results, and return them by revision."""
    if (lesson := lesson_of(db, pupil)) is None:
        return {}
    new = lessons.answers(db, pupil, revision_ids)
    learned = list(zip(new, lesson.apply(scale, [one.scored for one in new]), strict=True))
    lessons.save_answers(db, ((one.id, answer) for one, answer in learned))
    return {one.revision_id: answer for one, answer in learned}


def _queue_afresh(context: Context, saved: SavedQuestion, revision_ids: Sequence[int]) -> None:
    db, (question, version) = context.database.connection, saved
    items.dequeue_untouched(db, version.meaning_id, revision_ids, context.clock())
    doubts = [
        (revision, doubt_after_learning(raw, shown, question.limits))
        for revision, raw, shown in results.of_version(db, version.id, revision_ids)
    ]
    items.enqueue(db, version.meaning_id, [(revision, why) for revision, why in doubts if why])


def _grade(db: Connection, current: Catalog, rubric_id: str, scored: Iterable[tuple[int, int]]) -> None:
    dimensions = {saved.version.id: saved.question.key.id for saved in current.dimensions(rubric_id)}
    for scorer_id, revision_id in scored:
        answers = results.by_dimension(db, revision_id, scorer_id, dimensions)
        results.save_grade(db, rubric_id, scorer_id, revision_id, grade(current.rubrics[rubric_id], answers))
