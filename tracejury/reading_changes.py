"""The methods of `Workspace.comparing` that read the cases behind a comparison."""

from typing import Any, TypedDict, Unpack

from tracejury.workflows.context import Context
from tracejury.workflows.pairing.request import Pairing


class PairingOptions(TypedDict, total=False):
    pair_by: str
    where: str
    baseline_where: str
    scorer: str | None


class ReadingChanges:
    _context: Context

    def side_by_side(
        self,
        dataset: str,
        baseline: str,
        case: str | int | float | None = None,
        *,
        name: str = "",
        trace_id: str = "",
        baseline_trace_id: str = "",
        **pairing: Unpack[PairingOptions],
    ) -> dict[str, Any]:
        """Two runs of a case in aligned `rows`, and where they part. A `name` alone opens its worst case."""
        from tracejury.workflows.pairing import reading

        asked = _pairing(dataset, baseline, pairing)
        return reading.side_by_side(
            self._context, asked, case, row=name, trace_id=trace_id, baseline_trace_id=baseline_trace_id
        ).as_json()

    def regressions(
        self,
        dataset: str,
        baseline: str,
        name: str,
        *,
        moved: str = "",
        hints: bool = False,
        **pairing: Unpack[PairingOptions],
    ) -> dict[str, Any]:
        """What sets apart the new runs of the cases that got worse, or that `moved` "rose" or "fell"."""
        from tracejury.workflows.pairing import regressions

        found = regressions.explain(self._context, _pairing(dataset, baseline, pairing), name, moved)
        return found.as_json(hints=hints)

    def next_pair(self, dataset: str, baseline: str, **pairing: Unpack[PairingOptions]) -> dict[str, Any]:
        """Two runs of a random case as `a` and `b`, blind. `pair` is its id, or None once none is left."""
        from tracejury.workflows.pairing import preferring

        return preferring.next_pair(self._context, _pairing(dataset, baseline, pairing)).as_json()

    def pick(self, pair: str, choice: str, *, note: str = "") -> str:
        """`choice` is "a", "b", "tie" or "cannot_tell". Returns the pick's id."""
        from tracejury.workflows.pairing import preferring

        return preferring.pick(self._context, pair, choice, note=note)

    def undo_pick(self, pick_id: str) -> None:
        from tracejury.workflows.pairing import preferring

        preferring.undo(self._context, pick_id)

    def win_rate(self, dataset: str, baseline: str, **pairing: Unpack[PairingOptions]) -> dict[str, Any]:
        """How often blind picks go to the dataset's run, with a range. Each case counts once."""
        from tracejury.workflows.pairing import win_rates

        return win_rates.win_rate(self._context, _pairing(dataset, baseline, pairing)).as_json()


def _pairing(dataset: str, baseline: str, options: PairingOptions) -> Pairing:
    named: dict[str, Any] = {"by" if name == "pair_by" else name: value for name, value in options.items()}
    return Pairing(dataset, baseline, **named)
