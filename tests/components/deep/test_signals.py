from itertools import product

import numpy as np
import pytest
from reactivex import operators as ops

pytest.importorskip("torch", reason="needs the deep extra")

import torch

from components import PixelMaze
from components.deep import (
    A2C,
    ICM,
    PPO,
    RND,
    Disagreement,
    DoubleDQN,
    ForwardModel,
    PseudoCount,
    checkpointed,
    from_observations,
)
from components.deep.forward_model import FEATURES
from components.deep.networks import ENCODERS
from components.deep.normalizers import ReturnScale, Standardize
from streams import GraphError, RunError, check_stage, closed_loop, run

SIGNALS = {
    "pseudo-count": lambda **_: PseudoCount(),
    "rnd": RND,
    "disagreement": lambda **s: Disagreement(members=2, **s),
    **{name: lambda name=name, **s: ForwardModel(features=name, **s) for name in FEATURES},
}
LEARNERS = {
    "ppo": lambda **s: PPO(rollout=4, epochs=1, **s),
    "a2c": lambda **s: A2C(rollout=4, **s),
    "dqn": lambda **s: DoubleDQN(capacity=16, warm_up=0, train_every=8, batch=4, **s),
}


class Wide(PixelMaze):
    """The maze in the corner of a frame that is large enough for every encoder."""

    def __init__(self):
        super().__init__(height=36, width=36, steps=5)


def curiosity(stream):
    return np.array([step.curiosity for step in run(stream.pipe(ops.to_list()))])


def trained(source, *stages):
    """The stages' working copies, after they have followed the source."""
    stages = checkpointed(*stages, path=None)
    run(source.pipe(*stages))
    return stages[-1].stages


@pytest.mark.parametrize(
    ("signal", "learner", "encoder"),
    [*product(SIGNALS, LEARNERS, ["mlp"]), *product(SIGNALS, ["ppo"], ENCODERS[2:])],
)
def test_every_signal_moves_every_learner_and_takes_every_encoder(signal, learner, encoder):
    small = {"encoder": encoder, "hidden": 16}
    stages = SIGNALS[signal](rollout=3, **small), LEARNERS[learner](name="L", extrinsic=0, **small)
    *stages, keeper = checkpointed(*stages, path=None)
    steps = run(closed_loop(Wide(), *stages, runs=2, steps=9).pipe(ops.to_list()))
    assert max(step.curiosity.max() for step in steps) > 0
    # The last output is a value. Its bias starts at 0, and only the bonus can have moved it.
    assert keeper.stages["L"].model[-1].bias[-1] != 0


@pytest.mark.parametrize("stage", [RND(rollout=8), ICM(rollout=8), PseudoCount(), PPO(rollout=8)])
def test_a_stage_passes_the_checks(stage):
    check_stage(stage, PixelMaze())


@pytest.mark.parametrize("signal", [name for name in SIGNALS if name != "disagreement"])
def test_the_bonus_falls_on_repeated_frames_and_rises_on_a_new_one(signal):
    pictures = np.random.default_rng(0).integers(256, size=(3, 6, 6), dtype=np.uint8)
    stage = SIGNALS[signal](rollout=2, normalize=False)
    bonus = curiosity(from_observations(pictures[[0, 1] * 150 + [2]]).pipe(stage))
    assert bonus[-2] < bonus[2:6].max() / 4
    assert bonus[-1] > 4 * bonus[-2]


def test_the_bonus_is_beta_times_half_the_squared_error_whatever_is_cached():
    def play(signal):
        stages = checkpointed(signal, path=None)
        loop = closed_loop(PixelMaze(steps=3), *stages, PPO(), runs=3, steps=20)
        return run(loop.pipe(ops.to_list())), stages[-1].stages["ICM"]

    steps, icm = play(ICM(beta=0.01, normalize=False, rollout=4, learning_rate=0))
    for step in steps[4:]:
        before, after = (
            icm.model.encode(icm.standardized(frames))
            for frames in (step.observation, step.next_observation)
        )
        action = torch.eye(5)[step.action.tolist()]
        predicted = before + icm.model.dynamics(torch.cat([before, action], 1))
        error = (predicted - after).detach().numpy()
        assert step.curiosity == pytest.approx(0.01 * (error**2).sum(1) / 2, rel=1e-4)


