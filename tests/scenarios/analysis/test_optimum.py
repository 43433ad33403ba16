from itertools import product

import numpy as np
import pandas as pd
import pydoe
import pytest

from scenarios.analysis.coding import Categorical, Numeric
from scenarios.analysis.quadratic import highest_in_ball, highest_in_cube
from scenarios.analysis.surface import analyze

GRID = list(product([-1, 0, 1], repeat=2))


def fit(response, design=GRID, **options):
    """Natural units are 10 + 2a and 100 + 50b, for coded a and b."""
    a, b = np.transpose(design)
    runs = pd.DataFrame({"a": 10 + 2 * a, "b": 100 + 50 * b, "y": response(a, b)})
    codings = [Numeric("a", 8, 12), Numeric("b", 50, 150)]
    return analyze(runs, codings, ["y"], **options).responses["y"]


@pytest.mark.parametrize(
    ("response", "kind", "point", "inside"),
    [
        (lambda a, b: -((a - 0.5) ** 2) - 2 * (b + 0.2) ** 2, "maximum", (11, 90), True),
        (lambda a, b: (a - 3) ** 2 + b**2, "minimum", (16, 100), False),
        (lambda a, b: a**2 - b**2, "saddle", (10, 100), True),
        (lambda a, b: -((a + b - 1) ** 2), "ridge", (11, 125), True),
    ],
)
def test_the_stationary_point_is_called_what_it_is(response, kind, point, inside):
    found = fit(response).stationary_point
    assert (found.kind, found.inside) == (kind, inside)
    assert tuple(found.settings.values()) == pytest.approx(point)


def test_the_optimum_stays_in_the_box_and_follows_the_direction_asked_for():
    def bowl(a, b):
        return (a - 3) ** 2 + (b - 0.5) ** 2

    assert fit(bowl).optimum.settings == {"a": 8, "b": 50}
    lowest = fit(bowl, minimize=["y"]).optimum
    assert lowest.settings == pytest.approx({"a": 12, "b": 125})
    assert lowest.predicted == pytest.approx(4)


def test_star_points_make_the_region_a_ball():
    star = pydoe.ccdesign(2, alpha="r")
    assert fit(lambda a, b: 3 * a + 4 * b, star).optimum.predicted == pytest.approx(5 * 2**0.5)
    boxed = fit(lambda a, b: 3 * a + 4 * b, star, region="box")
    assert boxed.optimum.predicted == pytest.approx(7 * 2**0.5)
    assert fit(lambda a, b: a, pydoe.ccdesign(2, face="ccf")).region.shape == "box"


def test_a_dropped_factor_stays_at_its_centre():
    assert fit(lambda a, b: a).optimum.settings == {"a": 12, "b": 100}


def test_log_integer_and_categorical_factors_have_an_optimum_that_can_be_run():
    design = product([1e-5, 1e-3, 1e-1], [1, 5, 9], ["sgd", "adam", "lion"])
    runs = pd.DataFrame(design, columns=["rate", "depth", "rule"])
    peak = np.where(runs.rule == "adam", -4, -2)
    runs["y"] = (runs.rule == "adam") - (np.log10(runs.rate) - peak) ** 2 - (runs.depth - 6.7) ** 2
    codings = [
        Numeric("rate", 1e-5, 1e-1, log=True),
        Numeric("depth", 1, 9, integer=True),
        Categorical("rule", ("sgd", "adam", "lion")),
    ]
    best = analyze(runs, codings, ["y"]).responses["y"].optimum
    assert best.settings == {"rate": pytest.approx(1e-4), "depth": 7, "rule": "adam"}
    assert isinstance(best.settings["depth"], int)
    assert best.predicted == pytest.approx(1 - 0.3**2)


def test_rounding_an_integer_does_not_leave_the_ball():
    design = [(-4, 0), (4, 0), (0, -4), (0, 4), (0, 0), *product([-2, 2], repeat=2)]
    runs = pd.DataFrame(design, columns=["n", "x"]).eval("y = n + x")
    codings = [Numeric("n", -2, 2, integer=True), Numeric("x", -2, 2)]
    best = analyze(runs, codings, ["y"]).responses["y"].optimum
    assert best.settings == pytest.approx({"n": 3, "x": 7**0.5})


@pytest.mark.parametrize("seed", range(25))
def test_no_sampled_point_beats_the_solvers(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 6)
    g = rng.normal(size=size) * (seed % 5 > 0)  # no slope is the trust region's hard case
    h = rng.normal(size=(size, size))
    h = (h + h.T) / 2 - rng.integers(3) * np.eye(size)
    cube = rng.uniform(-1.5, 1.5, (20_000, size)).clip(-1, 1)
    ball = cube / np.maximum(np.linalg.norm(cube, axis=1, keepdims=True), 1)
    for best, points, norm in [
        (highest_in_cube(g, h), cube, np.inf),
        (highest_in_ball(g, h, 1), ball, 2),
    ]:
        assert np.linalg.norm(best, norm) <= 1 + 1e-12
        assert best @ (g + h @ best) >= ((g + points @ h) * points).sum(axis=1).max() - 1e-9
