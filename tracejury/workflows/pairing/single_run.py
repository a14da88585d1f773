"""pass^k and the flaky cases of one run, with nothing to compare it with."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tracejury.domain.errors import TraceJuryError
from tracejury.workflows.context import Context
from tracejury.workflows.exploring import cases as tasks
from tracejury.workflows.exploring.filtering import Table
from tracejury.workflows.insights.rate_notes import some
from tracejury.workflows.pairing import cases, changes, keys, measures
from tracejury.workflows.pairing.cases import Cases, Pairing
from tracejury.workflows.pairing.trials import TrialLine


class Trials(NamedTuple):
    cases: Cases
    lines: Sequence[TrialLine]

    @property
    def summary(self) -> str:
        traces, by = len(self.cases.after.revision_ids), keys.in_words(self.cases.pairing.by)
        return (
            f"{some(traces, 'trace')} are trials of {some(len(self.cases.paired), 'case')}, grouped by {by}."
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "dataset": self.cases.after.name,
            "pair_by": self.cases.pairing.by,
            "trials": [
                {"id": line.measure.name, "name": line.measure.title} | line.as_json() for line in self.lines
            ],
        }


def trials(
    context: Context,
    dataset: str,
    names: Sequence[str] = (),
    by: str = "",
    where: str = "",
    scorer: str | None = None,
) -> Trials:
    """Of the measures with these names, or else of all that are a pass or a failure."""
    by = by or tasks.find(context, Table(context, dataset)).field
    found = (
        None
        if by == tasks.NONE
        else cases.of_one_run(context, Pairing(dataset, dataset, by, where, scorer=scorer))
    )
    if not (found and found.has_trials):
        raise TraceJuryError(
            f"No case in “{dataset}” seems to have been tried twice. Name the field that its trials share."
        )
    rows = changes.measure(context, found, measures.chosen(context, found, names))
    if not (lines := [row.trial_lines[-1] for row in rows if row.trial_lines and not row.is_unused_option]):
        raise TraceJuryError(
            f"Nothing here says whether a trial in “{dataset}” passed. Score a behavior or a rubric, or name "
            "a field of 0s and 1s."
        )
    return Trials(found, lines)


def trials_if_any(context: Context, dataset: str, scorer: str) -> Trials | None:
    try:
        return trials(context, dataset, scorer=scorer)
    except TraceJuryError:
        return None
