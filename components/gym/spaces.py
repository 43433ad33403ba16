"""Numbers the points of a discrete Gymnasium space from 0."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from streams import GraphError

MAX_POINTS = 2**31


class Numbering(NamedTuple):
    points: int
    number: Callable[[Any], int]
    point: Callable[[int], Any]


def numbering(space: Any, label: str) -> Numbering:
    """Number the points of a discrete space, or of a tuple or dict of discrete spaces.

    The discrete spaces are `Discrete`, `MultiDiscrete`, `MultiBinary` and a bounded integer `Box`.
    """
    from gymnasium import spaces

    if isinstance(space, spaces.Discrete):
        return _range(int(space.start), int(space.n), label)
    if isinstance(space, spaces.Tuple):
        return _product((numbering(each, label) for each in space.spaces), label, tuple, tuple)
    if isinstance(space, spaces.Dict):
        keys = list(space.spaces)
        return _product(
            (numbering(space[key], label) for key in keys),
            label,
            lambda point: [point[key] for key in keys],
            lambda parts: dict(zip(keys, parts, strict=True)),
        )
    if isinstance(space, spaces.MultiBinary):
        return _array(space, np.zeros(space.shape, int), np.ones(space.shape, int), label)
    if isinstance(space, spaces.MultiDiscrete):
        return _array(space, space.start, space.start + (space.nvec - 1), label)
    continuous = isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating)
    if isinstance(space, spaces.Box) and not continuous and space.is_bounded():
        return _array(space, space.low, space.high, label)
    raise GraphError(
        f"{label} is {'continuous' if continuous else 'not discrete'}: a {type(space).__name__} of "
        f"shape {space.shape}. The choices are Discrete, MultiDiscrete, MultiBinary, a bounded Box "
        "of integers, and a Tuple or Dict of those. Discretise it with a wrapper, or for "
        "observations use a deep agent."
    )


def _range(start: int, points: int, label: str) -> Numbering:
    def number(point: Any) -> int:
        whole = int(point)
        if whole != point or not 0 <= whole - start < points:  # it would pass for another
            raise GraphError(f"{label} does not hold {point!r:.60}.")
        return whole - start

    return Numbering(points, number, (lambda n: n + start) if start else int)


def _array(space: Any, low: np.ndarray, high: np.ndarray, label: str) -> Numbering:
    """Arrays of whole numbers, each from its `low` to its `high`."""
    bounds = zip(map(int, low.flat), map(int, high.flat), strict=True)
    return _product(
        (_range(first, last - first + 1, label) for first, last in bounds),
        label,
        np.ravel,
        lambda parts: np.array(parts, space.dtype).reshape(space.shape),
    )


def _product(
    factors: Iterable[Numbering],
    label: str,
    split: Callable[[Any], Any],
    join: Callable[[list[Any]], Any],
) -> Numbering:
    digits, points = [], 1
    for digit in factors:
        digits.append(digit)
        if (points := points * digit.points) > MAX_POINTS:
            raise GraphError(
                f"{label} has more than {MAX_POINTS:,} points, too many for a table. For "
                "observations, use a deep agent."
            )

    def number(point: Any) -> int:
        total = 0
        try:
            for digit, part in zip(digits, split(point), strict=True):
                total = total * digit.points + digit.number(part)
        except (GraphError, ValueError):
            raise GraphError(f"{label} does not hold {point!r:.60}.") from None
        return total

    def point(total: int) -> Any:
        parts = []
        for digit in reversed(digits):
            total, rest = divmod(total, digit.points)
            parts.append(digit.point(rest))
        return join(parts[::-1])

    return Numbering(points, number, point)
