"""Tabular agents and domains, against rlberry, NumPy and plain numba loops.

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


def learning(grid: c.GridWorld, name: str, runs: int = 2, **settings: Any) -> float:
    learner, _, gamma, lambda_, steps = LEARNERS[name]
    stage = learner(reward="reward", gamma=gamma, lambda_=lambda_, **settings)
    return nanoseconds(grid, c.EpsilonGreedy(), stage, Return(), runs=runs, steps=steps)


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
    tiny = learning(small, "Q-learning", runs=20, alpha=1e-9)
    yield Row("The same at α = 10⁻⁹", tiny, ours, UNIT, "α = 0.1", at_most=2)
    for name, (_, kind, gamma, lambda_, steps) in LEARNERS.items():
        settings = {"runs": 1, "steps": steps, "epsilon": 0.1, "gamma": gamma, "lambda_": lambda_}
        costs = [learning(grid, name) for grid in grids]
        for grid, cost in zip(grids, costs, strict=True):
            hand = plain.nanoseconds(grid, plain.no_signal, kind, **settings)
            yield Row(f"{name}, {grid.states:,} states", cost, hand, UNIT, "plain numba", at_most=2)
        if name in ("Q-learning", "Sarsa(0.9)"):
            yield Row(f"{name}, 10,000 states", costs[2], costs[1], UNIT, "100 states", at_most=3)
    # A step costs as much as its trace is long, and the small grid's episodes cut traces short.
    endless = (c.GridWorld(open_map(n, n).replace("G", "."), step_reward=-1) for n in (10, 100))
    few, many = (learning(grid, "Sarsa(0.9)") for grid in endless)
    yield Row("Sarsa(0.9), 10,000 states, no episodes", many, few, UNIT, "100 states", at_most=3)


def planners() -> Iterator[Row]:
    river, runs = c.RiverSwim(), 400
    table, (p, r) = river.table, np.zeros((2, 6, 2, 6))
    at = table.state, table.action, table.next_state
    p[at], r[at] = table.probability, table.reward
    early = (0.0, 0.01 * 0.05)
    for backups, against, tolerance in (
        (100, "numba's value iteration at each step, until no value moves by 0.01", (0.01, 0.0)),
        (100, "the same, stopping as early as we do", early),
        (1, "that early-stopping loop", early),
    ):
        planner = c.Planner(optimism=2e5, backups=backups)
        agent = c.CountModel(), c.MBIEEB(beta=4000), planner, c.EpsilonGreedy(epsilon=0)
        ours = run(closed_loop(river, *agent, Return(), runs=runs, steps=5000)).return_
        fast = nanoseconds(river, *agent, Return(), runs=runs, steps=5000)
        replanning(p, r, 0, 1, *tolerance)
        began = perf_counter()
        theirs = np.array([replanning(p, r, seed, 5000, *tolerance) for seed in range(runs)])
        slow = (perf_counter() - began) / runs / 5000 * 1e9
        yield Row(f"MBIE-EB on RiverSwim, backups={backups}", fast, slow, UNIT, against, speedup=5)
        error = np.hypot(ours.std(), theirs.std()) / np.sqrt(runs)
        what = f"Its return (the difference has a standard error of {error:,.0f})"
        yield Row(what, ours.mean(), theirs.mean(), "reward", "that loop")


class CountedPlanner(c.Planner):
    passes: int = writes()

    def pass_on(self, state: int) -> None:
        self.passes += 1
        c.Planner.pass_on(self, state)


def large_planners() -> Iterator[Row]:
    """How many backups a step needs depends on the world, so these rows time one."""

    def per_backup(shape: tuple[int, int], gamma: float, steps: int = 200_000) -> float:
        planner = CountedPlanner(gamma=gamma, optimism=1 / (1 - gamma))
        stages = c.GridWorld(open_map(*shape)), c.CountModel(), c.MBIEEB(), planner, c.Greedy()
        passes = run(closed_loop(*stages, steps=steps)).passes[0]
        return nanoseconds(*stages, runs=1, steps=steps) * steps / (steps + passes)

    usual, unit = per_backup(SHAPES[1], 0.95), "ns per step or backup"
    for shape, gamma in [(shape, 0.95) for shape in SHAPES[::2] + SHAPES[3:]] + [
        (SHAPES[1], 0.999)
    ]:
        what = f"MBIE-EB, {shape[0] * shape[1]:,} states, γ = {gamma}"
        yield Row(what, per_backup(shape, gamma), usual, unit, "100 states, γ = 0.95", at_most=2)


def numpy_grid(text: str) -> tuple[np.ndarray, ...]:
    """Where each move leads, what it pays and whether it ends, from a map that is known good."""
    cells = np.pad(np.array(text.split()).view("U1").reshape(text.count("\n") + 1, -1), 1)
    is_open = (cells != "#") & (cells != "0")
    number, places = is_open.cumsum() - 1, np.flatnonzero(is_open)[:, None]
    beside = places + np.array([-cells.shape[1], 1, cells.shape[1], -1])
    reached = number[np.where(is_open.ravel()[beside], beside, places)]
    goals = cells[is_open] == "G"
    return reached, goals[reached] * 1.0, goals[reached]


@numba.njit
def value_iteration(reached: np.ndarray, pays: np.ndarray, ends: np.ndarray) -> np.ndarray:
    q, moving = np.zeros(pays.shape), True
    while moving:
        v, moving = np.maximum(np.maximum(q[:, 0], q[:, 1]), np.maximum(q[:, 2], q[:, 3])), False
        for s in range(len(q)):
            for a in range(4):
                value = pays[s, a] + 0.95 * (not ends[s, a]) * v[reached[s, a]]
                moving |= abs(value - q[s, a]) > 1e-14 * value
                q[s, a] = value
    return q


def domains() -> Iterator[Row]:
    text = open_map(1000, 1000)
    ours, theirs = seconds(lambda: c.GridWorld(text), 3), seconds(lambda: numpy_grid(text), 3)
    yield Row("Building a grid of a million cells", ours, theirs, "s", "NumPy, with no checks")
    text = open_map(*SHAPES[3])
    grid, tables = c.GridWorld(text), numpy_grid(text)
    tenth = seconds(lambda: c.GridWorld(text))
    yield Row("The same", ours, 10 * tenth, "s", "ten of 100,000 cells", at_most=2)
    ours = seconds(lambda: c.optimal_values(grid), 2)
    theirs = seconds(lambda: value_iteration(*tables), 2)
    yield Row("`optimal_values`, 100,000 states", ours, theirs, "s", "plain numba", at_most=2)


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
        yield from large_planners()
        yield from domains()
        yield from models()
