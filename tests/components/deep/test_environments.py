import numpy as np
import pytest
from reactivex import operators as ops

pytest.importorskip("torch", reason="needs the deep extra")

import gymnasium
import torch
from gymnasium import spaces

from components.deep import ICM, PPO, RND, CuriosityBonus, PseudoCount, checkpointed, deep_gym
from components.deep.environments import Montezuma
from streams import GraphError, closed_loop, run


class Lamp(gymnasium.Env):
    """Its picture, which it reuses, gets brighter by 10 at each step."""

    action_space = spaces.Discrete(2, start=5)

    def __init__(self, shape=(60, 30, 3)):
        self.observation_space = spaces.Box(0, 255, shape, np.uint8)

    def reset(self, *, seed=None, options=None):
        self.picture = np.zeros(self.observation_space.shape, np.uint8)
        return self.picture, {}

    def step(self, action):
        assert action in self.action_space
        self.picture += 10
        return self.picture, 1.0, False, self.picture.max() == 30, {}


def play(domain, *stages, steps=4):
    return run(closed_loop(domain, *stages, runs=2, steps=steps).pipe(ops.to_list()))


@pytest.mark.parametrize("shape", [(60, 30, 3), (60, 30, 1), (60, 30), (3, 60, 30), (20, 30)])
def test_images_are_grey_shrunk_and_stacked_and_an_ending_keeps_its_frame(shape):
    steps = play(deep_gym(Lamp, stack=2, shape=shape), PPO())
    assert steps[0].observation.shape == (2, 2, 42 if 60 in shape else 20, 30)
    seen = [[*s.observation[0, :, 0, 0], s.next_observation[0, -1, 0, 0]] for s in steps]
    expected = [[0, 0, 10], [0, 10, 20], [10, 20, 30], [0, 0, 10]]
    np.testing.assert_allclose(np.array(seen, int), expected, atol=1)  # grey is rounded down


def test_a_vector_is_given_as_it_is_and_anything_else_is_flattened():
    step = play(deep_gym("CartPole-v1"), PPO())[0]
    position, velocity = step.observation[0, :2, 0, 0]
    assert step.next_observation[0, 0, 0, 0] == pytest.approx(position + 0.02 * velocity)
    assert play(deep_gym("FrozenLake-v1"), PPO())[0].observation[0].ravel().tolist() == [1] + 15 * [
        0
    ]


@pytest.mark.parametrize(
    ("name", "message"), [("Pendulum-v1", "is continuous"), ("CartPol-v1", "CartPole-v1")]
)
def test_an_unsuitable_environment_is_refused(name, message):
    with pytest.raises(GraphError, match=message):
        deep_gym(name)


@pytest.mark.parametrize(
    ("library", "name", "shape"),
    [
        ("minigrid", "MiniGrid-Empty-5x5-v0", (1, 7, 21)),
        ("ale_py", "ALE/MontezumaRevenge-v5", (4, 42, 42)),
        ("vizdoom", "VizdoomMyWayHome-v1", (4, 42, 42)),
    ],
)
def test_a_game_trains_and_gives_the_agents_place(library, name, shape, tmp_path, monkeypatch):
    pytest.importorskip(library, reason="needs the games extra")
    monkeypatch.chdir(tmp_path)
    *agent, keeper = checkpointed(ICM(rollout=8), PPO(rollout=8), path=None)
    steps = play(deep_gym(name), *agent, steps=32)
    assert steps[0].observation.shape[1:] == shape
    assert len({step.observation.tobytes() for step in steps}) > 4
    assert keeper.stages["PPO"].model[-1].bias[-1] > 0
    places = {(step.row[0], step.column[0]) for step in steps}
    assert places == {(0, 4)} if library == "ale_py" else len(places) > 1


def test_montezumas_rooms_form_its_pyramid():
    class Game:
        def __init__(self, room):
            self.ale, self.getRAM = self, lambda: {3: room}

    places = [Montezuma.position(None, Game(room)) for room in range(24)]
    assert places == [(row, column) for row in range(4) for column in range(3 - row, 6 + row)]


def test_the_wrapper_adds_the_bonus_of_the_frame_reached():
    env = CuriosityBonus(Lamp(), PseudoCount(density="empirical"), extrinsic=2)
    for visits in range(3):
        env.reset()
        for _ in range(3):
            _, reward, _, _, info = env.step(6)
            assert info == {"extrinsic_reward": 1, "curiosity": pytest.approx(reward - 2)}
            assert info["curiosity"] == pytest.approx(0.05 / np.sqrt(visits + 0.01))


@pytest.mark.parametrize(
    "signal", [ICM(rollout=16), RND(rollout=16), PseudoCount(density="empirical")]
)
def test_stable_baselines_trains_on_the_bonus(signal):
    baselines = pytest.importorskip("stable_baselines3", reason="needs stable-baselines3")
    env = CuriosityBonus(gymnasium.make("MountainCar-v0"), signal, extrinsic=0)
    agent = baselines.PPO("MlpPolicy", env, n_steps=32, batch_size=32, n_epochs=1, seed=0).learn(64)
    assert (agent.rollout_buffer.rewards > 0).all()  # the car's own rewards are all -1
    env.close()


def wrapped_bonuses(signal):
    with CuriosityBonus(gymnasium.make("MountainCar-v0"), signal) as env:
        env.reset(seed=0)
        return [env.step(0)[-1]["curiosity"] for _ in range(12)]


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_the_wrappers_signal_learns_although_its_caller_has_gradients_off(mode):
    with mode():
        found = wrapped_bonuses(RND(rollout=4))
    assert found == wrapped_bonuses(RND(rollout=4))


def test_the_wrappers_signal_can_be_checkpointed(tmp_path):
    signal = checkpointed(PseudoCount(density="empirical"), path=tmp_path / "a.pt")
    for visits in range(2):
        assert wrapped_bonuses(signal) == pytest.approx([0.05 / np.sqrt(visits + 0.01)] * 12)
