"""Gymnasium's environments as domains, and ours as environments, against a bare loop."""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from benchmarks.measuring import Row, one_core, seconds
from components import EpsilonGreedy, GridWorld, SteppedGym, WatkinsQ, gym_domain
from components.environments import DomainEnv
from sinks import Return
from streams import closed_loop, run

UNIT = "ns per step"
AGENT = EpsilonGreedy(epsilon=1), WatkinsQ(reward="reward", alpha=0.1, gamma=0.95), Return()


def nanoseconds(domain: Any, runs: int, steps: int) -> float:
    elapsed = seconds(lambda: run(closed_loop(domain, *AGENT, runs=runs, steps=steps)), 3)
    return elapsed / runs / steps * 1e9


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


def environments() -> Iterator[Row]:
    lake = "FrozenLake-v1"
    for runs in (1, 8, 64):
        steps = max(40_000 // runs, 3000)
        bare = bare_loop([gymnasium.make(lake) for _ in range(runs)], steps)
        ours = nanoseconds(SteppedGym(lake), runs=runs, steps=steps)
        what = f"Q-learning on {runs} stepped FrozenLake{'s' * (runs > 1)}"
        yield Row(what, ours, bare, UNIT, "a bare loop with no agent", at_most=1.5)
    ours = nanoseconds(gym_domain(lake), runs=64, steps=10**5)
    yield Row("The same, compiled", ours, bare, UNIT, "that loop")
    ours = bare_loop([DomainEnv(GridWorld("SFFF\nFHFH\nFFFH\nHFFG", slip=2 / 3))], 40_000)
    yield Row("Our grid of that map as an environment", ours, bare, UNIT, "FrozenLake")


def measure() -> Iterator[Row]:
    with one_core():
        yield from environments()
