"""Tabular agents, against rlberry and numba.

rlberry pins an old Gymnasium, so it needs an environment of its own, with `rlberry-scool`
installed: name that interpreter in RLBERRY_PYTHON. Without it, the baseline is a NumPy loop.
"""

import os
import subprocess
from collections.abc import Iterator
from time import perf_counter
from typing import Any

import numba
import numpy as np

from benchmarks.measuring import Row, one_core, peak_megabytes, seconds
from components import (
    MBIEEB,
    CountModel,
    EpsilonGreedy,
    GridWorld,
    Planner,
    RiverSwim,
    Sarsa,
    WatkinsQ,
)
from sinks import Return
from streams import closed_loop, run

UNIT = "ns per step"
Q_LEARNING = EpsilonGreedy(epsilon=0.1), WatkinsQ(reward="reward", alpha=0.1, gamma=0.95)
SARSA = EpsilonGreedy(epsilon=0.1), Sarsa(reward="reward", alpha=0.1, gamma=0.95, lambda_=0.9)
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


def open_grid(side: int, **settings: Any) -> GridWorld:
    cells = np.full((side, side), ".")
    cells[0, 0], cells[-1, -1] = "S", "G"
    return GridWorld(cells, **settings)


def nanoseconds(*stages: Any, runs: int, steps: int) -> float:
    elapsed = seconds(lambda: run(closed_loop(*stages, Return(), runs=runs, steps=steps)), 3)
    return elapsed / runs / steps * 1e9


def numpy_q_learning(grid: GridWorld, steps: int) -> None:
    table, random = grid.table, np.random.default_rng(0)
    q, state = np.zeros((grid.states, 4)), 0
    for _ in range(steps):
        best = np.flatnonzero(q[state] == q[state].max())
        action = random.integers(4) if random.random() < 0.1 else best[random.integers(len(best))]
        following, ended = (c[4 * state + action] for c in (table.next_state, table.terminated))
        target = table.reward[4 * state + action] + 0.95 * (not ended) * q[following].max()
        q[state, action] += 0.1 * (target - q[state, action])
        state = 0 if ended else following


@numba.njit
def replanning(
    p: np.ndarray, r: np.ndarray, seed: int, steps: int, absolute: float, relative: float
) -> float:
    """MBIE-EB with value iteration at each step, starting from the last step's values."""
    np.random.seed(seed)
    seen, tries, earned = np.zeros((6, 2, 6)), np.zeros((6, 2)), np.zeros((6, 2))
    q, v, state = np.full((6, 2), 2e5), np.full(6, 2e5), np.random.randint(1, 3)
    for _ in range(steps):
        tied = q[state, 0] == q[state, 1]
        action = np.random.randint(2) if tied else int(q[state, 1] > q[state, 0])
        following, left = 0, np.random.random() - p[state, action, 0]
        while left > 0 and following < 5:
            following += 1
            left -= p[state, action, following]
        seen[state, action, following] += 1
        tries[state, action] += 1
        earned[state, action] += r[state, action, following]
        state, moving = following, True
        while moving:
            moving = False
            for s in range(6):
                for a in range(2):
                    n = tries[s, a]
                    if n > 0:
                        future = 0.0
                        for onward in range(6):
                            future += seen[s, a, onward] * v[onward]
                        q[s, a] = (earned[s, a] + 0.95 * future) / n + 4000 / np.sqrt(n)
                best = max(q[s, 0], q[s, 1])
                moving |= abs(best - v[s]) > absolute + relative * best
                v[s] = best
    return earned.sum()


def learners() -> Iterator[Row]:
    small, large = open_grid(10), open_grid(100)
    ours = nanoseconds(small, *Q_LEARNING, runs=20, steps=10**6)
    what = "Q-learning, 100-state grid"
    if interpreter := os.environ.get("RLBERRY_PYTHON"):
        theirs = min(float(subprocess.check_output([interpreter, "-c", RLBERRY])) for _ in range(3))
        yield Row(what, ours, theirs, UNIT, "rlberry", speedup=500)
    else:
        theirs = seconds(lambda: numpy_q_learning(small, 50_000), 3) / 50_000 * 1e9
        yield Row(what, ours, theirs, UNIT, "NumPy loop, as rlberry is absent", speedup=500)
    for name, agent in {"Q-learning": Q_LEARNING, "Sarsa(0.9)": SARSA}.items():
        few, many = (nanoseconds(grid, *agent, runs=4, steps=10**6) for grid in (small, large))
        yield Row(f"{name}, 10,000 states", many, few, UNIT, "100 states", at_most=3)
    # A step costs as much as its trace is long, and the small grid's episodes cut traces short.
    endless = (open_grid(side, terminal="", rewards={"G": 0}, step_reward=-1) for side in (10, 100))
    few, many = (nanoseconds(grid, *SARSA, runs=4, steps=10**6) for grid in endless)
    yield Row("The same with no episodes", many, few, UNIT, "100 states", at_most=3)


def planners() -> Iterator[Row]:
    river, runs = RiverSwim(), 400
    table, (p, r) = river.table, np.zeros((2, 6, 2, 6))
    at = table.state, table.action, table.next_state
    p[at], r[at] = table.probability, table.reward
    early = (0.0, 0.01 * 0.05)
    for backups, against, tolerance in (
        (100, "numba's value iteration at each step, until no value moves by 0.01", (0.01, 0.0)),
        (100, "the same, stopping as early as we do", early),
        (1, "that early-stopping loop", early),
    ):
        planner = Planner(optimism=2e5, backups=backups)
        agent = CountModel(), MBIEEB(beta=4000), planner, EpsilonGreedy(epsilon=0)
        ours = run(closed_loop(river, *agent, Return(), runs=runs, steps=5000)).return_
        fast = nanoseconds(river, *agent, runs=runs, steps=5000)
        replanning(p, r, 0, 1, *tolerance)
        began = perf_counter()
        theirs = np.array([replanning(p, r, seed, 5000, *tolerance) for seed in range(runs)])
        slow = (perf_counter() - began) / runs / 5000 * 1e9
        yield Row(f"MBIE-EB on RiverSwim, backups={backups}", fast, slow, UNIT, against, speedup=5)
        error = np.hypot(ours.std(), theirs.std()) / np.sqrt(runs)
        what = f"Its return (the difference has a standard error of {error:,.0f})"
        yield Row(what, ours.mean(), theirs.mean(), "reward", "that loop")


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
        yield from planners()
        yield from models()
