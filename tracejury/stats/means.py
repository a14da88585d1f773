"""The mean of a number across traces, with a 95% range. docs/methods.md explains the method."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, stdtrit

from tracejury.domain.intervals import Interval

Floats = NDArray[np.float64]

_TAIL = 0.025


class Extent(NamedTuple):
    """What the whole dataset shows of a field: its extremes, and whether all its values are 0 or 1."""

    least: float
    most: float
    is_binary: bool

    @classmethod
    def of(cls, values: Floats) -> "Extent":
        if not values.size:
            return cls(0, 0, False)
        return cls(float(values.min()), float(values.max()), bool(((values == 0) | (values == 1)).all()))

    @property
    def bounds(self) -> tuple[float, float]:
        """A field with no negative value is taken to have none, and one that reaches just 1 to end there."""
        is_share = self.is_binary or (self.least >= 0 and self.most == 1)
        return 0 if self.least >= 0 else -math.inf, 1 if is_share else math.inf


def mean(values: Floats, tasks: NDArray[np.int64] | None, extent: Extent) -> tuple[Interval, int]:
    """Also the number of tasks. Values with the same number in `tasks` are trials of one task."""
    if not values.size:
        return Interval(None, -math.inf, math.inf), 0
    unit = max(abs(extent.least), abs(extent.most)) or 1  # In this unit, no cube overflows.
    values = values / unit
    sums, sizes = (values, np.ones(len(values))) if tasks is None else _by_task(values, tasks)
    centre = float(values.mean())
    if extent.is_binary:
        low = _of_share(centre, _sample_size(sums, sizes, 0))[0]
        high = _of_share(centre, _sample_size(sums, sizes, 1))[1]
    elif len(sizes) == 1:
        return Interval(centre * unit, -math.inf, math.inf), 1
    elif values.min() == values.max():
        low, high = _without_spread(centre, _worth(sizes), extent.least / unit, extent.most / unit)
    else:
        low, high = _skewed(values, _pulls(sums, sizes), _worth(sizes))
    least, most = extent.bounds
    return Interval.around(centre * unit, max(least, low * unit), min(most, high * unit)), len(sizes)


def effective_size(values: Floats, tasks: NDArray[np.int64]) -> float:
    """How many separate 0s and 1s would give their share as precisely."""
    sums, sizes = _by_task(values, tasks)
    return min(_sample_size(sums, sizes, 0), _sample_size(sums, sizes, 1))


def _by_task(values: Floats, tasks: NDArray[np.int64]) -> tuple[Floats, Floats]:
    sums, sizes = (np.bincount(tasks, weights).astype(float) for weights in (values, None))
    return sums[sizes > 0], sizes[sizes > 0]


def _t(worth: float) -> float:
    return float(stdtrit(max(1, worth - 1), 1 - _TAIL))


def _worth(sizes: Floats) -> float:
    """Tasks of unequal size are worth fewer than their number."""
    return float(sizes.sum() ** 2 / (sizes @ sizes))


def _pulls(sums: Floats, sizes: Floats) -> Floats:
    """How far each task draws the mean. Their squares add up to its cluster-robust variance (CR2)."""
    traces = sizes.sum()
    return np.asarray((sums - sums.sum() / traces * sizes) / np.sqrt(1 - sizes / traces) / traces)


def _sample_size(sums: Floats, sizes: Floats, imagined: int) -> float:
    """That of a plain sample of 0s and 1s which is as precise, after Korn and Graubard.

    One more task is imagined, all 0 or all 1, since a few rare values cannot show how far they go together.
    """
    traces, worth = float(sizes.sum()), _worth(sizes)
    if traces == len(sizes) or sums.sum() in (0, traces):
        return worth
    size = traces / worth
    sums, sizes = np.append(sums, imagined * size), np.append(sizes, size)
    share, pulls = sums.sum() / sizes.sum(), _pulls(sums, sizes)
    effect = float(pulls @ pulls * (sizes.sum() - 1) / (share * (1 - share)))
    return max(worth, traces / max(1, effect) * (_t(traces) / _t(worth)) ** 2)


def _of_share(share: float, size: float) -> tuple[float, float]:
    """Clopper and Pearson's limits."""
    ones, zeros = share * size, (1 - share) * size
    return (
        float(betaincinv(ones, zeros + 1, _TAIL)) if ones else 0,
        float(betaincinv(ones + 1, zeros, 1 - _TAIL)) if zeros else 1,
    )


def _without_spread(value: float, worth: float, least: float, most: float) -> tuple[float, float]:
    """Some share of tasks may differ unseen: as far as any trace does, or else by the value's size."""
    _, unseen = _of_share(0, worth)
    reach = max(value - least, most - value) or abs(value) or 1
    return value - unseen * reach, value + unseen * reach


def _skewed(values: Floats, pulls: Floats, worth: float) -> tuple[float, float]:
    """Student's limits, with the one on the side of the longer tail moved out by Hall's transformation."""
    centre, squares = float(values.mean()), pulls * pulls
    variance = max(float(squares.sum()), float(values.var(ddof=1)) / len(values))
    skew = float(squares @ pulls) / variance**1.5 / 6 if variance else 0
    t = longer = _t(worth)
    if abs(skew) > 1e-6:
        longer = max(t, (1 - math.cbrt(1 - 6 * abs(skew) * (t + abs(skew)))) / (2 * abs(skew)))
    below, above = (t, longer) if skew > 0 else (longer, t)
    return centre - below * math.sqrt(variance), centre + above * math.sqrt(variance)
