"""Finds which traces are repeated trials of one task. They go alike, so they are not separate evidence."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from tracejury.domain.columns import Column, Ids, among
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.explanations import NONE, OPENING
from tracejury.domain.fields import name_words
from tracejury.store import revisions
from tracejury.workflows.context import Context
from tracejury.workflows.exploring.fields import FieldIndex, FieldSummary
from tracejury.workflows.exploring.filtering import Table

__all__ = ["ID_WORDS", "NONE", "OPENING", "TRIAL_WORDS", "Cases", "find", "offered"]

ID_WORDS = frozenset({"hash", "id", "ids", "idx", "index", "key", "uid", "uuid"})

_TASK_WORDS = frozenset({
    "case", "example", "instance", "instruction", "item", "problem", "prompt", "query", "question",
    "sample", "scenario", "task", "test", "testcase",
})  # fmt: skip
TRIAL_WORDS = frozenset({"attempt", "epoch", "repeat", "repetition", "rollout", "seed", "trial"})
_FEWEST_CASES, _MOST_READ = 8, 100_000
NAMED_TASK, NAMED_ID, UNNAMED = range(3)


class Cases(NamedTuple):
    """`field` is a field's name, OPENING or NONE."""

    field: str
    column: Column

    def numbers_of(self, revision_ids: Ids) -> Ids:
        """A task's number for each, from 0 with no gaps. A trace with no value is a task by itself."""
        codes = Column("", self.column.revision_ids, self.column.codes, range(len(self.column.values)))
        numbers = codes.numbers_of(revision_ids)
        alone = np.isnan(numbers)
        numbers[alone] = len(self.column.values) + np.arange(alone.sum())
        return np.unique(numbers, return_inverse=True)[1]

    def tasks_in(self, revision_ids: Ids) -> int:
        """How many tasks they are trials of."""
        codes = self.column.codes[among(self.column.revision_ids, revision_ids)]
        return len(revision_ids) - len(codes) + int(np.count_nonzero(np.bincount(codes)))


_found = WeakKeyDictionary[FieldIndex, tuple[str, Ids, Ids, int]]()


def find(context: Context, table: Table, field: str | None = None) -> Cases:
    """By `field`, or else by what the data shows: an id with many small groups, or identical openings."""
    if field:
        return Cases(field, _column(context, table, field))
    if table.index not in _found:
        field, column = _guess(context, table)
        _found[table.index] = field, column.revision_ids, column.codes, len(column.values)
    field, revision_ids, codes, count = _found[table.index]
    return Cases(field, Column(field, revision_ids, codes, range(count)))


def offered(context: Context, dataset: str) -> list[str]:
    """The fields that could name a task, the likeliest first."""
    return [summary.name for _, summary in ranked(Table(context, dataset)) if summary.distinct > 1]


def ranked(table: Table) -> list[tuple[int, FieldSummary]]:
    """The fields that could name a task, each with what its name says, and the likeliest first."""
    summaries = sorted(filter(_may_group, table.index.summaries), key=_rank)
    return [(_rank(summary), summary) for summary in summaries]


def _column(context: Context, table: Table, field: str) -> Column:
    if field == NONE:
        return Column.of(field, [])
    if field == OPENING:
        everything = table.index.revision_ids.tolist()
        return Column.of(field, revisions.openings(context.database.connection, everything)).distinct
    if (column := table.column(field)).is_list:
        raise TraceJuryError(
            f"A trace can have several values of “{field}”, so it cannot name the task. "
            f"Choose a field with one value, {OPENING} or {NONE}."
        )
    return column.distinct


def _guess(context: Context, table: Table) -> Cases:
    traces = len(table.index.revision_ids)
    for rank, summary in ranked(table):
        if (
            rank == NAMED_TASK
            or traces <= _MOST_READ
            or (rank == NAMED_ID and summary.distinct < summary.entries)
        ):
            column = table.column(summary.name)
            if not column.is_list and _are_trials(column.distinct, traces, rank):
                return Cases(summary.name, column.distinct)
    if traces <= _MOST_READ and _are_trials(column := _column(context, table, OPENING), traces, NAMED_ID):
        return Cases(OPENING, column)
    return Cases(NONE, Column.of(NONE, []))


def _may_group(summary: FieldSummary) -> bool:
    is_other = summary.is_derived or summary.is_date or summary.is_list
    return not is_other and TRIAL_WORDS.isdisjoint(name_words(summary.name))


def _rank(summary: FieldSummary) -> int:
    """By its name: task_id, task and task.id name a task, and task_type does not."""
    words = name_words(summary.name.replace(".", "_"))
    rest = [word for word in words if word not in ID_WORDS | {"name", "no", "number"}]
    if rest and rest[-1] in _TASK_WORDS:
        return NAMED_TASK
    return NAMED_ID if words and words[-1] in ID_WORDS else UNNAMED


def _are_trials(column: Column, traces: int, rank: int) -> bool:
    """The less its name says, the more its groups must look like an experiment's: small, then equal too."""
    sizes = np.bincount(column.codes)
    sizes = sizes[sizes > 0]
    repeated = sizes[sizes > 1]
    if len(sizes) < _FEWEST_CASES or not repeated.size:
        return False
    if rank == NAMED_TASK:
        return True
    are_small = 2 * repeated.sum() >= traces and sizes.max() <= min(len(sizes), traces / _FEWEST_CASES)
    return bool(are_small and (rank == NAMED_ID or np.bincount(repeated).max() >= 0.9 * len(sizes)))
