"""What every comparison has: sides, a reference among them, and each side's difference from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, Self, TypeVar

from tracejury.domain.intervals import Figure, Interval, difference
from tracejury.domain.questions import in_words
from tracejury.domain.rounding import in_points
from tracejury.workflows.context import unknown
from tracejury.workflows.exploring.parts import quoted
from tracejury.workflows.insights.field_metrics import MEAN, Mean, on_one_axis, plain
from tracejury.workflows.insights.rates import Rates

Found = TypeVar("Found", Rates, Mean)

CHANCE, NOTABLE_GAP = "may be chance", 0.05
LUCK = "Each difference has a 95% range that allows for the luck of which traces came up"


class Side(NamedTuple, Generic[Found]):
    """`gaps` are against the reference, by measure. `caution` is about the share that cannot be told."""

    name: str
    rates: Found
    gaps: Mapping[str, Interval]
    caution: str = ""

    @property
    def gap_rows(self) -> list[Figure]:
        rows = []
        for measure, gap in self.gaps.items():
            if isinstance(self.rates, Mean):
                row = self.rates.gap_row(gap)
            else:
                row = Figure.of(measure, in_words(measure), gap, in_points)
                row = row._replace(estimate=row.estimate + " points" * (gap.estimate is not None))
            rows.append(
                row._replace(meaning="higher" if gap.low > 0 else "lower" if gap.high < 0 else CHANCE)
            )
        return rows

    @property
    def verdict(self) -> str:
        meaning = self.gap_rows[0].meaning
        return "The difference may be chance" if meaning == CHANCE else f"That is {meaning}, beyond chance"


@dataclass(frozen=True)
class Compared(Generic[Found]):
    """`notes` are about how it was sliced. `worth` is under 1 for each side of a rate that has trials."""

    found: Mapping[str, Found]
    reference: str
    notes: Sequence[str] = ()
    worth: Mapping[str, float] = field(default_factory=dict)

    def against(self, reference: str) -> Self:
        if reference not in self.found:
            raise unknown("slice", reference, self.found, "")
        return replace(self, reference=reference)

    @cached_property
    def sides(self) -> list[Side[Found]]:
        raise NotImplementedError

    @property
    def where(self) -> str:
        return self.found[self.reference].metric.where

    @property
    def conclusion(self) -> str:
        """The answer in a sentence, where the sides allow one."""
        found = self._finding
        return f"Among the traces with {quoted(self.where)}: {found}" if found and self.where else found

    @property
    def note(self) -> str:
        return f"Every side has only the traces with {quoted(self.where)}. " * bool(self.where) + self._method

    def as_json(self) -> dict[str, Any]:
        return {
            "reference": self.reference,
            "where": self.where or None,
            "conclusion": self.conclusion or None,
            "note": " ".join([*self.notes, self.note]),
            "sides": [
                side.rates.as_json()
                | {"name": side.name, "caution": side.caution or None}
                | {"difference": {measure: plain(gap) for measure, gap in side.gaps.items()} or None}
                for side in self.sides
            ],
        }

    @property
    def _finding(self) -> str:
        raise NotImplementedError

    @property
    def _method(self) -> str:
        raise NotImplementedError


class MeanComparison(Compared[Mean]):
    @cached_property
    def sides(self) -> list[Side[Mean]]:
        base = self.found[self.reference]
        return [
            Side(name, mean, {MEAN: difference(mean.interval, base.interval)}, self._caution(name))
            if name != self.reference and mean.has_rate and base.has_rate
            else Side(name, mean, {})
            for name, mean in on_one_axis(self.found).items()
        ]

    @property
    def _finding(self) -> str:
        base = next(side for side in self.sides if side.name == self.reference)
        if not (others := [side for side in self.sides if side.gaps]):
            return ""
        title = base.rates.title
        if len(others) == 1:
            return f"{title} is {_in_words(others[0])}, against {_in_words(base)}. {others[0].verdict}."
        lowest, *_, highest = sorted([base, *others], key=lambda side: side.rates.interval.estimate or 0)
        moved = sum(side.gap_rows[0].meaning != CHANCE for side in others)
        some = f"{moved} of the {len(others)} others" if moved else "No other"
        return (
            f"{title} runs from {_in_words(lowest)} to {_in_words(highest)}. "
            f"{some} differ{'s' * (moved < 2)} from {base.name} beyond chance."
            + " About one in twenty would by chance alone."
            * bool(moved)
        )

    @property
    def _method(self) -> str:
        trials = next(filter(None, (mean.trials_in_words for mean in self.found.values())), "")
        return f"{LUCK}. {trials}".strip()

    def _caution(self, name: str) -> str:
        ours, theirs = (self.found[side].missing / self.found[side].traces for side in (name, self.reference))
        return (
            f"The share left out differs: {ours:.0%} in {name}, and {theirs:.0%} in {self.reference}. "
            "That alone can move the mean."
        ) * (abs(ours - theirs) >= NOTABLE_GAP)


def _in_words(side: Side[Mean]) -> str:
    mean = side.rates
    return f"{mean.main.estimate} in {side.name}" + f" ({mean.size_in_words})" * bool(mean.missing)
