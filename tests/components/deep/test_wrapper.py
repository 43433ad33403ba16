"""The everyday calls of Gymnasium and Stable-Baselines3, on `CuriosityBonus`."""

import pickle
from copy import deepcopy

import numpy as np
import pytest
from reactivex import operators as ops

pytest.importorskip("torch", reason="needs the deep extra")

import gymnasium
import torch
from gymnasium.utils.env_checker import check_env

from components import PixelMaze
from components.deep import (
    ICM,
    RND,
    CuriosityBonus,
    ForwardModel,
    PseudoCount,
    checkpointed,
    from_observations,
)
from components.environments import DomainEnv
from streams import GraphError, run

SMALL = {"rollout": 4, "hidden": 16}
SIGNALS = {
    "counts": PseudoCount(density="empirical"),
    "rnd": RND(**SMALL),
    "burda": RND(variant="burda", **SMALL),
    "icm": ICM(**SMALL),
    "pathak": ICM(variant="pathak", **SMALL),
    **{name: ForwardModel(features=name, **SMALL) for name in ("pixels", "random", "vae")},
}
RECORDING = np.random.default_rng(0).normal(size=(17, 5))
WORLDS = {
    "continuous": lambda: gymnasium.make("Pendulum-v1"),
    "states": lambda: gymnasium.make("curiosity/RiverSwim-v0"),
    "tuples": lambda: gymnasium.make("Blackjack-v1"),
    "unregistered images": lambda: DomainEnv(PixelMaze()),
}


def pickled(env):
    return pickle.loads(pickle.dumps(env))


def bonuses(env, steps):
    env.action_space.seed(0)
    return [env.step(env.action_space.sample())[-1]["curiosity"] for _ in range(steps)]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize("signal", ["counts", "icm"])
def test_the_wrapper_passes_both_checkers(world, signal):
    env = CuriosityBonus(WORLDS[world](), SIGNALS[signal])
    # Gymnasium's own environments would open a window for render_mode="human".
    check_env(env, skip_render_check=world in ("continuous", "tuples"))
    if world != "tuples":  # which Stable-Baselines3 does not take
        checker = pytest.importorskip("stable_baselines3.common.env_checker")
        checker.check_env(env, warn=False, skip_render_check=False)


@pytest.mark.parametrize("signal", [*SIGNALS, "cts", "checkpointed"])
def test_a_copy_goes_on_with_all_that_was_learned(signal, tmp_path):
    others = {"cts": PseudoCount(), "checkpointed": checkpointed(RND(**SMALL), path=tmp_path / "a")}
    world = WORLDS["unregistered images" if signal in ("cts", "burda") else "continuous"]
    unbroken, env = (CuriosityBonus(world(), (SIGNALS | others)[signal]) for _ in range(2))
    for each in (unbroken, env):
        each.reset(seed=0)
    # Copies are taken before any step, within the first rollout, and within later ones.
    for copier in (deepcopy, pickled, torch.inference_mode()(deepcopy), pickled):
        original, env = env, copier(env)
        expected = bonuses(unbroken, 3)
        assert bonuses(env, 3) == bonuses(original, 3) == expected
    env.close()
    assert bonuses(env, 6) == bonuses(unbroken, 6) != [0] * 6


def test_a_seeded_reset_forgets_nothing():
    env = CuriosityBonus(gymnasium.make("MountainCar-v0"), SIGNALS["counts"])
    for visits in range(3):
        env.reset(seed=0)
        found = [env.step(0)[-1]["curiosity"] for _ in range(2)]
        assert found == pytest.approx([0.05 / np.sqrt(visits + 0.01)] * 2)


def test_a_signal_that_cannot_be_copied_whole_is_refused():
    env = CuriosityBonus(WORLDS["continuous"](), [RND(), ops.map(lambda step: step)])
    env.reset(seed=0)
    bonuses(env, 1)
    with pytest.raises(GraphError, match="cannot be copied"):
        deepcopy(env)


def test_stable_baselines_trains_on_a_vector_of_wrappers_with_continuous_actions():
    baselines = pytest.importorskip("stable_baselines3", reason="needs stable-baselines3")
    from stable_baselines3.common.env_util import make_vec_env

    settings = {"signal": SIGNALS["icm"], "extrinsic": 0}
    many = make_vec_env("Pendulum-v1", 2, 0, wrapper_class=CuriosityBonus, wrapper_kwargs=settings)
    agent = baselines.PPO("MlpPolicy", many, n_steps=16, batch_size=32, n_epochs=1, seed=0)
    assert (agent.learn(64).rollout_buffer.rewards > 0).all()


def test_a_continuous_action_reaches_the_signal_scaled_to_its_bounds():
    seen = []
    note = ops.do_action(lambda step: seen.append(step.action_vector.tolist()))
    env = CuriosityBonus(WORLDS["continuous"](), [RND(), note])
    env.reset(seed=0)
    env.step(np.float32([-1]))
    assert seen == [[[-0.5]]]  # the torque runs from -2 to 2


def followed(signal, actions):
    """The bonuses on a recording, and the signal as it ends."""
    *stages, keeper = checkpointed(signal, path=None)
    steps = run(from_observations(RECORDING, actions).pipe(*stages, ops.to_list()))
    return [step.curiosity.item() for step in steps], keeper.stages[signal.name]


def test_a_forward_model_treats_a_continuous_action_as_it_does_a_one_hot_one():
    signal, chosen = ForwardModel(**SMALL), np.arange(16) % 3
    found = followed(signal, np.eye(3)[chosen])[0]
    assert found == followed(signal, chosen)[0] != followed(signal, np.eye(3)[chosen] / 2)[0]


def test_the_inverse_model_fits_a_continuous_action_by_least_squares():
    actions = np.random.default_rng(1).uniform(-1, 1, (16, 2))
    icm = followed(ICM(rollout=16, learning_rate=0), actions)[1]
    features = icm.model.encode(icm.standardized(RECORDING[..., None, None]))
    guess = icm.model.inverse(torch.cat([features[:-1], features[1:]], 1)).detach().numpy()
    # The slope of 0.8 · the mean squared error, at the bias of the last layer.
    expected = 0.8 * 2 * (guess - actions).sum(0) / actions.size
    assert icm.model.inverse[-1].bias.grad.numpy() == pytest.approx(expected, rel=1e-4)
