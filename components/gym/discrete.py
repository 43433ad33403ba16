"""Environments with discrete observations, stepped or compiled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from components.domains.outcomes import Outcomes
from components.domains.tabular import TabularMDP
from components.domains.time_limit import TimeLimit
from components.gym.spaces import Numbering, numbering
from components.gym.stepping import Environment, GymStage, make
from streams import size, writes


class SteppedGym(GymStage):
    """A Gymnasium environment with discrete spaces, called at every step, one for each run.

    Its observations are numbered as states, from 0. It is seeded from the loop's seed and the run's
    id, reset when an episode ends, and closed with the stream.

    - `environment`: a registered id, or a function or class that makes a new environment.
    - `keywords`: for `gymnasium.make`, or for that function.
    """

    states: int = size()
    next_state: NDArray[np.int64] = writes()

    def sizes_for(self, observation_space: Any) -> dict[str, Any]:
        return {"states": self._numbering(observation_space).points}

    def start(self) -> None:
        super().start()
        self._number = self._numbering(self.environments[0].observation_space).number
        self._states = self.next_state.data

    def _numbering(self, space: Any) -> Numbering:
        return numbering(space, f"The observation space of {self.label}")

    def observe(self, index: int, observation: Any) -> None:
        self._states[index] = self._number(observation)


class TimedMDP(TabularMDP, TimeLimit):
    """A tabular MDP whose episodes are truncated after `steps` steps."""

    def reset(self) -> None:
        TabularMDP.reset(self)
        TimeLimit.reset(self)

    def step(self) -> None:
        TabularMDP.step(self)
        TimeLimit.step(self)


def gym_domain(environment: Environment, /, **keywords: Any) -> TabularMDP | SteppedGym:
    """A Gymnasium environment with discrete spaces, as a domain.

    It is a compiled `TabularMDP` if the environment publishes its table, and else a `SteppedGym`.

    - `environment`: a registered id, or a function or class that makes a new environment.
    - `keywords`: for `gymnasium.make`, as in `gym_domain("FrozenLake-v1", map_name="8x8")`.
    """
    with make(environment, keywords) as sample:
        from gymnasium import wrappers

        layer, limits = sample, []
        while type(layer) in (
            wrappers.TimeLimit,
            wrappers.OrderEnforcing,
            wrappers.PassiveEnvChecker,
        ):
            limits += [layer._max_episode_steps] if isinstance(layer, wrappers.TimeLimit) else []
            layer = layer.env
        if layer is not sample.unwrapped or not _follows_its_table(layer):
            return SteppedGym(environment, keywords)
        rows = [
            (state, action, following, probability, reward, terminated)
            for state in range(layer.observation_space.n)
            for action in range(layer.action_space.n)
            for probability, following, reward, terminated in layer.P[state][action]
        ]
        table = Outcomes(*np.transpose(rows), start=layer.initial_state_distrib)
    return TimedMDP(table, steps=min(limits)) if limits else TabularMDP(table)


def _follows_its_table(environment: Any) -> bool:
    """Whether the environment has a table in Gymnasium's toy-text form, and nothing beside it."""
    from gymnasium import Env, spaces

    classes = [each for each in type(environment).__mro__ if each is not Env]
    both = environment.observation_space, environment.action_space
    return (
        hasattr(environment, "P")
        and hasattr(environment, "initial_state_distrib")
        and all(isinstance(space, spaces.Discrete) and space.start == 0 for space in both)
        # A subclass that overrides these may depart from the table, as Taxi's fickle fare does.
        and all(sum(hook in vars(each) for each in classes) == 1 for hook in ("step", "reset"))
        and not getattr(environment, "fickle_passenger", False)
        and environment.render_mode != "human"
    )