def test_the_inverse_model_learns_which_action_joins_two_frames_across_episodes():
    stages = checkpointed(ICM(rollout=16, batch=32), path=None)
    loop = closed_loop(PixelMaze(steps=3), *stages, PPO(rollout=10**6), runs=8, steps=1000)
    steps, icm = run(loop.pipe(ops.take_last(50), ops.to_list())), stages[-1].stages["ICM"]
    right = []
    for step in steps:
        pair = step.observation, step.next_observation
        features = torch.cat([icm.model.encode(icm.standardized(each)) for each in pair], 1)
        guess = icm.model.inverse(features).argmax(1).numpy()
        right += list((guess == step.action)[step.state != step.next_state])
    assert len(right) > 100
    assert all(right)


@pytest.mark.parametrize("features", ["random", "vae", "inverse"])
def test_the_forward_loss_never_reaches_the_features(features):
    frames = np.random.default_rng(0).normal(size=(40, 5))

    def model(rate):
        stage = ForwardModel(features=features, forward_weight=1, rollout=4, learning_rate=rate)
        return trained(from_observations(frames, np.arange(39) % 2), stage)["ForwardModel"].model

    before, after = model(0), model(0.01)
    assert all(map(torch.equal, before.encode.parameters(), after.encode.parameters()))
    assert not any(map(torch.equal, before.dynamics.parameters(), after.dynamics.parameters()))


def test_returns_are_discounted_over_time_for_each_run_and_the_reward_is_kept():
    scale, rewards = ReturnScale(), np.array([[1.0, 3.0], [2.0, 0.0]])
    assert scale(rewards[:1], 0.5)[0] == pytest.approx([1, 3])  # the sd of 1 and 3 is 1
    assert scale(rewards[1:], 0.5)[0] == pytest.approx(np.array([2, 0]) / np.std([1, 3, 2.5, 1.5]))
    assert rewards.tolist() == [[1, 3], [2, 0]]


@pytest.mark.parametrize(("gamma", "reward"), [*product([0, 0.99], [0, 7])])
def test_a_constant_reward_stays_finite_and_modest(gamma, reward):
    scale = ReturnScale()
    scaled = np.array([scale(np.full((1, 3), float(reward)), gamma) for _ in range(50)])
    assert ((scaled >= 0) & (scaled < 100.001)).all()


def test_observations_are_scaled_by_channel_and_a_constant_one_is_left_alone():
    def images(pixels):
        return torch.tensor(pixels).view(2, 2, 1, 1).repeat(1, 1, 1, 2)

    standardize = Standardize((2, 1, 2))
    standardize.fit(images([[1.0, 0.1], [5.0, 0.1]]))
    scaled = standardize(images([[7.0, 1.1], [99.0, 0.1]]))
    torch.testing.assert_close(scaled, images([[2.0, 1.0], [5.0, 0.0]]))


def test_a_vector_far_from_the_first_rollouts_range_is_newer_the_farther_it_is():
    places = np.array([[-1.0], [1.0]] * 64 + [[-1], [6], [20], [60]])
    bonus = curiosity(from_observations(places).pipe(RND(normalize=False)))[-3:, 0]
    assert (bonus[1:] > 1.5 * bonus[:-1]).all()


def test_a_seed_repeats_the_batch_and_leaves_torchs_generator_alone():
    def bonuses(seed):
        stages = PixelMaze(), ForwardModel(features="vae", rollout=4), PPO(rollout=4)
        return curiosity(closed_loop(*stages, runs=2, steps=20, seed=seed))

    state = torch.get_rng_state()
    assert np.array_equal(bonuses(1), bonuses(1))
    assert not np.array_equal(bonuses(1), bonuses(2))
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    ("stage", "actions", "message"),
    [
        (RND(device="toaster"), None, "device 'toaster' cannot be used"),
        (RND(encoder="mnih"), None, "at least 36 × 36"),
        (ICM(rollout=1), [0, -1], "has 1 actions"),
        (ICM(), [0], "3 observations need 2 actions"),
    ],
)
def test_a_mistake_is_named(stage, actions, message):
    with pytest.raises(GraphError, match=message):
        run(from_observations(np.zeros((3, 4, 4)), actions).pipe(stage))


def test_a_loss_that_is_not_finite_stops_the_run():
    with pytest.raises(RunError, match="RND has diverged"):
        run(from_observations(np.full((9, 4), np.nan)).pipe(RND(rollout=4)))
