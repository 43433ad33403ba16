"""Tabular agents and domains, against rlberry, NumPy and plain numba loops.

rlberry pins an old Gymnasium, so it needs an environment of its own, with `rlberry-scool`
installed: name that interpreter in RLBERRY_PYTHON. Without it, the baseline is a NumPy loop.
"""

import os
import subprocess
from collections.abc import Iterator

import numpy as np

import components as c
from benchmarks import plain_agents as plain
from benchmarks.measuring import Row, nanoseconds, one_core, peak_megabytes, seconds
from sinks import Return
from streams import closed_loop, run, writes

UNIT = "ns per step"
SHAPES = (2, 3), (10, 10), (100, 100), (250, 400)
LEARNERS = {
    "Q-learning": (c.WatkinsQ, "q-learning", 0.95, 0.0, 10**6),
    "Sarsa(0.9)": (c.Sarsa, "sarsa", 0.95, 0.9, 10**6),
    "Q(0.9)": (c.WatkinsQ, "watkins", 0.95, 0.9, 10**6),
    "Sarsa(0.999), γ = 0.999": (c.Sarsa, "sarsa", 0.999, 0.999, 200_000),
}
RLBERRY = """
import time
from rlberry_scool.agents.tabular_rl import QLAgent
from rlberry_scool.envs import GridWorld
grid = GridWorld(10, 10, (0, 0), ((9, 9),), 1.0, {(9, 9): 1.0}, walls=())
agent = QLAgent(grid, gamma=0.95, alpha=0.1, exploration_type="epsilon", exploration_rate=0.1)
began = time.perf_counter()
agent.fit(50_000)
print((time.perf_counter() - began) / 50_000 * 1e9)
"""
MODEL = """
from components import CountModel, EpsilonGreedy, GridWorld, WatkinsQ
from streams import closed_loop, run
grid = GridWorld(["S" + "." * 399] + ["." * 400] * 249)
stages = grid, EpsilonGreedy(), WatkinsQ(reward="reward"), *[CountModel()] * {model}
run(closed_loop(*stages, runs=8, steps={steps}, workers=1))
"""


def open_map(rows: int, columns: int) -> str:
    return f"S{chr(10).join(['.' * columns] * rows)[1:-1]}G"


def numpy_q_learning(grid: c.GridWorld, steps: int) -> None:
    table, random = grid.table, np.random.default_rng(0)
    q, state = np.zeros((grid.states, 4)), 0
    for _ in range(steps):
        best = np.flatnonzero(q[state] == q[state].max())
        action = random.integers(4) if random.random() < 0.1 else best[random.integers(len(best))]
        following, ended = (c[4 * state + action] for c in (table.next_state, table.terminated))
        target = table.reward[4 * state + action] + 0.95 * (not ended) * q[following].max()
        q[state, action] += 0.1 * (target - q[state, action])
        state = 0 if ended else following


def learning(grid: c.GridWorld, name: str, runs: int = 2) -> float:
    learner, _, gamma, lambda_, steps = LEARNERS[name]
    stage = learner(reward="reward", gamma=gamma, lambda_=lambda_)
    return nanoseconds(grid, c.EpsilonGreedy(), stage, Return(), runs=runs, steps=steps)


def batches() -> Iterator[Row]:
    """Runs that share vectors and take turns, against the same runs one after the other."""
    grid, learner = c.GridWorld(open_map(10, 10)), c.WatkinsQ(reward="reward", gamma=0.95)
    agents = {
        "Q-learning": [c.EpsilonGreedy(), learner],
        "Q-learning with softmax": [c.Softmax(), learner],
        "The paper's agent": [c.EpsilonGreedy(), c.TDLambda(), c.UDE(), c.WatkinsQ(gamma=0.95)],
        "Sarsa(0.9)": [c.EpsilonGreedy(), c.Sarsa(reward="reward", gamma=0.95, lambda_=0.9)],
    }
    for name, agent in agents.items():
        together, apart = (
            nanoseconds(grid, *agent, Return(), runs=256, steps=50_000, tile=tile)
            for tile in (None, 1)
        )
        yield Row(f"{name}, 100 states, 256 runs", together, apart, UNIT, "`tile=1`", speedup=1.5)


def learners() -> Iterator[Row]:
    grids = [c.GridWorld(open_map(*shape)) for shape in SHAPES]
    small = grids[1]
    ours, what = learning(small, "Q-learning", runs=20), "Q-learning, 100-state grid"
    if interpreter := os.environ.get("RLBERRY_PYTHON"):
        theirs = min(float(subprocess.check_output([interpreter, "-c", RLBERRY])) for _ in range(3))
        yield Row(what, ours, theirs, UNIT, "rlberry", speedup=500)
    else:
        theirs = seconds(lambda: numpy_q_learning(small, 50_000), 3) / 50_000 * 1e9
        yield Row(what, ours, theirs, UNIT, "NumPy loop, as rlberry is absent", speedup=500)
    for name, (_, kind, gamma, lambda_, steps) in LEARNERS.items():
        settings = {"runs": 1, "steps": steps, "epsilon": 0.1, "gamma": gamma, "lambda_": lambda_}
        costs = [learning(grid, name) for grid in grids]
        for grid, cost in zip(grids, costs, strict=True):
            hand = plain.nanoseconds(grid, plain.no_signal, kind, **settings)
            yield Row(f"{name}, {grid.states:,} states", cost, hand, UNIT, "plain numba", at_most=2)


class CountedPlanner(c.Planner):
    passes: int = writes()

    def pass_on(self, state: int) -> None:
        self.passes += 1
        c.Planner.pass_on(self, state)


def planners() -> Iterator[Row]:
    """How many backups a step needs depends on the world, so these rows time one."""

    def per_backup(shape: tuple[int, int], steps: int = 200_000) -> float:
        planner = CountedPlanner(gamma=0.95, optimism=20)
        stages = c.GridWorld(open_map(*shape)), c.CountModel(), c.MBIEEB(), planner, c.Greedy()
        passes = run(closed_loop(*stages, steps=steps)).passes[0]
        return nanoseconds(*stages, runs=1, steps=steps) * steps / (steps + passes)

    usual, unit = per_backup(SHAPES[1]), "ns per step or backup"
    for rows, columns in SHAPES[2:]:
        what, cost = f"MBIE-EB, {rows * columns:,} states", per_backup((rows, columns))
        yield Row(what, cost, usual, unit, "100 states", at_most=2)


def models() -> Iterator[Row]:
    peak_megabytes("-c", MODEL.format(model=1, steps=1))  # fills the cache
    peak_megabytes("-c", MODEL.format(model=0, steps=1))
    for steps in (10**3, 10**6):
        with_, without = (peak_megabytes("-c", MODEL.format(model=n, steps=steps)) for n in (1, 0))
        what = f"Eight count models of 100,000 states, after {steps:,} steps"
        yield Row(what, with_, without, "MB in all", "no models")


def measure() -> Iterator[Row]:
    with one_core():
        yield from learners()
        yield from batches()
        yield from planners()
        yield from models()
