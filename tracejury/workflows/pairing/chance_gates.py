"""Gates that fail on a change beyond chance. Together they fail under 5% of unchanged runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from tracejury.domain.errors import TraceJuryError
from tracejury.stats.paired import ALPHA, POWER_Z, Differences
from tracejury.workflows.context import Context
from tracejury.workflows.insights import rates
from tracejury.workflows.insights.accounting import LABELS
from tracejury.workflows.insights.field_metrics import plain
from tracejury.workflows.insights.rate_notes import some
from tracejury.workflows.pairing import cases, changes, measures
from tracejury.workflows.pairing.cases import Pairing
from tracejury.workflows.pairing.measures import Values
from tracejury.workflows.pairing.rows import FELL, ROSE, Change

NO_RISE = "no_rise"
_LOSS_SHARE = 0.4  # Of a gate's allowance of false alarms, on top of it: for the test of lost values.


@dataclass(frozen=True)
class ChanceResult:
    """`alpha` is two-sided, and a gate looks one way, so it fails by chance half as often."""

    kind: str
    name: str
    change: Change
    alpha: float
    is_scorer_failing: bool = False

    @property
    def direction(self) -> str:
        return ROSE if self.kind == NO_RISE else FELL

    @property
    def passed(self) -> bool:
        return not (self._is_moved(self.change) or self._doubt)

    @cached_property
    def detectable(self) -> float:
        """The smallest true change that would fail it four times in five."""
        change = self.change
        if change.audited:
            normal = NormalDist()
            error = change.interval.width / 2 / normal.inv_cdf(1 - ALPHA / 2)
            found = (normal.inv_cdf(1 - self.alpha / 2) + POWER_Z) * error
        else:
            trials = change.sums[1][1][change.counted]
            found = change.differences.detectable(
                self.alpha, float(np.mean(1 / trials)) if change.is_share else 0
            )
        return math.inf if change.is_share and found > 1 else found

    @property
    def remarks(self) -> list[str]:
        change, noun = self.change, self._noun
        if not math.isfinite(self.detectable):
            seen = f"With {some(change.paired, 'case')}, it could not be sure to see any {noun}."
        elif not self.detectable:
            seen = f"With so little noise, it could have seen any {noun} that several cases share."
        else:
            size = change.write_gap(self.detectable).lstrip("+")
            seen = f"The smallest {noun} that it could have seen is {size}."
        found = [self._doubt, seen, change.left_out_in_words, *change.cases.left_out, change.basis_in_words]
        return list(filter(None, found))

    def __str__(self) -> str:
        change, noun = self.change, self._noun
        verdict = f"a {noun} beyond chance" if self._is_moved(change) else f"no {noun} beyond chance"
        return " ".join(
            [
                f"{'PASS' if self.passed else 'FAIL'} {self.name}: {verdict}.",
                f"It is {change.before} before and {change.after} after, {change.difference.text}.",
                change.moves_in_words,
                *self.remarks,
            ]
        )

    def as_json(self) -> dict[str, Any]:
        change = self.change
        return change.as_json() | {
            "id": self.name,
            "gate": self.kind,
            "passed": self.passed,
            "pair_by": change.cases.pairing.by,
            "estimate": plain(change.interval)["estimate"],
            "smallest_detectable": self.detectable if math.isfinite(self.detectable) else None,
            "conclusion": str(self),
            "notes": self.remarks,
        }

    @property
    def _noun(self) -> str:
        return "rise" if self.kind == NO_RISE else "fall"

    def _is_moved(self, change: Change) -> bool:
        estimate = change.interval.estimate or 0
        return change.p_value < self.alpha and (estimate > 0) == (self.kind == NO_RISE)

    @cached_property
    def _doubt(self) -> str:
        """Why it cannot pass, though the cases that were counted show nothing."""
        change = self.change
        if self.is_scorer_failing:
            return "A failing scorer passes no gate. Audit the change."
        if change.audited or self._is_moved(change):
            return ""
        if change.is_unchecked and not all(share.is_kept for share in change.students):
            return "A student's answers with no promise could hide one. Score them in full, as --score does."
        unanswered = sum(int(side.is_unanswered.sum()) for side in self._paired_values)
        if unanswered and self._is_moved(replace(change, values=self._at_worst())):
            remedy = "Use a judge, or audit the change."
            if change.basis == LABELS:
                remedy = "Label or settle them."
            elif change.is_unscored:
                remedy = "Score them, as --score does."
            return f"But {some(unanswered, 'trace')} with no answer could hide one. {remedy}"
        lost = self._lost_values()
        if lost.mean > 0 and lost.p_value < _LOSS_SHARE * self.alpha:
            return (
                f"But there are more traces {change.measure.no_value_in_words} than before, beyond chance, "
                "and they could hide one. Read those traces."
            )
        return ""

    @property
    def _paired_values(self) -> list[Values]:
        found = self.change.cases
        return [
            side._replace(is_unanswered=side.is_unanswered & found.is_paired[run.cases])
            for run, side in zip((found.before, found.after), self.change.values, strict=True)
        ]

    def _at_worst(self) -> tuple[Values, Values]:
        measure = self.change.measure
        low, high = measure.metric.scale if measure.metric and measure.is_score else (0, 1)
        worst = (low, high) if self.kind == NO_RISE else (high, low)
        before, after = (
            side._replace(numbers=np.where(side.is_unanswered, value, side.numbers))
            for side, value in zip(self.change.values, worst, strict=True)
        )
        return before, after

    def _lost_values(self) -> Differences:
        """The change in the share of traces that are answered and yet have no value, as crashed runs may."""
        before, after = (
            side._replace(numbers=np.where(side.is_unanswered, np.nan, np.isnan(side.numbers)))
            for side in self.change.values
        )
        return Differences.of(replace(self.change, values=(before, after)).gaps, 1)


def check(
    context: Context,
    pairing: Pairing,
    gates: Sequence[tuple[str, str]],
    *,
    accept_unchecked: bool = False,
    audit_size: int | None = None,
) -> list[ChanceResult]:
    """`gates` are kinds with names."""
    found, results = cases.pair(context, pairing), []
    for kind, name in gates:
        measure = measures.single(context, found.after.table, name, found.pairing.scorer)
        (change,) = changes.measure(context, found, [measure])
        change = _at_fixed_size(change, audit_size, accept_unchecked)
        if change.interval.estimate is None:
            remedy = " Score both runs, as --score does." if change.is_unscored else ""
            raise TraceJuryError(f"{change.sentence}{remedy}")
        change.judge(change.p_value < ALPHA / len(gates), len(gates))
        results.append(ChanceResult(kind, name, change, ALPHA / len(gates), _is_failing(context, change)))
    return results


def _at_fixed_size(change: Change, size: int | None, accept_unchecked: bool) -> Change:
    """Looking again after every few labels would fail an unchanged run by luck, sooner or later."""
    if not change.measure.is_judged or change.basis == LABELS:
        return change
    what = f"The change in “{change.name}”"
    problem = f"{what} is the scorer's, and unchecked. Audit it with `tracejury audit start --baseline`"
    if reading := change.reading:
        size = min(size or reading.audit.planned, len(reading.pairs))
        if audited := reading.result(change.measure, size):
            return replace(change, audited=audited)
        problem = f"{what} is read at {some(size, 'audited pair')}. {reading} Finish the audit"
    if not accept_unchecked:
        raise TraceJuryError(f"{problem}, or pass --accept-unchecked.")
    return replace(change, audited=None)


def _is_failing(context: Context, change: Change) -> bool:
    if not (change.is_unchecked and change.measure.metric):
        return False
    record = rates.of(context, change.measure.metric).track_record
    return bool(record and record.state == "failing")
