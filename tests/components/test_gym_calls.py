"""The everyday calls of Gymnasium and Stable-Baselines3, on our environments."""

import pickle
from copy import deepcopy

import pytest

pytest.importorskip("gymnasium", reason="needs the gym extra")

import gymnasium
import numpy as np
from gymnasium.utils import env_checker

from components import EpsilonGreedy, GridWorld, PixelMaze, SteppedGym, TimeLimit, WatkinsQ
from components.environments import DOMAINS, DomainEnv
from components.rendering.cells import AGENT, COLOURS
from streams import GraphError, Stage, Table, closed_loop, reads, run, size, writes

NEEDS = {
    "BernoulliBandit": {"means": [0.2, 0.7]},
    "GaussianBandit": {"means": [0.2, 0.7]},
    "TVGrid": {"text": "S.T\n..G"},
    "GridWorld": {"text": "S.\nHG", "slip": 0.2},
    "TabularMDP": {"transitions": [[[1]]], "rewards": [[1]]},
}


def play(environment, steps):
    """What a fixed sequence of actions leads to, over several episodes."""
    seen = []
    for action in np.random.default_rng(0).integers(environment.action_space.n, size=steps):
        observation, *outcome, _ = environment.step(action)
        seen.append((np.asarray(observation).tolist(), *outcome))
        if any(outcome[1:]):
            environment.reset()
    return seen


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", DOMAINS)
def test_our_domains_pass_gymnasiums_checker(name):
    with gymnasium.make(f"curiosity/{name}-v0", **NEEDS.get(name, {})) as environment:
        env_checker.check_env(environment.unwrapped)


@pytest.mark.parametrize("name", DOMAINS)
def test_a_copy_goes_on_as_the_original_does_and_apart_from_it(name):
    keywords = {"render_mode": None, "max_episode_steps": 17, **NEEDS.get(name, {})}
    original = deepcopy(gymnasium.make(f"curiosity/{name}-v0", **keywords))
    original.reset(seed=3)
    play(original, 25)
    copies = deepcopy(original), pickle.loads(pickle.dumps(original))
    expected = play(original, 60)
    assert [play(each, 60) for each in copies] == [expected] * 2


@pytest.mark.parametrize("name", DOMAINS)
def test_stable_baselines_checks_and_vectorises_every_domain(name):
    pytest.importorskip("stable_baselines3", reason="needs stable-baselines3")
    from stable_baselines3.common.env_checker import check_env
    from stable_baselines3.common.env_util import make_vec_env

    name, keywords = f"curiosity/{name}-v0", NEEDS.get(name, {})
    check_env(gymnasium.make(name, **keywords), warn=False, skip_render_check=False)
    many = make_vec_env(name, 2, seed=0, env_kwargs=keywords)
    many.reset()
    assert len(many.step(np.zeros(2, int))[0]) == 2
    assert many.render().shape[2] == 3


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_each_of_a_vector_of_environments_is_the_single_one_of_its_seed(mode):
    name = "components.environments:curiosity/RiverSwim-v0"
    spawned = {"context": "spawn"} if mode == "async" else {}
    many = gymnasium.make_vec(name, 2, mode, vector_kwargs=spawned)
    many.reset(seed=5)
    states = np.array([many.step(np.ones(2, int))[0] for _ in range(40)]).T
    many.close()
    for seed, found in enumerate(states, 5):
        single = gymnasium.make(name)
        single.reset(seed=seed)
        assert found.tolist() == [single.step(1)[0] for _ in range(40)]


def test_a_bandit_is_rendered_with_the_arm_last_pulled():
    bandit = gymnasium.make("curiosity/CuriosityBandit-v0", render_mode="ansi_list")
    bandit.reset(seed=0)
    bandit.step(2)
    assert bandit.render() == ["...\n", "..@\n"]


def test_a_grid_world_is_rendered_with_the_agent_where_it_is():
    def rendered(mode):
        grid = gymnasium.make("curiosity/GridWorld-v0", text="S#.\n..G", render_mode=mode)
        grid.reset(seed=0)
        grid.step(2)
        return grid.render()

    assert rendered("ansi") == "S#.\n@.G\n"
    assert rendered("ansi_list") == ["@#.\n..G\n", "S#.\n@.G\n"]
    picture = rendered("rgb_array")
    cell = len(picture) // 2
    assert np.argwhere((picture[::cell, ::cell] == COLOURS[AGENT]).all(2)).tolist() == [[1, 0]]
    with pytest.raises(GraphError, match="render_mode must be"):
        DomainEnv(GridWorld("SG"), render_mode="oil")


def test_the_picture_of_a_domain_with_images_is_what_the_agent_sees():
    maze = DomainEnv(PixelMaze(), render_mode="rgb_array")
    observation, picture = maze.reset(seed=0)[0], maze.render()
    cell = len(picture) // 9
    assert (picture[::cell, ::cell, 1] == observation[0]).all()


def test_stages_without_a_domain_are_refused():
    class Judge(Stage):
        reward: float = writes()

        def step(self):
            pass

    with pytest.raises(GraphError, match="needs a compiled domain"):
        DomainEnv(Judge())


def test_an_environment_can_be_used_after_it_is_closed():
    environment = DomainEnv(GridWorld("S.G"), TimeLimit(steps=5))
    environment.reset(seed=0)
    environment.close()
    environment.reset()
    assert environment.step(1)[0] == 1


def test_observations_that_are_not_bytes_keep_their_values():
    class Slide(Stage):
        actions: int = size(1)
        action: int = reads()
        reward: float = writes()
        next_observation: Table = writes(2)

        def step(self):
            self.next_observation[0] -= 0.25
            self.next_observation[1] += 300

    environment = DomainEnv(Slide())
    environment.reset(seed=0)
    observation = environment.step(0)[0]
    assert observation.tolist() == [-0.25, 300]
    assert observation in environment.observation_space


def test_a_stepped_environment_is_named_when_its_loop_cannot_be_saved(tmp_path):
    agent = WatkinsQ(reward="reward"), EpsilonGreedy()
    last = run(closed_loop(SteppedGym("FrozenLake-v1"), *agent, steps=3))
    with pytest.raises(GraphError, match="steps FrozenLake-v1 cannot be saved"):
        last.save(tmp_path / "state.npz")
