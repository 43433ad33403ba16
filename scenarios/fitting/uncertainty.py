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
KINK = 0.02
"""If a step twice as long changes a curvature by more than this share, it crosses a kink."""
DIRECTIONS = 6
"""The most directions in which to try to step off a kink."""


def is_at_a_bound(points: np.ndarray) -> np.ndarray:
    return np.minimum(points, 1 - points) < AT_A_BOUND


def standard_errors(objective: Objective, points: np.ndarray) -> np.ndarray:
    """The error of each coordinate of each problem's maximum. It is infinite if not identified.

    A parameter at a bound has none, and the others' are those with it held there.
    """
    if not points.size:
        return points.copy()
    information, is_held = -_smooth_curvatures(objective, points), is_at_a_bound(points)
    is_flat = np.einsum("pii->pi", abs(information)) < 1e-2
    information *= ~is_held[:, None] & ~is_held[:, :, None]
    information += is_held[:, None] * np.eye(points.shape[1])
    curvatures, directions = np.linalg.eigh(information)
    errors = np.sqrt((directions**2 / curvatures.clip(FLAT)[:, None]).sum(axis=2))
    errors[errors > UNIDENTIFIED] = np.inf
    return np.where(is_held, np.where(is_flat, np.inf, np.nan), errors)


def _smooth_curvatures(objective: Objective, points: np.ndarray) -> np.ndarray:
    """Second derivatives at each point, or beside it if it lies on a kink.

    An agent that takes an `abs` or a `max` has a likelihood with slight kinks, and its maximum is
    often on one. A short step across a kink would give a huge curvature, and so a tiny error.
    """
    found, roughness = _rough_curvatures(objective, np.arange(len(points)), points)
    reach = _steps(points) * ~is_at_a_bound(points)
    for strides in np.random.default_rng(0).uniform(-15, 15, (DIRECTIONS, points.shape[1])):
        if not len(kinked := np.flatnonzero(roughness > KINK)):
            break
        sides = [points[kinked] + way * strides * reach[kinked] for way in (-1, 1)]
        beside, rough = zip(*(_rough_curvatures(objective, kinked, x) for x in sides), strict=True)
        is_smoother = np.max(rough, axis=0) < roughness[kinked]
        found[kinked[is_smoother]] = np.mean(beside, axis=0)[is_smoother]
        roughness[kinked[is_smoother]] = np.max(rough, axis=0)[is_smoother]
    return found


def _rough_curvatures(
    objective: Objective, owners: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Second derivatives, and the largest share by which steps twice as long change them."""
    found, wider = (_curvatures(objective, owners, points, stride) for stride in (1, 2))
    weights = ~is_at_a_bound(points) / np.sqrt(1 / KINK + np.einsum("pii->pi", abs(found)))
    return found, (abs(found - wider) * weights[:, None] * weights[:, :, None]).max(axis=(1, 2))


def _steps(points: np.ndarray) -> np.ndarray:
    return np.where(is_at_a_bound(points), STEP, np.minimum(points, 1 - points) / 20).clip(max=STEP)


def _curvatures(
    objective: Objective, owners: np.ndarray, points: np.ndarray, stride: int = 1
) -> np.ndarray:
    """Second derivatives by central differences, or by one-sided ones from a bound.

    A coordinate leaves its bound only for its own derivative. Near γ = 1, even a small step would
    move the maximum of all the others.
    """
    problems, size = points.shape
    rows, columns = np.triu_indices(size)
    moves = np.eye(size)[rows] + np.eye(size)[columns] * (rows != columns)[:, None]
    is_held, steps = is_at_a_bound(points), stride * _steps(points)
    offsets = np.vstack([np.zeros(size), moves, -moves]) * steps[:, None]
    inwards = np.sign(0.5 - points)[:, None] * np.where(offsets < 0, -2 * offsets, offsets)
    around = points[:, None] + np.where(is_held[:, None], inwards, offsets)
    heights = objective(owners.repeat(around.shape[1]), around.reshape(-1, size))
    heights = np.where(np.isfinite(heights), heights, np.nan).reshape(problems, -1)
    forth, back = np.split(heights[:, 1:] - heights[:, :1], 2, axis=1)
    bends = np.zeros((problems, size, size))
    is_one_sided = is_held[:, rows] & (rows == columns)
    changes = np.where(is_one_sided, back - 2 * forth, forth + back)
    bends[:, rows, columns] = bends[:, columns, rows] = changes
    alone = np.einsum("pii->pi", bends)
    mixed = np.where(np.eye(size), bends, (bends - alone[:, None] - alone[:, :, None]) / 2)
    return np.nan_to_num(mixed / (steps[:, None] * steps[:, :, None]))
