"""Numbers the points of a discrete Gymnasium space from 0."""

from collections.abc import Callable
from math import prod
from typing import Any, NamedTuple

import numpy as np

from streams import GraphError

MAX_POINTS = 2**31


class Numbering(NamedTuple):
    points: int
    number: Callable[[Any], int]
    point: Callable[[int], Any]


def numbering(space: Any, label: str) -> Numbering:
    """For `Discrete`, `MultiDiscrete` and `MultiBinary` spaces, and tuples and dicts of them."""
    from gymnasium import spaces

    if isinstance(space, spaces.Discrete):
        start = int(space.start)
        if not start:
            return Numbering(int(space.n), int, int)
        return Numbering(int(space.n), lambda point: int(point) - start, lambda n: n + start)
    if isinstance(space, spaces.Tuple):
        return _product(space.spaces, label, tuple, tuple)
    if isinstance(space, spaces.Dict):
        keys = list(space.spaces)
        return _product(
            space.spaces.values(),
            label,
            lambda point: [point[key] for key in keys],
            lambda parts: dict(zip(keys, parts, strict=True)),
        )
    if isinstance(space, spaces.MultiBinary):
        space = spaces.MultiDiscrete(np.full(space.shape, 2), dtype=np.int8)
    if isinstance(space, spaces.MultiDiscrete):
        axes = zip(space.nvec.flat, space.start.flat, strict=True)
        return _product(
            [spaces.Discrete(n, start=start) for n, start in axes],
            label,
            np.ravel,
            lambda parts: np.array(parts, space.dtype).reshape(space.shape),
        )
    continuous = isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating)
    raise GraphError(
        f"{label} is {'continuous' if continuous else 'not discrete'}: a {type(space).__name__} of "
        f"shape {space.shape}. The choices are Discrete, MultiDiscrete, MultiBinary, and a Tuple "
        "or Dict of those. Discretise it with a wrapper, or for observations use a deep agent."
    )


def _product(
    factors: Any, label: str, split: Callable[[Any], Any], join: Callable[[list[Any]], Any]
) -> Numbering:
    digits = [numbering(factor, label) for factor in factors]
    if (points := prod(digit.points for digit in digits)) > MAX_POINTS:
        raise GraphError(f"{label} has more than {MAX_POINTS:,} points, too many for a table.")

    def number(point: Any) -> int:
        total = 0
        for digit, part in zip(digits, split(point), strict=True):
            if not 0 <= (value := digit.number(part)) < digit.points:  # it would pass for another
                raise GraphError(f"{label} does not hold {point!r:.60}.")
            total = total * digit.points + value
        return total

    def point(total: int) -> Any:
        parts = []
        for digit in reversed(digits):
            total, rest = divmod(total, digit.points)
            parts.append(digit.point(rest))
        return join(parts[::-1])

    return Numbering(points, number, point)
