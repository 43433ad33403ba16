"""Steps one Gymnasium environment for each run."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from components.gym.spaces import numbering
from streams import BatchStage, GraphError, option, reads, size, suggest, whole_number, writes

Environment = str | Callable[..., Any]
"""A registered id, or a function or class that makes a new environment at each call."""


def make(environment: Environment, keywords: Mapping[str, Any] | None = None) -> Any:
    """Make a new environment. For an unknown id, the error suggests the closest known one."""
    try:
        import gymnasium
    except ImportError:
        raise GraphError('This needs Gymnasium: pip install "curiosity-streams[gym]".') from None
    keywords = _with_seeded_map(environment, dict(keywords or {}))
    if callable(environment):
        if not isinstance(made := environment(**keywords), gymnasium.Env):
            raise GraphError(
                f"The function must make one gymnasium.Env, not a {type(made).__name__}. "
                "For many at once, give the loop more runs."
            )
        return made
    if not isinstance(environment, str):
        raise GraphError(
            "Each run needs an environment of its own. Give an id such as 'FrozenLake-v1', or a "
            f"function that makes one, not {environment!r:.60}."
        )
    try:
        return gymnasium.make(environment, **keywords)
    except (gymnasium.error.NameNotFound, gymnasium.error.NamespaceNotFound):
        hint = suggest(environment, gymnasium.registry)
        raise GraphError(f"Gymnasium has no environment {environment!r}. {hint}") from None
    except (gymnasium.error.Error, ImportError, KeyError, TypeError, ValueError) as error:
        raise GraphError(f"Gymnasium cannot make {environment!r}: {error}") from error


def _with_seeded_map(environment: Environment, keywords: dict[str, Any]) -> dict[str, Any]:
    """The keywords, with FrozenLake's random map drawn from `map_seed`, so that runs repeat."""
    from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv, generate_random_map

    is_subclass = isinstance(environment, type) and issubclass(environment, FrozenLakeEnv)
    is_lake = is_subclass or (isinstance(environment, str) and "FrozenLake" in environment)
    if is_lake and keywords.get("map_name", "") is None and keywords.get("desc") is None:
        seed = whole_number("map_seed", keywords.pop("map_seed", 0), 0)
        keywords["desc"] = generate_random_map(seed=seed)
    return keywords


class GymStage(BatchStage):
    """Makes, seeds, steps, resets and closes an environment for each run. Actions are discrete.

    An environment's seed depends only on the loop's seed and the run's id. A subclass declares
    the field that holds observations, and defines `observe` and `sizes_for`.
    """

    environment: Environment = option()
    keywords: Mapping[str, Any] = option({})
    actions: int = size()
    action: NDArray[np.int64] = reads()
    reward: NDArray[np.float64] = writes()
    terminated: NDArray[np.bool_] = writes()
    truncated: NDArray[np.bool_] = writes()

    def __init__(
        self, environment: Environment, keywords: Mapping[str, Any] | None = None, **settings: Any
    ) -> None:
        with make(environment, keywords) as sample:
            self.label = getattr(environment, "__name__", str(environment))
            actions = numbering(sample.action_space, f"The action space of {self.label}").points
            settings = self.sizes_for(sample.observation_space) | settings
        super().__init__(
            environment=environment, keywords=dict(keywords or {}), actions=actions, **settings
        )

    def sizes_for(self, observation_space: Any) -> dict[str, Any]:
        """The settings that follow from the observation space. Raise if the space is unsuitable."""
        raise NotImplementedError

    def observe(self, index: int, observation: Any) -> None:
        """Stores the observation of the run at `index`, after a step or a reset."""
        raise NotImplementedError

    def start(self) -> None:
        self._open = ExitStack()
        self.environments = [
            self._open.enter_context(make(self.environment, self.keywords)) for _ in self.run
        ]
        self.unwrapped = [environment.unwrapped for environment in self.environments]
        if len(set(map(id, self.unwrapped))) < len(self.run):
            raise GraphError(f"{self.label} must make a new environment at each call.")
        self._point = numbering(self.environments[0].action_space, self.label).point
        # Writing one number through a memoryview takes half as long as writing it to the array.
        self._outcomes: Any = self.reward.data, self.terminated.data, self.truncated.data
        # The seeds are consecutive, so no two runs share one. Every library accepts 32 bits.
        first = int(np.random.SeedSequence(self.seed).generate_state(1)[0])
        self._seeds = {index: (first + int(run)) % 2**32 for index, run in enumerate(self.run)}

    def reset(self, starting: np.ndarray) -> None:
        for index in starting.nonzero()[0].tolist():
            seed = self._seeds.pop(index, None)
            self.observe(index, self.environments[index].reset(seed=seed)[0])

    def step(self) -> None:
        rewards, terminated, truncated = self._outcomes
        environments, point, observe = self.environments, self._point, self.observe
        has_ended = self.has_ended.tolist()
        for index, action in enumerate(self.action.tolist()):
            if has_ended[index]:
                continue
            outcome = environments[index].step(point(action))
            observation, rewards[index], terminated[index], truncated[index], _ = outcome
            observe(index, observation)

    def state_dict(self) -> dict[str, Any]:
        raise GraphError(
            f"A loop that steps {self.label} cannot be saved or forked, because Gymnasium has no "
            "way to copy an environment's state."
        )

    def close(self) -> None:
        self._open.close()
        self.environments = self.unwrapped = []  # Atari complains at exit of an emulator still held
