"""The gradient bandit, three signals, two deep explorers and the deep sea."""

import numpy as np
import pytest
from scipy import integrate, stats

import components as c
from sinks import LogFrame, OptimalActions, Return
from streams import GraphError, closed_loop, from_frame, run


def curiosity(signal, errors, actions=0):
    log, rows = LogFrame(), {"td_error": errors, "action": np.resize(actions, len(errors))}
    run(from_frame(rows).pipe(signal, log))
    return log.frame.curiosity.to_numpy()


def test_learning_progress_by_hand():
    ours = curiosity(c.LearningProgress(window=2), [8.0, -4, 2, 1, 1, 5])
    assert ours.tolist() == [0, 4, 2, 6 - 1.5, 3 - 1, 1.5 - 3]


def test_each_pair_has_its_own_window():
    ours = curiosity(c.LearningProgress(window=2), [8.0, 1, 4, 3], actions=[0, 1])
    assert ours.tolist() == [0, 0, 4, -2]


def test_uncertainty_change_by_hand():
    # The mean squared errors are 4, 2, 4.33 and then, at the rate 1/3, 2.89.
    ours = curiosity(c.UncertaintyChange(rate=1 / 3), [2.0, 0, -3, 0])
    assert ours == pytest.approx([4, 2, 7 / 3, 13 / 9])


def test_bayesian_surprise_is_the_divergence_of_bayes_rule():
    errors, variance, expected = [1.5, -0.3, 2.0], 2.0, []
    x = np.linspace(-12, 12, 20_001)
    for error in errors:
        before = stats.norm.pdf(x, 0, variance**0.5)
        after = before * stats.norm.pdf(error, x, 0.5**0.5)
        after /= integrate.trapezoid(after, x)
        expected.append(stats.entropy(after, before))
        mean = integrate.trapezoid(x * after, x)
        variance = integrate.trapezoid((x - mean) ** 2 * after, x) + 0.1
    ours = curiosity(c.BayesianSurprise(prior=2, noise=0.5, drift=0.1), errors)
    assert ours == pytest.approx(expected, rel=1e-6)


def test_the_gradient_bandit_by_hand():
    last = run(from_frame({"action": [0, 1], "reward": [1, 5]}).pipe(c.GradientBandit(alpha=0.5)))
    assert last.values[0, 0].tolist() == [-0.5, 0.5]  # only 5 differs from the mean so far, by 2


def test_a_baseline_helps_where_all_rewards_are_high():
    """As in Sutton and Barto's Figure 2.5."""
    world, shares = c.GaussianBandit(4 + np.linspace(-1.5, 1.5, 10)), []
    for baseline in (True, False):
        agent = c.GradientBandit(baseline=baseline), c.Softmax(temperature=1), OptimalActions()
        shares.append(run(closed_loop(world, *agent, runs=300, steps=1000)).optimal_actions)
    assert stats.ttest_ind(*shares, equal_var=False).statistic > 4


def test_the_gradient_bandit_refuses_another_temperature():
    with pytest.raises(GraphError, match="temperature=1"):
        closed_loop(c.GaussianTestbed(), c.GradientBandit(), c.Softmax())


def test_the_deep_sea_pays_only_for_going_right_throughout():
    sea, log = c.DeepSea(4, mapping_seed=3), LogFrame()
    last = run(
        closed_loop(sea, c.SampleAverage(), c.EpsilonGreedy(epsilon=1), log, runs=50, steps=400)
    )
    rows = log.frame.sort_values(["run", "t"])
    reward, state = (rows[name].to_numpy().reshape(50, 100, 4) for name in ("reward", "state"))
    goes_right = reward != 0
    assert (state // 4 == np.arange(4)).all()
    column = state % 4
    assert (column[..., 1:] == np.maximum(column + 2 * goes_right - 1, 0)[..., :-1]).all()
    good = goes_right.all(axis=2)
    assert reward.sum(axis=2) == pytest.approx(good - 0.01 / 4 * goes_right.sum(axis=2))
    assert stats.binomtest(good.sum(), good.size, 1 / 16).pvalue > 1e-3
    enough = 10 * (~good).cumsum(axis=1) < 9 * np.arange(1, 101)
    assert 0 < enough.any(axis=1).sum() < 50
    assert (last.solved == enough.any(axis=1)).all()
    assert (last.episodes_to_solve == np.where(last.solved, enough.argmax(axis=1) + 1, 100)).all()


@pytest.mark.parametrize(
    ("agent", "solves"),
    [
        ([c.CountModel(), c.PosteriorSampling(sigma=0.001, concentration=0.001), c.Greedy()], True),
        ([c.BootstrappedQ(alpha=1, share=1, gamma=1), c.Greedy()], True),
        ([c.WatkinsQ(reward="reward"), c.EpsilonGreedy()], False),
    ],
)
def test_only_deep_exploration_solves_the_deep_sea(agent, solves):
    solved = run(closed_loop(c.DeepSea(14), *agent, runs=4, steps=14 * 1000)).solved
    assert (solved == solves).all()


def test_posterior_sampling_on_a_bandit_is_thompson_sampling():
    world, returns = c.GaussianBandit([0.0, 0.5, 1.0]), []
    for agent in (
        (c.CountModel(), c.PosteriorSampling(gamma=0, period=1), c.Greedy()),
        (c.SampleAverage(), c.GaussianThompson(prior_sigma=1)),
    ):
        returns.append(run(closed_loop(world, *agent, Return(), runs=4000, steps=40)).return_)
    assert abs(stats.ttest_ind(*returns).statistic) < 4


def test_drawn_transitions_have_the_dirichlets_mean_and_spread():
    rows = {"state": [0, 0, 0, 0], "next_state": [0, 1, 1, 1], "reward": np.zeros(4)}
    stages = c.CountModel(), c.PosteriorSampling(period=4, concentration=0.5)
    last = run(from_frame(rows, runs=2000).pipe(*stages))
    chances = last["PosteriorSampling.transitions.chance"]
    assert stats.kstest(chances[:, 1], stats.beta(1, 3.5).cdf).pvalue > 1e-3
    prior = last["PosteriorSampling.transitions.prior_chance"][:, 0, 0]
    assert stats.kstest(prior, stats.beta(0.5, 4).cdf).pvalue > 1e-3
    assert chances.sum(axis=1) + prior == pytest.approx(1)
