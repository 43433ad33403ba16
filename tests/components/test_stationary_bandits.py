"""Bandit agents against numbers worked by hand, their distributions, and reference figures."""

import numpy as np
import pytest
from reactivex import operators as ops
from scipy import integrate, stats

from components import (
    AUER_PROBLEMS,
    UCB1,
    BernoulliBandit,
    BetaThompson,
    DecayingEpsilonGreedy,
    EpsilonGreedy,
    GaussianBandit,
    GaussianTestbed,
    GaussianThompson,
    Greedy,
    SampleAverage,
    Softmax,
    WatkinsQ,
    auer_bound,
    lai_robbins_constant,
)
from sinks import ActionCounts, LogFrame, OptimalActions, Regret, Return
from streams import GraphError, RunError, Stage, Table, closed_loop, data, run, size, writes


def standard_error(values):
    return values.std(ddof=1) / np.sqrt(len(values))


@pytest.mark.parametrize(
    ("problem", "regret", "constant"),
    [
        (1, 72, 0.964),
        (2, 169, 2.252),
        (3, 175, 4.983),
        (11, 621, 8.675),
        (12, 1029, 13.553),
        (13, 1529, 20.269),
        (14, 1524, 44.850),
    ],
)
def test_ucb1_on_auers_problems(problem, regret, constant):
    means = AUER_PROBLEMS[problem]
    stages = BernoulliBandit(means), SampleAverage(), UCB1(), Regret()
    ours = run(closed_loop(*stages, runs=160, steps=100_000)).regret
    # The reference is itself a mean of about 100 runs, rounded.
    error = ours.std(ddof=1) * np.sqrt(1 / 160 + 1 / 100)
    assert ours.mean() == pytest.approx(regret, abs=3.5 * error + 0.5)
    assert lai_robbins_constant(means) == pytest.approx(constant, abs=5e-4)
    assert constant * np.log(100_000) < ours.mean() < auer_bound(means, 100_000)


def test_bounds_by_hand():
    assert auer_bound([0.5, 1, 1, 0.75], np.e) == pytest.approx(48 + 0.75 * (1 + np.pi**2 / 3))
    assert lai_robbins_constant([0, 0.5]) == pytest.approx(0.5 / np.log(2))
    assert lai_robbins_constant([0.3, 1]) == lai_robbins_constant([0.4, 0.4]) == 0


@pytest.mark.parametrize(
    ("policy", "reward", "share"),
    [
        (Greedy(), 1.03, 0.35),
        (EpsilonGreedy(epsilon=0.01), 1.31, 0.59),
        (EpsilonGreedy(epsilon=0.1), 1.37, 0.79),
        (UCB1(c=2), 1.50, 0.86),
    ],
    ids=repr,
)
def test_the_ten_armed_testbed(policy, reward, share):
    stages = GaussianTestbed(), SampleAverage(), policy, Return(), OptimalActions()
    loop = closed_loop(*stages, runs=8000, steps=1000, every=900)
    early, last = run(loop.pipe(ops.to_list()))
    for field, expected in (("return", reward), ("optimal_actions", share)):
        ours = (last[field] - early[field]) / 100
        error = ours.std(ddof=1) * np.sqrt(1 / 8000 + 1 / 2000)  # the textbook's 2,000 runs
        assert ours.mean() == pytest.approx(expected, abs=3.5 * error + 0.005)


@pytest.mark.parametrize("arms", [2, 10, 40])
def test_ucb1_tries_each_arm_once_and_then_follows_its_index(arms):
    means, log = np.linspace(0.2, 0.8, arms), LogFrame()
    stages = BernoulliBandit(means), SampleAverage(), UCB1(), Regret(), OptimalActions(), log
    last = run(closed_loop(*stages, runs=5, steps=200))
    for index, rows in log.frame.groupby("run"):
        sums, tries = np.zeros(arms), np.zeros(arms)
        for t, action, reward in zip(rows.t, rows.action, rows.reward, strict=True):
            if t < arms:
                assert tries[action] == 0
            else:
                bounds = sums / tries + np.sqrt(2 * np.log(t) / tries)
                assert bounds[action] == pytest.approx(bounds.max(), abs=1e-12)
            sums[action] += reward
            tries[action] += 1
        assert last.values[index, 0] == pytest.approx(sums / tries)
        assert last.regret[index] == pytest.approx(tries @ (0.8 - means))
        assert last.share_optimal[index] == tries[-1] / 200


class Record(Stage):
    """A learner that has stopped learning."""

    states: int = size(1)
    actions: int = size(3)
    means: Table = data("actions")
    samples: Table = data("actions")
    values: Table = writes("states", "actions")
    tries: Table[int] = writes("states", "actions")
    next_state: int = writes()

    def start(self):
        for action in range(3):
            self.values[0, action] = self.means[action]
            self.tries[0, action] = int(self.samples[action])

    def step(self):
        pass


