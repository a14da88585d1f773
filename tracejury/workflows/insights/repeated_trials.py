"""How much less a rate's traces are worth as evidence, where they are repeated trials of the same tasks."""

import numpy as np

from tracejury.domain.columns import among
from tracejury.stats import means
from tracejury.store import summaries
from tracejury.workflows.context import Context
from tracejury.workflows.exploring import cases
from tracejury.workflows.exploring.filtering import Table
from tracejury.workflows.insights import narrowing
from tracejury.workflows.insights.metrics import Metric
from tracejury.workflows.insights.slicing import Slices


def worth(context: Context, metric: Metric, slices: Slices | None = None) -> dict[str, float]:
    """As a share of as many separate traces, by the name of each slice or dataset that has trials."""
    table = Table(context, metric.dataset.name)
    if (trials := cases.find(context, table)).field == cases.NONE:
        return {}
    revision_ids = table.index.revision_ids
    if metric.where:
        revision_ids = narrowing.part_of(context, metric).revision_ids
    shown = summaries.by_shown(context.database.connection, metric.scope)
    answered = [revision_id for outcome in metric.outcomes for revision_id in shown.get(outcome, ())]
    if answered:  # Or else all values are 0, and a task's trials are taken to go wholly alike.
        revision_ids = revision_ids[among(revision_ids, answered)]
    values, tasks = among(revision_ids, shown.get(metric.main, ())), trials.numbers_of(revision_ids)
    groups = {metric.dataset.name: np.ones(len(revision_ids), bool)}
    if slices:
        numbers = slices.partition.slices_of(revision_ids)
        groups = {name: numbers == number for name, (number, _) in slices.named.items()}
    found = {
        name: means.effective_size(values[inside].astype(float), tasks[inside]) / inside.sum()
        for name, inside in groups.items()
        if inside.any()
    }
    return {name: float(share) for name, share in found.items() if share < 1}
