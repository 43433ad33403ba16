"""An environment is compiled only where that gives what stepping gives."""

from functools import wraps

import pytest

pytest.importorskip("gymnasium", reason="needs the gym extra")

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv, generate_random_map

from components import (
    EpsilonGreedy,
    SteppedGym,
    TabularMDP,
    WatkinsQ,
    gym_domain,
    gym_table,
    optimal_values,
)
from components.gym.spaces import numbering
from scenarios.catalog.keywords import gym_keywords
from scenarios.catalog.mdps import DOMAINS
from scenarios.command import UsageError
from scenarios.comparison.names import look_up
from sinks import Return
from streams import GraphError, closed_loop, run

LAKE = "FrozenLake-v1"
AGENT = EpsilonGreedy(epsilon=0.5), WatkinsQ(reward="reward"), Return()


class Shift(gymnasium.Env):
    """Pays 1 for an episode's first step, and truncates the episode after ten."""

    observation_space, action_space = spaces.Discrete(2), spaces.Discrete(1)
    P = ([[(1.0, 1, 1.0, False)]], [[(1.0, 1, 0.0, False)]])
    initial_state_distrib = (1.0, 0.0)

    def reset(self, *, seed=None, options=None):
        self.age = 0
        return 0, {}

    def step(self, action):
        self.age += 1
        return 1, float(self.age == 1), False, self.age == 10, {}


class ShiftWithArray(Shift):
    P = np.array([[[0.0, 1.0]], [[0.0, 1.0]]])


@pytest.mark.parametrize("environment", [Shift, ShiftWithArray])
def test_an_environment_with_its_own_step_keeps_its_truncation(environment):
    assert run(closed_loop(gym_domain(environment), *AGENT, steps=100)).return_.item() == 10


def test_a_published_table_can_be_asked_for():
    with pytest.raises(GraphError, match="use gym_table"):
        optimal_values(gym_domain(Shift), 0.5)
    assert optimal_values(gym_table(Shift), 0.5).tolist() == [[1], [0]]
    timed = gym_table(lambda: gymnasium.wrappers.TimeLimit(Shift(), 4))
    assert run(closed_loop(timed, *AGENT, steps=100)).return_.item() == 25
    with pytest.raises(GraphError, match=r"use TabularMDP\(transitions, rewards\)"):
        gym_table(ShiftWithArray)


@pytest.mark.parametrize("hook", ["step", "reset"])
@pytest.mark.parametrize("depth", ["wrapper", "environment"])
def test_a_method_replaced_on_the_object_is_called(hook, depth):
    calls = []

    def make():
        lake = gymnasium.make(LAKE)
        layer = lake if depth == "wrapper" else lake.unwrapped
        usual = getattr(layer, hook)
        setattr(layer, hook, wraps(usual)(lambda *a, **k: calls.append(1) or usual(*a, **k)))
        return lake

    run(closed_loop(gym_domain(make), *AGENT, steps=3))
    assert calls


def test_a_subclass_is_compiled_if_it_only_builds_another_table():
    class Pond(FrozenLakeEnv):
        def __init__(self):
            super().__init__(desc=["SG"], is_slippery=False)

    class Thawing(Pond):
        P = property(lambda self: self.ice, lambda self, table: setattr(self, "ice", table))

    assert optimal_values(gym_domain(Pond), 0.5)[0].tolist() == [0.5, 0.5, 1, 0.5]
    assert isinstance(gym_domain(Thawing), SteppedGym)


def test_a_random_lake_is_that_of_its_map_seed():
    def values(domain):
        return optimal_values(domain, 0.9).tolist()

    for seed, keywords in enumerate([{}, {"map_seed": 1}]):
        expected = values(gym_domain(LAKE, desc=generate_random_map(seed=seed)))
        assert values(gym_domain(LAKE, map_name=None, **keywords)) == expected
        assert values(gym_domain(FrozenLakeEnv, map_name=None, **keywords)) == expected
    stepped = SteppedGym(LAKE, {"map_name": None})
    first, second = (run(closed_loop(stepped, *AGENT, runs=8, steps=200)) for _ in range(2))
    assert first.next_state.tolist() == second.next_state.tolist()


def test_a_function_that_draws_an_unseeded_world_is_refused():
    with pytest.raises(GraphError, match="another table each time"):
        gym_domain(lambda: gymnasium.make(LAKE, map_name=None))


@pytest.mark.parametrize(
    ("space", "points"),
    [
        (spaces.Box(np.array([-1, 2]), np.array([1, 5]), dtype=int), 12),
        (spaces.Box(0, 255, (1,), np.uint8), 256),
        (spaces.Box(-128, 127, (), np.int8), 256),
        (spaces.Box(0, 1, (2, 2), bool), 16),
    ],
)
def test_every_point_of_an_integer_box_has_its_own_number(space, points):
    found, number, point = numbering(space, "It")
    assert found == points
    assert all(space.contains(point(n)) and number(point(n)) == n for n in range(points))


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (spaces.Box(0, 255, (84, 84, 3), np.uint8), "too many for a table"),
        (spaces.Box(0, np.inf, (1,), int), "not discrete"),
    ],
)
def test_an_integer_box_without_few_points_is_refused(space, message):
    with pytest.raises(GraphError, match=message):
        numbering(space, "It")


@pytest.mark.parametrize("observation", [1.5, -1, 3])
def test_an_observation_outside_its_space_is_not_taken_for_a_state(observation):
    with pytest.raises(GraphError, match="does not hold"):
        numbering(spaces.Discrete(3), "It").number(observation)


@pytest.mark.parametrize("desc", ["[SF,HG]", '["SF", "HG"]', "('SF','HG')"])
def test_a_list_in_a_domains_name_is_read(desc):
    name = f"gym:{LAKE}:desc={desc},is_slippery=false,reward_schedule=(8,-1,0)"
    named = look_up("domain", name, DOMAINS)
    (lake,) = named.stages(named.given)
    assert isinstance(lake, TabularMDP)
    assert optimal_values(lake, 0.5)[0].tolist() == [2, -1, 4, 2]


def test_only_text_that_spells_a_value_is_changed():
    typed = {"a": "None", "b": "8x8", "c": "{x: [true, 1.5]}", "d": 3}
    assert gym_keywords(typed) == {"a": None, "b": "8x8", "c": {"x": [True, 1.5]}, "d": 3}
    with pytest.raises(UsageError, match="is not a list"):
        gym_keywords({"desc": "[SF,"})
