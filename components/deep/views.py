"""Reads a whole Gymnasium observation as the one array that a network takes."""

from collections import deque
from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers

from components.deep.pictures import MiniGridCodes, Picture, is_image
from components.gym.tables import layers
from streams import GraphError

UNSEEN = {"minigrid": ("direction", "mission"), "vizdoom": ("gamevariables",)}
"""The entries of each suite's observations that are dropped, as that suite's usual agents do."""
MOST_NUMBERS = 64
"""How many numbers can accompany an image. Each takes a whole plane."""

Path = tuple[Any, ...]
"""The keys and indices that lead to one part of an observation."""


def suite(env: gymnasium.Env) -> str:
    """The package of games that the environment's class comes from or extends, or else ""."""
    packages = [kind.__module__.partition(".")[0] for kind in type(env.unwrapped).__mro__]
    return next((name for name in ("ale_py", "minigrid", "vizdoom") if name in packages), "")


def is_stacked(env: gymnasium.Env) -> bool:
    """Whether the first axis of the environment's observations is known to be time."""

    def shapes(layer: gymnasium.Env) -> set[Any]:
        return {part.shape for _, part in _parts(layer.observation_space)}

    stacks = (each for each in layers(env) if isinstance(each, wrappers.FrameStackObservation))
    return any(shapes(env) <= shapes(each) for each in stacks)


class View:
    """Turns observations into a vector, or if they hold an image into (planes, height, width).

    A single grey frame is stacked with the frames before it, `stack` in all. Each number that comes
    with an image becomes a plane filled with that number, placed before the image's own planes.
    """

    def __init__(self, env: gymnasium.Env, screen: int | None, stack: int) -> None:
        self.pictures: list[tuple[Path, Picture]] = []
        self.numbers: list[tuple[Path, Any]] = []
        stacked, unseen = is_stacked(env), UNSEEN.get(suite(env), ())
        for path, part in _parts(env.observation_space):
            if path and path[0] in unseen:
                continue
            if is_image(part, stacked):
                is_coded = _is_minigrids_codes(env, part)
                picture = (
                    MiniGridCodes(part, stacked) if is_coded else Picture(part, stacked, screen)
                )
                self.pictures.append((path, picture))
            elif part.is_np_flattenable:
                self.numbers.append((path, part))
            else:
                raise GraphError(
                    f"The observations of {env.unwrapped} hold a {type(part).__name__}, which is "
                    "neither an image nor a vector. Convert it, or leave it out, with a wrapper."
                )
        shapes = [picture(np.zeros_like(picture.space.low)).shape for _, picture in self.pictures]
        self._histories: list[deque[np.ndarray]] = [
            deque(maxlen=stack if picture.wants_history(shape[0]) else 1)
            for (_, picture), shape in zip(self.pictures, shapes, strict=True)
        ]
        self.space = self._space(shapes, env)

    def _space(self, shapes: list[tuple[int, ...]], env: gymnasium.Env) -> spaces.Box:
        count = sum(spaces.flatdim(part) for _, part in self.numbers)
        sizes = {shape[1:] for shape in shapes}
        if not (shapes or count):
            raise GraphError(f"The observations of {env.unwrapped} hold nothing to see.")
        if not shapes:
            return spaces.Box(-np.inf, np.inf, (count,), np.float32)
        if len(sizes) > 1 or count > MOST_NUMBERS:
            raise GraphError(
                f"The observations of {env.unwrapped} hold images of sizes {sorted(sizes)} and "
                f"{count} numbers. A network takes images of one size, with at most {MOST_NUMBERS} "
                "numbers. Choose some parts with Gymnasium's FilterObservation."
            )
        planes = sum(s[0] * (h.maxlen or 1) for s, h in zip(shapes, self._histories, strict=True))
        shape = (count + planes, *sizes.pop())
        if count or any(picture.dtype != np.uint8 for _, picture in self.pictures):
            return spaces.Box(-np.inf, np.inf, shape, np.float32)
        return spaces.Box(0, 255, shape, np.uint8)

    def reset(self) -> None:
        """Forgets the frames of the episode that has ended."""
        for history in self._histories:
            history.clear()

    def __call__(self, observation: Any) -> np.ndarray:
        found: list[Any] = [
            np.ravel(value) if isinstance(part, spaces.Box) else spaces.flatten(part, value)
            for path, part in self.numbers
            for value in [reduce(getitem, path, observation)]
        ]
        if self.pictures:
            size = self.space.shape[1:]
            found = [np.broadcast_to(each[:, None, None], (len(each), *size)) for each in found]
        for (path, picture), history in zip(self.pictures, self._histories, strict=True):
            planes = picture(reduce(getitem, path, observation))
            if planes.dtype != self.space.dtype:  # bytes among floats
                planes = planes / 255
            history.extend([planes] * (1 if history else history.maxlen or 1))
            found += history
        return np.concatenate(found, dtype=self.space.dtype)


class Viewed(gymnasium.ObservationWrapper):
    """An environment whose observations pass through a `View`."""

    def __init__(self, env: gymnasium.Env, screen: int | None, stack: int) -> None:
        super().__init__(env)
        self.view = View(env, screen, stack)
        self.observation_space = self.view.space

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.view.reset()
        return super().reset(seed=seed, options=options)

    def observation(self, observation: Any) -> np.ndarray:
        return self.view(observation)


def _parts(space: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The spaces within any dicts and tuples, in Gymnasium's order."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _parts(part, (*path, key))
    else:
        yield path, space


def _is_minigrids_codes(env: Any, space: spaces.Box) -> bool:
    """A symbolic view has an entry for each cell, where a rendered one has many pixels."""
    if suite(env) != "minigrid" or space.dtype != np.uint8 or len(space.shape) < 3:
        return False
    cells = env.unwrapped.width, env.unwrapped.height, env.get_wrapper_attr("agent_view_size")
    frame = space.shape[-3:]
    is_stack_of_greys = len(space.shape) == 3 and is_stacked(env)
    return frame[1] in cells and (frame[0] in cells or frame[2] in cells) and not is_stack_of_greys
