"""A tuned comparison of 5 agents × 100 settings × 30 runs, beside the same runs as plain loops."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measuring import Row, seconds
from components import RiverSwim
from scenarios import exploration
from scenarios.catalog.mdps import AGENTS
from sinks import Return
from streams import closed_loop, run

RUNS = 30
NAMES = ["q-learning", "sarsa", "optimistic-q", "optimistic-sarsa", "q-learning:gamma=0.99"]
GRID = {"epsilon": np.geomspace(0.01, 1, 10), "alpha": np.geomspace(0.01, 1, 10)}


def tuned(steps: int) -> list:
    choices = {"domains": ["riverswim"], "agents": NAMES, "runs": RUNS, "steps": steps}
    with TemporaryDirectory() as folder:
        return (
            exploration.comparison()
            .run(folder, **choices, tune=GRID, report=False, workers=1)
            .cases
        )


def bare(winners: list, steps: int) -> None:
    """For each agent, one loop of all its tuning runs, and one of its winner's runs."""
    columns = dict(zip(GRID, np.repeat([*product(*GRID.values())], RUNS, axis=0).T, strict=True))
    for case in winners:
        build: Callable[..., list] = AGENTS[case.agent.partition(":")[0]].build
        for settings, runs in (({**case.settings, **columns}, None), (case.settings, RUNS)):
            stages = RiverSwim(), *build(**settings), Return()
            run(closed_loop(*stages, runs=runs, steps=steps, workers=1))


def measure() -> Iterator[Row]:
    for steps in (5000, 20_000):
        loops = partial(bare, tuned(steps), steps)
        times = (seconds(each, 2) for each in (partial(tuned, steps), loops))
        yield Row(f"Tuning on RiverSwim, {steps:,} steps", *times, "s", "plain loops", at_most=1.3)
