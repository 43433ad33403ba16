"""An MDP's probabilities and rewards as two-dimensional matrices, dense or SciPy's sparse ones."""

from typing import Any

import numpy as np

from components.arrays import numbers
from streams import GraphError


def is_matrices(given: Any) -> bool:
    """Whether this is a sparse array, or a list of matrices, and so not one dense array."""
    if isinstance(given, list | tuple) or getattr(given, "dtype", None) == np.dtype(object):
        if any(hasattr(each, "tocoo") for each in given):
            return True
        shapes = {getattr(each, "shape", ()) for each in given}
        shape: Any = shapes.pop() if len(shapes) == 1 else ()
        return len(shape) == 2 and shape[0] == shape[1] != len(given)
    return hasattr(given, "tocoo")


def by_pair(name: str, given: Any) -> Any:
    """One sparse matrix with a column for each next state, and the row state × actions + action.

    `given` is such a matrix, an array indexed by [s, a, s'], or a list of matrices: one indexed by
    [s, s'] for each action, or one indexed by [a, s'] for each state.
    """
    from scipy.sparse import coo_array, csr_array, vstack

    if hasattr(given, "tocoo") or not is_matrices(given):
        whole = given if hasattr(given, "tocoo") else numbers(name, given)
        if whole.ndim == 3 and whole.shape[0] == whole.shape[2] > 0:
            whole = whole.reshape(-1, whole.shape[2])
        if whole.ndim != 2 or 0 in whole.shape or whole.shape[0] % whole.shape[1]:
            raise GraphError(
                f"{name} must have shape (states, actions, states) or (states × actions, states), "
                f"not {whole.shape}."
            )
        rows = csr_array(whole, copy=True)
    else:
        parts = [coo_array(m if hasattr(m, "tocoo") else numbers(name, m)) for m in given]
        shapes, count = sorted({part.shape for part in parts}), len(parts)
        height, states = shapes[0][0], shapes[0][-1]
        if shapes != [(height, states)] or states not in (height, count):
            raise GraphError(
                f"{name} needs a matrix of shape (states, states) for each action, not {count} "
                f"of shape {' and '.join(map(str, shapes))}."
            )
        if 1 < count == height == states:
            raise GraphError(
                f"{name} lists {count} matrices of {count} × {count}, which could be one for each "
                "action or one for each state. Give a single matrix, with the row state × actions "
                "+ action."
            )
        rows = vstack(parts, format="csr")
        if states != count:
            rows = rows[np.arange(count * states).reshape(count, states).T.ravel()]
    rows = rows.astype(float)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    numbers(name, rows.data)
    return rows


def rewards_at(rewards: Any, shape: tuple[int, int], pair: np.ndarray, target: np.ndarray) -> Any:
    """The reward of each of these transitions, in a world whose `shape` is (states, actions)."""
    states, actions = shape
    if not is_matrices(rewards):
        rewards = numbers("rewards", rewards)
    if getattr(rewards, "shape", None) == shape:
        return (rewards.toarray() if hasattr(rewards, "tocoo") else rewards).ravel()[pair]
    if getattr(rewards, "ndim", 2) >= 2 and getattr(rewards, "shape", (states,))[-1] == states:
        rows = by_pair("rewards", rewards)
        if rows.shape == (states * actions, states):
            return rows[pair, target]
    raise GraphError(f"rewards must have shape {shape}, or be laid out as the transitions are.")
