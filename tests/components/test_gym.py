"""Gymnasium's environments as domains, and our domains as its environments."""

import subprocess
import sys

import pytest

pytest.importorskip("gymnasium", reason="needs the gym extra")

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.toy_text import FrozenLakeEnv
from gymnasium.utils.env_checker import check_env
from reactivex import operators as ops

from components import (
    EpsilonGreedy,
    GridWorld,
    OptimalValues,
    SteppedGym,
    TabularMDP,
    TimeLimit,
    WatkinsQ,
    greedy_values,
    gym_domain,
    optimal_values,
)
from components.domains.pixel_maze import PixelMaze
from components.environments import DomainEnv
from components.gym.spaces import numbering
from sinks import Return
from streams import GraphError, Stage, closed_loop, reads, run, writes

LAKE = "FrozenLake-v1"
LEARNER = EpsilonGreedy(epsilon=0.3), WatkinsQ(reward="reward", alpha=0.5), Return()


class Endings(Stage):
    terminated: bool = reads()
    truncated: bool = reads()
    terminations: int = writes()
    truncations: int = writes()

    def step(self):
        self.terminations += self.terminated
        self.truncations += self.truncated


class Treadmill(gymnasium.Env):
    """Pays 1 for ever."""

    observation_space = spaces.Discrete(1, start=7)
    action_space = spaces.Discrete(1, start=-3)
    closed = False

    def reset(self, *, seed=None, options=None):
        return 7, {}

    def step(self, action):
        assert action == -3
        return 7, 1.0, False, False, {}

    def close(self):
        self.closed = True


def test_the_compiled_and_the_stepped_lake_agree():
    compiled = gym_domain(LAKE)
    assert isinstance(compiled, TabularMDP)
    agent = OptimalValues(compiled, 0.99), EpsilonGreedy(epsilon=0.02), Return(), Endings()
    ours = run(closed_loop(compiled, *agent, runs=2000, steps=2000))
    theirs = run(closed_loop(SteppedGym(LAKE), *agent, runs=80, steps=2000))
    for name in ("return", "terminations", "truncations"):
        error = ours[name].std() * np.sqrt(1 / 80 + 1 / 2000)
        assert 0 < abs(ours[name].mean() - theirs[name].mean()) < 4 * error < ours[name].mean() / 3


def test_q_learning_reaches_the_optimal_policys_value_on_the_lake():
    lake = gym_domain(LAKE)
    learner = WatkinsQ(reward="reward", alpha=0.002, gamma=0.99)
    last = run(closed_loop(lake, EpsilonGreedy(epsilon=0.5), learner, runs=5, steps=10**7))
    best = optimal_values(lake, 0.99)[0].max()
    assert best == pytest.approx(0.542, abs=5e-4)
    reached = [greedy_values(lake, values, 0.99)[0] for values in last.values]
    assert np.median(reached) == pytest.approx(best)


@pytest.mark.parametrize("runs", [1, 5])
def test_a_deterministic_environment_gives_the_same_steps_either_way(runs):
    keywords = {"max_episode_steps": 30}
    both = gym_domain("CliffWalking-v1", **keywords), SteppedGym("CliffWalking-v1", keywords)
    ours, theirs = (run(closed_loop(d, *LEARNER, Endings(), runs=runs, steps=5000)) for d in both)
    assert ours.terminations.min() > 0 < ours.truncations.min()
    for name in ("values", "return", "terminations", "truncations"):
        assert (ours[name] == theirs[name]).all()


def test_a_learner_bootstraps_through_a_time_limit():
    domain = gym_domain(lambda: gymnasium.wrappers.TimeLimit(Treadmill(), 2))
    last = run(closed_loop(domain, *LEARNER, Endings(), runs=5, steps=1000))
    assert last.values.ravel() == pytest.approx([10] * 5)
    assert (last.truncations == 500).all()


def test_a_run_depends_on_its_seed_and_id_alone():
    def values(runs, seed=0):
        loop = closed_loop(SteppedGym("Blackjack-v1"), *LEARNER, runs=runs, steps=100, seed=seed)
        return np.array([step.next_state for step in run(loop.pipe(ops.to_list()))]).T

    batch = values(4)
    assert (values([2])[0] == batch[2]).all()
    assert len(np.unique([*batch, *values(4, seed=1)], axis=0)) == 8


