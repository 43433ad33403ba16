"""No default, and no order that wiring accepts, leaves a method doing nothing."""

import numpy as np
import pytest

import components as c
from sinks import Coverage, LogFrame, Regret, Return
from streams import GraphError, Stage, closed_loop, reads, run, size, writes


def returns(bonus, planner):
    graph = c.RiverSwim(), c.CountModel(), bonus, planner, c.Greedy(), Return()
    return run(closed_loop(*graph, runs=100, steps=5000)).return_


@pytest.mark.parametrize("bonus", [c.RMax(), c.MBIEEB(beta=4000), c.BEB(beta=4000)], ids=repr)
def test_a_default_planner_explores_as_one_that_is_given_optimism(bonus):
    default, told = returns(bonus, c.Planner()), returns(bonus, c.Planner(optimism=200_000))
    assert abs(default.mean() - told.mean()) < 4 * told.std() * np.sqrt(2 / 100)
    assert default.mean() > 10 * returns(bonus, c.Planner(optimism=0)).mean()


class Corridor(Stage):
    """A domain with no table. Action 1 goes right, and action 0 back to the start."""

    states: int = size(20)
    actions: int = size(2)
    state: int = reads()
    action: int = reads()
    reward: float = writes()
    next_state: int = writes()

    def step(self):
        self.next_state = min(self.state + 1, 19) * self.action
        self.reward = 0.0


@pytest.mark.parametrize(
    "graph",
    [
        [Corridor(), c.CountModel(), c.MBIEEB(), c.Planner()],
        [Corridor(), c.CountModel(), c.Novelty(), c.Planner(bonus="curiosity")],
        [c.FourRooms(4), c.CountModel(), c.MBIEEB(beta=50), c.Planner()],
        [c.FourRooms(4), c.CountModel(), c.RMax(m=2), c.Planner()],
    ],
)
def test_a_bonus_covers_a_world_that_pays_nothing(graph):
    assert run(closed_loop(*graph, c.Greedy(), Coverage(), runs=10, steps=1000)).coverage.min() == 1


def test_r_max_with_no_table_to_tell_its_optimism_is_refused():
    with pytest.raises(GraphError, match="optimism=Rmax"):
        closed_loop(Corridor(), c.CountModel(), c.RMax(), c.Planner(), c.Greedy())


def test_a_planner_alone_has_no_optimism():
    last = run(closed_loop(c.RiverSwim(), c.CountModel(), c.Planner(), c.Greedy(), steps=1))
    assert not last.values.any()


def logged(*graph, **timing):
    log = LogFrame(fields=["state", "action", "reward", "next_state", "next_action", "terminated"])
    return run(closed_loop(*graph, log, **timing)), log.frame


def test_with_the_learner_first_a_choice_counts_the_latest_reward():
    log = LogFrame(fields=["action", "reward", "next_action"])
    agent = c.WatkinsQ(reward="reward", alpha=0.7, gamma=0), c.Softmax(temperature=0.2)
    run(closed_loop(c.BernoulliBandit([0.5, 0.5]), *agent, log, steps=100_000))
    repeats = (log.frame.action == log.frame.next_action).groupby(log.frame.reward).mean()
    # Half a percent of rounding, and four standard errors of 50,000 choices.
    assert repeats.tolist() == pytest.approx([0.54, 0.96], abs=0.005 + 4 * 0.5 / 50_000**0.5)


@pytest.mark.parametrize("text", ["S.G", "S...\n.H.G"], ids=["dense", "sparse"])
@pytest.mark.parametrize("lambda_", [0, 0.8])
def test_q_lambda_before_the_policy_is_watkinss_algorithm(text, lambda_):
    world = c.GridWorld(text, slip=0.2, step_reward=-0.1)
    learner = c.WatkinsQ(reward="reward", alpha=0.3, gamma=0.9, lambda_=lambda_)
    last, rows = logged(world, learner, c.EpsilonGreedy(epsilon=0.3), steps=500)
    q, e = np.zeros((2, world.states, 4))
    for row in rows.itertuples():
        future = 0 if row.terminated else 0.9 * q[row.next_state].max()
        e[row.state, row.action] = 1
        q += 0.3 * (row.reward + future - q[row.state, row.action]) * e
        greedy = q[row.next_state, row.next_action] == q[row.next_state].max()
        e *= 0.9 * lambda_ * (greedy and not row.terminated)
    assert last.values[0] == pytest.approx(q)


def test_a_stage_that_needs_the_next_action_cannot_precede_the_policy():
    class Expectant(c.WatkinsQ):
        def step(self):
            self.learn(self.values, self.values[self.next_state, self.next_action], False)

    for learner in c.Sarsa, Expectant:
        with pytest.raises(GraphError, match="Put EpsilonGreedy first"):
            closed_loop(c.Chain(), learner(reward="reward"), c.EpsilonGreedy())


@pytest.mark.parametrize("shift", [-1000, 1000])
def test_gaussian_thompson_does_not_depend_on_where_the_means_lie(shift):
    def regret(means):
        graph = c.GaussianBandit(means), c.SampleAverage(), c.GaussianThompson(), Regret()
        return run(closed_loop(*graph, runs=50, steps=500)).regret

    means = np.array([0, 5, -10])
    assert regret(means + shift) == pytest.approx(regret(means))
    assert 15 <= regret(means).mean() < 30  # one try of each worse arm costs 20


def test_a_sample_average_forgets_its_optimism_at_the_first_try():
    graph = c.GaussianBandit([0.25, 0.5], sigma=0), c.SampleAverage(optimism=1e18), c.Greedy()
    assert run(closed_loop(*graph, steps=2)).values.tolist() == [[[0.25, 0.5]]]
