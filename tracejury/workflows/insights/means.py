"""The mean of a numeric or true/false field over some traces, with a range that allows for trials."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from tracejury.domain import filters
from tracejury.domain.columns import Column, Ids, Numbers, among
from tracejury.domain.errors import TraceJuryError, UnknownError
from tracejury.domain.fields import OWN_PREFIX, TRUTHS, folded
from tracejury.domain.filters import HAS, Condition, Literal
from tracejury.stats import means
from tracejury.stats.means import Extent
from tracejury.workflows.context import Context, unknown
from tracejury.workflows.exploring import cases
from tracejury.workflows.exploring.fields import FieldIndex
from tracejury.workflows.exploring.filtering import Table
from tracejury.workflows.insights import narrowing, numeric_fields, slicing
from tracejury.workflows.insights.field_metrics import FieldMetric, Group, Mean

_ALL = {"": slice(None)}
_TRIED_VALUES, _LARGEST = 200, 9e99


class Numeric(NamedTuple):
    """`numbers` are a column's, by code. `term` is the filter for the traces that have one."""

    numbers: Numbers
    extent: Extent
    is_share: bool
    term: Condition


_read = WeakKeyDictionary[Column, Numeric | None]()
_whole = WeakKeyDictionary[FieldIndex, dict[FieldMetric, Mean]]()


def of(table: Table, field: str, revision_ids: Ids, task_field: str | None = None) -> Mean:
    """Traces with no number in the field are left out. One with a list counts once, by the list's mean."""
    metric = FieldMetric(table.dataset, field, task_field=task_field)
    return of_groups(table, metric, revision_ids, _ALL)[""]


def of_metric(context: Context, metric: FieldMetric) -> Mean:
    """That of a whole dataset is remembered until the dataset changes."""
    table = _table(context, metric)
    if metric.where:
        return of_groups(table, metric, narrowing.part_of(context, metric).revision_ids, _ALL)[""]
    known = {} if metric.task_field else _whole.setdefault(table.index, {})
    if metric not in known:
        known[metric] = of_groups(table, metric, table.index.revision_ids, _ALL)[""]
    return known[metric]


def of_slices(context: Context, metric: FieldMetric, slices: slicing.Slices) -> dict[str, Mean]:
    table = _table(context, metric)
    everything, sliced_by = table.index.revision_ids, slices.cut.partition(":")[2]
    if slicing.choice_of(context, sliced_by):
        # A small slice's mean would tell a reviewer which traces are in it, and so their answers.
        everything = everything[~among(everything, table.column(sliced_by).hidden)]
    numbers = slices.partition.slices_of(everything)
    order = np.argsort(numbers, kind="stable")
    starts = np.concatenate([[0], np.cumsum(np.bincount(numbers, minlength=256))]).tolist()
    groups = {name: slice(starts[number], starts[number + 1]) for name, (number, _) in slices.named.items()}
    found = of_groups(table, metric, everything[order], groups)
    return {name: replace(mean, link=metric.link | slices.link(name)) for name, mean in found.items()}


def _table(context: Context, metric: FieldMetric) -> Table:
    table = Table(context, metric.dataset.name, metric.scorer)
    if asked := "." in metric.field and table.asked(metric.field):
        raise TraceJuryError(
            f"“{metric.field}” is about the {asked.metric.ref.kind} “{asked.metric.ref.id}”, and is no field "
            "of the traces. Name that instead, and its labels count too."
        )
    return table


def of_groups(
    table: Table, metric: FieldMetric, revision_ids: Ids, groups: Mapping[str, slice]
) -> dict[str, Mean]:
    """Each group is a stretch of `revision_ids`."""
    try:
        column = table.column(metric.field)
    except UnknownError as error:
        known = numeric_fields.find(table.context, table.dataset.name).offered
        raise unknown(f"field in “{table.dataset.name}” called", metric.field, known, "") from error
    if not (found := numeric(column)):
        example = f"values such as “{str(column.values[0])[:40]}”" if column.values else "no value"
        raise TraceJuryError(
            f"“{metric.field}” has {example} in “{table.dataset.name}”, so it has no mean. "
            "Choose a field of numbers, or of true and false."
        )
    name = OWN_PREFIX * (metric.field.casefold() == (OWN_PREFIX + column.name).casefold()) + column.name
    metric, found = replace(metric, field=name), found._replace(term=found.term._replace(field=name))
    values, is_there = (
        by_trace(column, found.numbers, revision_ids),
        among(revision_ids, column.revision_ids),
    )
    trials = cases.find(table.context, table, metric.task_field)
    tasks = None if trials.field == cases.NONE else trials.numbers_of(revision_ids)
    return {
        name: _mean(
            metric,
            found,
            values[places],
            is_there[places],
            trials.field,
            tasks if tasks is None else tasks[places],
        )
        for name, places in groups.items()
    }


def numeric(column: Column) -> Numeric | None:
    """None unless most of its values are numbers, or are true and false."""
    if column not in _read:
        _read[column] = _numeric(column)
    return _read[column]


def _numeric(column: Column) -> Numeric | None:
    name, is_share = column.name, not column.is_numeric
    if not is_share:
        numbers = np.where(np.abs(column.numbers) <= _LARGEST, column.numbers, np.nan)
    elif any(folded(value) in TRUTHS for value in column.values[:_TRIED_VALUES]):
        numbers = np.array([TRUTHS.get(folded(value), np.nan) for value in column.values], float)
    else:
        return None
    values = numbers[column.codes]
    known = values[np.isfinite(values)]
    if 2 * len(known) <= len(values):
        return None
    extent, term = Extent.of(known), Condition(name, HAS)
    if len(known) < len(values):
        least = str(math.floor(extent.least)) if abs(extent.least) < 1e14 else f"{-_LARGEST:g}"
        term = filters.equals(name, *TRUTHS) if is_share else Condition(name, ">=", (Literal(least),))
    # A trace's list of 0s and 1s can have any mean between them.
    return Numeric(
        numbers, extent._replace(is_binary=extent.is_binary and not column.is_list), is_share, term
    )


def by_trace(column: Column, numbers: Numbers, revision_ids: Ids) -> Numbers:
    values = numbers[column.codes]
    is_known = np.isfinite(values)
    owners = column.revision_ids[is_known]
    first = min(owners.min(), revision_ids.min(initial=owners.min()))
    span = max(owners.max(), revision_ids.max(initial=0)) - first + 1
    sums, counts = (
        np.bincount(owners - first, weights, span)[revision_ids - first]
        for weights in (values[is_known], None)
    )
    return np.asarray(np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0))


def _mean(
    metric: FieldMetric,
    found: Numeric,
    values: Numbers,
    is_there: np.ndarray,
    task_field: str,
    tasks: Ids | None,
) -> Mean:
    is_known = np.isfinite(values)
    known, has = values[is_known], Condition(metric.field, HAS)
    interval, task_count = means.mean(known, None if tasks is None else tasks[is_known], found.extent)
    left_out = {
        "no_value": Group(int((~is_there).sum()), f"with no {metric.field}", f"-{has}"),
        "not_a_number": Group(
            int((is_there & ~is_known).sum()),
            "neither true nor false" if found.is_share else "with text instead",
            f"{has} -{found.term}",
        ),
    }
    return Mean(
        metric,
        interval,
        Group(len(known), "counted", str(found.term)),
        {reason: group for reason, group in left_out.items() if group.traces},
        task_count,
        task_field,
        (float(known.min()), float(np.median(known)), float(known.max())) if known.size else (),
        found.is_share,
        found.extent.is_binary,
        metric.link,
    )
