"""Stores results, and keeps what follows from them in step: the queue and rubric grades."""

from collections.abc import Iterable, Mapping

from tracejury.domain.queueing import doubt_after_learning
from tracejury.domain.results import STUDENT, Result
from tracejury.store import calibrations, items, results
from tracejury.store.calibrations import CalibrationKey
from tracejury.store.database import timestamp
from tracejury.store.refreshes import Refresh
from tracejury.store.results import Pair
from tracejury.workflows import catalog
from tracejury.workflows.catalog import Catalog
from tracejury.workflows.context import Context
from tracejury.workflows.scoring import deriving, refreshing


def record(
    context: Context, scorer_id: int, found: Mapping[Pair, Result], times: Mapping[Pair, str] = {}
) -> None:
    """`times` are for results that were made elsewhere, and earlier."""
    with context.database.write() as db:
        current, now = catalog.load(context), timestamp()
        added: dict[int, dict[int, Result]] = {}
        replaced: dict[int, list[int]] = {}
        for pair, result in found.items():
            replaces = result.value.status != "failed" and (
                (result.origin != STUDENT and results.is_students(db, pair, scorer_id))
                or (result.origin == "judge" and results.retire_outdated(db, pair, scorer_id))
            )
            is_new = results.save(db, pair, scorer_id, result, times.get(pair, now), replaces=replaces)
            if replaces:
                replaced.setdefault(pair.version_id, []).append(pair.revision_id)
            # The question may have been reworded while it was being scored.
            if is_new and pair.version_id in current.by_version:
                added.setdefault(pair.version_id, {})[pair.revision_id] = result
        to_grade: dict[str, set[int]] = {}
        for version_id, new in added.items():
            question, version = current.by_version[version_id]
            if any(result.briefing for result in new.values()):
                results.note_briefing(db, version_id, question.written_briefing)
            learned = deriving.correct(db, CalibrationKey(version_id, scorer_id), list(new))
            doubts = (
                (revision, doubt_after_learning(question, one.value, learned.get(revision) or one.value))
                for revision, one in new.items()
                if one.origin != STUDENT
            )
            items.enqueue(db, version.meaning_id, [(revision, why) for revision, why in doubts if why])
            if version_id in replaced:
                calibrations.mark_due(db, CalibrationKey(version_id, scorer_id))
                deriving.queue_afresh(context, current.by_version[version_id], replaced[version_id])
            if question.key.rubric:
                to_grade.setdefault(question.key.rubric, set()).update(new)
        for rubric, scored in to_grade.items():
            deriving.grade_afresh(db, current, rubric, sorted(scored))


def requeue(context: Context, item_ids: Iterable[int]) -> None:
    """Open items with no reason to be queued get the scorers' reasons, if there are any."""
    with context.database.write() as db:
        by_meaning = catalog.load(context).by_meaning
        for item in (items.get(db, item_id) for item_id in item_ids):
            if item.state == "open" and not item.reason and (saved := by_meaning.get(item.meaning_id)):
                values = results.of_pair(db, Pair(item.revision_id, saved.version.id))
                doubts = filter(None, (doubt_after_learning(saved.question, *one) for one in values))
                items.enqueue(db, item.meaning_id, [(item.revision_id, why) for why in doubts])


def follow_edits(context: Context, before: Catalog, after: Catalog) -> None:
    """New limits, weights and thresholds apply to existing results, with no rescoring."""
    db, outdated = context.database.connection, []
    for key, (question, version) in after.questions.items():
        old = before.questions.get(key)
        if not old or (old.version.id, old.question.limits) != (version.id, question.limits):
            inherits_items = version.meaning_id != version.id
            if old or inherits_items or results.any_scored(db, [version.id]):
                outdated.append(Refresh("queue", version.id))
    for rubric_id in before.rubrics | after.rubrics:
        if _grading(before, rubric_id) != _grading(after, rubric_id):
            version_ids = deriving.dimension_ids(before, rubric_id) | deriving.dimension_ids(after, rubric_id)
            if results.any_scored(db, [*version_ids]):
                outdated.append(Refresh("grades", rubric=rubric_id))
    refreshing.note(context, outdated)


def _grading(current: Catalog, rubric_id: str) -> object:
    """All that a rubric's grades depend on, besides results."""
    if not (rubric := current.rubrics.get(rubric_id)):
        return None
    dimensions = {
        saved.version.id: (part.weight, part.allowed, part.queue.confidence, rubric.minimum(part))
        for part, saved in zip(rubric.dimensions, current.dimensions(rubric_id), strict=True)
    }
    return rubric.style, rubric.pass_mark, [(band.name, band.min) for band in rubric.bands], dimensions
