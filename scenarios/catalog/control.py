"""The domains of `scenarios.exploration` that have vectors for states, each with its tile coder."""

from dataclasses import replace
from functools import partial
from math import pi
from typing import Any

import components as c
from scenarios.comparison import Curve, Domain
from scenarios.comparison.episodes import LATE_EPISODE_STEPS


def mountain_car(tilings: int = 8, tiles: int = 8) -> list[Any]:
    return [c.MountainCar(), c.TileCoder(tilings, tiles)]


def cart_pole(tilings: int = 8, tiles: int = 4, limit: int = 500) -> list[Any]:
    return [c.CartPole(), c.TimeLimit(steps=limit), c.TileCoder(tilings, tiles)]


def acrobot(tilings: int = 8, tiles: int = 6) -> list[Any]:
    high = [pi, pi, *c.Acrobot.high[-2:]]
    coder = c.TileCoder(
        tilings, tiles, observation="joints", low=[-x for x in high], high=high, wrap=[0, 1]
    )
    return [c.Acrobot(), coder]


def learning(**changes: float) -> dict[str, dict[str, float]]:
    """The default settings of the agents that can learn from features."""
    usual = {"alpha": 0.5 / 8, "gamma": 1.0, "lambda_": 0.9, "epsilon": 0.01}
    return dict.fromkeys(
        ("sarsa", "q-learning", "optimistic-sarsa", "optimistic-q"), usual | changes
    )


_LENGTH = Curve("episode_steps", "latest_episode_steps", label="steps in an episode")
_control = partial(Domain, steps=100_000, runs=32, agents=["sarsa", "q-learning"], curves=[_LENGTH])
CONTROL_DOMAINS = {
    "mountain-car": _control(
        mountain_car,
        "A car must back up one hill to climb the other.",
        settings=learning(),
        measures=[LATE_EPISODE_STEPS],
    ),
    "cart-pole": _control(
        cart_pole,
        "A cart balances a pole for up to `limit` steps.",
        settings=learning(alpha=0.1 / 8, gamma=0.99, lambda_=0.7, optimism=100.0),
        measures=[replace(LATE_EPISODE_STEPS, best="high")],
    ),
    "acrobot": _control(
        acrobot,
        "Two hanging links must swing their tip high.",
        settings=learning(alpha=0.2 / 8),
        measures=[LATE_EPISODE_STEPS],
    ),
}
