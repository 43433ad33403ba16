"""Turns observations from outside a loop, such as a recording, into steps for a deep signal."""

from typing import Any

import numpy as np
import reactivex
from reactivex import Observable
from reactivex import operators as ops

from streams import GraphError, Step, as_steps

FRAME = ("channels", "height", "width")
"""The dimensions of an observation. A vector is a frame of one pixel, with many channels."""


def has_channels_last(shape: tuple[int, ...]) -> bool:
    """Whether images of this shape are (height, width, channels), not (channels, height, width).

    If only one end of the shape is 4 or less, that end holds the channels. Otherwise the reading
    that gives the squarer picture is chosen.
    """
    first, middle, last = shape
    if (first <= 4) != (last <= 4) and first != middle:
        return last <= 4
    oblong = [max(side / middle, middle / side) for side in (first, last)]
    return oblong[0] < oblong[1] or first == last == 3


def channels_first(image: np.ndarray) -> np.ndarray:
    if image.ndim == 2:
        return image[None]
    return image.transpose(2, 0, 1) if has_channels_last(image.shape) else image


def as_frame(observation: Any) -> np.ndarray:
    """A vector, an image or a stack of images as (channels, height, width)."""
    array = np.asarray(observation)
    if array.dtype.kind not in "biuf" or array.ndim > 4:
        raise GraphError(
            f"An observation must be a vector or an image, not {array.dtype} of {array.shape}."
        )
    if array.ndim < 2:
        return array.reshape(-1, 1, 1)
    if array.ndim == 4:
        return np.concatenate([channels_first(image) for image in array])
    return channels_first(array)


def newest_grey(before: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Each run's newest frame in grey, where the channels are a stack of frames or are colours.

    The shape does not say which. A stack is recognised because it equals the previous observation,
    shifted by one frame.
    """
    if (frames[:, :-1] == before[:, 1:]).all():
        return frames[:, -1]
    has_alpha = frames.shape[1] in (2, 4)
    return frames[:, : frames.shape[1] - has_alpha].mean(1)


def transition(observation: Any, action: int | np.ndarray, next_observation: Any) -> dict[str, Any]:
    """The fields of a step. A continuous action is a vector, and goes in `action_vector`."""
    frames = {
        "observation": as_frame(observation)[None],
        "next_observation": as_frame(next_observation)[None],
    }
    if isinstance(action, np.ndarray):
        return frames | {"action": 0, "action_vector": action[None], "continuous": True}
    return frames | {"action": action}


def as_transitions(shape: tuple[int, ...], actions: int, seed: int) -> Any:
    """An operator from `transition`s to steps, for frames of this shape."""
    channels, height, width = shape
    return as_steps(seed=seed, actions=actions, channels=channels, height=height, width=width)


def from_observations(observations: Any, actions: Any = None, *, seed: int = 0) -> Observable[Step]:
    """A recording as a stream, in which step t goes from observation t, by action t, to the next.

    - `observations`: an array, a list, an iterator or a DataFrame's rows, of images or vectors.
    - `actions`: a whole number for each step, by default 0; or for continuous actions, a row of
      numbers for each step.
    """
    if hasattr(observations, "to_numpy"):  # a DataFrame's items are its columns
        observations = observations.to_numpy()
    elif not hasattr(observations, "__getitem__"):
        observations = list(observations)
    steps = len(observations) - 1
    if steps < 1:
        raise GraphError("A recording needs at least two observations.")
    taken = np.zeros(steps, int) if actions is None else np.asarray(actions)
    continuous = taken.ndim == 2 and taken.dtype.kind == "f"
    discrete = taken.ndim == 1 and taken.dtype.kind in "iu"
    if not (continuous or discrete) or len(taken) - steps not in (0, 1):
        raise GraphError(
            f"{steps + 1} observations need {steps} actions, each a whole number or a row of "
            f"floats, not {taken.dtype} of shape {taken.shape}."
        )

    count = taken.shape[1] if continuous else int(taken.max()) + 1

    def record(t: int) -> dict[str, Any]:
        before, after = observations[t], observations[t + 1]
        if np.shape(after) != np.shape(before):
            raise GraphError(
                f"Observation {t + 1} has the shape {np.shape(after)}, and those before it "
                f"{np.shape(before)}."
            )
        return transition(before, taken[t] if continuous else int(taken[t]), after)

    return reactivex.from_iterable(range(steps)).pipe(
        ops.map(record),
        as_transitions(as_frame(observations[0]).shape, count, seed),
    )
