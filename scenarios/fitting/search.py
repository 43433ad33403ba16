"""Finds the maxima of many functions at once, so that each call of the engine serves them all.

Every climb is SciPy's L-BFGS-B. It runs as a coroutine, which pauses when it needs a value.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from greenlet import getcurrent, greenlet
from scipy.optimize import Bounds, minimize
from scipy.spatial.distance import cdist
from scipy.stats import qmc

Objective = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Given the number of a problem and a point of the unit cube in each row, the value there."""

STEP = 1e-7
"""The step of a finite difference."""
NEIGHBOURS = 10
"""A point of the population is a peak if it is higher than so many nearest others."""
HOPELESS = 25
"""No climb starts further below the highest peak than this, or than a tenth of its height."""
TINY = 0.01
"""A coordinate below this is measured by its own size, and not by that of the cube."""
WORST = -1e12
"""What the optimiser is told of a point at which the choices are impossible."""
MOST_STEPS = 1000


def maxima(
    objective: Objective, weights: np.ndarray, guess: np.ndarray, starts: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each problem's best point, and whether its climb converged. `weights` are their trials."""
    problems, size = len(weights), len(guess)
    if not size:
        return np.empty((problems, 0)), np.ones(problems, bool)
    owners, points = _starting_points(objective, problems, guess, starts, seed)
    climbs = [
        greenlet(partial(_climb, *each)) for each in zip(points, weights[owners], strict=True)
    ]
    answers = [climb.switch() for climb in climbs]
    while active := [at for at, climb in enumerate(climbs) if not climb.dead]:
        asked = np.array([answers[at] for at in active])
        for at, *told in zip(
            active, *_with_gradients(objective, owners[active], asked), strict=True
        ):
            answers[at] = climbs[at].switch(told)
    ranked = np.lexsort((np.array([each.fun for each in answers]), owners))
    best = [answers[at] for at in ranked[np.searchsorted(owners, np.arange(problems))]]
    return np.array([each.x for each in best]), np.array([each.status != 1 for each in best])


def _starting_points(
    objective: Objective, problems: int, guess: np.ndarray, starts: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The problem and the point of each climb: the highest peaks among a population of points."""
    population = _population(guess, 2 ** max(6, starts.bit_length() + 3), seed)
    owners = np.arange(problems).repeat(len(population))
    heights = objective(owners, np.tile(population, (problems, 1))).reshape(problems, -1)
    order = np.argsort(-heights, axis=1, kind="stable")
    ranks = order.argsort(axis=1)
    nearest = cdist(population, population).argsort(axis=1)[:, 1 : NEIGHBOURS + 1]
    highest = heights.max(axis=1, keepdims=True)
    is_hopeful = heights >= highest - np.maximum(HOPELESS, abs(highest) / 10)
    is_peak = is_hopeful & (ranks < ranks[:, nearest].min(axis=2))
    is_peak = np.take_along_axis(is_peak, order, axis=1)
    owners, places = np.nonzero(is_peak & (is_peak.cumsum(axis=1) <= starts))
    return owners, population[order[owners, places]]


def _population(guess: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The guess, points that lie thicker near the bounds, and a few with one tiny coordinate.

    The best β is such a coordinate if rewards are counted in thousands.
    """
    spread = qmc.Sobol(len(guess), rng=seed).random(count)
    usual = (1 - np.cos(np.pi * spread[1:])) / 2
    few = spread[: count // 4]
    is_tiny = np.arange(len(few))[:, None] * len(guess) // len(few) == np.arange(len(guess))
    return np.vstack([guess, usual, np.where(is_tiny, TINY * 1e-4**few, few)])


def _with_gradients(
    objective: Objective, owners: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    size = points.shape[1]
    steps = np.where(points + STEP > 1, -STEP, STEP) * (points / TINY).clip(0.01, 1)
    around = points[:, None] + np.eye(size + 1, size, -1) * steps[:, None]
    heights = objective(owners.repeat(size + 1), around.reshape(-1, size)).reshape(-1, size + 1)
    is_possible = np.isfinite(heights)
    heights = np.where(is_possible, heights, WORST)
    gradients = (heights[:, 1:] - heights[:, :1]) / steps
    return heights[:, 0], np.where(is_possible[:, 1:] & is_possible[:, :1], gradients, 0)


def _climb(start: np.ndarray, trials: int) -> Any:
    """The optimiser's first step is as long as the gradient, so it gets the mean over trials."""
    engine: Any = getcurrent().parent
    units = (start / TINY).clip(1e-4, 1)

    def cost(point: np.ndarray) -> tuple[float, np.ndarray]:
        height, gradient = engine.switch(point * units)
        return -height / trials, -gradient * units / trials

    options = {"ftol": max(1e-6 / trials, 5e-9), "gtol": 1e-3 / trials, "maxfun": MOST_STEPS}
    options["maxcor"] = max(10, 3 * len(start))
    bounds = Bounds(0, 1 / units)
    found = minimize(cost, start / units, (), "L-BFGS-B", jac=True, bounds=bounds, options=options)
    found.x = (found.x * units).clip(0, 1)
    return found
