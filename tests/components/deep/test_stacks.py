"""Many learners in one loop."""

import numpy as np
import pytest
from reactivex import operators as ops

pytest.importorskip("torch", reason="needs the deep extra")

import torch

from components import CartPole, PixelMaze, TimeLimit
from components.deep import (
    A2C,
    ICM,
    PPO,
    RND,
    Disagreement,
    DoubleDQN,
    ForwardModel,
    PseudoCount,
    from_observations,
)
from components.deep.networks import encoder
from components.deep.stacking import joined, stacked
from streams import Environments, GraphError, closed_loop, run

SMALL = {"hidden": 8, "batch": 8}
ROLLOUT = {"rollout": 6, **SMALL}
REPLAY = {"warm_up": 8, "train_every": 3, "capacity": 60, "annealing": 20, "target_every": 10}
MAZE = PixelMaze(steps=7, tv=True)
AGENTS = {
    "ppo": lambda x: [CartPole(), PPO(learning_rate=x / 100, clip=x / 9, gamma=x / 3, **ROLLOUT)],
    "a2c": lambda x: [CartPole(), RND(**ROLLOUT), A2C(max_norm=x - 1, entropy=x, **ROLLOUT)],
    "dqn": lambda x: [CartPole(), DoubleDQN(optimism=x, gamma=x / 3, **REPLAY, **SMALL)],
    "rnd": lambda x: [MAZE, RND(beta=x, gamma=x / 3, **ROLLOUT), PPO(intrinsic=x, **ROLLOUT)],
    "burda": lambda x: [MAZE, RND(variant="burda", encoder="cnn", **ROLLOUT), PPO(**ROLLOUT)],
    "icm": lambda x: [CartPole(), ICM(forward_weight=x / 5, **ROLLOUT), PPO(**ROLLOUT)],
    "pathak": lambda x: [MAZE, ICM(variant="pathak", encoder="pathak", **ROLLOUT), A2C(**ROLLOUT)],
    "vae": lambda x: [CartPole(), ForwardModel(features="vae", **ROLLOUT), PPO(**ROLLOUT)],
    "disagreement": lambda x: [MAZE, Disagreement(**ROLLOUT), PPO(**ROLLOUT)],
    "counts": lambda x: [MAZE, PseudoCount(beta=x, density="empirical"), PPO(**ROLLOUT)],
}


def played(stages, runs, environments=2, **settings):
    """Each step's actions and bonuses, and the weights of each stage as the run ends."""
    started = []
    stages = [_reporting(each, started) for each in stages]
    stages += [Environments(environments)] if environments else []
    loop = closed_loop(*stages, runs=runs, steps=40, **settings)
    steps = run(loop.pipe(ops.to_list()))
    fields = [name for name in ("action", "curiosity") if name in steps[0].fields]
    rows = np.array([[step[name] for name in fields] for step in steps]).T
    weights = [w.detach().reshape(each.learners, -1) for each in started for w in each._trained]
    return rows, torch.cat(weights, 1), steps[-1]


def _reporting(stage, started):
    def start(self):
        type(stage).start(self)
        started.append(self)

    return stage.redeclared(start=start) if hasattr(stage, "descend") else stage


@pytest.mark.parametrize("name", AGENTS)
def test_a_learner_in_a_stack_learns_as_it_does_alone(name):
    ids, settings = [5, 0, 9], np.array([1.0, 2.0, 3.0])
    rows, weights, _ = played(AGENTS[name](settings), ids)
    assert not torch.allclose(weights[0], weights[1])
    for at, (run_id, setting) in enumerate(zip(ids, settings, strict=True)):
        own_rows, own_weights, _ = played(AGENTS[name](setting), [run_id])
        # Adam's first steps divide a gradient by its own size, which magnifies its rounding.
        assert rows[2 * at : 2 * at + 2] == pytest.approx(own_rows, rel=1e-3, abs=1e-5)
        torch.testing.assert_close(weights[at], own_weights[0], rtol=1e-3, atol=1e-4)


def test_runs_without_environments_are_one_learner_as_run_0_is():
    stages = AGENTS["rnd"](1.0)
    assert (played(stages, 3, None)[0] == played(stages, 1, 3)[0]).all()


def test_a_learner_that_diverges_fails_alone():
    def agent(rate):
        return [CartPole(), PPO(learning_rate=rate, **ROLLOUT)]

    rows, _, last = played(agent(np.array([0.01, 1e30])), 2, on_failure="flag")
    assert list(last.failures) == [2, 3]
    assert "PPO has diverged" in last.failures[2]
    assert (rows[:2] == played(agent(0.01), 1)[0]).all()


def test_a_schedule_reaches_each_learner():
    until = np.array([0, 1000])
    stopped = PPO(learning_rate=lambda t: 0.01 * (t < until), **ROLLOUT)
    weights = played([CartPole(), stopped], 2)[1]
    for at, rate in enumerate((0, 0.01)):
        assert (
            weights[at] == played([CartPole(), PPO(learning_rate=rate, **ROLLOUT)], 2)[1][at]
        ).all()


def test_an_update_that_waits_for_a_reset_keeps_its_steps_schedule():
    def weights(rate):
        return played([CartPole(), TimeLimit(steps=6), PPO(learning_rate=rate, **ROLLOUT)], 2)[1]

    assert (weights(lambda t: 0.01 * (t % 6 == 5)) == weights(0.01)).all()


def test_environments_that_share_a_learner_cannot_differ():
    with pytest.raises(GraphError, match="put Environments"):
        run(closed_loop(CartPole(), PPO(learning_rate=[0.1, 0.2], rollout=2), steps=3))


@pytest.mark.parametrize("kind", ["mlp", "cnn"])
def test_a_stack_works_on_another_device(kind):
    """torch's meta device holds no numbers, but refuses to mix its tensors with the CPU's."""
    model = stacked([encoder(kind, (1, 9, 9), 4) for _ in range(3)]).to("meta")
    whole, gradient = joined(list(model.parameters()), 3)
    outputs = model(torch.zeros(6, 1, 9, 9, device="meta"))
    assert outputs.shape == (6, 4)
    slopes = torch.autograd.grad(outputs.sum(), list(model.parameters()))
    assert {each.device.type for each in (whole, gradient, *slopes)} == {"meta"}


def test_disagreement_fades_on_noise_where_the_prediction_error_stays():
    noise = np.random.default_rng(0).normal(size=(1500, 3))

    def late_bonus(kind):
        signal = kind(features="pixels", normalize=False, rollout=16, hidden=16, learning_rate=0.01)
        steps = run(from_observations(noise).pipe(signal, ops.to_list()))
        bonus = np.array([step.curiosity.item() for step in steps])
        return bonus[-300:].mean() / (3 / 2)  # the noise's own ½‖x‖²

    assert late_bonus(ForwardModel) > 0.8
    assert late_bonus(Disagreement) < 0.1
