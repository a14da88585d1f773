"""Made-up pairs of runs, for the tests and benchmarks of paired comparisons."""

import numpy as np

from tracejury.stats.paired import Differences

AIRLINE_LIKE = 0.4  # How closely two trials of one airline task go together.


def chances(rng, cases, rate, likeness):
    """Each case's own chance. Trials of a case have the correlation `likeness`, and at 1 never differ."""
    if likeness == 1:
        return (rng.random(cases) < rate).astype(float)
    if not likeness:
        return np.full(cases, rate)
    strength = 1 / likeness - 1
    return rng.beta(rate * strength, (1 - rate) * strength, cases)


def two_runs(rng, cases, trials, rate, likeness, change=0.0, how="evenly"):
    """Each case's share of trials before and after, where the true rate rises by `change`.

    It rises "evenly" in every case, or "wholly" in some cases, which then go that way in every trial.
    """
    before = chances(rng, cases, rate, likeness)
    turned = change / (1 - rate)
    after = before + (1 - before) * (turned if how == "evenly" else rng.random(cases) < turned)
    return rng.binomial(trials, before) / trials, rng.binomial(trials, after) / trials


def paired(before, after):
    return Differences.of(after - before, 1)


def fails_no_rise(before, after, alpha=0.05):
    found = paired(before, after)
    return found.mean > 0 and found.p_value < alpha
