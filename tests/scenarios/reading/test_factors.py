"""Without --factor, settings are taken, and a second measurement never is."""

from itertools import product

import numpy as np
import pandas as pd
import pydoe
import pytest
from scipy.stats import qmc

from scenarios.command import UsageError
from scenarios.reading import Doubt
from scenarios.reading.run_table import Request, read_run_table

DESIGNS = {
    "composite": lambda rng: np.tile(pydoe.ccdesign(3, face="cci"), (3, 1)),
    "box-behnken": lambda rng: np.tile(pydoe.bbdesign(4), (2, 1)),
    "fraction": lambda rng: np.tile(pydoe.fracfact("a b c d abc bcd"), (3, 1)),
    "plackett-burman": lambda rng: np.tile(pydoe.pbdesign(11), (4, 1)),
    "grid": lambda rng: list(product([1e-3, 1e-2, 0.1], [0.5, 0.9, 0.99, 1], [1, 2, 4, 8, 16])),
    "a lost run": lambda rng: np.tile(pydoe.ff2n(3), (6, 1))[1:],
    "random levels": lambda rng: rng.integers(4, size=(200, 3)),
    "random search": lambda rng: np.c_[rng.random((200, 2)), 10 ** rng.uniform(-5, -1, 200)],
    "latin hypercube": lambda rng: qmc.LatinHypercube(4, rng=rng).random(40),
}
MEASURES = {
    "loss": lambda z, noise: z + noise,
    "seconds": lambda z, noise: 60 + noise,
    "episodes": lambda z, noise: np.round(3 * np.exp(z + noise / 2)),
    "solved": lambda z, noise: 1 * (2 * z + noise > 0),
    "cost": lambda z, noise: 2 * z,
    "status": lambda z, noise: np.where(noise > 0.9, "diverged", "fine"),
}


def runs_of(design):
    rng = np.random.default_rng(0)
    runs = pd.DataFrame(rng.permutation(DESIGNS[design](rng))).add_prefix("x")
    return runs, rng.normal(size=(2, len(runs)))


def factors(table, folder):
    table.to_csv(folder / "table.csv", index=False)
    return [f.name for f in read_run_table(folder / "table.csv", Request(["y"])).codings]


@pytest.mark.parametrize("design", DESIGNS)
def test_the_settings_of_a_design_are_its_factors(design, tmp_path):
    runs, noise = runs_of(design)
    assert factors(runs.assign(y=noise[0]), tmp_path) == list(runs)


SMALL = {
    "factorial": pydoe.ff2n(3),
    "three levels": pydoe.fullfact([3, 3]),
    "composite": pydoe.ccdesign(3, (3, 3)),
    "box-behnken": pydoe.bbdesign(3),
    "plackett-burman": pydoe.pbdesign(11),
}


@pytest.mark.parametrize("design", SMALL)
def test_a_design_may_lose_two_runs_or_be_unequally_replicated(design, tmp_path):
    rng, points = np.random.default_rng(0), SMALL[design]
    for _ in range(3):
        lost = [rng.permutation(points)[count:] for count in (1, 2)]
        for settings in *lost, points.repeat(rng.integers(2, 6, len(points)), axis=0):
            runs = pd.DataFrame(settings).add_prefix("x")
            assert factors(runs.assign(y=rng.normal(size=len(runs))), tmp_path) == list(runs)


def test_factors_may_be_varied_one_at_a_time(tmp_path):
    runs = pd.DataFrame({"a": [1, 2, 4, 8, 1, 1] * 8, "b": [1, 1, 1, 1, 2, 3] * 8, "y": range(48)})
    assert factors(runs, tmp_path) == ["a", "b"]
    with pytest.raises(UsageError, match="were set, and which measured"):
        factors(runs.assign(solved=1 * (runs.a > 2)), tmp_path)


@pytest.mark.parametrize("design", DESIGNS)
def test_a_second_measurement_is_left_aside_or_named_on_either_side_of_the_response(
    design, tmp_path
):
    runs, noise = runs_of(design)
    z = (runs.x0 - runs.x0.mean()) / runs.x0.std()
    for (name, measure), step in product(MEASURES.items(), (1, -1)):
        measured = [(name, measure(z, noise[1])), ("y", noise[0])][::step]
        try:
            taken, refusal = factors(runs.assign(**dict(measured)), tmp_path), ""
        except Doubt as doubt:
            taken, refusal = [], doubt.question
        assert taken == list(runs) or name in refusal.partition("Here")[2]


@pytest.mark.parametrize("levels", [None, 3], ids=["continuous", "from lists"])
def test_a_small_random_search_shows_its_settings_by_repeating_them_for_each_seed(levels, tmp_path):
    rng = np.random.default_rng(0)
    for _ in range(10):
        points = rng.integers(levels, size=(20, 6)) if levels else rng.random((20, 2))
        runs = pd.DataFrame(points.repeat(5, axis=0)).add_prefix("x")
        table = runs.assign(seed=[*range(5)] * 20, y=rng.random(100), seconds=rng.random(100))
        assert factors(table, tmp_path) == list(runs)


def test_a_small_random_search_shows_its_settings_by_their_names(tmp_path):
    runs = pd.DataFrame(np.random.default_rng(0).random((12, 4)))
    assert factors(runs.set_axis(["lr", "gamma", "y", "fps"], axis=1), tmp_path) == ["lr", "gamma"]
