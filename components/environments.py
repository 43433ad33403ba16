"""Our domains as Gymnasium environments. Importing this module registers them.

gymnasium.make("components.environments:curiosity/RiverSwim-v0")
"""

import inspect
from functools import cached_property
from typing import Any

import numpy as np

import components
from components.rendering import Scene
from streams import ByHand, GraphError, Role, Stage, declarations

try:
    import gymnasium
    from gymnasium.spaces import Box, Discrete
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'This needs Gymnasium: pip install "curiosity-streams[gym]"', name=error.name
    ) from None

__all__ = ["DomainEnv"]


class DomainEnv(gymnasium.Env[Any, Any]):
    """A Gymnasium environment that runs a compiled domain, a step at a time.

    An observation is the domain's `next_observation` if it writes one, and otherwise its state.
    `reset(seed=...)` starts a new run, in which a random world is drawn again. `reset()` without a
    seed starts a new episode in the same world.

    - `stages`: the domain, and any stages after it, such as a `TimeLimit`.
    - `render_mode`: `"ansi"` for text, `"rgb_array"` for a picture, or None.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, *stages: Stage, render_mode: str | None = None) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise GraphError(
                f"render_mode must be 'ansi', 'rgb_array' or None, not {render_mode!r}."
            )
        self.stages, self.render_mode = stages, render_mode
        self._run, self._begun = ByHand(*stages), False
        self._action: int | None = None
        fields = self._run.fields
        if "reward" not in fields or not fields.keys() & {"next_state", "next_observation"}:
            raise GraphError(
                "DomainEnv needs a compiled domain that writes reward, and next_state or "
                "next_observation."
            )
        image = fields.get("next_observation")
        if image is None:
            self.observation_space = Discrete(self._run.sizes["states"])
        elif self._run.kinds["next_observation"] is np.uint8:
            self.observation_space = Box(0, 255, image.shape, np.uint8)
        else:
            limits = getattr(stages[0], "limits", (-np.inf, np.inf))
            low, high = (np.full(image.shape, each) for each in limits)
            self.observation_space = Box(low, high, image.shape, image.dtype.type)
        self._actions = self._run.sizes["actions"]
        self.action_space = Discrete(self._actions)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        drawn = int(self.np_random.integers(2**63))
        if seed is not None or not self._begun:
            self._run.close()
            self._run, self._begun = ByHand(*self.stages, seed=drawn), True
        self._run.reset()
        self._action = None
        return self._observation(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._begun:
            raise gymnasium.error.ResetNeeded("Call reset before step.")
        if not (0 <= action < self._actions and action == int(action)):
            raise gymnasium.error.InvalidAction(f"{action!r} is not in {self.action_space}.")
        self._run.step(action)
        self._action = int(action)
        fields = self._run.fields
        terminated, truncated = bool(fields.get("terminated")), bool(fields.get("truncated"))
        return self._observation(), float(fields["reward"]), terminated, truncated, {}

    def _observation(self) -> Any:
        image = self._run.fields.get("next_observation")
        if image is None:
            return int(self._run.fields["next_state"])
        return image.astype(self.observation_space.dtype)

    def render(self) -> Any:
        """The world with the agent in it: a map, a machine, or the image that the agent sees."""
        if self.render_mode is None:
            gymnasium.logger.warn("Nothing is rendered, as no render_mode was given.")
            return None
        draw = self._scene.text if self.render_mode == "ansi" else self._scene.picture
        if self._is_bandit:
            return draw({} if self._action is None else {"next_state": np.array(self._action)})
        return draw(self._run.fields)

    @property
    def _is_bandit(self) -> bool:
        return self.observation_space == Discrete(1)

    @cached_property
    def _scene(self) -> Scene:
        cells = self._actions if self._is_bandit else self._run.sizes.get("states", 1)
        return Scene(self.stages[0], cells)

    def close(self) -> None:
        self._run.close()


class RegisteredEnv(DomainEnv):
    """The environment for the exported domain whose name is `domain`.

    It is a class, and not a function, because Gymnasium looks up the render modes on it.
    """

    def __init__(self, domain: str, render_mode: str | None = None, **settings: Any) -> None:
        super().__init__(getattr(components, domain)(**settings), render_mode=render_mode)


def _is_domain(exported: Any) -> bool:
    if not (inspect.isclass(exported) and issubclass(exported, Stage)):
        return False
    arguments = inspect.signature(exported).parameters.values()
    by_keyword = all(each.kind is not each.VAR_POSITIONAL for each in arguments)
    written = {name for name, field in declarations(exported).items() if field.role is Role.WRITES}
    return by_keyword and "reward" in written and bool({"next_state", "next_observation"} & written)


DOMAINS = [name for name in components.__all__ if _is_domain(getattr(components, name))]
for _name in DOMAINS:
    gymnasium.register(
        f"curiosity/{_name}-v0", f"{__name__}:RegisteredEnv", kwargs={"domain": _name}
    )
