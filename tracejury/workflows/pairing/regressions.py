"""Explains the cases that got worse."""

from typing import NamedTuple

from tracejury.domain import filters
from tracejury.domain.explanations import Explanation
from tracejury.workflows.context import Context
from tracejury.workflows.exploring import explaining
from tracejury.workflows.insights.rate_notes import some
from tracejury.workflows.pairing import change_columns, changes, reading
from tracejury.workflows.pairing.cases import Pairing
from tracejury.workflows.pairing.rows import Change


class Regressions(NamedTuple):
    """The new runs of the cases that moved in one `direction`, against those of the row's other cases."""

    change: Change
    direction: str
    explanation: Explanation

    @property
    def conclusion(self) -> str:
        change, found = self.change, self.explanation
        moved = f"{len(change.listed(self.direction)):,} of {some(change.paired, 'case')}"
        lead = f"{change.title} {reading.moved_in_words(change, self.direction)} in {moved}."
        if count := len(found.findings):
            return f"{lead} {some(count, 'thing')} {'set' if count > 1 else 'sets'} their new runs apart."
        if found.searched:
            return f"{lead} Nothing sets their new runs apart by more than chance could."
        return f"{lead} That leaves too few on one side to explain."

    def as_json(self, *, hints: bool = False) -> dict[str, object]:
        about = {"row": self.change.name, "moved": self.direction, "conclusion": self.conclusion}
        return about | self.explanation.as_json(hints=hints)


def explain(context: Context, pairing: Pairing, row: str | Change, moved: str = "") -> Regressions:
    """With no direction, the bad one."""
    change = row if isinstance(row, Change) else changes.row_of(context, pairing, row)
    direction, pairing = reading.checked_direction(change, moved), change.cases.pairing
    name = change_columns.name_of(pairing, change.name)
    found = explaining.explain(
        context,
        pairing.dataset,
        str(filters.equals(name, direction)),
        task_field=pairing.by,
        scorer=pairing.scorer,
    )
    outcome = f"are in a case that {reading.moved_in_words(change, direction)}"
    return Regressions(change, direction, found._replace(outcome=outcome))
