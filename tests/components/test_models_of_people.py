"""The stages that models of people are made of, against values worked by hand or a plain loop."""

import numpy as np
import pandas as pd
import pytest

import components as c
from sinks import LogFrame, Return
from streams import closed_loop, from_frame, run


def played(*stages, sizes=None, **columns):
    return run(from_frame(columns, sizes=sizes).pipe(*stages))


def test_a_habit_is_a_moving_average_of_each_states_choices():
    last = played(c.Habit(alpha=[0.5, 1]), state=[0, 1, 0, 0], action=[1, 0, 1, 0])
    assert last.habit.tolist() == [[[0.5, 0.375], [0.5, 0]], [[1, 0], [1, 0]]]


def test_sums_and_biases_give_the_next_states_values():
    last = played(
        c.SampleAverage(values="means"),
        c.Habit(alpha=0.5),
        c.ValueSum(first="means", first_weight=2, second="habit", second_weight=-4, values="sum"),
        c.ActionBias(unbiased="sum", favoured=1, bias=0.25),
        action=[0, 1],
        reward=[3.0, 5.0],
    )
    assert last.values[0, 0].tolist() == [2 * 3 - 4 * 0.25, 2 * 5 - 4 * 0.5 + 0.25]


def test_a_sum_is_ready_for_an_episodes_first_choice():
    biased = c.SampleAverage(values="means"), c.ActionBias(unbiased="means", favoured=2, bias=1)
    last = run(closed_loop(c.OptimismTask(), *biased, c.Greedy(), runs=20, steps=1))
    assert (last.action == 2).all()


def test_a_greedy_test_of_a_sum_uses_the_latest_tables():
    """After one episode of Q(λ), the sum's rows are older than what was learned at the goal."""
    learner = c.NaiveQ(reward="reward", values="learned", alpha=1, lambda_=1)
    doubled = c.ValueSum(first="learned", second="learned")
    graph = c.GridWorld(["S..G"]), learner, doubled, c.EpsilonGreedy(epsilon=1)
    last = run(closed_loop(*graph, runs=20, episodes=1, steps=10_000))
    assert not last.values[:, :3].any()
    assert (c.evaluate(last, graph, Return(), steps=3).return_ == 1).all()


def test_an_uncut_trace_credits_the_steps_before_an_exploring_action():
    steps = {
        "state": [1, 0, 1],
        "action": [0, 0, 1],  # the last is not greedy, as action 0 has paid in state 1
        "reward": [1.0, 0.0, 2.0],
        "next_state": [2, 1, 2],
        "terminated": [True, False, True],
    }
    settings = {"reward": "reward", "alpha": 0.5, "gamma": 0.8, "lambda_": 0.5}
    uncut, cut = (played(kind(**settings), **steps).values[0] for kind in (c.NaiveQ, c.WatkinsQ))
    assert cut[0, 0] == pytest.approx(0.5 * 0.8 * 0.5)
    assert uncut[0, 0] == pytest.approx(cut[0, 0] + 0.5 * 2 * (0.8 * 0.5))
    assert uncut[1].tolist() == [0.5, 1]


def test_the_kalman_learner_gives_the_posterior_of_a_drifting_mean():
    """The oracle conditions the joint normal of all the means and rewards, with no recursion."""
    random, steps = np.random.default_rng(0), 12
    action, reward = random.integers(2, size=steps), random.normal(3, 2, steps)
    noise, drift, decay, centre, mean, sigma = 1.5, 0.7, 0.9, 2.0, -1.0, 3.0
    learner = c.KalmanLearner(
        noise=noise, drift=drift, decay=decay, centre=centre, prior_mean=mean, prior_sigma=sigma
    )
    last = played(learner, action=action, reward=reward)

    t = np.arange(steps + 1)
    means = centre + (mean - centre) * decay**t
    shocks = np.tril(decay ** np.subtract.outer(t, t)) * [sigma, *[drift] * steps]
    covariance = shocks @ shocks.T
    for arm in range(2):
        seen = np.flatnonzero(action == arm)
        of_rewards = covariance[np.ix_(seen, seen)] + noise**2 * np.eye(len(seen))
        gains = np.linalg.solve(of_rewards, covariance[seen, -1])
        variance = covariance[-1, -1] - gains @ covariance[seen, -1]
        expected = means[-1] + gains @ (reward[seen] - means[seen])
        assert last.values[0, 0, arm] == pytest.approx(expected)
        assert last.uncertainty[0, 0, arm] == pytest.approx(np.sqrt(variance))


