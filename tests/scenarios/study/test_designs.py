from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scenarios.analysis import DataError
from scenarios.command import UsageError
from scenarios.study import (
    BoxBehnken,
    Categorical,
    CentralComposite,
    FractionalFactorial,
    FullFactorial,
    Integer,
    Linear,
    Log,
    PlackettBurman,
    Sobol,
)

MIXED = [
    Linear("x", -2, 3),
    Log("rate", 1e-5, 1e-1),
    Integer("depth", 1, 9),
    Categorical("optimiser", ["sgd", "adam", "rmsprop"]),
    Categorical("clip", [False, True]),
]


def units(design, count):
    factors = [Linear(f"x{i}", -1, 1) for i in range(count)]
    return np.column_stack(list(design.points(factors, 0).values()))


@pytest.mark.parametrize(
    "design",
    [
        CentralComposite(),
        CentralComposite("face-centred"),
        BoxBehnken(),
        FullFactorial(),
        FractionalFactorial(3),
        PlackettBurman(),
        Sobol(16),
    ],
    ids=str,
)
def test_every_design_takes_every_kind_of_factor_within_its_limits(design):
    table = pd.DataFrame(design.points(MIXED, 0))
    assert list(table) == [factor.name for factor in MIXED]
    assert len(table) == design.size(MIXED)
    assert table["depth"].dtype == np.int64
    for factor in MIXED[:3]:
        assert table[factor.name].between(factor.low, factor.high).all()
    for factor in MIXED[3:]:
        assert set(table[factor.name]) == set(factor.choices)


def test_the_papers_design_has_its_cube_star_and_centre():
    points = np.abs(units(CentralComposite(), 8))
    assert len(points) == 280
    assert np.isclose(points, 0.318689, atol=1e-6).all(axis=1).sum() == 256
    assert ((points.max(axis=1) == 1) & (points.sum(axis=1) == 1)).sum() == 16
    assert (points == 0).all(axis=1).sum() == 8


@pytest.mark.parametrize("count", [2, 3, 8])
@pytest.mark.parametrize("centre", [(8, 0), (0, 0), (0, 8), (30, 1)])
def test_the_star_is_always_beyond_the_cube(count, centre):
    inscribed = np.abs(units(CentralComposite("inscribed", centre), count))
    assert inscribed.max() == 1
    assert np.linalg.norm(inscribed[0], np.inf) < 1
    assert np.abs(units(CentralComposite("circumscribed", centre), count)).max() > 1


def test_a_box_behnken_design_of_three_factors_is_the_cubes_edges():
    assert sorted(np.abs(units(BoxBehnken(), 3)).sum(axis=1)) == [0] * 3 + [2] * 12


def test_plackett_burman_screens_eleven_factors_in_twelve_orthogonal_runs():
    points = units(PlackettBurman(), 11)
    assert (points.T @ points == 12 * np.eye(11)).all()


def test_resolution_five_keeps_all_interactions_apart():
    points = units(FractionalFactorial(5), 8).T
    columns = np.array([*points, *(a * b for a, b in combinations(points, 2))])
    assert (columns @ columns.T == 64 * np.eye(36)).all()


def test_full_factorial_levels_are_as_one_would_type_them():
    factors = [Log("rate", 1e-5, 1e-1), Linear("alpha", 0.01, 0.99), Integer("n", 1, 2)]
    table = pd.DataFrame(FullFactorial({"rate": 5}).points(factors, 0))
    assert sorted(set(table["rate"])) == [1e-5, 1e-4, 1e-3, 1e-2, 1e-1]
    assert sorted(set(table["alpha"])) == [0.01, 0.5, 0.99]
    assert len(table) == len(table.drop_duplicates()) == 5 * 3 * 2


def test_sobol_gives_each_integer_an_equal_share():
    values = Sobol(64).points([Integer("n", 1, 4)], 0)["n"][:64]
    assert np.bincount(values).tolist() == [0, 16, 16, 16, 16]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.floats(1e-9, 1e3), st.floats(1.001, 1e6), st.booleans(), st.floats(-1, 1))
def test_a_setting_stays_in_range_and_codes_back(low, ratio, log, unit):
    factor = Linear("x", low, low * ratio, log)
    values = factor.at(np.array([-1, unit, 1]))
    assert factor.low == values[0] <= values[1] <= values[2] == factor.high
    assert factor.coding(1).encode(values[1]) == pytest.approx(unit, abs=1e-9)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Linear("x", 1, 1), "lower first"),
        (lambda: Linear("x", "0", 1), "finite numbers"),
        (lambda: Log("x", 0, 1), "positive"),
        (lambda: Integer("x", 0.5, 3), "whole numbers"),
        (lambda: Categorical("x", ["a", "a"]), "all different"),
        (lambda: Categorical("x", "ab"), "list of choices"),
        (lambda: Categorical("x", [min, max]), "names, numbers or booleans"),
        (lambda: CentralComposite("face-centered"), "Did you mean 'face-centred'"),
        (lambda: FractionalFactorial(2), "resolution"),
        (lambda: Sobol(1000), "power of two"),
        (lambda: BoxBehnken().size(MIXED[:2]), "3 or more"),
        (lambda: FullFactorial({"rat": 2}).size(MIXED), "Did you mean 'rate'"),
        (lambda: FullFactorial(1).size(MIXED), "at least 2"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises((UsageError, DataError), match=message):
        make()
