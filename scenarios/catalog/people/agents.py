"""The curious agents that `scenarios.fit` knows by name."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import components as c
from scenarios.catalog.people.seekers import SIGNALS, seeker
from scenarios.catalog.people.surnor import PUBLISHED, surnor
from scenarios.fitting import Agent, Free
from streams import Stage

SURNOR_SIGNALS = ["surprise", "forgetting", "curiosity"]


def kalman(
    drift: Any = Free(0.001, 10, "log", start=0.3),
    beta: Any = Free(0, 30, start=3),
    bonus: Any = Free(-10, 10, start=0),
    prior_mean: float = 0.0,
    prior_sigma: float = 1.0,
    decay: float = 1.0,
) -> list[Stage]:
    """P(a) ∝ exp(beta × Q + bonus × σ). Every standard deviation is in units of the noise's."""
    learner = partial(c.KalmanLearner, prior_mean=prior_mean, prior_sigma=prior_sigma)
    return [
        learner(values="means", drift=drift, decay=decay, centre=prior_mean),
        c.ValueSum(first="means", first_weight=beta, second="uncertainty", second_weight=bonus),
        c.Logit(),
    ]


def _no_future_in_one_state(sizes: Mapping[str, int]) -> dict[str, float]:
    return {"gamma": 0.0, "lambda_": 0.0} if sizes["states"] == 1 else {}


CURIOUS_AGENTS = {
    signal: Agent(
        partial(seeker, signal),
        f"Learns the values of reward and of {signal.replace('-', ' ')}, and mixes them.",
        ["curiosity"],
        _no_future_in_one_state,
    )
    for signal in SIGNALS
} | {
    "kalman": Agent(kalman, "A Kalman filter for each action, with a bonus for uncertainty."),
    "surnor": Agent(surnor, "Xu et al.'s model of surprise, novelty and reward.", SURNOR_SIGNALS),
    "surnor-published": Agent(
        surnor, "SurNoR at Xu et al.'s own values.", SURNOR_SIGNALS, lambda sizes: PUBLISHED
    ),
}
