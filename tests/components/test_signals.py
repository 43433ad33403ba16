"""Each curiosity signal, against values worked by hand and direct definitions."""

from itertools import product
from math import e, log, log2

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reactivex import operators as ops
from scipy.optimize import minimize
from scipy.stats import entropy

import components as c
from streams import GraphError, closed_loop, from_frame, run


def played(columns, *stages, field="curiosity"):
    steps = run(from_frame(pd.DataFrame(columns)).pipe(*stages, ops.to_list()))
    return [step[field].item() for step in steps]


def arrivals(targets, *stages, **model):
    """One pair, in a world of four states, leads to these."""
    rows = [{"state": 0, "action": 0, "next_state": target} for target in targets]
    return played(
        [*rows, {"state": 3, "action": 0, "next_state": 3}], c.CountModel(**model), *stages
    )[:-1]


def test_novelty():
    assert arrivals([1, 1, 2], c.Novelty()) == pytest.approx([log(5), log(6 / 2), log(7)])
    assert arrivals([1, 1, 2, 1], c.Novelty(form="inverse")) == pytest.approx([1, 1 / 2, 1, 1 / 3])


def test_what_is_forgotten_is_novel_again():
    values = arrivals([1, 2, 2, 1], c.Novelty(form="inverse"), forgetting=0.5)
    assert values == pytest.approx([1, 1, 1 / 2, 1 / 1.25])


def test_surprise():
    assert arrivals([1, 1, 2], c.Surprise()) == pytest.approx([log(4), log(2 / 1.25), log(12)])
    assert arrivals([1, 1], c.Surprise(concentration=4)) == pytest.approx([log(4), log(5 / 2)])


def test_information_gain_of_a_first_try():
    # From a quarter each to 5/8, 1/8, 1/8, 1/8.
    assert arrivals([1], c.InformationGain()) == pytest.approx([log(2 / 5) / 4 + log(2) * 3 / 4])


@given(st.lists(st.integers(0, 3), min_size=12, max_size=12), st.floats(0.01, 100))
def test_information_gain_is_a_kl_divergence(targets, concentration):
    counts = concentration / 4 + np.vstack([np.zeros(4), np.eye(4)[targets].cumsum(axis=0)])
    gains = arrivals(targets, c.InformationGain(concentration=concentration))
    assert gains == pytest.approx(entropy(counts[:-1], counts[1:], axis=1), rel=1e-8)


def test_absolute_error_and_weight_change():
    columns = {"td_error": [-2.0, 3.0], "step_size": [0.5, 0.1]}
    assert played(columns, c.AbsoluteError()) == [2, 3]
    assert played(columns, c.WeightChange()) == pytest.approx([1, 0.3])


def test_error_reduction_keeps_each_pairs_errors_apart():
    columns = {"action": [0, 1, 0, 0, 1], "td_error": [4.0, 0.0, -2.0, 1.0, 1.0]}
    assert played(columns, c.ErrorReduction(rate=0.5)) == [0, 0, 2, 2, -1]
    assert played(columns, c.ErrorReduction(rate=1)) == [0, 0, 2, 1, -1]


def test_autostep():
    # The second error agrees with the first change, and sets the scale: α grows by e^meta_rate.
    predictor, rewards = c.Autostep(alpha=0.25, meta_rate=1), {"reward": [4.0, 3.0, -9.0]}
    assert played(rewards, predictor, field="step_size") == pytest.approx([0.25, e / 4, 0.25])
    assert played(rewards, predictor, field="td_error") == pytest.approx([4, 2, -10 - e / 2])


def test_autostep_without_adaptation_is_td():
    rewards = {"reward": np.random.default_rng(0).normal(size=30)}
    ours = played(rewards, c.Autostep(alpha=0.3, meta_rate=0), field="td_error")
    assert ours == pytest.approx(played(rewards, c.TDLambda(alpha=0.3, gamma=0), field="td_error"))


def test_a_weighted_sum():
    columns = {"reward": [1.0, 0.0], "a": [2.0, 4.0], "b": [10.0, 20.0]}
    stages = c.weighted_sum({"a": 0.5, "b": -0.1}, extrinsic=3)
    assert played(columns, *stages, field="drive") == pytest.approx([3, 0])
    with pytest.raises(GraphError, match="needs a signal"):
        c.weighted_sum({})


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_normalising_removes_a_signals_scale_and_offset(scale):
    signal = np.random.default_rng(0).normal(size=20)
    columns = {"reward": np.ones(20), "curiosity": scale * (signal + 5)}
    scores = [
        0,
        *((signal[t] - signal[: t + 1].mean()) / signal[: t + 1].std() for t in range(1, 20)),
    ]
    drive = played(columns, c.InternalReward(intrinsic=2, normalize=True), field="drive")
    assert drive == pytest.approx(1 + 2 * np.array(scores))


def empowerments(world, horizon, steps, **settings):
    """The last step of a random walk."""
    walk = [c.EpsilonGreedy(epsilon=1), c.WatkinsQ(reward="reward")]
    signal = c.Empowerment(horizon=horizon, **settings)
    return run(closed_loop(world, *walk, c.CountModel(), signal, steps=steps))["Empowerment.bits"][
        0
    ]


@pytest.mark.parametrize("n", [1, 2, 3])
def test_empowerment_in_an_open_grid(n):
    bits = empowerments(c.GridWorld(["S......", *["......."] * 6], stay=True), n, 30_000)
    assert bits[24] == pytest.approx(log2(2 * n * n + 2 * n + 1))
    assert bits[0] == pytest.approx(log2((n + 1) * (n + 2) / 2))  # a corner


def capacity(counts, horizon):
    """From state 0, of the world that has been seen to make exactly these transitions."""
    rows = np.argwhere(counts).repeat(counts[counts > 0], axis=0)
    rows = rows[np.argsort(rows[:, 2] == 0, kind="stable")]  # it ends by arriving in 0
    frame = pd.DataFrame(rows, columns=["state", "action", "next_state"])
    signal = c.Empowerment(horizon=horizon, refresh=0, tolerance=1e-6)
    return played(frame, c.CountModel(), signal)[-1]


@pytest.mark.parametrize(
    ("channel", "bits"),
    [
        ([[9, 1], [1, 9]], 1 - entropy([0.9, 0.1], base=2)),  # binary symmetric
        ([[2, 0], [1, 1]], log2(5 / 4)),  # Z, whose best input is not uniform
        ([[3, 1], [3, 1]], 0),  # noise is not control
    ],
)
def test_empowerment_of_a_channel_of_known_capacity(channel, bits):
    assert capacity(np.array([channel] * 2), 1) == pytest.approx(bits, abs=1e-6)


@given(st.lists(st.integers(1, 9), min_size=18, max_size=18))
def test_empowerment_is_the_most_mutual_information(numbers):
    counts = np.reshape(numbers, (3, 2, 3))
    p = counts / counts.sum(axis=2, keepdims=True)
    rows = np.array([p[0, first] @ p[:, second] for first, second in product(range(2), repeat=2)])
    best = minimize(
        lambda q: q @ entropy(rows, base=2, axis=1) - entropy(q @ rows, base=2),
        np.full(4, 0.25),
        bounds=[(0, 1)] * 4,
        constraints={"type": "eq", "fun": lambda q: q.sum() - 1},
        tol=1e-13,
    )
    assert capacity(counts, 2) == pytest.approx(-best.fun, abs=2e-6)


def test_too_long_a_horizon_is_refused():
    with pytest.raises(GraphError, match="16,384 sequences"):
        empowerments(c.FourRooms(2), 7, 1)
