"""Which pairs an audit draws, and what their labels say of a change. docs/methods.md explains the method."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tracejury.domain.intervals import Interval
from tracejury.stats import rates
from tracejury.stats.paired import Differences

Floats = NDArray[np.float64]
Numbers = NDArray[np.int64]

GAINED, CHANGED, UNANSWERED, UNCHANGED = range(4)
"""The strata, by what the scorer says of a pair. GAINED are those that changed to the main outcome."""
_STRATA = 4
_CHANGED_SHARE = 0.6
_SPREADS = np.array([1, 1, 3, 1])  # The scorer says nothing of an unanswered pair, so those vary the most.
_FIRST_DRAWS = 2
_IMPUTATIONS = 5


class Labelled(NamedTuple):
    """`strata` and `cases` are of all pairs, in the order of drawing. The others are of the drawn ones.

    Values run from 0 to 1, and are NaN where a label gives none or the draw `is_unresolved`.
    """

    strata: Numbers
    cases: Numbers
    before: Floats
    after: Floats
    is_unresolved: NDArray[np.bool_]


def drawing_order(strata: Numbers, planned: int, rng: np.random.Generator) -> Numbers:
    """Most planned draws go where the scorer sees a change. Later ones go where they tell the most."""
    sizes = np.bincount(strata, minlength=_STRATA)
    weights, is_change = sizes * _SPREADS, np.arange(_STRATA) <= CHANGED
    shares = np.zeros(_STRATA)
    for group, share in ((is_change, _CHANGED_SHARE), (~is_change, 1 - _CHANGED_SHARE)):
        shares[group] = share * weights[group] / max(1, weights[group].sum())
    turns = np.zeros(len(strata))
    for stratum, size in enumerate(sizes):
        turns[strata == stratum] = rng.permutation(size) + 1
    first = np.argsort(np.where(turns <= _FIRST_DRAWS, turns / 1e9, turns / shares[strata]), kind="stable")
    later = first[planned:]
    return np.concatenate([first[:planned], later[np.argsort(turns[later] / weights[strata[later]])]])


def level(found: Labelled, values: Floats) -> float | None:
    """The mean of one side, over the pairs that have a value on both."""
    return _mean(found, values).estimate


def difference(found: Labelled) -> Interval:
    """Its range allows for which pairs were labelled, and for which cases came up."""
    gaps = found.after - found.before
    estimate, low, high = _mean(found, (gaps + 1) / 2).on_scale((-1, 1))
    if estimate is None:
        return Interval(None, -1, 1)
    below, above = _chance(found, gaps)
    low, high = estimate - math.hypot(estimate - low, below), estimate + math.hypot(high - estimate, above)
    return Interval.around(estimate, max(-1, low), min(1, high))


def _mean(found: Labelled, values: Floats) -> Interval:
    counted = ~np.isnan(found.before + found.after)
    sizes = np.bincount(found.strata, minlength=_STRATA).astype(float)
    used = np.flatnonzero(sizes)
    values = np.where(counted, values, np.where(found.is_unresolved, np.nan, 0))
    sample = rates.Sample(sizes[used], np.searchsorted(used, found.strata[: len(values)]), values)
    return rates.mean_among(sample, counted)


def _chance(found: Labelled, gaps: Floats) -> tuple[float, float]:
    """How far down and up a paired range would reach, were each pair labelled like its stratum's draws."""
    rng, reaches = np.random.default_rng(0), []
    is_known = np.zeros(len(found.strata), bool)
    is_known[: len(gaps)] = ~found.is_unresolved
    for _ in range(_IMPUTATIONS):
        whole = np.append(gaps, np.full(len(is_known) - len(gaps), np.nan))
        for stratum in range(_STRATA):
            inside = found.strata == stratum
            if (seen := whole[inside & is_known]).size:
                whole[inside & ~is_known] = rng.choice(seen, np.count_nonzero(inside & ~is_known))
        cases, values = found.cases[~np.isnan(whole)], whole[~np.isnan(whole)]
        sums, counts = np.bincount(cases, values), np.bincount(cases)
        mean, low, high = Differences.of(sums[counts > 0] / counts[counts > 0], 1).interval()
        reaches.append((min(2, (mean or 0) - low), min(2, high - (mean or 0))))
    below, above = np.mean(reaches, axis=0)
    return float(below), float(above)
