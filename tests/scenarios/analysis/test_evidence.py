"""Which terms are named: small versions of the measurements in benchmarks/error_rates.py."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.stats.multitest import multipletests

from benchmarks import error_rates
from scenarios.analysis.coding import Numeric
from scenarios.analysis.surface import analyze

QUADRATIC = "y ~ a + b + a:b + I(a**2) + I(b**2)"


def fit(runs):
    codings = [Numeric(name, -1, 1) for name in runs if name != "y"]
    return analyze(runs, codings, ["y"]).responses["y"]


def sweep(points, seeds, shape, noise=0.1):
    runs = pd.DataFrame(np.repeat(points, seeds, axis=0), columns=list("ab")[: len(points[0])])
    return runs.assign(y=np.random.default_rng(0).normal(shape(runs), noise))


def at_most_5_percent(tries):
    return 0.05 + 3 * np.sqrt(0.05 * 0.95 / tries)


def test_the_seeds_of_a_random_setting_count_once():
    points = np.random.default_rng(1).uniform(-1, 1, (25, 2))
    runs = sweep(points, 1 + np.arange(25) % 7, lambda runs: np.sin(9 * runs.a))
    model = fit(runs).full
    assert model.evidence.unit == "setting"
    means = runs.groupby(["a", "b"], as_index=False).y.agg(y="mean", seeds="count")
    on_means = multipletests(smf.ols(QUADRATIC, means).fit().pvalues[1:], method="holm")[1]
    assert_allclose(model.effects.p_adjusted[1:], on_means)
    assert_allclose(model.effects.p, smf.ols(QUADRATIC, runs).fit().pvalues)
    assert model.effects.p[1:].min() < 0.001 < 0.05 < on_means.min()
    # The cluster jackknife, by leaving out each setting in turn.
    shifts = [
        smf.ols(QUADRATIC, runs[runs.a != a]).fit().params - model.coefficients for a in means.a
    ]
    assert_allclose(model.effects.robust_std_error, np.sqrt(np.square(shifts).sum(axis=0)))


def test_a_small_design_corrects_the_larger_of_the_classical_p_and_the_robust_one():
    runs = pd.DataFrame(error_rates.scattered(2, 24), columns=["a", "b"])
    runs["y"] = 5 * runs.a + np.sin(np.arange(24) ** 2) * runs.a**2
    model = fit(runs).full
    classical = smf.ols(QUADRATIC, runs).fit().pvalues[1:]
    robust = smf.ols("y ~ a", runs).fit(cov_type="HC2", use_t=True).pvalues["a"] * 0.05 / 0.075
    assert classical["a"] < robust
    holm = multipletests([robust, *classical[1:]], method="holm")[1]
    assert_allclose(model.effects.p_adjusted[1:], holm)


def test_one_wild_run_makes_no_effect():
    runs = pd.DataFrame(error_rates.composite(2, 8), columns=["a", "b"])
    runs["y"] = np.random.default_rng(0).normal(size=16) + 30 * (runs.a * runs.b > 0) * (runs.a > 0)
    runs["y"] += 30 * (runs.a == 1)
    model = fit(runs).full
    assert min(model.p.values()) < 0.01
    assert not model.survivors


@pytest.mark.parametrize("seeds", [10, [10, 3, 10, 7]])
def test_a_cliff_in_a_short_grid_is_not_denied(seeds):
    runs = sweep([[-1], [-1 / 3], [1 / 3], [1]], seeds, lambda runs: 5 * (runs.a > 0))
    assert fit(runs).active == {"a"}


def test_unequal_replication_of_a_grid_lends_no_effect_to_an_idle_factor():
    points = np.array(list(product(np.linspace(-1, 1, 5), [-1, 0, 1])))
    seeds = np.where((points[:, 0] == 0.5) == (points[:, 1] == 1), 40, 2)
    surface = fit(sweep(points, seeds, lambda runs: 3 * runs.a + 5 * (runs.a == 0.5)))
    assert surface.full.effects.set_index("term").p["b"] < 0.001
    assert surface.active == {"a"}


def test_a_short_sweep_of_many_factors_fits_no_interactions_and_finds_the_peak():
    random = np.random.default_rng(0)
    runs = pd.DataFrame(random.uniform(-1, 1, (46, 8)), columns=list("abcdefgh"))
    surface = fit(runs.assign(y=random.normal(-5 * runs.a**2, 0.5)))
    assert (len(surface.full.terms), len(surface.omitted)) == (16, 28)
    assert surface.full.survivors[0].name == "a^2"


@pytest.mark.parametrize("seeds", ["20", "1 to 20"])
def test_an_idle_factor_is_seldom_named_in_a_random_sweep(seeds):
    assert error_rates.inert_rates("Random, 20 settings", seeds, 50).max() <= at_most_5_percent(50)


@pytest.mark.parametrize("noise", ["σ = exp(a)", "log-normal", "binary, 0.1"])
def test_pure_noise_seldom_makes_a_headline_in_a_small_design(noise):
    rate = error_rates.headline_rate("Composite, 3 factors, 20 runs", noise, 150)
    assert rate <= at_most_5_percent(150)


@pytest.mark.parametrize("term", ["a", "a^2"])
def test_a_small_composite_design_keeps_its_power(term):
    ours, least_squares = error_rates.power("3 factors, 15 runs", [term], 100)
    assert ours >= 0.9 * least_squares > 0.5
