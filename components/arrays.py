"""Converts a user's numbers to arrays, and refuses bad ones with a clear error."""

from typing import Any

import numpy as np

from streams import GraphError


def numbers(name: str, given: Any) -> np.ndarray:
    """The input as an array of finite floats. An array that is one already is not copied."""
    return _array(name, given).astype(float, copy=False)


def indices(name: str, given: Any, count: int = 2**31) -> np.ndarray:
    """The input as an array of whole numbers from 0 to `count` - 1."""
    array = _array(name, given)
    wrong = (array < 0) | (array >= np.int64(count))
    if array.dtype.kind == "f":
        wrong |= array != np.floor(array)
    if wrong.any():
        raise GraphError(
            f"{name} must be a whole number from 0 to {count - 1}, not {array[wrong][0]:g}."
        )
    return array.astype(int, copy=False)


def flags(name: str, given: Any) -> np.ndarray:
    """The input as an array of booleans, which may be given as 1 and 0."""
    array = _array(name, given)
    return array if array.dtype == bool else indices(name, array, 2) == 1


def arm_means(given: Any, *, probabilities: bool) -> np.ndarray:
    """A mean for each arm of a bandit."""
    means = numbers("means", given)
    if means.ndim != 1 or not len(means):
        raise GraphError(f"means is a list with a number for each arm, not {given!r:.60}.")
    if probabilities and len(outside := means[(means < 0) | (means > 1)]):
        raise GraphError(f"A Bernoulli arm's mean is from 0 to 1, not {outside[0]}.")
    return means


def _array(name: str, given: Any) -> np.ndarray:
    try:
        array = np.asarray(given)
        if array.dtype.kind not in "biuf":  # such as fractions, or a frame's mixed columns
            array = np.array(array.tolist(), float)
    except (TypeError, ValueError, OverflowError):
        raise GraphError(f"{name} must be numbers, in rows of equal length.") from None
    if not np.isfinite(array).all():
        raise GraphError(f"{name} must be finite, not {array[~np.isfinite(array)][0]}.")
    return array
