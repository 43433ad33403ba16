"""The highest point of g'u + u'Hu in a ball or a cube."""

import numpy as np
from scipy.optimize import brentq, minimize

from scenarios.analysis.coding import Array

CORNERS = 4096
CLIMBS = 6


def highest_in_ball(g: Array, h: Array, radius: float) -> Array:
    """Maximise in a ball. This is the trust-region problem (Nocedal and Wright, 2006, 4.3)."""
    eigenvalues, axes = np.linalg.eigh(h)
    slope = axes.T @ g / 2
    gap = max(eigenvalues[-1], 0) - eigenvalues

    def step(log_shift: float) -> Array:
        return slope / (gap + np.exp(log_shift))

    def excess(log_shift: float) -> float:
        return float(np.linalg.norm(step(log_shift))) - radius

    if radius > 1e-9 and excess(-40) > 0:
        return axes @ step(brentq(excess, -40, 40, xtol=1e-14))
    point = step(-40) * (radius > 1e-9)
    if eigenvalues[-1] > 1e-12:  # no slope along the axis that curves upward: either end will do
        point[-1] = np.sqrt(max(radius**2 - float(point[:-1] @ point[:-1]), 0))
    return axes @ point


def highest_in_cube(g: Array, h: Array) -> Array:
    """Climb from the centre and, if there may be several peaks, from the best corners."""
    size = len(g)
    is_concave = np.linalg.eigvalsh(h)[-1] <= 0
    climbs = (
        minimize(
            lambda u: (-(g + h @ u) @ u, -g - 2 * h @ u),
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=[(-1, 1)] * size,
            options={"ftol": 1e-15, "gtol": 1e-12},
        )
        for start in [np.zeros(size), *([] if is_concave else _best_corners(g, h))]
    )
    return min(climbs, key=lambda climb: climb.fun).x


def _best_corners(g: Array, h: Array) -> Array:
    size = len(g)
    if 2**size <= CORNERS:
        bits = np.arange(2**size)[:, None] >> np.arange(size) & 1
    else:
        bits = np.vstack([g > 0, np.random.default_rng(0).integers(2, size=(CORNERS, size))])
    corners = 2.0 * bits - 1
    heights = corners @ g + np.einsum("ij,ij->i", corners @ h, corners)
    return corners[np.argsort(-heights)[:CLIMBS]]
