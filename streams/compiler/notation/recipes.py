"""NumPy's functions that are written here in array notation, and compiled as a stage's own are."""

from typing import Any

import numpy as np

from streams.numerics.randomness import require


def _eliminate(a: Any, b: Any) -> float:
    """Makes `a` upper triangular by Gaussian elimination, and does the same to the rows of `b`.

    Returns the determinant.
    """
    require(a.shape[0] == a.shape[1] == len(b), "The matrix must be square.")
    determinant = 1.0
    for k in range(len(a)):
        pivot = k + np.abs(a[:, k][k:]).argmax()
        a[k], a[pivot] = a[pivot].copy(), a[k].copy()
        b[k], b[pivot] = b[pivot] * 1.0, b[k] * 1.0
        determinant *= a[k, k] if pivot == k else -a[k, k]
        for row in range(k + 1, len(a)):
            factor = a[row, k] / a[k, k] if a[k, k] else 0.0
            a[row] -= factor * a[k]
            b[row] -= factor * b[k]
    return determinant


def solve(a: Any, b: Any) -> Any:
    upper, x = a.astype(float), b.astype(float)
    _eliminate(upper, x)
    for k in range(len(x) - 1, -1, -1):
        require(upper[k, k] != 0, "The matrix is singular.")
        for column in range(k + 1, len(x)):
            x[k] -= upper[k, column] * x[column]
        x[k] /= upper[k, k]
    return x


def inv(a: Any) -> Any:
    return solve(a, np.eye(len(a)))


def det(a: Any) -> float:
    return _eliminate(a.astype(float), np.zeros(len(a)))


def cholesky(a: Any) -> Any:
    require(a.shape[0] == a.shape[1], "The matrix must be square.")
    lower = np.zeros(a.shape)
    for k in range(len(a)):
        rest = a[k, k] - lower[k] @ lower[k]
        require(not rest <= 0, "The matrix is not positive definite.")
        for row in range(k + 1, len(a)):
            lower[row, k] = (a[row, k] - lower[row] @ lower[k]) / np.sqrt(rest)
        lower[k, k] = np.sqrt(rest)
    return lower


def roll(a: Any, shift: int) -> Any:
    return a.ravel()[(np.arange(a.size) - shift) % a.size].reshape(a.shape)


def diff(a: Any) -> Any:
    return a[..., 1:] - a[..., :-1]


def linspace(start: float, stop: float, num: int) -> Any:
    numbers = np.arange(num) * ((stop - start) / max(num - 1, 1)) + start
    numbers[-1] = stop if num > 1 else start
    return numbers


def argsort(a: Any) -> Any:
    """Shell's sort. Equal cells keep their order, and NaN comes last."""
    order, gap = np.arange(len(a)), len(a)
    while gap > 1:
        gap = (gap + 1) // 3 | 1
        for last in range(gap, len(a)):
            at, moving = last, order[last]
            while at >= gap and _precedes(a, moving, order[at - gap]):
                order[at] = order[at - gap]
                at -= gap
            order[at] = moving
    return order


def _precedes(a: Any, i: int, j: int) -> bool:
    if a[i] < a[j] or a[j] < a[i]:
        return bool(a[i] < a[j])
    is_nan = np.isnan(float(a[i])), np.isnan(float(a[j]))
    return bool(i < j if is_nan[0] == is_nan[1] else is_nan[1])


def sort(a: Any) -> Any:
    return a[argsort(a)]


def median(a: Any) -> float:
    ordered = sort(a.ravel())
    middle = (float(ordered[(a.size - 1) // 2]) + float(ordered[a.size // 2])) / 2
    return np.nan if np.isnan(float(ordered[-1])) else middle


def interp(x: float, xp: Any, fp: Any) -> float:
    """For one number `x`. The loop has no branch, so that runs can share instructions."""
    places, heights = np.array(xp, float), np.array(fp, float)
    require(len(places) == len(heights), "xp and fp must have one length.")
    y = heights[0]
    for k in range(1, len(places)):
        width = places[k] - places[k - 1]
        slope = (heights[k] - heights[k - 1]) / (width if width else 1.0)
        between = slope * (x - places[k - 1]) + heights[k - 1]
        y = heights[k] if x >= places[k] else y if x < places[k - 1] else between
    return y


_PLAIN = roll, diff, linspace, argsort, sort, median, interp
RECIPES: dict[Any, Any] = {
    getattr(np.linalg, each.__name__): each for each in (solve, inv, det, cholesky)
} | {getattr(np, each.__name__): each for each in _PLAIN}
