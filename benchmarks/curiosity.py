"""Curious agents: against one hand-written loop, as the world grows, and as commands."""

import tempfile
from collections.abc import Iterator
from math import log1p
from typing import Any

import numpy as np
from numba import njit

import components as c
from benchmarks.measuring import Row, one_core, python, seconds
from sinks import Return
from streams import closed_loop, run

RUNS, STEPS = 20, 100_000
UNIT = "ns per agent-step"


@njit
def by_hand(first: Any, cumulative: Any, successor: Any, payoff: Any, random: Any) -> float:
    """Q-learning on reward plus information gain, with dense counts. Gives the mean return."""
    actions = 3
    states, total = len(first) // actions, 0.0
    for _ in range(RUNS):
        q, tried = np.zeros((states, actions)), np.zeros((states, actions))
        seen = np.zeros((states, actions, states))
        s, a = 0, int(random.random() * actions)
        for _ in range(STEPS):
            at, count = first[s * actions + a], first[s * actions + a + 1] - first[s * actions + a]
            number = random.random()
            while count > 1:
                half = count >> 1
                at += half * (cumulative[at + half - 1] <= number)
                count -= half
            to = successor[at]
            best = max(q[to, 0], q[to, 1], q[to, 2])
            floor = -np.inf if random.random() < 0.05 else best
            chosen, ties = 0, 0
            for action in range(actions):
                if q[to, action] >= floor:
                    ties += 1
                    if ties == 1 or random.random() * ties < 1:
                        chosen = action
            x1, x0 = 1 / states + seen[s, a, to], 1 + tried[s, a]
            seen[s, a, to] += 1
            tried[s, a] += 1
            gain = log1p(1 / x0) - x1 / x0 * log1p(1 / x1)
            q[s, a] += 0.1 * (payoff[at] + gain + 0.95 * best - q[s, a])
            total += payoff[at]
            s, a = to, chosen
    return total / RUNS


def nanoseconds(world: Any, signal: Any, epsilon: float, runs: int, steps: int) -> float:
    agent = [c.EpsilonGreedy(epsilon=epsilon), c.CountModel(), signal, c.InternalReward()]
    stages = [world, *agent, c.WatkinsQ(reward="drive", gamma=0.95), Return()]
    elapsed = seconds(lambda: run(closed_loop(*stages, runs=runs, steps=steps, workers=1)))
    return elapsed / runs / steps * 1e9


def command_seconds(name: str) -> float:
    """With a warm cache, the second of two tries."""

    def once() -> None:
        with tempfile.TemporaryDirectory() as folder:
            python("-m", f"scenarios.{name}", "--out", folder)

    return seconds(once, 2)


def measure() -> Iterator[Row]:
    maze, random = c.TVMaze(), np.random.default_rng(0)
    tables = maze.first, maze.cumulative, maze.successor, maze.payoff
    with one_core():
        hand = seconds(lambda: by_hand(*tables, random)) / RUNS / STEPS * 1e9
        ours = nanoseconds(maze, c.InformationGain(), 0.05, RUNS, STEPS)
        yield Row("Information gain on `tv-maze`", ours, hand, UNIT, "one numba loop", at_most=1.25)
        # The work is the same at every size. The largest world's tables no longer fit in the cache.
        worlds = [c.FourRooms(room) for room in (5, 50, 250)]
        for signal in (c.Novelty(), c.InformationGain(), c.Empowerment()):
            small, *larger = (nanoseconds(world, signal, 1, 1, 5_000_000) for world in worlds)
            for world, cost in zip(worlds[1:], larger, strict=True):
                yield Row(f"`{signal.name}`, {world.states:,} states", cost, small, UNIT, "104")
    for name in ("curiosity", "noisy_tv", "reward_search"):
        yield Row(f"`scenarios.{name}`", command_seconds(name), 30, "s", "the limit", at_most=1)
