"""How well the trials fix the parameters, from the curvature at the maximum."""

import numpy as np

from scenarios.fitting.search import Objective

STEP = 1e-4
AT_A_BOUND = 1e-8
"""A coordinate this close to 0 or 1 is at its bound."""
UNIDENTIFIED = 12**-0.5
"""A coordinate's standard deviation if nothing is known but its bounds."""
FLAT = 1e-6
"""The least curvature that is assumed in any direction."""


def is_at_a_bound(points: np.ndarray) -> np.ndarray:
    return np.minimum(points, 1 - points) < AT_A_BOUND


def standard_errors(objective: Objective, points: np.ndarray) -> np.ndarray:
    """The error of each coordinate of each problem's maximum. It is infinite if not identified.

    A parameter at a bound has none, and the others' are those with it held there.
    """
    if not points.size:
        return points.copy()
    information, is_held = -_curvatures(objective, points), is_at_a_bound(points)
    is_flat = np.einsum("pii->pi", abs(information)) < 1e-2
    information *= ~is_held[:, None] & ~is_held[:, :, None]
    information += is_held[:, None] * np.eye(points.shape[1])
    curvatures, directions = np.linalg.eigh(information)
    errors = np.sqrt((directions**2 / curvatures.clip(FLAT)[:, None]).sum(axis=2))
    errors[errors > UNIDENTIFIED] = np.inf
    return np.where(is_held, np.where(is_flat, np.inf, np.nan), errors)


def _curvatures(objective: Objective, points: np.ndarray) -> np.ndarray:
    """Second derivatives by central differences, or by one-sided ones from a bound.

    A coordinate leaves its bound only for its own derivative. Near γ = 1, even a small step would
    move the maximum of all the others.
    """
    problems, size = points.shape
    rows, columns = np.triu_indices(size)
    moves = np.eye(size)[rows] + np.eye(size)[columns] * (rows != columns)[:, None]
    is_held = is_at_a_bound(points)
    steps = np.where(is_held, STEP, np.minimum(points, 1 - points) / 20).clip(max=STEP)
    offsets = np.vstack([np.zeros(size), moves, -moves]) * steps[:, None]
    inwards = np.sign(0.5 - points)[:, None] * np.where(offsets < 0, -2 * offsets, offsets)
    around = points[:, None] + np.where(is_held[:, None], inwards, offsets)
    heights = objective(np.arange(problems).repeat(around.shape[1]), around.reshape(-1, size))
    heights = np.where(np.isfinite(heights), heights, np.nan).reshape(problems, -1)
    forth, back = np.split(heights[:, 1:] - heights[:, :1], 2, axis=1)
    bends = np.zeros((problems, size, size))
    is_one_sided = is_held[:, rows] & (rows == columns)
    changes = np.where(is_one_sided, back - 2 * forth, forth + back)
    bends[:, rows, columns] = bends[:, columns, rows] = changes
    alone = np.einsum("pii->pi", bends)
    mixed = np.where(np.eye(size), bends, (bends - alone[:, None] - alone[:, :, None]) / 2)
    return np.nan_to_num(mixed / (steps[:, None] * steps[:, :, None]))
