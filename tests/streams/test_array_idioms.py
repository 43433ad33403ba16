"""The idioms of NumPy that learners use give NumPy's values."""

import numpy as np
import pytest

from components import EpsilonGreedy, GridWorld, Sarsa, WatkinsQ
from streams import RunError, Stage, Table, closed_loop, memory, run, writes

RANDOM = np.random.default_rng(0)
X, SQUARE, TALL = RANDOM.normal(size=20), RANDOM.normal(size=(4, 4)), RANDOM.normal(size=(13, 5))
ROWS = [2, 1]
ANY_SIZE = np.concatenate([np.geomspace(1e-300, 700, 500), np.linspace(0.01, 25, 2000)])


def globals_and_lists(x, k):
    rows = SQUARE[ROWS] - SQUARE[[0, k]] * [1, 2, 3, 4]
    rows[[1, 0]] += ROWS[k - 1] + max(ROWS) + (k in ROWS)
    rows[0, [k, 3]] *= sum(ROWS)
    rows[1][ROWS] -= np.interp(k, [0, 10], [1, 0.1])
    product = TALL @ np.cos(TALL.T)
    return np.hstack([rows.ravel(), product.ravel(), np.digitize(x, [-1, 0, 1]), X[-k]])


def selections(x, k):
    x[x > 0] *= 2
    x[1 : k + 3] = x[: k + 2]
    x[4 * k : 4 * (k + 1)] += SQUARE @ x[k : k + 4]
    above, best = x[x > 0], np.flatnonzero(x == x.max())
    ends = x[-k:].min() + x[k:1].sum() + x[k:].argmax()
    return np.append(x, [above.std(), len(above), above[-1], sum(above**2), best[0], ends])


def linear_algebra(x, k):
    spread = SQUARE @ SQUARE.T + np.diag([1, 2, 3, k])
    solved = np.linalg.solve(SQUARE, x[:4]) + np.linalg.cholesky(spread)[k]
    return np.hstack([solved, np.linalg.det(SQUARE), np.trace(spread), np.roll(np.sort(x), k)])


def elementary(x, k):
    return np.hstack([np.tanh(-ANY_SIZE), np.exp(ANY_SIZE), np.log(ANY_SIZE)])


def stage_of(function, cells):
    class Calling(Stage):
        x: Table = memory(20, initial=X)
        k: int = memory(initial=2)
        result: Table = writes(cells)

        def step(self):
            self.result = function(self.x, self.k)

    return Calling()


@pytest.mark.parametrize("function", [globals_and_lists, selections, linear_algebra, elementary])
def test_an_idiom_gives_numpys_value(function):
    expected = function(X.copy(), 2)
    rounding = {"rtol": 1e-15} if function is elementary else {"rtol": 1e-12, "atol": 1e-12}
    for debug in (False, True):
        last = run(closed_loop(stage_of(function, len(expected)), steps=1, debug=debug))
        np.testing.assert_allclose(last.result[0], expected, **rounding)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x, k: x[x > 99].max(), "domain"),
        (lambda x, k: x[9 * k : 9 * k + 4] + SQUARE[0], "domain"),
        (lambda x, k: SQUARE[2 * k], "outside a table"),
    ],
)
def test_a_run_fails_where_numpy_would_raise(function, cause):
    with pytest.raises((ValueError, IndexError)):
        function(X, 2)
    with pytest.raises(RunError, match=cause):
        run(closed_loop(stage_of(function, 4), steps=1))


def test_runs_go_one_by_one_where_a_tile_would_slow_them():
    def width(*stages):
        return closed_loop(*stages, runs=48, workers=1).layout.width

    world = GridWorld("S....\n....G"), EpsilonGreedy()
    assert width(*world, WatkinsQ(reward="reward")) > 1
    assert width(*world, Sarsa(reward="reward", lambda_=0.9)) == 1
    assert width(stage_of(elementary, 100)) > 1
    assert width(stage_of(elementary, 2000)) == 1
