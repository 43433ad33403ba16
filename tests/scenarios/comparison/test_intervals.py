"""Intervals, the interquartile mean and the probability of improvement."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.coverage import coverage
from scenarios.comparison.intervals import Estimate, limits_of, probability_of_improvement
from scenarios.comparison.pairs import compare_pairs
from scenarios.comparison.scores import aggregates, profiles


def test_the_iqm_drops_a_quarter_at_each_end():
    assert Estimate.of(np.array([100.0, 1, 2, 3, 4, 9, -50, 6])).iqm[0] == (2 + 3 + 4 + 6) / 4


def test_the_probability_of_improvement_counts_ties_as_half_and_averages_domains():
    x, y = np.array([1.0, 2, 3]), np.array([2.0, 0])
    assert probability_of_improvement(x, y) == pytest.approx((1 + 1.5 + 2) / 6)
    both = np.column_stack([x, x - 10]), np.column_stack([y, y])
    assert probability_of_improvement(*both) == pytest.approx(0.75 / 2)


def test_scores_pool_the_domains_and_resample_each_apart():
    scores = {"a": np.tile([0.0, 0.2, 0.6, 1.0], (12, 1))}
    found = aggregates(scores).set_index("statistic")
    assert found.score.to_dict() == pytest.approx({"iqm": 0.4, "mean": 0.45})
    assert (found.high - found.low).max() < 1e-12
    assert profiles(scores, np.array([0, 0.5, 1])).share.tolist() == [0.75, 0.5, 0]


@pytest.mark.parametrize("runs", [2, 3, 9, 30, 150])
def test_intervals_stay_within_the_range_of_a_share(runs):
    random = np.random.default_rng(runs)
    for values in [*random.beta(0.05, 2, (5, runs)), *(1.0 * (random.random((5, runs)) < 0.95))]:
        found = Estimate.of(values, limits_of(values))
        assert 0 <= found.low <= found.mean <= found.high <= 1
        assert 0 <= found.iqm[1] <= found.iqm[2] <= 1
        difference, low, high = found.minus(Estimate.of(1 - values, (0, 1)))
        assert -1 - 1e-12 <= low <= difference <= high <= 1 + 1e-12


def test_no_successes_in_thirty_runs_leave_room_for_some():
    found = Estimate.of(np.zeros(30), (0, 1))
    assert (found.low, found.high) == pytest.approx((0, 1.96**2 / (30 + 1.96**2)), abs=1e-4)


def test_intervals_cover_the_truth_in_skewed_runs():
    tries = 150
    for share in coverage("exponential", tries).values():
        assert share == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / tries))


def test_paired_tests_use_the_worlds_in_which_both_runs_succeeded():
    random = np.random.default_rng(0)
    a = random.normal(0, 10, 12)
    b = a + random.normal(1, 0.3, 12)
    a[3] = b[7] = np.nan
    found = compare_pairs({"a": a, "b": b}, paired=True)
    assert found.p("a", "b") == pytest.approx(stats.ttest_rel(a, b, nan_policy="omit").pvalue)
    assert found.above("b", "a")
    assert not compare_pairs({"a": a, "b": b}).above("b", "a")


def test_paired_successes_get_mcnemars_test():
    a, b = np.repeat([1.0, 1, 0], [7, 5, 5]), np.repeat([0.0, 1, 0], [7, 5, 5])
    assert compare_pairs({"a": a, "b": b}, paired=True).p("a", "b") == pytest.approx(2 / 2**7)
