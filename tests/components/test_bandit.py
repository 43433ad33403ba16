import numpy as np
import pytest
from reactivex import operators as ops

from components import Bandit, Constant, EpsilonGreedy, Noise, RandomWalk, Sine, WatkinsQ
from sinks import LogFrame
from streams import GraphError, RunError, closed_loop, run

RANDOM_AGENT = EpsilonGreedy(epsilon=1), WatkinsQ(reward="reward")


def test_each_action_pays_its_own_arm():
    arms = (
        Constant(value=[7, 8]),
        lambda t: t / 2,
        Noise(low=3, high=4),
        Sine(frequency=0.1),
        np.sqrt,
    )
    log = LogFrame()
    run(closed_loop(Bandit(*arms), *RANDOM_AGENT, log, steps=200))
    constant, ramp, noise, sine, root = (rows for _, rows in log.frame.groupby("action"))
    assert (constant.reward == 7 + constant.run).all()
    assert (ramp.reward == ramp.t / 2).all()
    assert noise.reward.between(3, 4).all()
    assert noise.reward.is_unique
    np.testing.assert_allclose(sine.reward, np.sin(0.1 * (sine.t + 1)))
    np.testing.assert_allclose(root.reward, np.sqrt(root.t))


def test_a_random_walk_spreads_as_the_root_of_time_within_its_bound():
    def rewards(**settings):
        bandit = Bandit(RandomWalk(sigma=0.5, **settings))
        return run(closed_loop(bandit, *RANDOM_AGENT, runs=4000, steps=16)).reward

    assert abs(rewards().var() - 4) < 4 * 4 * np.sqrt(2 / 4000)
    assert abs(rewards(bound=1)).max() == 1


def test_an_action_with_no_arm_fails_the_run():
    stray = ops.map(lambda step: step.replace(action=2))
    with pytest.raises(RunError, match="Bandit raised"):
        run(closed_loop(stray, Bandit(Noise(), Noise()), *RANDOM_AGENT, steps=2))


@pytest.mark.parametrize("arms", [(), (3,), (Noise,), [Noise()] * 257])
def test_bad_arms_are_refused(arms):
    with pytest.raises(GraphError, match="arm"):
        Bandit(*arms)
