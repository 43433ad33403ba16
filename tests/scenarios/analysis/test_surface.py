"""What a design can estimate, and what is done with bad runs and bad input."""

from itertools import product

import numpy as np
import pandas as pd
import pydoe
import pytest
from numpy.testing import assert_allclose

from scenarios.analysis import DataError
from scenarios.analysis.coding import Categorical, Numeric
from scenarios.analysis.replicates import design_points
from scenarios.analysis.surface import analyze


def fit(runs, **options):
    codings = [Numeric(name, -1, 1) for name in runs if name not in ("y", "run", "day")]
    return analyze(runs, codings, ["y"], **options).responses["y"]


def table(design, replicates=2):
    return pd.DataFrame(np.tile(design, (replicates, 1))).rename(
        columns=dict(enumerate("abcdefgh"))
    )


def left_out(surface):
    return {term.name: [p.name for p in partners] for term, partners in surface.left_out.items()}


def coefficients(surface):
    return dict(zip(surface.full.labels, surface.full.coefficients, strict=True))


@pytest.mark.parametrize(
    "name", ["lambda", "return", "H2/WF6", "Temp (°C)", "A.F.ratio", "C", "Intercept", "p:q"]
)
def test_any_name_works_and_its_square_is_fitted(name):
    x = np.array([-1, -0.5, 0, 0.5, 1])
    model = fit(pd.DataFrame({name: x, "y": 1 + 2 * x + 3 * x**2})).full
    assert model.labels == ["Intercept", name, f"{name}^2"]
    assert_allclose(model.coefficients, [1, 2, 3])


def test_a_two_level_factor_has_no_square():
    runs = table(list(product([-1, 1], [-1, 0, 1])))
    assert left_out(fit(runs.assign(y=runs.b**2))) == {"a^2": ["Intercept"]}


def test_an_effect_is_not_split_between_aliases():
    runs = table(pydoe.fracfact("a b c abc"))
    surface = fit(runs.assign(y=4 * runs.c * runs.d), order="interactions")
    assert left_out(surface) == {"b:c": ["a:d"], "b:d": ["a:c"], "c:d": ["a:b"]}
    assert coefficients(surface)["a:b"] == pytest.approx(4)


def test_partly_aliased_interactions_are_all_left_out():
    runs = table(pydoe.pbdesign(8), 1)
    assert fit(runs.assign(y=runs.a)).full.labels == ["Intercept", *"abcdefgh"]


def test_curvature_that_no_one_factor_owns_gives_no_stationary_point():
    runs = table([*product([-1, 1], repeat=2), (0, 0)])
    surface = fit(runs.assign(y=-(runs.b**2)))
    assert left_out(surface) == {"b^2": ["a^2"]}
    assert surface.stationary_point.kind == "none"


def test_a_constant_column_is_left_out_and_stays_where_it_was():
    surface = fit(pd.DataFrame({"a": 0.7, "b": [-1, 0, 1, 1], "y": [-1, 0, 1, 1]}))
    assert left_out(surface) == {"a": [], "a:b": [], "a^2": []}
    assert surface.optimum.settings == {"a": 0.7, "b": 1}


def test_a_term_confounded_with_blocks_is_left_out():
    runs = table(list(product([-1, 1], repeat=2)))
    runs = runs.assign(day=runs.a * runs.b, y=runs.a)
    assert left_out(fit(runs, block="day", order="interactions")) == {"a:b": ["day"]}


def test_as_many_terms_as_runs_gives_coefficients_and_no_tests():
    surface = fit(table(list(product([-1, 1], repeat=2)), 1).assign(y=[1, 2, 3, 8]))
    assert coefficients(surface) == pytest.approx({"Intercept": 3.5, "a": 2, "b": 1.5, "a:b": 1})
    assert surface.full.effects.iloc[:, 2:].isna().all(axis=None)
    assert not surface.full.survivors
    assert surface.optimum.predicted == pytest.approx(8)


def test_a_lone_centre_point_leaves_the_robust_errors_finite():
    runs = table(pydoe.bbdesign(3, center=1), 1)
    effects = fit(runs.assign(y=np.random.default_rng(0).normal(size=13))).full.effects
    assert effects.robust_std_error[0] == pytest.approx(effects.std_error[0])
    assert np.isfinite(effects.robust_std_error).all()


def test_failed_runs_are_named_and_spoil_nothing():
    runs = table(list(product([-1, 0, 1], repeat=2)))
    runs = runs.assign(y=np.random.default_rng(0).normal(size=18), run=np.arange(100, 118))
    spoilt = runs.copy()
    spoilt.loc[[2, 5], "y"] = [np.nan, -np.inf]
    spoilt.loc[9, "a"] = np.nan
    surface = fit(spoilt)
    assert surface.failed.index.tolist() == [102, 105, 109]
    assert coefficients(surface) == pytest.approx(coefficients(fit(runs.drop([2, 5, 9]))))


def test_a_level_or_a_response_that_always_failed_is_set_aside():
    runs = pd.DataFrame({"rule": list("pqr") * 2, "y": [np.nan, 1, 3] * 2, "z": np.nan})
    analysis = analyze(runs, [Categorical("rule", tuple("pqr"))], ["y", "z"])
    assert analysis.empty == ["z"]
    assert coefficients(analysis.responses["y"]) == pytest.approx({"Intercept": 2, "rule[r]": 1})


def test_a_log_factor_is_coded_by_ratios():
    rate = Numeric("rate", 1e-5, 1e-1, log=True)
    assert_allclose(rate.encode([1e-5, 1e-3, 1e-2]), [-1, 0, 0.5], atol=1e-15)
    assert_allclose(rate.decode([-0.5, 1]), [1e-4, 1e-1])


RUNS = pd.DataFrame({"x": [0.0, 1, 2], "word": list("pqr"), "y": [1.0, 2, 4], "none": np.nan})
X = Numeric("x", 0, 2)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Numeric("x", 2, 1), "the lower first"),
        (lambda: Numeric("x", 0, 1, log=True), "positive"),
        (lambda: analyze(RUNS, [X], ["z"]), "no column 'z'"),
        (lambda: analyze(RUNS, [X], ["x"]), "'x' is named twice"),
        (lambda: analyze(RUNS, [X], ["word"]), "'word' must hold numbers"),
        (lambda: analyze(RUNS, [X], ["none"]), "no run has"),
        (lambda: analyze(RUNS[:0], [X], ["y"]), "one run"),
        (lambda: analyze(RUNS, [Numeric("x", 1, 2, log=True)], ["y"]), "cannot be coded at 0"),
        (lambda: analyze(RUNS, [Categorical("word", ("p", "q"))], ["y"]), "no level 'r'"),
        (lambda: fit(pd.DataFrame(np.eye(70)).add_prefix("x").assign(y=1)), "2,556 coefficients"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(DataError, match=message):
        attempt()


def test_a_run_that_diverged_short_of_infinity_has_failed():
    surface = fit(pd.DataFrame({"a": [-1, -1, 1, 1, 1], "y": [1, 2, 3, 4, 1e200]}))
    assert surface.failed.index.tolist() == [4]
    assert coefficients(surface) == pytest.approx({"Intercept": 2.5, "a": 1})


def test_design_points_stay_apart_where_their_number_could_overflow():
    settings = pd.DataFrame(np.tile(np.eye(80), (2, 1)))
    points, point = design_points(settings)
    assert point.tolist() == [*range(80)] * 2
    assert points.equals(settings[:80])
