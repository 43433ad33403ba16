"""Runs that end at different steps, and a log of their episodes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.engine import RUNS, centre
from benchmarks.measuring import Row, one_core, seconds
from components import EpsilonGreedy, GridWorld, TimeLimit, WatkinsQ
from scenarios.agent import curious_agent
from sinks import LogEpisodes
from streams import Stage, closed_loop, parameter, run, writes


class EndAfter(Stage):
    length: int = parameter(1)
    run_ended: bool = writes()

    def step(self) -> None:
        self.run_ended = self.t + 1 == self.length


def milliseconds(*graph: Any, **settings: Any) -> float:
    loop = closed_loop(*graph, runs=RUNS, workers=1, **settings)
    return 1e3 * seconds(lambda: run(loop), 7)


def measure() -> Iterator[Row]:
    lengths = np.random.default_rng(0).integers(80, 2001, RUNS)
    mean, agent = round(lengths.mean()), curious_agent(**centre(RUNS))
    world = GridWorld(["S....", ".....", ".....", "....G"]), TimeLimit(steps=100)
    learner = *world, EpsilonGreedy(), WatkinsQ(reward="reward")
    with one_core():
        for name, graph in {"the paper's agent": agent, "Q-learning on a grid": learner}.items():
            mixed = milliseconds(*graph, EndAfter(length=lengths))
            even = milliseconds(*graph, EndAfter(length=np.full(RUNS, mean)))
            what = f"Runs of 80 to 2,000 steps, {name}"
            yield Row(what, mixed, even, "ms", "runs that all end at the mean", at_most=1.3)
            plain = milliseconds(*graph, steps=mean)
            yield Row(what, mixed, plain, "ms", "as many steps, with no endings", at_most=1.3)
        logged = milliseconds(*learner, LogEpisodes(), steps=mean)
        yield Row("`LogEpisodes` on a grid", logged, plain, "ms", "no log", at_most=1.5)
