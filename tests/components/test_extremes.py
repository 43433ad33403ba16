"""Valid settings at their limits give the answers that theory expects, and fail no run."""

from math import log, log2

import numpy as np
import pytest

import components as c
from sinks import ActionCounts, LogFrame
from streams import closed_loop, run

WALK = c.EpsilonGreedy(epsilon=1), c.WatkinsQ(reward="reward")
ONE_STATE = c.TabularMDP([[[1]]], [[1]])


@pytest.mark.parametrize("arms", [2, 1000])
def test_softmax_goes_from_greedy_to_uniform(arms):
    means = np.linspace(-1e6, 1e6, arms)
    known = c.OptimalValues(c.TabularMDP(np.ones((1, arms, 1)), [means]), gamma=0)
    stages = c.GaussianBandit(means), known, c.Softmax(temperature=[1e-300, 1e300]), ActionCounts()
    cold, hot = run(closed_loop(*stages, steps=4000)).counts[:, 0]
    assert cold[-1] == 4000
    assert hot[: arms // 2].sum() == pytest.approx(2000, abs=4 * np.sqrt(1000))


def test_ties_and_exploring_are_even_among_many_actions():
    means = np.isin(range(40), [0, 17, 39]) * 1.0
    known = c.OptimalValues(c.TabularMDP(np.ones((1, 40, 1)), [means]), gamma=0)
    stages = c.BernoulliBandit(means), known, c.EpsilonGreedy(epsilon=0.4), ActionCounts()
    counts = run(closed_loop(*stages, steps=100_000)).counts[0, 0]
    expected = 100_000 * (0.01 + 0.2 * means)
    assert (abs(counts - expected) < 4 * np.sqrt(expected)).all()


def test_a_gaussian_prior_can_be_certain_or_empty():
    policy = c.GaussianThompson(sigma=[1e-50, 1e50], prior_sigma=[1e50, 1e-50])
    stages = c.GaussianBandit([0, 1], sigma=0), c.SampleAverage(), policy
    trusting, stubborn = run(closed_loop(*stages, steps=4000)).tries[:, 0]
    assert trusting[0] == 1
    assert stubborn[0] == pytest.approx(2000, abs=4 * np.sqrt(1000))


def test_a_tiny_step_size_still_adds_up():
    learner = c.Sarsa(reward="reward", alpha=1e-9, gamma=[0, 0.999, 1], lambda_=[0, 0.999, 1])
    last = run(closed_loop(ONE_STATE, c.Greedy(), learner, steps=1000))
    assert last.values.ravel() == pytest.approx(1e-6, rel=1e-5)


def test_an_unfading_trace_credits_the_whole_of_a_long_episode():
    length = 3000
    cells = np.arange(length)
    last_cell = cells == length - 1
    corridor = c.TabularMDP(c.Outcomes(cells, 0, (cells + 1) % length, 1, last_cell, last_cell))
    learner = c.Sarsa(reward="reward", alpha=1, gamma=[1, 0.999], lambda_=[1, 0.999])
    values = run(closed_loop(corridor, c.Greedy(), learner, steps=length)).values[..., 0]
    np.testing.assert_allclose(values, np.array([[1], [0.999**2]]) ** cells[::-1], rtol=1e-9)


def test_a_far_sighted_planner_solves_a_loop_in_one_backup():
    planner = c.Planner(gamma=[0, 0.999, 1 - 1e-9], backups=1, tolerance=0)
    last = run(closed_loop(ONE_STATE, c.CountModel(), planner, c.Greedy(), steps=1))
    assert last.values.ravel() == pytest.approx([1, 1000, 1e9], rel=1e-6)


def test_signals_of_a_model_that_forgets_all_or_nothing():
    model = c.CountModel(forgetting=[1e-300, 1 - 1e-15, 0, 0])
    prior = [1, 1, 1e-100, 1e300]
    signals = (
        c.Surprise(concentration=prior, curiosity="surprise"),
        c.InformationGain(concentration=prior, curiosity="gain"),
        c.Empowerment(horizon=6, refresh=0, curiosity="bits"),
        c.CountBonus(power=[0, 0, 1e3, 1e3]),
    )
    fields, world = ["surprise", "gain", "bits", "bonus"], c.TVMaze(3)
    frame = LogFrame(fields=fields)
    run(closed_loop(world, *WALK, model, *signals, frame, steps=500))
    steps = frame.frame
    assert (steps[fields] >= -1e-15).all(axis=None)
    assert steps.bits.between(0, log2(world.states)).all()
    np.testing.assert_allclose(steps[steps.run == 3].surprise, log(world.states))
    assert (steps[steps.run < 2].bonus == 1).all()


def test_many_listed_arms_each_pay_their_own():
    arms = [c.Constant(value=arm) for arm in range(19)]
    loop = closed_loop(c.Bandit(*arms, c.RandomWalk(bound=1e9)), *WALK, runs=4000, steps=25)
    last = run(loop)
    walks = last.action == 19
    assert (last.reward[~walks] == last.action[~walks]).all()
    # The walk has moved at every step, and not only when pulled.
    assert last.reward[walks].var() == pytest.approx(0.25, rel=4 * np.sqrt(2 / walks.sum()))
