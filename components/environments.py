"""Our domains as Gymnasium environments. Importing this module registers them.

gymnasium.make("components.environments:curiosity/RiverSwim-v0")
"""

import inspect
from typing import Any

import numpy as np

import components
from streams import ByHand, Stage
from streams.fields import Role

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

    Observations are its states, or its images if it writes `next_observation`. A reset with a seed
    starts a new run, in which a random world is drawn again; one without starts a new episode.

    - `stages`: the domain, and any stages after it, such as a `TimeLimit`.
    """

    def __init__(self, *stages: Stage) -> None:
        self.stages = stages
        self._run, self._begun = ByHand(*stages), False
        image = self._run.fields.get("next_observation")
        self.observation_space = (
            Discrete(self._run.sizes["states"])
            if image is None
            else Box(0, 255, image.shape, np.uint8)
        )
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
        return self._observation(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._begun:
            raise gymnasium.error.ResetNeeded("Call reset before step.")
        if not (0 <= action < self._actions and action == int(action)):
            raise gymnasium.error.InvalidAction(f"{action!r} is not in {self.action_space}.")
        self._run.step(action)
        fields = self._run.fields
        terminated, truncated = bool(fields.get("terminated")), bool(fields.get("truncated"))
        return self._observation(), float(fields["reward"]), terminated, truncated, {}

    def _observation(self) -> Any:
        image = self._run.fields.get("next_observation")
        return int(self._run.fields["next_state"]) if image is None else image.astype(np.uint8)

    def close(self) -> None:
        self._run.close()


def named(domain: str, **settings: Any) -> DomainEnv:
    return DomainEnv(getattr(components, domain)(**settings))


def _is_domain(exported: Any) -> bool:
    if not (inspect.isclass(exported) and issubclass(exported, Stage)):
        return False
    arguments = inspect.signature(exported).parameters.values()
    by_keyword = all(each.kind is not each.VAR_POSITIONAL for each in arguments)
    written = {name for name, field in exported._fields.items() if field.role is Role.WRITES}
    return by_keyword and {"reward", "next_state"} <= written


DOMAINS = [name for name in components.__all__ if _is_domain(getattr(components, name))]
for _name in DOMAINS:
    gymnasium.register(f"curiosity/{_name}-v0", f"{__name__}:named", kwargs={"domain": _name})
