import math

import numpy as np
import pytest
from scipy import optimize, stats

from tests.pair_simulation import AIRLINE_LIKE, fails_no_rise, paired, two_runs
from tracejury.stats import pair_samples
from tracejury.stats.pair_samples import CHANGED, GAINED, UNCHANGED, Labelled
from tracejury.stats.paired import Differences, holm, pass_all


def of_counts(rose, fell, same):
    return Differences.of(np.repeat([1.0, -1.0, 0.0], [rose, fell, same]), 1)


def tango_statistic(rose, fell, cases, gap):
    """Tango's score statistic for paired proportions, from its closed form."""
    linear = -rose - fell + (2 * cases - rose + fell) * gap
    falling = (math.sqrt(linear**2 + 8 * cases * fell * gap * (1 - gap)) - linear) / (4 * cases)
    return (rose - fell - cases * gap) / math.sqrt(cases * (2 * falling + gap * (1 - gap)))


@pytest.mark.parametrize(
    ("rose", "fell", "same"), [(9, 10, 31), (12, 1, 37), (3, 0, 17), (0, 0, 20), (40, 70, 890)]
)
def test_single_trials_give_tangos_interval_and_mcnemars_statistic(rose, fell, same):
    found, cases = of_counts(rose, fell, same), rose + fell + same
    t = stats.t.ppf(0.975, cases - 1)
    _, low, high = found.interval()
    for limit, sign, bracket in (
        (low, 1, (-0.999, found.mean - 1e-6)),
        (high, -1, (found.mean + 1e-6, 0.999)),
    ):
        wanted = optimize.brentq(
            lambda gap, sign=sign: tango_statistic(rose, fell, cases, gap) - sign * t, *bracket
        )
        assert limit == pytest.approx(wanted, abs=1e-5)
    assert found.statistic == pytest.approx(abs(rose - fell) / math.sqrt(rose + fell or 1), abs=1e-5)


def test_a_range_leaves_out_zero_exactly_when_the_test_finds_a_change():
    rng = np.random.default_rng(0)
    for _ in range(400):
        runs = two_runs(rng, rng.integers(2, 60), rng.integers(1, 5), 0.3, 0.4, rng.uniform(0, 0.3))
        found = paired(*rng.permutation(runs))
        estimate, low, high = found.interval()
        assert -1 <= low <= estimate <= high <= 1
        assert (low > 0 or high < 0) == (found.p_value < 0.05)


@pytest.mark.parametrize(("cases", "trials"), [(20, 1), (20, 4), (200, 1)])
def test_ranges_cover_and_an_unchanged_run_passes(cases, trials):
    rng = np.random.default_rng(1)
    for rate, likeness, change, how in [(0.02, 1, 0.1, "wholly"), (0.5, AIRLINE_LIKE, 0.1, "evenly")]:
        ranges = [
            paired(*two_runs(rng, cases, trials, rate, likeness, change, how)).interval() for _ in range(400)
        ]
        assert np.mean([low <= change <= high for _, low, high in ranges]) >= 0.92
    assert (
        np.mean([fails_no_rise(*two_runs(rng, cases, trials, 0.3, AIRLINE_LIKE)) for _ in range(400)]) <= 0.05
    )


def test_many_small_moves_one_way_are_a_change():
    assert Differences.of(np.repeat([0.25, 0], [12, 8]), 1).interval().low > 0
    assert Differences.of(np.full(20, 10.0), 10).interval().low > 0


def test_a_large_sample_of_numbers_gives_students_interval():
    gaps = np.random.default_rng(2).normal(3e6, 1e7, 5000)
    _, low, high = Differences.of(gaps, np.abs(gaps).max()).interval()
    assert (low, high) == pytest.approx(tuple(stats.ttest_1samp(gaps, 0).confidence_interval()), rel=1e-3)


@pytest.mark.parametrize(
    ("cases", "trials", "likeness"), [(50, 1, 1), (200, 1, AIRLINE_LIKE), (50, 4, AIRLINE_LIKE)]
)
def test_the_smallest_change_that_could_be_seen_is_seen_about_four_times_in_five(cases, trials, likeness):
    rng = np.random.default_rng(3)
    said = np.median(
        [paired(*two_runs(rng, cases, trials, 0.3, likeness)).detectable(0.05, 1 / trials) for _ in range(50)]
    )
    seen = np.mean([fails_no_rise(*two_runs(rng, cases, trials, 0.3, likeness, said)) for _ in range(300)])
    assert 0.72 <= seen <= 0.95


def test_the_cases_said_to_be_needed_do_settle_it():
    found = of_counts(9, 4, 37)
    times = found.cases_to_show(0.05) / 50
    assert of_counts(*(round(times * count) for count in (9, 4, 37))).statistic > 2.7
    times = math.ceil(of_counts(5, 5, 40).cases_to_rule_out(0.03) / 50)
    assert 0.028 < of_counts(5 * times, 5 * times, 40 * times).interval().high <= 0.03


def test_holm_stops_at_the_first_test_that_falls():
    assert holm([0.04, 0.001, 0.02]) == [True, True, True]
    assert holm([0.04, 0.001, 0.03]) == [False, True, False]


def test_pass_k_is_the_chance_that_k_drawn_trials_all_pass():
    passes, trials = np.array([4.0, 2, 0, 1]), np.array([4.0, 4, 4, 1])
    assert pass_all(passes, trials, 1) == pytest.approx(2.5 / 4)
    assert pass_all(passes, trials, 2) == pytest.approx((1 + 1 / 6) / 3)


def test_most_planned_pairs_are_drawn_where_the_scorer_sees_a_change():
    strata = np.repeat([GAINED, CHANGED, UNCHANGED], [60, 40, 900])
    order = pair_samples.drawing_order(strata, 50, np.random.default_rng(0))
    assert sorted(order) == list(range(1000))
    assert 28 <= np.count_nonzero(strata[order[:50]] != UNCHANGED) <= 32
    assert np.count_nonzero(strata[order[50:100]] == UNCHANGED) > 40


def test_an_audit_of_every_pair_is_the_paired_range_and_unresolved_pairs_widen_it():
    before, after = two_runs(np.random.default_rng(4), 60, 1, 0.3, 0.4, 0.2)
    whole = Labelled(
        np.where(before == after, UNCHANGED, CHANGED), np.arange(60), before, after, np.zeros(60, bool)
    )
    assert pair_samples.difference(whole) == pytest.approx(paired(before, after).interval())
    is_lost = np.arange(60) < 6
    lossy = whole._replace(before=np.where(is_lost, np.nan, before), is_unresolved=is_lost)
    assert pair_samples.difference(lossy).width > pair_samples.difference(whole).width + 0.03
