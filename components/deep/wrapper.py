"""A curiosity signal for another library's agent."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from components.deep.live import LiveSignal
from components.deep.observations import as_frame, transition
from components.deep.pictures import is_image
from components.deep.views import View, is_stacked
from components.gym.spaces import numbering
from streams import GraphError

MOST_COMBINATIONS = 4096
"""An action of several discrete parts is numbered if it has no more values than this."""


class CuriosityBonus(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """A Gymnasium wrapper that adds a signal's curiosity to the reward, for any library's agent.

        reward ← extrinsic · reward + curiosity

    The signal keeps learning across episodes, and even a seeded reset does not make it forget.
    `info` has the two parts of the reward, as `"extrinsic_reward"` and `"curiosity"`. Actions can
    be discrete or continuous.

    - `signal`: a deep signal, which may be `checkpointed`.
    """

    def __init__(
        self, env: gymnasium.Env, signal: Any, *, extrinsic: float = 1.0, seed: int = 0
    ) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(
            self, signal=signal, extrinsic=extrinsic, seed=seed
        )
        gymnasium.Wrapper.__init__(self, env)
        self.extrinsic = extrinsic
        # A signal takes an array of pixels as it is, with its colours.
        is_pixels = is_image(env.observation_space, is_stacked(env))
        self._view = None if is_pixels else View(env, None, 1)
        space: Any = self._view.space if self._view else env.observation_space
        self._actions = _Actions(env.action_space)
        self._signal = LiveSignal(signal, as_frame(space.low).shape, self._actions.size, seed)

    @property
    def spec(self) -> EnvSpec:  # type: ignore[override]
        """How to make the wrapper again. It is nondeterministic, because the signal learns."""
        spec = super().spec or EnvSpec(self.class_name(), _Copier(self), max_episode_steps=None)
        return replace(spec, nondeterministic=True)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._seen = self._read(observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        before, self._seen = self._seen, self._read(observation)
        # Many agents collect steps with gradients off, and the signal trains within this one.
        with torch.inference_mode(False), torch.enable_grad():
            curiosity = self._signal(transition(before, self._actions(action), self._seen))
        info = info | {"extrinsic_reward": reward, "curiosity": curiosity}
        return observation, self.extrinsic * float(reward) + curiosity, terminated, truncated, info

    def _read(self, observation: Any) -> np.ndarray:
        # A copy, since an environment may reuse its array.
        return self._view(observation) if self._view else np.array(observation)

    def close(self) -> None:
        self._signal.close()
        super().close()


class _Actions:
    """Gives a discrete action's number, and any other action as a vector of `size` numbers."""

    def __init__(self, space: Any) -> None:
        self.space = space
        try:
            self._numbering = numbering(space, "The action space")
            self.size = self._numbering.points
            self.is_numbered = isinstance(space, spaces.Discrete) or self.size <= MOST_COMBINATIONS
        except GraphError:
            if not space.is_np_flattenable:
                raise
            self.is_numbered = False
        if not self.is_numbered:
            box: Any = spaces.flatten_space(space)
            bounded = box.bounded_below & box.bounded_above & (box.low < box.high)
            low = np.where(bounded, box.low.astype(float), -1)
            high = np.where(bounded, box.high.astype(float), 1)
            self.size, self._middle, self._reach = len(low), (low + high) / 2, (high - low) / 2

    def __call__(self, action: Any) -> int | np.ndarray:
        if self.is_numbered:
            return self._numbering.number(action)
        return (spaces.flatten(self.space, action) - self._middle) / self._reach  # from -1 to 1

    def __reduce__(self) -> tuple[Any, ...]:
        return _Actions, (self.space,)


class _Copier:
    """Makes an environment that has no registered id again, as a copy."""

    def __init__(self, env: gymnasium.Env) -> None:
        self.env = env

    def __call__(self, **attributes: Any) -> gymnasium.Env:
        made = deepcopy(self.env)
        vars(made.unwrapped).update(attributes)
        return made

    def __deepcopy__(self, memo: dict[int, Any]) -> "_Copier":
        return self  # every wrapper copies the spec of the one inside it
