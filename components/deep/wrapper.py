"""A curiosity signal for another library's agent."""

from typing import Any

import gymnasium
import numpy as np
import torch
from reactivex.subject import Subject

from components.deep.observations import as_transitions, transition
from components.gym.spaces import numbering
from streams import GraphError, Step
from streams.loop import unpacked


class CuriosityBonus(gymnasium.Wrapper):
    """A Gymnasium wrapper that adds a signal's curiosity to the reward, for any library's agent.

        reward ← extrinsic · reward + curiosity

    The signal learns as it goes. `info` keeps the parts, as `"extrinsic_reward"` and `"curiosity"`.

    - `signal`: a deep signal, which may be `checkpointed`.
    """

    def __init__(
        self, env: gymnasium.Env, signal: Any, *, extrinsic: float = 1.0, seed: int = 0
    ) -> None:
        super().__init__(env)
        if not isinstance(env.observation_space, gymnasium.spaces.Box):
            raise GraphError(
                f"Observations must be a Box, not a {type(env.observation_space).__name__}. "
                "Gymnasium's FlattenObservation makes one."
            )
        self.extrinsic = extrinsic
        self._actions = numbering(env.action_space, "The action space")
        self._transitions: Subject[dict[str, Any]] = Subject()
        self._answers: list[Step] = []
        steps = as_transitions(env.observation_space.low, self._actions.points, seed)
        stream = self._transitions.pipe(steps, *unpacked(signal))
        self._subscription = stream.subscribe(self._answers.append)

    def reset(self, **keywords: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**keywords)
        self._observation = np.array(observation)  # an environment may reuse its array
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        before, self._observation = self._observation, np.array(observation)
        # Many agents collect steps with gradients off, and the signal trains within this one.
        with torch.inference_mode(False), torch.enable_grad():
            self._transitions.on_next(transition(before, self._actions.number(action), observation))
        curiosity = self._answers.pop().curiosity.item()
        info = info | {"extrinsic_reward": reward, "curiosity": curiosity}
        return observation, self.extrinsic * float(reward) + curiosity, terminated, truncated, info

    def close(self) -> None:
        self._subscription.dispose()
        super().close()
