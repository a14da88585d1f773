"""The mean of cases' differences: its range, its test and its power. docs/methods.md explains the method."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from tracejury.domain.intervals import Interval

Floats = NDArray[np.float64]

ALPHA = 0.05
POWER_Z = 0.841621  # Four times in five.
_HALVINGS, _FARTHEST = 24, 1e9


@dataclass(frozen=True, eq=False)
class Differences:
    """`shares` of the `cases` have each of the `values`. One not yet seen may differ by up to `bound`."""

    values: Floats
    shares: Floats
    cases: int
    bound: float

    @classmethod
    def of(cls, by_case: Floats, bound: float) -> "Differences":
        values, counts = np.unique(by_case, return_counts=True)
        return cls(values, counts / max(1, len(by_case)), len(by_case), bound)

    @cached_property
    def mean(self) -> float:
        return float(self.shares @ self.values)

    @cached_property
    def largest(self) -> float:
        return float(np.abs(self.values).max(initial=0))

    def interval(self, alpha: float = ALPHA) -> Interval:
        """It leaves out zero exactly when `p_value` is under `alpha`."""
        if self.cases < 2:
            return Interval(self.mean if self.cases else None, -math.inf, math.inf)
        t = self._t(alpha)
        low, high = -self._mirrored._upper(t, self.bound), self._upper(t, self.bound)
        if self.p_value < alpha:
            # Cases that all moved a little one way are evidence, whatever an unseen case could do.
            if self.mean > 0:
                low = -self._mirrored._upper(t, self.largest)
            else:
                high = self._upper(t, self.largest)
        return Interval.around(self.mean, low, high)

    @cached_property
    def statistic(self) -> float:
        """How many standard errors the mean is from zero. For 0s and 1s, this is McNemar's statistic."""
        if self.mean > 0:
            return self._mirrored.statistic
        if self.cases < 2 or math.isclose(self.mean, 0, abs_tol=self.largest * 1e-9):
            return 0
        pole = _first(lambda pole: pole - self._harmonic_gap(pole) <= 0, self.largest)
        return math.sqrt(self.cases * -self.mean / pole)

    @cached_property
    def p_value(self) -> float:
        """Two-sided."""
        return float(2 * stdtr(max(1, self.cases - 1), -self.statistic))

    def detectable(self, alpha: float, step: float) -> float:
        """The smallest true change that would be found four times in five. No case moves by under `step`."""
        if self.cases < 2:
            return math.inf
        reach = self._t(alpha) + POWER_Z
        noise = math.sqrt(float(self.shares @ (self.values - self.mean) ** 2) / (self.cases - 1))
        # The cases that move add a variance of their own.
        own = reach**2 * step / self.cases
        return own / 2 + math.hypot(own / 2, reach * noise)

    def cases_to_show(self, alpha: float) -> float:
        """In all, to find a change as large as the present estimate four times in five."""
        if not self.statistic:
            return math.inf
        return self.cases * ((self._t(alpha) + POWER_Z) / self.statistic) ** 2

    def cases_to_rule_out(self, margin: float) -> float:
        """In all, until the range lies within the margin on both sides of zero, if the estimate holds."""
        if abs(self.mean) >= margin:
            return math.inf

        def is_enough(cases: float) -> bool:
            _, low, high = Differences(self.values, self.shares, math.ceil(cases), self.bound).interval()
            return -margin <= low and high <= margin

        return _first(is_enough, max(2, self.cases), halvings=10)

    @cached_property
    def _mirrored(self) -> "Differences":
        return Differences(-self.values, self.shares, self.cases, self.bound)

    def _t(self, alpha: float) -> float:
        return float(stdtrit(max(1, self.cases - 1), 1 - alpha / 2))

    def _harmonic_gap(self, pole: float) -> float:
        gaps = pole - self.values
        return 1 / float(self.shares @ (1 / gaps)) if gaps.min() > 0 else 0

    def _upper(self, t: float, bound: float) -> float:
        """The score limit, which is the mean once t² imaginary cases are added at a pole.

        The likeliest distribution with a higher mean weights each value by 1 / (pole - value).
        """
        kept = self.cases / (self.cases + t * t)
        pole = _first(lambda pole: self._harmonic_gap(pole) >= kept * (pole - self.mean), bound)
        return kept * self.mean + (1 - kept) * pole


def _first(holds: Callable[[float], bool], start: float, halvings: int = _HALVINGS) -> float:
    """The least number from `start` on for which something holds, given that it then holds for all."""
    low = high = start
    while not holds(high) and 0 < high < start * _FARTHEST:
        low, high = high, 4 * high
    for _ in range(halvings if low < high else 0):
        middle = math.sqrt(low) * math.sqrt(high)
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


def holm(p_values: Sequence[float], alpha: float = ALPHA) -> list[bool]:
    """Which tests stand, with at most `alpha` as the chance that any does by luck."""
    stands = [False] * len(p_values)
    for rank, place in enumerate(np.argsort(p_values, kind="stable").tolist()):
        if p_values[place] >= alpha / (len(p_values) - rank):
            break
        stands[place] = True
    return stands


def pass_all(passes: Floats, trials: Floats, k: int) -> float:
    """pass^k: the chance that k of a case's trials all pass, averaged over the cases that have so many."""
    passes, trials = passes[trials >= k], trials[trials >= k]
    drawn = np.arange(k)[:, None]
    return float((np.maximum(passes - drawn, 0) / (trials - drawn)).prod(axis=0).mean())
