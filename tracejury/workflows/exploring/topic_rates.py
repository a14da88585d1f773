"""A rate or a mean for each topic, of any behavior, field or filter."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tracejury.domain import filters
from tracejury.domain.columns import Column, Ids, among
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.fields import TOOL_FIELDS, Value
from tracejury.domain.filters import HAS, Condition
from tracejury.workflows.exploring import tabulating
from tracejury.workflows.exploring.filtering import LABEL, Table
from tracejury.workflows.exploring.topics import Topics
from tracejury.workflows.insights import narrowing

_COUNTED = {"behavior": "present", "rubric": "passed", LABEL: "present"}
_FEW_VALUES = 12
_SELECTIVE = (
    "A filter or an unfinished fast run chose which of these traces were scored, so the figures say nothing "
    "of the unscored ones."
)


class Figure(NamedTuple):
    """Of the `known` traces, a mean, or else the share that are `counted`. None if none is known.

    Each count has the filter for its traces. `value` is what is counted, where that differs by topic.
    """

    figure: float | None
    known: int
    known_where: str
    counted: int | None = None
    counted_where: str = ""
    value: Value | None = None

    def as_json(self) -> dict[str, Any]:
        known = {"known": self.known, "known_where": self.known_where}
        if self.counted is None:
            return {"mean": self.figure} | known
        counted = {"rate": self.figure, "count": self.counted, "count_where": self.counted_where}
        return counted | known | ({} if self.value is None else {"value": self.value})


class Rates(NamedTuple):
    """One that `is_unchecked` rests on a scorer's answers. `hidden` traces are left out for a reviewer."""

    title: str
    overall: Figure
    by_topic: dict[int, Figure]
    is_unchecked: bool
    hidden: int
    caution: str = ""


def offered(table: Table) -> list[str]:
    """Outcome-like fields first."""
    summaries = {field.name: field for field in table.index.summaries}
    names = [
        name
        for name in tabulating.offered(table)
        if name in table.question_names
        or ((field := summaries.get(name)) and not field.is_date and field.distinct > 1)
        if name not in summaries or summaries[name].is_numeric or summaries[name].distinct <= _FEW_VALUES
    ]
    return [*names, *["has:error"] * ("failed_tool" in summaries)]


def read(table: Table, by: str) -> Column | str:
    """The filter whose traces are counted, or else the column that is summed up."""
    if not table.index.find(name := by.strip()):
        if " " in name or filters.parse(by).conditions:
            table.matching(by)
            return filters.joined(by)
        # A question's bare id will do.
        name = next((own for own in (f"behavior.{name}", f"choice.{name}") if table.asked(own)), name)
    if (asked := table.asked(name)) and (wanted := _COUNTED.get(asked.kind, "")) in asked.outcomes:
        return str(filters.equals(name, wanted))
    return table.column(name)


def measure(found: Topics, by: str) -> Rates:
    """`by` is a filter, or a column: a number's mean, a behavior's rate, or else each topic's usual value."""
    table = found.source.table
    measured = read(table, by)
    conditions = (
        filters.parse(measured).conditions if isinstance(measured, str) else [Condition(measured.name, "=")]
    )
    # A trace with no answer, or without the field, is unknown and not a "no". One with no tools has none.
    needed = [
        term for term in conditions if term.operator != HAS and term.field.casefold() not in TOOL_FIELDS
    ]
    has_value = filters.joined(*(Condition(term.field, HAS) for term in needed))
    known, hidden = table.matching(has_value)
    if isinstance(measured, str):
        met, unknowable = table.matching(measured)
        if not among(unknowable, hidden).all():
            raise TraceJuryError(f"“{by}” would count traces that you have yet to review. Name an answer.")
        title, summarise = measured, partial(_share, met, measured)
    elif measured.is_numeric:
        title, summarise = f"mean {measured.name}", partial(_mean, measured)
    else:
        title, summarise = f"commonest {measured.name}", partial(_commonest, measured)

    def figure(revision_ids: Ids, where: str) -> Figure:
        return summarise(revision_ids[among(revision_ids, known)], filters.joined(where, has_value))

    everything = np.unique(np.concatenate([known[:0], *(topic.revision_ids for topic in found.topics)]))
    asked = [asked for term in conditions if (asked := table.asked(term.field)) and asked.kind != LABEL]
    return Rates(
        title,
        figure(everything, filters.joined(found.source.where, Condition(found.pinned_column, HAS))),
        {topic.id: figure(topic.revision_ids, topic.where) for topic in found.topics},
        any(not saved.question.wording.rule for column in asked for saved in column.metric.questions),
        int(among(everything, hidden).sum()),
        _SELECTIVE
        * any(narrowing.is_selective(table.context, column.metric, everything) for column in asked),
    )


def _narrowed(where: str, counted: str) -> str:
    """A value that is asked for needs no `has:` beside it."""
    asked = [term for term in filters.parse(counted).conditions if not term.is_negated]
    implied = {Condition(term.field, HAS) for term in asked}
    return filters.joined(*(term for term in filters.parse(where).terms if term not in implied), counted)


def _share(met: Ids, counted: str, known: Ids, where: str) -> Figure:
    count = int(among(known, met).sum())
    share = count / len(known) if len(known) else None
    return Figure(share, len(known), where, count, _narrowed(where, counted))


def _mean(column: Column, known: Ids, where: str) -> Figure:
    numbers = column.numbers_of(known)
    if len(numbers := numbers[np.isfinite(numbers)]) < len(known):  # The others are such as "n/a".
        least = filters.Literal(str(numbers.min(initial=0)))
        where = filters.joined(where, Condition(column.name, ">=", (least,)))
    return Figure(math.fsum(numbers) / len(numbers) if len(numbers) else None, len(numbers), where)


def _commonest(column: Column, known: Ids, where: str) -> Figure:
    if not (counts := column.counts(known, 1)):
        return Figure(None, len(known), where, 0, filters.joined(where, Condition(column.name, HAS)))
    value, count, term = counts[0]
    return Figure(count / len(known), len(known), where, count, _narrowed(where, term), value)
