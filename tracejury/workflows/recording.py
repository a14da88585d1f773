"""Stores results, and keeps what follows from them in step: the queue and rubric grades."""

from collections.abc import Iterable, Mapping

from tracejury.domain.grading import grade
from tracejury.domain.queueing import doubt
from tracejury.domain.results import Result
from tracejury.store import items, results
from tracejury.store.database import Connection
from tracejury.store.results import Pair
from tracejury.workflows import catalog
from tracejury.workflows.catalog import Catalog
from tracejury.workflows.context import Context


def record(context: Context, scorer_id: int, found: Mapping[Pair, Result]) -> None:
    with context.database.write() as db:
        current = catalog.load(context)
        by_version = {saved.version.id: saved for saved in current.questions.values()}
        to_grade = set()
        for pair, result in found.items():
            # The question may have been reworded while it was being scored.
            if results.save(db, pair, scorer_id, result) and (saved := by_version.get(pair.version_id)):
                if reason := doubt(result.value, saved.question.limits):
                    items.enqueue(db, saved.version.meaning_id, [(pair.revision_id, reason)])
                if rubric := saved.question.key.rubric:
                    to_grade.add((rubric, pair.revision_id))
        for rubric, revision_id in to_grade:
            _grade(db, current, rubric, [(scorer_id, revision_id)])


def requeue(context: Context, item_ids: Iterable[int]) -> None:
    """Items that were labelled before they were scored join the queue if they open again."""
    with context.database.write() as db:
        by_meaning = catalog.load(context).by_meaning
        for item in (items.get(db, item_id) for item_id in item_ids):
            if item.state == "open" and not item.reason and (saved := by_meaning.get(item.meaning_id)):
                values = results.of_pair(db, Pair(item.revision_id, saved.version.id))
                doubts = filter(None, (doubt(value, saved.question.limits) for value in values))
                items.enqueue(db, item.meaning_id, [(item.revision_id, why) for why in doubts])


def follow_edits(context: Context, before: Catalog, after: Catalog) -> None:
    """New limits, weights and thresholds apply to existing results, with no rescoring."""
    with context.database.write() as db:
        for key, (question, version) in after.questions.items():
            old = before.questions.get(key)
            if old is None or (old.version.id, old.question.limits) != (version.id, question.limits):
                items.dequeue_untouched(db, version.meaning_id, context.clock())
                doubts = [
                    (revision, doubt(value, question.limits))
                    for revision, value in results.of_version(db, version.id)
                ]
                items.enqueue(db, version.meaning_id, [(revision, why) for revision, why in doubts if why])
        for rubric_id, rubric in after.rubrics.items():
            if before.rubrics.get(rubric_id) != rubric:
                results.clear_grades(db, rubric_id)
                version_ids = [saved.version.id for saved in after.dimensions(rubric_id)]
                _grade(db, after, rubric_id, results.scored_revisions(db, version_ids))


def _grade(db: Connection, current: Catalog, rubric_id: str, scored: Iterable[tuple[int, int]]) -> None:
    dimensions = {saved.version.id: saved.question.key.id for saved in current.dimensions(rubric_id)}
    for scorer_id, revision_id in scored:
        values = results.values(db, [revision_id], scorer_id).items()
        answers = {
            dimensions[pair.version_id]: value for pair, value in values if pair.version_id in dimensions
        }
        results.save_grade(db, rubric_id, scorer_id, revision_id, grade(current.rubrics[rubric_id], answers))
