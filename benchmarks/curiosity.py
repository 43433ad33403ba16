"""Curious agents, against hand-written loops in a small world and a large one."""

from collections.abc import Iterator
from typing import Any

import components as c
from benchmarks import plain_agents as plain
from benchmarks.mdps import SHAPES, open_map
from benchmarks.measuring import Row, nanoseconds, one_core
from sinks import Return

UNIT = "ns per agent-step"
STEPS = 2_000_000
SIGNALS = {
    plain.novelty: (c.CountModel(), c.Novelty()),
    plain.surprise: (c.CountModel(), c.Surprise()),
    plain.information_gain: (c.CountModel(), c.InformationGain()),
    plain.empowerment: (c.CountModel(), c.Empowerment()),
    plain.absolute_error: (c.Autostep(), c.AbsoluteError()),
    plain.error_reduction: (c.Autostep(), c.ErrorReduction()),
    plain.weight_change: (c.Autostep(), c.WeightChange()),
    plain.ude: (c.Autostep(), c.UDE()),
}


def ours(world: Any, *signal: Any, epsilon: float = 1, runs: int = 1, steps: int = STEPS) -> float:
    learner = c.InternalReward(), c.WatkinsQ(reward="drive", gamma=0.95), Return()
    stages = world, c.EpsilonGreedy(epsilon=epsilon), *signal, *learner
    return nanoseconds(*stages, runs=runs, steps=steps)


def beside_numba(what: str, world: Any, signal: Any, at_most: float, **settings: Any) -> Row:
    hand = plain.nanoseconds(world, signal, "q-learning", **settings)
    return Row(what, ours(world, *SIGNALS[signal], **settings), hand, UNIT, "plain numba", at_most)


def signals() -> Iterator[Row]:
    what, settings = "Information gain on `tv-maze`", {"epsilon": 0.05, "runs": 20, "steps": 10**5}
    yield beside_numba(what, c.TVMaze(), plain.information_gain, 1.25, **settings)
    grids = [c.GridWorld(open_map(*shape)) for shape in SHAPES[1::2]]
    for signal, (_, stage) in SIGNALS.items():
        for grid in grids:
            what = f"`{stage.name}`, {grid.states:,} states"
            yield beside_numba(what, grid, signal, 2, epsilon=1, runs=1, steps=STEPS)


def measure() -> Iterator[Row]:
    with one_core():
        yield from signals()