def chances_of_being_highest(*laws):
    x = np.linspace(-8, 8, 160_001)
    below = [[other.cdf(x) for other in laws if other is not law] for law in laws]
    shares = [
        integrate.trapezoid(law.pdf(x) * np.prod(rest, axis=0), x)
        for law, rest in zip(laws, below, strict=True)
    ]
    return np.array(shares) / sum(shares)


DECAYED = np.minimum(1, 10 / np.arange(1, 101)).mean()


@pytest.mark.parametrize(
    ("policy", "means", "samples", "shares"),
    [
        (Greedy(), [1, 0, 1], [1, 1, 1], [1, 0, 1]),
        (UCB1(), [0.5, 0.5, 0.4], [3, 3, 3], [1, 1, 0]),
        (UCB1(c=0), [9, 0, 0], [1, 0, 0], [0, 1, 1]),
        (DecayingEpsilonGreedy(scale=10), [0, 0, 1], [1, 1, 1], [1, 1, 3 / DECAYED - 2]),
        (Softmax(temperature=0.5), [1000, 1001, 999], [1, 1, 1], np.exp([0, 2, -2])),
        (Softmax(temperature=1e-9), [1, 0, 1], [1, 1, 1], [1, 0, 1]),
        (
            BetaThompson(),
            [0.5, 0.75, 0],
            [10, 4, 0],
            chances_of_being_highest(stats.beta(6, 6), stats.beta(4, 2), stats.beta(1, 1)),
        ),
        (
            GaussianThompson(sigma=2, prior_mean=1),
            [2, 0, 0],
            [12, 4, 0],
            chances_of_being_highest(
                stats.norm(1.75, 0.5), stats.norm(0.5, np.sqrt(0.5)), stats.norm(1, 1)
            ),
        ),
    ],
    ids=lambda each: repr(each) if isinstance(each, Stage) else "",
)
def test_a_policy_chooses_with_the_right_chances(policy, means, samples, shares):
    log = LogFrame(fields=["next_action"])
    run(closed_loop(Record(means=means, samples=samples), policy, log, runs=1000, steps=100))
    expected = np.array(shares) / np.sum(shares)
    ours = np.bincount(log.frame.next_action, minlength=3) / 100_000
    assert (abs(ours - expected) <= 4 * np.sqrt(expected * (1 - expected) / 100_000)).all()


@pytest.mark.parametrize(
    ("means", "samples", "prior"),
    [
        ([0.8, 0.9, 0.6], [60, 3000, 12], 1),  # both rivals win only from their tails
        ([0, 0.3, 0.1], [10, 500, 30], 1),  # a density that only falls
        ([0.5, 0.503, 0.4], [1e5, 1e5, 50], 1),
        ([0, 0.5, 0.25], [6, 40, 16], 0.5),  # a density that is not log-concave
        ([1, 1, 1], [50, 50, 50], 0.1),  # draws that round to 1, and tie
    ],
)
def test_thompson_chooses_as_numpys_draws_do(means, samples, prior):
    runs, steps = 100, 10_000
    stages = Record(means=means, samples=samples), BetaThompson(prior=prior), ActionCounts()
    ours = run(closed_loop(*stages, runs=runs, steps=steps)).counts.sum(axis=(0, 1))
    wins, losses = np.multiply(samples, [means, 1 - np.array(means)])
    drawn = np.random.default_rng(0).beta(prior + wins, prior + losses, (runs * steps // 2, 3))
    best = drawn == drawn.max(axis=1, keepdims=True)
    plain = (best / best.sum(axis=1, keepdims=True)).sum(axis=0)
    assert stats.chi2_contingency([ours, plain]).pvalue > 1e-3


def test_arms_pay_by_their_distributions():
    for domain, spread in (
        (BernoulliBandit([0.2, 0.7]), np.sqrt([0.16, 0.21])),
        (GaussianBandit([0.2, 0.7], sigma=3), [3, 3]),
    ):
        log = LogFrame()
        run(closed_loop(domain, SampleAverage(), EpsilonGreedy(epsilon=1), log, steps=80_000))
        for arm, rewards in log.frame.groupby("action").reward:
            assert rewards.mean() == pytest.approx([0.2, 0.7][arm], abs=4 * standard_error(rewards))
            assert rewards.std() == pytest.approx(spread[arm], rel=4 / np.sqrt(len(rewards)))


def test_ucb1_takes_its_fields_from_any_learner():
    counts, learner = ActionCounts(counts="tries"), WatkinsQ(reward="reward", gamma=0, alpha=0.05)
    stages = BernoulliBandit([0.1, 0.9]), counts, UCB1(), learner, OptimalActions()
    assert run(closed_loop(*stages, runs=20, steps=2000)).share_optimal.min() > 0.9


def test_bad_arms_and_rewards_are_refused():
    for means, cause in (([0.5, 1.2], "not 1.2"), ([], "each arm"), ([[0.5]], "each arm")):
        with pytest.raises(GraphError, match=cause):
            BernoulliBandit(means)
    with pytest.raises(RunError, match="BetaThompson"):
        run(closed_loop(GaussianBandit([5, 6]), SampleAverage(), BetaThompson(), steps=10))