def test_environments_are_closed_when_a_stream_is_left():
    made = []

    def make():
        made.append(Treadmill())
        return made[-1]

    run(closed_loop(SteppedGym(make), *LEARNER, runs=3).pipe(ops.take(2)))
    assert [each.closed for each in made] == [True] * 4


def test_a_table_is_not_trusted_where_the_environment_may_depart_from_it():
    class Taxed(FrozenLakeEnv):
        def step(self, action):
            state, reward, *rest = super().step(action)
            return state, reward - 1, *rest

    taxi = next(name for name in gymnasium.registry if name.startswith("Taxi"))
    assert isinstance(gym_domain(taxi), TabularMDP)
    assert isinstance(gym_domain(FrozenLakeEnv), TabularMDP)
    for domain in (
        gym_domain(Taxed),
        gym_domain(LAKE, render_mode="human"),
        gym_domain(taxi, fickle_passenger=True),
        gym_domain(lambda: gymnasium.wrappers.TransformReward(gymnasium.make(LAKE), abs)),
    ):
        assert isinstance(domain, SteppedGym)


def test_every_point_of_a_composite_space_has_its_own_number():
    grid = spaces.MultiDiscrete([[2], [3]], start=[[-1], [4]])
    space = spaces.Dict(
        a=spaces.Tuple([spaces.Discrete(2, start=1), grid]), b=spaces.MultiBinary(2)
    )
    points, number, point = numbering(space, "It")
    assert points == 48
    assert all(space.contains(point(n)) and number(point(n)) == n for n in range(points))


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ("Pendulum-v1", "action space of Pendulum-v1 is continuous"),
        ("FrozenLak-v1", "Did you mean 'FrozenLake-v1'"),
        ("zzz", "The choices are"),
        ("FrozenLake-v9", "v9"),
        (Treadmill(), "an environment of its own"),
        (lambda: gymnasium.make_vec(LAKE, 2), "one gymnasium.Env, not a SyncVectorEnv"),
    ],
)
def test_an_unfit_environment_is_refused(environment, message):
    with pytest.raises(GraphError, match=message):
        gym_domain(environment)


def test_a_point_outside_a_composite_space_does_not_pass_for_another():
    with pytest.raises(GraphError, match=r"It does not hold \(0, 2\)"):
        numbering(spaces.Tuple([spaces.Discrete(2)] * 2), "It").number((0, 2))


def test_an_environment_that_resets_itself_loses_no_step():
    resetting = SteppedGym(lambda: gymnasium.wrappers.Autoreset(gymnasium.make(LAKE)))
    ours, plain = (
        run(closed_loop(domain, *LEARNER, Endings(), runs=3, steps=300))
        for domain in (resetting, SteppedGym(LAKE))
    )
    assert ours.terminations.tolist() == plain.terminations.tolist() != [0] * 3


def test_runs_may_not_share_an_environment():
    shared = Treadmill()
    with pytest.raises(GraphError, match="a new environment at each call"):
        run(closed_loop(SteppedGym(lambda: shared), *LEARNER, runs=2, steps=1))


def test_a_domain_with_images_gives_them():
    environment = DomainEnv(PixelMaze())
    check_env(environment, skip_render_check=True)
    assert environment.reset(seed=0)[0].std(axis=(1, 2)).all()


def test_an_episode_begins_where_reset_says():
    environment = DomainEnv(GridWorld("GS#SG"), TimeLimit(steps=2))
    starts = [environment.reset(seed=0)[0]]
    for _ in range(30):
        start = starts[-1]
        assert environment.step(0) == (start, 0, False, False, {})
        assert environment.step(3 if start == 1 else 1) == (3 * start - 3, 1, True, True, {})
        starts.append(environment.reset()[0])
    assert set(starts) == {1, 2}
    with pytest.raises(gymnasium.error.InvalidAction):
        environment.step(4)


@pytest.mark.parametrize("use", ["import components.environments", "components.gym_domain('A-v0')"])
def test_without_gymnasium_the_error_says_what_to_install(use):
    script = f"import sys; sys.modules['gymnasium'] = None; import components; {use}"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert 'pip install "curiosity-streams[gym]"' in result.stderr.splitlines()[-1]