def test_a_change_model_forgets_a_pair_that_surprises_it():
    model = c.ChangeModel(volatility=[0.5, 0], prior=0.5)
    last = played(model, state=[0, 0], next_state=[0, 1])
    # The first step leaves P̂ = (3/4, 1/4). So the second forgets 0.5 / (0.5 + 1/4) of a count.
    assert last.surprise == pytest.approx([np.log(4)] * 2)
    assert last.forgetting == pytest.approx([2 / 3, 0])
    assert last.model[:, 0, 0] == pytest.approx(np.array([[5 / 14, 9 / 14], [0.5, 0.5]]))
    assert (last.model[:, 1] == 0.5).all()


def test_state_novelty_counts_each_episodes_first_state():
    steps = {"state": [0, 0], "next_state": [1, 1], "terminated": [True, False]}
    last = played(c.StateNovelty(), sizes={"states": 3}, **steps)
    assert last.state_novelty[0] == pytest.approx(-np.log([3 / 7, 3 / 7, 1 / 7]))
    assert last.curiosity == pytest.approx(-np.log(3 / 7))


def test_with_enough_backups_a_state_planner_solves_its_model_for_the_present_rewards():
    graph = c.RiverSwim(), c.ChangeModel(), c.StateNovelty(), c.StateRewards()
    planners = [
        c.StatePlanner(state_rewards=table, values=f"{table}_values", gamma=0.5, backups=500)
        for table in ("state_novelty", "state_rewards")
    ]
    policy = c.EpsilonGreedy(values="state_novelty_values")
    last = run(closed_loop(*graph, *planners, policy, steps=60))
    for table in ("state_novelty", "state_rewards"):
        values = np.zeros((6, 2))
        for _ in range(60):
            values = last.model[0] @ (last[table][0] + 0.5 * values.max(axis=1))
        assert values.any()
        assert last[f"{table}_values"][0] == pytest.approx(values)


def test_state_rewards_are_the_means_on_arrival():
    last = played(c.StateRewards(), state=[0, 1, 1], next_state=[1, 1, 0], reward=[1.0, 4.0, -2.0])
    assert last.state_rewards.tolist() == [[-2, 2.5]]


def test_the_optimism_task_has_the_published_moves():
    log = LogFrame(fields=["state", "action", "next_state", "reward", "terminated"])
    aimless = c.SampleAverage(), c.EpsilonGreedy(epsilon=1)
    run(closed_loop(c.OptimismTask(), *aimless, log, runs=12, steps=20_000))
    steps = log.frame
    names = np.array([*"12345678", *"S" * 50, "G"])
    doors = set()
    for _, rows in steps.groupby("run"):
        fork = ["S", "5", "7"]
        doors.add(door := rows.action[rows.state == 3].iloc[0])
        fork[0], fork[door] = fork[door], fork[0]
        published = ["721", "328", "734", "".join(fork), "586", "86G", "178", "817", "SS4"]
        expected = pd.Series(map(list, published)).explode().to_numpy().reshape(9, 3)
        assert (names[rows.next_state] == expected[rows.state.clip(upper=8), rows.action]).all()
        assert set(rows.state[rows.terminated.shift(fill_value=True)]) == {0, 1}
    assert doors == {0, 1, 2}
    assert (steps.reward == steps.terminated).all()
    assert (steps.terminated == (steps.next_state == 58)).all()
    inside = steps[(steps.state >= 8) & (steps.next_state >= 8)]
    assert (inside.state != inside.next_state).all()
    counts = inside.next_state.value_counts()
    assert len(counts) == 50
    assert (abs(counts - counts.mean()) < 5 * np.sqrt(counts.mean())).all()
