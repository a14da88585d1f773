"""What tells which case a trace is a trial of: a field, its id or its opening."""

from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from tracejury.domain.columns import Column, Ids, among
from tracejury.domain.errors import TraceJuryError, UnknownError
from tracejury.domain.explanations import OPENING
from tracejury.domain.fields import LONGEST_VALUE, TRACE_ID, Value, folded, typed_name, whole_value
from tracejury.store import revisions, traces
from tracejury.workflows.context import unknown
from tracejury.workflows.exploring import cases
from tracejury.workflows.exploring.fields import FieldIndex
from tracejury.workflows.exploring.filtering import Table

_MOST_TRIED_FIELDS = 6


class Keys(NamedTuple):
    """The traces that have a key, and each one's place in `values`. `texts` are the values as matched."""

    revision_ids: Ids
    codes: Ids
    values: list[Value]
    texts: list[str]

    def only(self, revision_ids: Ids) -> "Keys":
        kept = among(self.revision_ids, revision_ids)
        return self._replace(revision_ids=self.revision_ids[kept], codes=self.codes[kept])


_read = WeakKeyDictionary[FieldIndex, dict[str, Keys]]()


def name(typed: str) -> str:
    """Brackets are awkward in a shell, so the opening can go without."""
    return OPENING if typed.strip().casefold() in (OPENING, OPENING.strip("()")) else typed.strip()


def in_words(by: str) -> str:
    return {OPENING: "the same opening message", TRACE_ID: "trace id"}.get(by.casefold(), f"“{by}”")


def read(table: Table, by: str) -> Keys:
    """Remembered until the dataset changes, unless they follow from results, labels or topics."""
    if by not in (OPENING, TRACE_ID) and not table.index.find(by):
        return _keys(table, by)
    known = _read.setdefault(table.index, {})
    if by not in known:
        known[by] = _keys(table, by)
    return known[by]


def candidates(before: Table, after: Table) -> Iterator[str]:
    """What might pair two runs, the likeliest first. Only a field's name can make it likelier than the id."""
    shared = {summary.name.casefold() for summary in before.index.summaries}
    ranked = [pair for pair in cases.ranked(after) if pair[1].name.casefold() in shared]
    named = [typed_name(summary.name) for rank, summary in ranked if rank == cases.NAMED_TASK]
    others = [
        typed_name(summary.name)
        for rank, summary in ranked
        if rank == cases.NAMED_ID or (rank == cases.UNNAMED and not summary.is_numeric)
    ]
    yield from named[:_MOST_TRIED_FIELDS]
    yield from (TRACE_ID, OPENING)
    yield from others[:_MOST_TRIED_FIELDS]


def _keys(table: Table, by: str) -> Keys:
    column = _column(table, by)
    in_order = np.argsort(column.revision_ids, kind="stable")  # Cases are listed as their file had them.
    used, firsts = np.unique(column.codes[in_order], return_index=True)
    places: dict[Value, int] = {}
    used, numbers = used[np.argsort(firsts)], np.zeros(len(column.values), np.int64)
    numbers[used] = [places.setdefault(column.values[code], len(places)) for code in used.tolist()]
    values, codes = list(places), numbers[column.codes]
    if by != TRACE_ID:
        _tell_long_values_apart(table, by, column.revision_ids, codes, values)
    return Keys(column.revision_ids, codes, values, list(map(folded, values)))


def _column(table: Table, by: str) -> Column:
    if by == OPENING:
        everything = table.index.revision_ids.tolist()
        return Column.of(by, revisions.openings(table.context.database.connection, everything))
    try:
        column = table.column(by)
    except UnknownError as error:
        known = [*table.index.names, TRACE_ID, OPENING]
        raise unknown(f"field in “{table.dataset.name}” called", by, known, "") from error
    if column.is_list:
        raise TraceJuryError(
            f"A trace in “{table.dataset.name}” can have several values of “{by}”, so it cannot name a case. "
            f"Pair by a field with one value, by {TRACE_ID} or by {OPENING}."
        )
    return column


def _tell_long_values_apart(
    table: Table, by: str, revision_ids: Ids, codes: Ids, values: list[Value]
) -> None:
    """The index has only a text's start, which all the prompts of one template can share."""
    is_cut = np.array([isinstance(value, str) and len(value) >= LONGEST_VALUE for value in values], bool)
    db, whole = table.context.database.connection, dict[str, int]()
    for place in np.flatnonzero(is_cut[codes]).tolist():
        trace = traces.load(db, int(revision_ids[place]))
        text = trace.opening(trace.size) if by == OPENING else whole_value(trace, by)
        codes[place] = whole.setdefault(text or str(values[codes[place]]), len(values) + len(whole))
    values.extend(whole)
