"""`Workspace.comparing`: two runs, case by case, as the commands' --json gives them."""

from collections.abc import Sequence
from typing import Any

from tracejury.reading_changes import ReadingChanges
from tracejury.workflows.context import Context
from tracejury.workflows.pairing.request import Pairing


class Comparing(ReadingChanges):
    """A `name` is a definition's id, "choice=option", "score.RUBRIC" or a numeric field.

    `pair_by` is a field, "id" or "opening", and by default is suggested from the data. `where` narrows both
    runs, unless the baseline has a `baseline_where` of its own.
    """

    def __init__(self, context: Context) -> None:
        self._context = context

    def changes(
        self,
        dataset: str,
        baseline: str,
        names: Sequence[str] = (),
        *,
        pair_by: str = "",
        where: str = "",
        baseline_where: str = "",
        scorer: str | None = None,
    ) -> dict[str, Any]:
        """With no `names`, of every question and of each field that measures something."""
        from tracejury.workflows.pairing import changes

        pairing = Pairing(dataset, baseline, pair_by, where, baseline_where, scorer)
        return changes.compare(self._context, pairing, _listed(names)).as_json()

    def trials(
        self,
        dataset: str,
        names: Sequence[str] = (),
        *,
        pair_by: str = "",
        where: str = "",
        scorer: str | None = None,
    ) -> dict[str, Any]:
        """pass^k and the flaky cases of one run."""
        from tracejury.workflows.pairing import single_run

        return single_run.trials(self._context, dataset, _listed(names), pair_by, where, scorer).as_json()

    def start_audit(
        self,
        dataset: str,
        baseline: str,
        name: str,
        *,
        size: int | None = None,
        again: bool = False,
        pair_by: str = "",
        where: str = "",
        baseline_where: str = "",
        scorer: str | None = None,
    ) -> dict[str, Any]:
        """Draw `size` pairs into the queues of both datasets. Claim them with the `audit` that it returns."""
        from tracejury.workflows.pairing import pair_auditing

        pairing = Pairing(dataset, baseline, pair_by, where, baseline_where, scorer)
        return pair_auditing.start(self._context, pairing, name, size, again=again).as_json()

    def set_direction(self, dataset: str, name: str, good: str) -> None:
        """`good` is "higher", "lower" or "neither". It holds in every dataset."""
        from tracejury.workflows.pairing import measures

        measures.set_direction(self._context, dataset, name, good)


def _listed(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
