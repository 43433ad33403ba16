"""The control domains, against Gymnasium's own."""

import numpy as np
import pytest
from reactivex import operators as ops

import components as c
from streams import GraphError, Random, Stage, closed_loop, part, run, size, writes

gymnasium = pytest.importorskip("gymnasium")


class Aimless(Stage):
    actions: int = size()
    next_action: int = writes()
    random: Random = part()

    def step(self):
        if self.random.uniform() < 0.15:  # long pushes reach the walls and the top speeds
            self.next_action = self.random.integer(self.actions)


@pytest.mark.parametrize(
    ("domain", "name", "state"),
    [
        (c.MountainCar, "MountainCar-v0", "observation"),
        (c.CartPole, "CartPole-v1", "observation"),
        (c.Acrobot, "Acrobot-v1", "joints"),
    ],
)
def test_from_the_same_state_a_step_is_gymnasiums(domain, name, state):
    theirs, ended = gymnasium.make(name).unwrapped, 0
    theirs.reset(seed=0)
    for step in run(closed_loop(domain(), Aimless(), steps=6000).pipe(ops.to_list())):
        theirs.state, theirs.steps_beyond_terminated = step[state][0].copy(), None
        observation, reward, terminated, *_ = theirs.step(int(step.action[0]))
        assert np.allclose(step[f"next_{state}"][0], theirs.state, rtol=0, atol=1e-11)
        assert np.allclose(step.next_observation[0], observation, rtol=1e-6, atol=1e-7)  # 32 bits
        assert (step.reward[0], step.terminated[0]) == (reward, terminated)
        ended += terminated
    assert ended


def test_a_stepped_box_feeds_the_same_stages():
    agent = c.EpsilonGreedy(epsilon=0), c.Sarsa(reward="reward", alpha=0.06, gamma=1, lambda_=0.9)
    world = c.gym_domain("MountainCar-v0", max_episode_steps=1000)
    loop = closed_loop(world, c.TileCoder(), *agent, steps=6000)
    ends = np.flatnonzero(run(loop.pipe(ops.map(lambda step: step.terminated[0]), ops.to_list())))
    assert np.diff(ends)[-5:].mean() < 300  # at random, an episode takes tens of thousands


def test_a_box_without_bounds_needs_a_range():
    with pytest.raises(GraphError, match=r"range of next_observation\[1\]"):
        closed_loop(c.gym_domain("CartPole-v1"), c.TileCoder(), Aimless())
