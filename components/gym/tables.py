"""Reads a Gymnasium environment's table of outcomes, and decides whether to trust that table."""

from typing import Any

import numpy as np

from components.domains.outcomes import Outcomes

TOY_TEXT = ("frozen_lake", "cliffwalking", "taxi")
"""Gymnasium's modules whose `step` and `reset` only draw from the published table."""


def layers(environment: Any) -> list[Any]:
    """The environment's wrappers, from the outermost, and then the environment inside them."""
    is_wrapper = environment is not environment.unwrapped and hasattr(environment, "env")
    return [environment, *layers(environment.env)] if is_wrapper else [environment]


def published_rows(environment: Any) -> list[tuple[Any, ...]] | None:
    """The arguments of `Outcomes`, a row for each outcome; or None if there is no such table.

    In Gymnasium's toy-text form, `P[state][action]` lists (probability, next state, reward,
    terminated). An array of probabilities alone says nothing of rewards, so it is not a table.
    """
    from gymnasium.spaces import Discrete

    inner = environment.unwrapped
    both = inner.observation_space, inner.action_space
    if not all(isinstance(space, Discrete) and space.start == 0 for space in both):
        return None
    try:
        return [
            (state, action, following, probability, reward, terminated)
            for state in range(inner.observation_space.n)
            for action in range(inner.action_space.n)
            for probability, following, reward, terminated in inner.P[state][action]
        ]
    except (AttributeError, LookupError, TypeError, ValueError):
        return None


def outcomes(environment: Any, rows: list[tuple[Any, ...]]) -> Outcomes:
    return Outcomes(*np.transpose(rows), start=environment.unwrapped.initial_state_distrib)


def time_limit(environment: Any) -> int | None:
    from gymnasium.wrappers import TimeLimit

    limits = [
        each._max_episode_steps for each in layers(environment) if isinstance(each, TimeLimit)
    ]
    return min(limits, default=None)


def follows_its_table(environment: Any) -> bool:
    """Whether `step` and `reset` run only Gymnasium's own code that is known to follow the table.

    Other code cannot be trusted on the strength of a test, because it might depart from its table
    only once in a million steps.
    """
    from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

    *wrappers, inner = layers(environment)
    return (
        all(type(each) in (TimeLimit, OrderEnforcing, PassiveEnvChecker) for each in wrappers)
        and all(_runs_code_of(each, ["gymnasium.wrappers.common"]) for each in wrappers)
        and _runs_code_of(inner, [f"gymnasium.envs.toy_text.{name}" for name in TOY_TEXT])
        # A property could give another value at each step.
        and not any(
            isinstance(getattr(type(inner), name, None), property)
            for name in ("P", "initial_state_distrib", "s")
        )
        and not getattr(inner, "fickle_passenger", False)
        and inner.render_mode != "human"
    )


def _runs_code_of(layer: Any, modules: list[str]) -> bool:
    # `functools.wraps` copies a function's `__module__`, but not its globals.
    return all(
        getattr(hook, "__globals__", {}).get("__name__") in modules
        for hook in (layer.step, layer.reset)
    )
