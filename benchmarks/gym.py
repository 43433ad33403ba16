"""Gymnasium's environments as domains, and ours as environments, against a bare loop."""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from benchmarks.measuring import Row, nanoseconds, one_core, seconds
from components import EpsilonGreedy, GridWorld, SteppedGym, WatkinsQ, gym_domain
from components.environments import DomainEnv
from sinks import Return

UNIT = "ns per step"
AGENT = EpsilonGreedy(epsilon=1), WatkinsQ(reward="reward", alpha=0.1, gamma=0.95), Return()


def bare_loop(environments: list[Any], steps: int) -> float:
    """Random actions, drawn beforehand, and no agent."""
    count = environments[0].action_space.n
    actions = np.random.default_rng(0).integers(count, size=(steps, len(environments))).tolist()
    for seed, environment in enumerate(environments):
        environment.reset(seed=seed)

    def loop() -> None:
        for row in actions:
            for environment, action in zip(environments, row, strict=False):
                _, _, terminated, truncated, _ = environment.step(action)
                if terminated or truncated:
                    environment.reset()

    return seconds(loop, 3) / steps / len(environments) * 1e9


def stepped(name: str, runs: int) -> Row:
    steps = max(40_000 // runs, 1000)
    bare = bare_loop([gymnasium.make(name) for _ in range(runs)], steps)
    ours = nanoseconds(SteppedGym(name), *AGENT, runs=runs, steps=steps, repeats=3)
    what = f"Q-learning on {name}, stepped, {runs} run{'s' * (runs > 1)}"
    return Row(what, ours, bare, UNIT, "a bare loop with no agent", at_most=1.5)


def measure() -> Iterator[Row]:
    lake = "FrozenLake-v1"
    with one_core():
        yield from (stepped(lake, runs) for runs in (1, 8, 64))
        yield stepped("Blackjack-v1", 8)
        bare = bare_loop([gymnasium.make(lake)], 40_000)
        ours = nanoseconds(gym_domain(lake), *AGENT, runs=64, steps=10**5, repeats=3)
        yield Row(f"Q-learning on {lake}, compiled", ours, bare, UNIT, "that loop", speedup=1)
        ours = bare_loop([DomainEnv(GridWorld("SFFF\nFHFH\nFFFH\nHFFG", slip=2 / 3))], 40_000)
        yield Row("Our grid of that map as an environment", ours, bare, UNIT, lake, at_most=1)
