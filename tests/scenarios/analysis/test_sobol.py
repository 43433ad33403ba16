import numpy as np
import pandas as pd
import pytest
from scipy.stats import qmc

from scenarios.analysis import DataError
from scenarios.analysis.sobol import sobol_indices

# Ishigami and Homma's function, with a = 7 and b = 0.1: its partial variances in closed form.
V1, V2, V13 = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * (1 / 18 - 1 / 50)
PARTS = np.array([V1, V2, 0, V1 + V13, V2, V13])


def ishigami(samples, replicates, noise, rng):
    a, b = np.hsplit(samples * 2 * np.pi - np.pi, 2)
    mixed = [np.where(np.arange(3) == i, b, a) for i in range(3)]
    x = np.tile(np.vstack([a, b, *mixed]), (replicates, 1)).T
    y = np.sin(x[0]) * (1 + 0.1 * x[2] ** 4) + 7 * np.sin(x[1]) ** 2
    point = np.arange(len(y)) % (5 * len(a))
    return pd.DataFrame({"point": point, "y": y + noise * rng.normal(size=len(y))})


def indices(runs):
    return sobol_indices(runs, ["x1", "x2", "x3"], ["y"], runs.point)


def test_ishigamis_known_values():
    rng = np.random.default_rng(0)
    found = indices(ishigami(qmc.Sobol(6, rng=rng).random(2**14), 1, 0, rng))
    assert found["index"].tolist() == ["first_order"] * 3 + ["total"] * 3 + ["noise"]
    known = PARTS / (V1 + V2 + V13)
    assert ((found.low[:6] < known) & (known < found.high[:6])).all()
    assert (found.high - found.low).max() < 0.05
    assert np.isnan(found.share[6])


def test_noise_is_its_own_share_and_the_intervals_cover_nineteen_times_in_twenty():
    rng, studies = np.random.default_rng(0), 200
    known = np.append(PARTS, 9) / (V1 + V2 + V13 + 9)
    tables = (indices(ishigami(rng.random((512, 6)), 2, 3, rng)) for _ in range(studies))
    covered = np.mean([(t.low < known) & (known < t.high) for t in tables], axis=0)
    assert covered == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / studies))


def test_a_failed_run_costs_its_sample_and_the_order_of_runs_does_not_matter():
    rng = np.random.default_rng(0)
    samples = rng.random((64, 6))
    runs = ishigami(samples, 1, 0, rng)
    runs.loc[3 * 64, "y"] = np.inf
    found = indices(runs.sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(found, indices(ishigami(samples[1:], 1, 0, rng)).assign(lost=1))
    assert found.samples[0] == 63


@pytest.mark.parametrize("replicates", [2, 10])
def test_scattered_failures_leave_the_indices_right(replicates):
    rng = np.random.default_rng(0)
    runs = ishigami(rng.random((4096, 6)), replicates, 3, rng)
    found = indices(runs.assign(y=runs.y.mask(rng.random(len(runs)) < 0.1)))
    known = np.append(PARTS, 9) / (V1 + V2 + V13 + 9)
    assert (abs(found.share - known) < 2 * (found.high - found.share)).all()  # four errors
    assert found.samples[0] > 0.9 * 4096


def test_another_layout_is_refused():
    with pytest.raises(DataError, match="7 design points are not 5 matrices"):
        indices(pd.DataFrame({"point": range(7), "y": 1.0}))
