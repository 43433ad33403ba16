"""A conditional factor is fitted as a factor nested in its parent."""

import numpy as np
import pandas as pd
import pytest

from scenarios.analysis import DataError
from scenarios.analysis.coding import Categorical, Numeric
from scenarios.analysis.conditions import in_effect
from scenarios.analysis.surface import analyze

CODINGS = [
    Categorical("optimizer", ("adam", "sgd")),
    Numeric("momentum", 0, 1, when=(("optimizer", ("sgd",)),)),
    Categorical("amsgrad", ("no", "yes"), when=(("optimizer", ("adam",)),)),
]


def sweep(adam):
    rng = np.random.default_rng(0)
    is_sgd, momentum, amsgrad = rng.random(200) < 0.5, rng.random(200), rng.random(200) < 0.5
    score = np.where(is_sgd, 10 - 20 * (momentum - 0.7) ** 2, adam + amsgrad)
    return pd.DataFrame(
        {
            "optimizer": np.where(is_sgd, "sgd", "adam"),
            "momentum": np.where(is_sgd, momentum, np.nan),
            "amsgrad": np.where(is_sgd, None, np.where(amsgrad, "yes", "no")),
            "score": score + rng.normal(0, 1e-4, 200),
        }
    )


@pytest.mark.parametrize(
    ("adam", "best", "score"),
    [
        (8.5, {"optimizer": "sgd", "momentum": pytest.approx(0.7, abs=1e-3)}, 10),
        (9.5, {"optimizer": "adam", "amsgrad": "yes"}, 10.5),
    ],
)
def test_every_run_counts_and_the_best_branch_is_found(adam, best, score):
    surface = analyze(sweep(adam), CODINGS, ["score"]).responses["score"]
    assert (surface.runs, len(surface.failed), surface.left_out) == (200, 0, {})
    assert in_effect(CODINGS, surface.optimum.settings) == best
    assert surface.optimum.predicted == pytest.approx(score, abs=1e-3)


def test_a_parent_must_be_a_categorical_factor():
    with pytest.raises(DataError, match="'momentum' depends on 'optimizer'"):
        analyze(sweep(0), CODINGS[1:], ["score"])
