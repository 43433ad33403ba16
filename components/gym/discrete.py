"""Environments with discrete observations, stepped or compiled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from components.domains.tabular import TabularMDP
from components.domains.time_limit import TimeLimit
from components.gym.continuous import BoxGym, is_continuous
from components.gym.spaces import Numbering, numbering
from components.gym.stepping import Environment, GymStage, make
from components.gym.tables import follows_its_table, outcomes, published_rows, time_limit
from streams import GraphError, size, writes


class SteppedGym(GymStage):
    """Steps a Gymnasium environment with discrete spaces. Each run has its own copy.

    Each possible observation becomes a state, numbered from 0. An environment is seeded from the
    loop's seed and the run's id. It is reset when an episode ends, and closed when the stream ends.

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


def gym_domain(environment: Environment, /, **keywords: Any) -> TabularMDP | GymStage:
    """A Gymnasium environment with discrete actions, as a domain.

    FrozenLake, CliffWalking and Taxi become a compiled `TabularMDP`, unless a wrapper or a subclass
    changes their `step` or `reset`. An environment whose observations are a `Box` of real numbers
    becomes a `BoxGym`, and any other becomes a `SteppedGym`.

    - `environment`: a registered id, or a function or class that makes a new environment.
    - `keywords`: for `gymnasium.make`, as in `gym_domain("FrozenLake-v1", map_name="8x8")`.
    """
    with make(environment, keywords) as sample:
        rows = _repeatable_rows(sample, environment, keywords)
        if rows and follows_its_table(sample):
            return _compiled(sample, rows)
        stepped = BoxGym if is_continuous(sample.observation_space) else SteppedGym
    return stepped(environment, keywords)


def gym_table(environment: Environment, /, **keywords: Any) -> TabularMDP:
    """The table that a Gymnasium environment publishes, as a compiled domain with its time limit.

    The environment's `P[state][action]` must list (probability, next state, reward, terminated),
    and its `initial_state_distrib` must give each state's probability of being the first. The
    environment's `step` and `reset` are never called, so anything else that they or its wrappers
    would do is left out.

    - `environment`: a registered id, or a function or class that makes a new environment.
    - `keywords`: for `gymnasium.make`.
    """
    with make(environment, keywords) as sample:
        rows = _repeatable_rows(sample, environment, keywords)
        if not (rows and hasattr(sample.unwrapped, "initial_state_distrib")):
            raise GraphError(
                f"{type(sample.unwrapped).__name__} does not publish initial_state_distrib, and a "
                "list of (probability, next state, reward, terminated) in each P[state][action]. "
                "For arrays of probabilities and rewards, use TabularMDP(transitions, rewards)."
            )
        return _compiled(sample, rows)


def _compiled(sample: Any, rows: list[Any]) -> TabularMDP:
    table, limit = outcomes(sample, rows), time_limit(sample)
    return TabularMDP(table) if limit is None else TimedMDP(table, steps=limit)


def _repeatable_rows(sample: Any, environment: Environment, keywords: Any) -> list[Any] | None:
    """The sample's published table, if any. Raise if a second environment has a different table."""
    if rows := published_rows(sample):
        with make(environment, keywords) as second:
            if published_rows(second) != rows:
                raise GraphError(
                    f"{type(sample.unwrapped).__name__} has another table each time it is made, so "
                    "no seed could repeat a run. Seed whatever draws it, as in "
                    "desc=generate_random_map(seed=0)."
                )
    return rows
