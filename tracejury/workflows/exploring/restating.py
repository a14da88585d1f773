"""Tells what merely says a filter again, and so would explain nothing."""

from collections import defaultdict

import numpy as np

from tracejury.domain import filters
from tracejury.domain.columns import Column, among
from tracejury.domain.fields import folded, name_words, stored_name
from tracejury.domain.filters import HAS, Condition, equals
from tracejury.domain.questions import Ref
from tracejury.domain.rules import ANY_TOOL, Rule
from tracejury.domain.topics import PREFIX
from tracejury.stats.associations import Flags, overlap
from tracejury.workflows.exploring import features, outcomes
from tracejury.workflows.exploring.features import TOOL_LISTS, Sample
from tracejury.workflows.exploring.filtering import Table
from tracejury.workflows.insights.metrics import Metric

_RULE_FIELDS = {"tool_called": "tool", "tool_failed": "failed_tool", "call_repeated": "repeated_tool"}
_COUNTS = {"tool": "tools", "tool_order": "tools", "failed_tool": "errors", "repeated_tool": "repeats"}
_LENGTHS, _SAME = ("messages", "tokens"), 0.95


class Restating:
    """A field is a copy only if its name or its numbers say so too: a version may sort traces perfectly."""

    def __init__(self, table: Table, where: str, sample: Sample, task_field: str) -> None:
        self._table, self._sample = table, sample
        self._known = {name.casefold() for name in table.index.names}
        self._questions: set[Ref] = set()
        self._conditions: list[Condition] = []
        terms = filters.parse(where).conditions
        for condition in [*terms, *(measured for term in terms for measured in table.measured_by(term))]:
            self._conditions.append(condition)
            if asked := table.asked(condition.field):
                self._questions.add(asked.metric.ref)
                self._conditions += filter(self._is_field, _conditions_of(asked.metric))
        # A list's other values, such as other tools, may still tell something.
        self._whole_fields, self._values = {self._stored(task_field)}, defaultdict[str, set[str]](set)
        for condition in filter(self._is_field, self._conditions):
            name = self._stored(condition.field)
            if condition.operator == "=" and (name in TOOL_LISTS or table.column(condition.field).is_list):
                self._values["tool" if name in TOOL_LISTS else name] |= self._named(condition)
            else:
                self._whole_fields |= {name, _COUNTS.get(name, name), *(_LENGTHS if name in _LENGTHS else ())}
        self._whole_fields |= {
            condition.field.casefold().partition("@")[0]
            for condition in self._conditions
            if condition.field.casefold().startswith(PREFIX)
        }
        self._truths: dict[Condition, Flags] = {}

    def is_own(self, field: str) -> bool:
        """It names the task, or the filter names it, or the same thing as a list or as a count."""
        name = self._stored(field)
        return not self._whole_fields.isdisjoint({name, _COUNTS.get(name)})

    def follows(self, term: Condition) -> bool:
        """It is about a value that the filter names. A tool's errors and its order are about that tool."""
        name = self._stored(term.field)
        if term.operator == HAS or (name in _COUNTS.values() and self._named(term) == {"1"}):
            named = {self._stored(condition.field) for condition in self._conditions}
            # Having any follows from having a particular one, and a call from all that concerns tools.
            implied = (
                {"tools", *(_COUNTS[field] for field in named & TOOL_LISTS)} if named & TOOL_LISTS else set()
            )
            return name in named or _COUNTS.get(name, name) in implied
        return not self._named(term).isdisjoint(self._values["tool" if name in TOOL_LISTS else name])

    def is_own_question(self, metric: Metric) -> bool:
        """It is asked about in the filter, or is a rule on the same things."""
        return metric.ref in self._questions or any(
            self.is_own(condition.field) or self.follows(condition) for condition in _conditions_of(metric)
        )

    def is_copy(self, column: Column) -> bool:
        """It is another record of one of the filter's fields, or of how the trace turned out."""
        if column.is_list:
            return False
        words = set(name_words(column.name))
        for condition in self._conditions:
            theirs = set(name_words(condition.field))
            is_namesake = bool(words and theirs) and (words <= theirs or theirs <= words)
            values = Column.of("", enumerate(value.text for value in condition.values))
            are_outcomes = _is_outcome(condition.field, values) and _is_outcome(column.name, column)
            if (is_namesake or are_outcomes) and self._decides(column, condition):
                return True
            if self._has_same_numbers(column, condition):
                return True
        return False

    def _stored(self, field: str) -> str:
        return stored_name(field, self._known)

    def _is_field(self, condition: Condition) -> bool:
        return self._table.index.find(condition.field) is not None

    def _named(self, condition: Condition) -> set[str]:
        texts = {folded(value.text) for value in condition.values}
        is_order = self._stored(condition.field) == "tool_order"
        return {tool for text in texts for tool in text.split(" > ")} if is_order else texts

    def _decides(self, column: Column, condition: Condition) -> bool:
        """Among the traces that have it, its value all but settles whether they meet the condition."""
        if condition not in self._truths:
            met = self._table.matching(str(condition)).revision_ids
            self._truths[condition] = among(self._sample.revision_ids, met)
        places, codes = self._sample.entries(column.distinct)
        truth, sizes = self._truths[condition][places], np.bincount(codes)
        if not truth.any() or truth.all():
            return False
        if np.count_nonzero(sizes) <= outcomes.FEW_VALUES:
            return overlap((2 * np.bincount(codes, truth) > sizes)[codes], truth) >= _SAME
        numbers = column.distinct.numbers[codes]
        best = features.best_cut(numbers, truth, 1)
        return best is not None and overlap(numbers >= best[0], truth) >= _SAME

    def _has_same_numbers(self, column: Column, condition: Condition) -> bool:
        """Two flags may agree because one is the cause, but not two measures."""
        if not (column.is_numeric and self._is_field(condition)):
            return False
        tried = self._sample.revision_ids[:: len(self._sample.met) // 1000 or 1]
        own, theirs = column.numbers_of(tried), self._table.column(condition.field).numbers_of(tried)
        both = np.isfinite(own + theirs)
        return len(np.unique(own[both])) > 2 and float(np.mean(own[both] == theirs[both])) >= _SAME


def _is_outcome(field: str, values: Column) -> bool:
    return outcomes.is_named_as_outcome(field) or outcomes.has_outcome_values(values)


def _conditions_of(metric: Metric) -> list[Condition]:
    """What an exact rule asks, as far as a filter can say it."""
    if not (rule := metric.questions[0].question.wording.rule):
        return []
    return _asked_by(rule)


def _asked_by(rule: Rule) -> list[Condition]:
    if rule.steps_over:
        return [Condition("tools" if rule.steps == "calls" else "messages", HAS)]
    conditions = filters.parse(rule.where).conditions
    if field := _RULE_FIELDS.get(rule.kind):
        conditions.append(Condition(field, HAS) if ANY_TOOL in rule.tools else equals(field, *rule.tools))
    for inner in filter(None, [*rule.parts, *rule.in_order, rule.without_earlier]):
        conditions += _asked_by(inner)
    return conditions
