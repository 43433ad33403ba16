"""Observations from outside a loop, as the steps that a signal reads."""

from typing import Any

import numpy as np
import reactivex
from reactivex import Observable
from reactivex import operators as ops

from streams import GraphError, Step, as_steps

FRAME = ("channels", "height", "width")
"""The dimensions of an observation. A vector is a frame of one pixel, with many channels."""


def as_frame(observation: Any) -> np.ndarray:
    """A vector or image as (channels, height, width). Colours may come first or last."""
    array = np.asarray(observation)
    if array.dtype.kind not in "biuf" or array.ndim > 3:
        raise GraphError(
            f"An observation must be a vector or an image, not {array.dtype} of {array.shape}."
        )
    if array.ndim < 2:
        return array.reshape(-1, 1, 1)
    if array.ndim == 2:
        return array[None]
    return array.transpose(2, 0, 1) if array.shape[2] <= 4 < array.shape[0] else array


def transition(observation: Any, action: int, next_observation: Any) -> dict[str, Any]:
    return {
        "observation": as_frame(observation)[None],
        "action": action,
        "next_observation": as_frame(next_observation)[None],
    }


def as_transitions(example: Any, actions: int, seed: int) -> Any:
    """An operator from `transition`s to steps, for observations like the example."""
    sizes = dict(zip(FRAME, as_frame(example).shape, strict=True))
    return as_steps(seed=seed, actions=actions, **sizes)


def from_observations(observations: Any, actions: Any = None, *, seed: int = 0) -> Observable[Step]:
    """A recording as a stream, in which step t goes from observation t, by action t, to the next.

    - `observations`: an array, a list, an iterator or a DataFrame's rows, of images or vectors.
    - `actions`: a whole number for each step; by default, all 0.
    """
    if hasattr(observations, "to_numpy"):  # a DataFrame's items are its columns
        observations = observations.to_numpy()
    elif not hasattr(observations, "__getitem__"):
        observations = list(observations)
    steps = len(observations) - 1
    if steps < 1:
        raise GraphError("A recording needs at least two observations.")
    taken = np.zeros(steps, int) if actions is None else np.asarray(actions)
    if taken.shape not in ((steps,), (steps + 1,)) or taken.dtype.kind not in "iu":
        raise GraphError(
            f"{steps + 1} observations need {steps} actions, each a whole number, not "
            f"{taken.dtype} of shape {taken.shape}."
        )

    def record(t: int) -> dict[str, Any]:
        before, after = observations[t], observations[t + 1]
        if np.shape(after) != np.shape(before):
            raise GraphError(
                f"Observation {t + 1} has the shape {np.shape(after)}, and those before it "
                f"{np.shape(before)}."
            )
        return transition(before, int(taken[t]), after)

    return reactivex.from_iterable(range(steps)).pipe(
        ops.map(record),
        as_transitions(observations[0], int(taken.max()) + 1, seed),
    )
