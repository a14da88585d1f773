"""How a trace's case has moved since a baseline, as a column of the filter language.

So one term lists the regressions, however many they are: change.reward@old/pair_by/task_id=fell
"""

from typing import NamedTuple
from urllib.parse import quote, unquote

import numpy as np

from tracejury.domain.columns import Column
from tracejury.domain.errors import TraceJuryError
from tracejury.domain.filters import HAS, Condition
from tracejury.workflows.context import unknown
from tracejury.workflows.exploring import outcomes
from tracejury.workflows.exploring.filtering import CHANGE, SCORE, Table
from tracejury.workflows.pairing import changes
from tracejury.workflows.pairing.cases import Pairing
from tracejury.workflows.pairing.rows import FELL, ROSE, Change

SAME = "same"
MOVES = (ROSE, FELL, SAME)
_OPTIONS = {"pair_by": "by", "where": "where", "baseline_where": "baseline_where"}


class ChangeColumn(NamedTuple):
    name: str
    change: Change

    @property
    def column(self) -> Column:
        """Each trace of the new run has its case's move. A case that lacks a value on a side has none."""
        change, found = self.change, self.change.cases
        moved = {ROSE: change.moved(ROSE), FELL: change.moved(FELL), SAME: change.counted[change.gaps == 0]}
        groups = {move: found.revisions_of(found.after, numbers) for move, numbers in moved.items()}
        hidden = found.revisions_of(found.after, np.flatnonzero(change.is_hidden))
        return Column.of_groups(self.name, groups).hiding(hidden)

    @property
    def measured(self) -> Condition:
        """A term about what the row measures. That this goes with its own change explains nothing."""
        measure = self.change.measure
        if metric := measure.metric:
            return Condition(f"{SCORE if measure.is_score else metric.ref.kind}.{metric.ref.id}", HAS)
        return Condition(measure.field, ">", (outcomes.written(self.change.levels[1] or 0),))

    def check(self, condition: Condition) -> None:
        for value in condition.values:
            if value.text.casefold() not in MOVES:
                raise unknown("move of a case called", value.text, MOVES, "")


def name_of(pairing: Pairing, row: str) -> str:
    options = [part for name in _OPTIONS if name in pairing.link for part in (name, pairing.link[name])]
    against = "/".join(quote(part, safe="") for part in (pairing.baseline, *options))
    return f"{CHANGE}{quote(row, safe='')}@{against}"


def named(table: Table, name: str, scorer: str | None) -> ChangeColumn:
    row, _, against = name[len(CHANGE) :].partition("@")
    baseline, *parts = map(unquote, against.split("/"))
    if len(parts) % 2 or not set(parts[::2]) <= set(_OPTIONS):
        raise TraceJuryError(
            f"“{name[:200]}” names no change. Write it like change.reward@old or "
            "change.reward@old/pair_by/task_id."
        )
    options = {_OPTIONS[option]: value for option, value in zip(parts[::2], parts[1::2], strict=True)}
    if any(CHANGE in value.casefold() and "@" in value for value in options.values()):
        raise TraceJuryError("A change cannot be filtered or paired by another change. Use a plain field.")
    pairing = Pairing(table.dataset.name, baseline, scorer=scorer, **options)
    return ChangeColumn(name, changes.row_of(table.context, pairing, unquote(row)))
