"""Gymnasium environments with image or vector observations, as domains."""

import os
from functools import cache
from importlib import import_module
from math import isqrt
from typing import Any

import numpy as np
from gymnasium import spaces, wrappers
from numpy.typing import NDArray

from components.deep.observations import FRAME
from components.deep.views import Viewed, suite
from components.gym.stepping import Environment, GymStage, make
from components.gym.tables import layers
from streams import GraphError, size, whole_number, writes

SUITES = {
    "ALE/": "ale_py",
    "Vizdoom": "vizdoom.gymnasium_wrapper",
    "MiniGrid": "minigrid",
    "BabyAI": "minigrid",
}
"""For each suite of games, the prefix of its ids and the module that registers them."""
SKIP, SCREEN = 4, 42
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
    """Calls an environment at every step. Observations are bytes, such as stacks of frames."""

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
    """A MiniGrid world. A position is a cell."""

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


@cache
def _with_floats(kind: Any) -> Any:
    """The same kind of game, for observations that are not bytes."""
    annotations = {"next_observation": NDArray[np.float32]}
    body = {"next_observation": writes(*FRAME), "__annotations__": annotations}
    return VectorGym if kind is ImageGym else type(kind.__name__, (kind,), body)


def deep_gym(
    environment: Environment, /, *, screen: int | None = None, stack: int = 4, **keywords: Any
) -> VectorGym:
    """A Gymnasium environment with discrete actions, as a domain that writes `next_observation`.

    Images become stacks of grey frames, and an observation without one is flattened to a vector.
    Atari and VizDoom repeat each action four times, unless a wrapper of yours does the repeating.

    - `environment`: a registered id, or a function or class that makes a new environment.
    - `screen`: the most pixels on a side of a frame. It is 42 by default, or under your own
      `AtariPreprocessing` the size that you gave there.
    - `stack`: the number of latest frames in an observation, unless it is a stack already.
    - `keywords`: for `gymnasium.make`.
    """
    stack = whole_number("stack", stack, 1, 64)
    screen = screen if screen is None else whole_number("screen", screen, 2, 1024)
    if isinstance(environment, str):
        keywords = _suite_keywords(environment) | keywords
    with make(environment, keywords) as sample:
        kinds: dict[str, Any] = {"minigrid": MiniGrid, "vizdoom": Doom}
        kind, spec = kinds.get(suite(sample), ImageGym), sample.unwrapped.spec
        if suite(sample) == "ale_py" and "MontezumaRevenge" in (spec.id if spec else ""):
            kind = Montezuma
        if not any(isinstance(each, wrappers.AtariPreprocessing) for each in layers(sample)):
            screen = screen or SCREEN
        own = {"screen": screen, "stack": stack, "raw_atari": _is_raw_atari(sample)}
    keywords = {"environment": environment, **own, **keywords}
    with preprocessed(**keywords) as sample:
        space = sample.observation_space
        is_bytes = space.dtype == np.uint8 and (len(space.shape) == 3 or suite(sample) == "ale_py")
    return (kind if is_bytes else _with_floats(kind))(preprocessed, keywords)


def preprocessed(
    environment: Environment, screen: int | None, stack: int, raw_atari: bool, **keywords: Any
) -> Any:
    """A new environment, whose observations are a vector or (channels, height, width)."""
    if isinstance(environment, str):
        _suite_keywords(environment)  # a worker process must register the suite too
    # A limit inside the wrapper that repeats actions would count frames, not steps.
    by_id = raw_atari and isinstance(environment, str)
    limit = keywords.pop("max_episode_steps", None) if by_id else None
    env = make(environment, keywords)
    space = env.observation_space
    is_flat = isinstance(space, spaces.Box) and len(space.shape) == 1
    if raw_atari and is_flat:
        env.unwrapped._frameskip = SKIP  # the console's RAM needs no other preprocessing
    elif raw_atari:
        env = wrappers.AtariPreprocessing(env, frame_skip=SKIP, screen_size=screen or SCREEN)
    if limit and limit > 0:
        env = wrappers.TimeLimit(env, limit)
    try:
        return env if is_flat else Viewed(env, screen, stack)
    except GraphError:
        env.close()
        raise


def _is_raw_atari(env: Any) -> bool:
    """Whether one step is one frame of the console's own screen or RAM. This steps `env` once."""
    if suite(env) != "ale_py" or env.unwrapped._frameskip != 1:
        return False
    console = env.unwrapped.ale
    env.reset(seed=0)
    before = console.getFrameNumber()
    seen = env.step(env.action_space.sample())[0]
    own = console.getScreenRGB(), console.getScreenGrayscale(), console.getRAM()
    return console.getFrameNumber() == before + 1 and any(np.array_equal(seen, x) for x in own)


def _suite_keywords(name: str) -> dict[str, Any]:
    """Register the suite that the id belongs to, and return the keywords that the suite needs."""
    name = name.rpartition(":")[2]  # Gymnasium imports a module that is named before a colon
    for start, module in SUITES.items():
        if name.startswith(start) or (module == "ale_py" and "NoFrameskip" in name):
            try:
                games = import_module(module)
            except ImportError:
                raise GraphError(f'{name} needs: pip install "curiosity-streams[games]"') from None
            if module == "ale_py":
                games.ALEInterface.setLoggerMode(games.LoggerMode.Error)
                return {"frameskip": 1, "obs_type": "grayscale"}
            return DOOM if start == "Vizdoom" else {}
    return {}
