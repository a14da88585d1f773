"""Narrows figures to a metric's filter, and finds where a filtered or fast run has left no random sample."""

from typing import TYPE_CHECKING

from tracejury.domain.errors import TraceJuryError
from tracejury.store import runs, summaries
from tracejury.store.summaries import INSIDE, OUTSIDE, Partition
from tracejury.workflows.context import Context
from tracejury.workflows.exploring import parts
from tracejury.workflows.exploring.parts import Part
from tracejury.workflows.insights import slicing, student_shares
from tracejury.workflows.insights.field_metrics import FieldMetric
from tracejury.workflows.insights.metrics import Metric
from tracejury.workflows.insights.slicing import Slices
from tracejury.workflows.review import blindness

if TYPE_CHECKING:
    from tracejury.domain.columns import Ids

PICKED = " picked"
"""In place of a filter, none of which starts with a space."""


def part_of(context: Context, metric: Metric | FieldMetric) -> Part:
    """A filter can single out one trace, so a reviewer gets no figure with an answer hidden from them."""
    scorer, questions = (
        (metric.scorer.profile.name, metric.questions) if isinstance(metric, Metric) else (metric.scorer, ())
    )
    part = parts.require(context, metric.dataset.name, metric.where, scorer)
    keys = {saved.question.key for saved in questions}
    hidden = blindness.hidden_items(context, metric.dataset.id)
    asked = [revision_id for revision_id, questions in hidden.items() if questions & keys]
    if count := part.hidden or int((part.members.slices_of(asked) == INSIDE).sum()):
        raise TraceJuryError(
            f"A rate among {parts.quoted(metric.where)} could give away answers on items that are still open "
            f"to you ({count:,}). Label them first, leave the filter out, or ask an admin."
        )
    return part


def narrowed(context: Context, metric: Metric | FieldMetric, slices: Slices | None = None) -> Slices:
    """With only the traces that meet the metric's filter. With no slices, those are the one slice."""
    if slices and (not metric.where or slices.where == metric.where):
        return slices
    from tracejury.workflows.insights import partitioning

    part = part_of(context, metric)
    sides = slicing.by_part(context, metric.dataset, part)
    return partitioning.within(slices or sides, part, sides.partition)


def is_selective(context: Context, metric: Metric, revision_ids: "Ids") -> bool:
    """Whether a filtered or fast run has left the results of these traces no random sample of them."""
    return INSIDE in selective_slices(context, metric, Partition.of({INSIDE: revision_ids}))


def selective_slices(context: Context, metric: Metric, partition: Partition | None) -> dict[int, str]:
    """Those with results from a filtered run, and with traces that it passed over and that have none.

    Each has the latest such run's filter. With no partition, the whole dataset is number 0. A slice in
    which a fast run has left traces without a result has PICKED.
    """
    db = context.database.connection
    chosen = runs.selections(db, metric.dataset.id, metric.scorer.id, metric.version_ids)
    is_picked = bool(student_shares.selective(db, metric))
    if is_picked and not partition:
        return {0: PICKED}
    if not (chosen or is_picked):
        return {}
    import numpy as np

    from tracejury.domain.columns import among, as_ids
    from tracejury.workflows.exploring import fields

    def slices_of(revision_ids: "Ids") -> set[int]:
        return set(
            np.unique(partition.slices_of(revision_ids)).tolist() if partition else [0][: revision_ids.size]
        )

    groups = summaries.by_shown(db, metric.scope)
    scored = np.concatenate([as_ids(()), *(ids for shown, ids in groups.items() if shown != "unscored")])
    everything = fields.index(context, metric.dataset).revision_ids
    unscored = everything[~among(everything, scored)]
    picked = dict.fromkeys(slices_of(scored) & slices_of(unscored), PICKED) if is_picked else {}
    return picked | {
        number: where
        for where, members in chosen
        for number in slices_of(scored[members.slices_of(scored) == INSIDE])
        & slices_of(unscored[members.slices_of(unscored) == OUTSIDE])
    }
