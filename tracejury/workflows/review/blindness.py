"""Keeps the scorer's answers and others' labels from a reviewer, on the items still open to them."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from tracejury.domain.questions import QuestionKey
from tracejury.store import items, labels
from tracejury.workflows import catalog
from tracejury.workflows.context import Context


class Veil(defaultdict[int, set[QuestionKey]]):
    """The hidden questions, by revision."""

    def hides(self, revision_id: int, question: QuestionKey) -> bool:
        """A key with no id is a rubric's grade, which any hidden dimension hides."""
        hidden = self.get(revision_id, ())
        return question in hidden or (
            not question.id and any(one.rubric == question.rubric for one in hidden)
        )


def veil(context: Context, dataset_id: int, revision_ids: Sequence[int] | None = None) -> Veil:
    """Nothing is hidden from an admin. What they see is noted instead, and their labels say so."""
    found = Veil(set)
    if not context.user.is_admin:
        by_meaning = catalog.load(context).by_meaning
        db, reviewer = context.database.connection, context.user.name
        for revision_id, meaning_id in items.open_to(db, dataset_id, reviewer, revision_ids):
            if meaning_id in by_meaning:
                found[revision_id].add(by_meaning[meaning_id].question.key)
    return found


def note_listed(context: Context, dataset: str, shown: Mapping[int, Collection[QuestionKey]]) -> None:
    """A list has shown these answers, by revision. That reveals the items that a veil would have hidden."""
    reviewer, versions = context.user.name, catalog.load(context).versions
    listed = {(revision_id, versions[key].meaning_id) for revision_id, keys in shown.items() for key in keys}
    open_items = items.open_to(
        context.database.connection, context.dataset(dataset).id, reviewer, list(shown)
    )
    if seen := listed.intersection(open_items):
        with context.database.write() as db:
            for revision_id, meaning_id in seen:
                labels.note_reveals(db, revision_id, [meaning_id], reviewer)
