"""Gymnasium environments with image or vector observations, as domains."""

import os
from importlib import import_module
from math import isqrt
from operator import itemgetter
from typing import Any

import numpy as np
from gymnasium import spaces, wrappers
from numpy.typing import NDArray

from components.deep.observations import FRAME, as_frame
from components.gym.stepping import Environment, GymStage, make
from streams import GraphError, size, whole_number, writes

SUITES = {"ALE/": "ale_py", "Vizdoom": "vizdoom.gymnasium_wrapper", "MiniGrid": "minigrid"}
"""How the ids of a suite begin, and the module that registers them."""
SKIP = 4
DOOM = {
    "frame_skip": SKIP,
    "screen_format": "GRAY8",
    "screen_resolution": "RES_160X120",
    "doom_config_path": os.devnull,
}


class VectorGym(GymStage):
    """Calls an environment at every step, and gives its observations as they are."""

    channels: int = size()
    height: int = size()
    width: int = size()
    next_observation: NDArray[np.float32] = writes(*FRAME)

    def sizes_for(self, observation_space: Any) -> dict[str, Any]:
        return dict(zip(FRAME, (*observation_space.shape, 1, 1), strict=False))

    def start(self) -> None:
        super().start()
        shape = self.environments[0].observation_space.shape
        self._observations = self.next_observation.reshape(len(self.run), *shape)

    def observe(self, index: int, observation: Any) -> None:
        self._observations[index] = observation


class ImageGym(VectorGym):
    """Calls an environment at every step. Observations are stacks of 8-bit grey frames."""

    next_observation: NDArray[np.uint8] = writes(*FRAME)  # type: ignore[assignment]


class MappedGym(ImageGym):
    """Also gives the agent's `row` and `column` on a map. The agent does not see them."""

    row: NDArray[np.int64] = writes()
    column: NDArray[np.int64] = writes()

    def position(self, game: Any) -> tuple[int, int]:
        raise NotImplementedError

    def observe(self, index: int, observation: Any) -> None:
        VectorGym.observe(self, index, observation)
        self.row[index], self.column[index] = self.position(self.unwrapped[index])


class MiniGrid(MappedGym):
    """A MiniGrid world. Its view's objects, colours and states lie side by side, as one image."""

    def position(self, game: Any) -> tuple[int, int]:
        return game.agent_pos[1], game.agent_pos[0]


class Montezuma(MappedGym):
    """Montezuma's Revenge. A position is a room of the pyramid, whose rows hold 3, 5, 7 and 9."""

    states: int = size(24)

    def position(self, game: Any) -> tuple[int, int]:
        room = int(game.ale.getRAM()[3])
        row = isqrt(room + 1) - 1
        return row, room - row * (row + 2) + 3 - row


class Doom(MappedGym):
    """A VizDoom scenario. A position is a square of 32 map units, with the origin at (64, 64)."""

    def position(self, game: Any) -> tuple[int, int]:
        variables = import_module("vizdoom").GameVariable
        x, y = map(game.game.get_game_variable, (variables.POSITION_X, variables.POSITION_Y))
        return 64 - int(y // 32), 64 + int(x // 32)


def deep_gym(
    environment: Environment, /, *, screen: int = 42, stack: int = 4, **keywords: Any
) -> VectorGym:
    """A Gymnasium environment with discrete actions, as a domain that writes `next_observation`.

    Images become stacks of grey frames, and any other observation is flattened to a vector. Atari
    and VizDoom repeat each action four times.

    - `environment`: a registered id, or a function or class that makes a new environment.
    - `screen`: the most pixels on a side of a frame.
    - `stack`: the number of latest frames in an observation.
    - `keywords`: for `gymnasium.make`.
    """
    screen, stack = whole_number("screen", screen, 2, 1024), whole_number("stack", stack, 1, 64)
    keywords = {"environment": environment, "screen": screen, "stack": stack, **keywords}
    with preprocessed(**keywords) as sample:
        kind = ImageGym if len(sample.observation_space.shape) == 3 else VectorGym
        if "MontezumaRevenge" in str(environment):
            kind = Montezuma
        kind = {"minigrid": MiniGrid, "vizdoom": Doom}.get(_suite(type(sample.unwrapped)), kind)
    return kind(preprocessed, keywords)


def preprocessed(environment: Environment, screen: int, stack: int, **keywords: Any) -> Any:
    """A new environment, within Gymnasium's own wrappers."""
    if isinstance(environment, str):
        keywords = _suite_keywords(environment) | keywords
    env = make(environment, keywords)
    suite = _suite(type(env.unwrapped))
    parts: Any = getattr(env.observation_space, "spaces", None)
    if suite == "minigrid" and parts:
        rows, columns, _ = parts["image"].shape
        box = spaces.Box(0, 255, (1, rows, 3 * columns), np.uint8)
        # The largest code is 10, which this spreads over the greys.
        return wrappers.TransformObservation(
            env, lambda seen: 25 * seen["image"].transpose(1, 2, 0).reshape(box.shape), box
        )
    if suite == "vizdoom" and parts:
        env = wrappers.TransformObservation(env, itemgetter("screen"), parts["screen"])
    space = env.observation_space
    if not (isinstance(space, spaces.Box) and space.dtype == np.uint8 and _is_image(space.shape)):
        is_flat = isinstance(space, spaces.Box) and len(space.shape) == 1
        if not space.is_np_flattenable:
            env.close()
            raise GraphError(f"The observations of {environment} are neither images nor vectors.")
        return env if is_flat else wrappers.FlattenObservation(env)
    if suite == "ale_py" and env.unwrapped._frameskip == 1:
        env = wrappers.AtariPreprocessing(env, frame_skip=SKIP, screen_size=screen)
    else:
        env = _grey(env)
        if max(shape := env.observation_space.shape) > screen:
            env = wrappers.ResizeObservation(env, (min(shape[0], screen), min(shape[1], screen)))
    return wrappers.FrameStackObservation(env, stack)


def _is_image(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 or (len(shape) == 3 and bool({shape[0], shape[2]} & {1, 3}))


def _grey(env: Any) -> Any:
    if env.observation_space.shape[2:] == (3,):
        return wrappers.GrayscaleObservation(env)
    box = spaces.Box(0, 255, as_frame(env.observation_space.low).shape[1:], np.uint8)
    return wrappers.TransformObservation(
        env, lambda seen: as_frame(seen).mean(0).astype(np.uint8), box
    )


def _suite(kind: type) -> str:
    """The package that an environment's class comes from."""
    return kind.__module__.partition(".")[0]


def _suite_keywords(name: str) -> dict[str, Any]:
    """Registers the suite that the id belongs to, and gives what its preprocessing needs."""
    for start, module in SUITES.items():
        if name.startswith(start) or (module == "ale_py" and "NoFrameskip" in name):
            try:
                suite = import_module(module)
            except ImportError:
                raise GraphError(f'{name} needs: pip install "curiosity-streams[games]"') from None
            if module == "ale_py":
                suite.ALEInterface.setLoggerMode(suite.LoggerMode.Error)
                return {"frameskip": 1, "obs_type": "grayscale"}
            return DOOM if start == "Vizdoom" else {}
    return {}
