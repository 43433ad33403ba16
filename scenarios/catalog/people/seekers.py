"""Agents that learn one table of values from reward and another from curiosity, and mix the two."""

from collections.abc import Callable
from functools import partial
from typing import Any

import components as c
from scenarios.fitting import Agent, Free
from streams import Stage

SIGNALS: dict[str, Callable[[], Stage]] = {
    "novelty": c.Novelty,
    "surprise": c.Surprise,
    "information-gain": c.InformationGain,
}
SCALES = {"novelty": 1.0, "surprise": 1.0, "information-gain": 0.1}
"""The size of each signal, roughly, beside that of novelty."""


def seeker(
    signal: str,
    alpha: Any = Free(0, 1, start=0.1),
    beta: Any = Free(0, 30, start=3),
    curiosity: Any = Free(-10, 10, start=0),
    gamma: Any = Free(0, 1, start=0.8),
    lambda_: Any = Free(0, 1, start=0.5),
) -> list[Stage]:
    """A curious agent for any task: P(a) ∝ exp(beta × Q_reward + curiosity × Q_curiosity)."""
    learner = partial(c.NaiveQ, alpha=alpha, gamma=gamma, lambda_=lambda_)
    return [
        c.CountModel(),
        SIGNALS[signal](),
        learner(reward="reward", values="of_reward"),
        learner(reward="curiosity", values="of_curiosity"),
        c.ValueSum(
            first="of_reward", first_weight=beta, second="of_curiosity", second_weight=curiosity
        ),
        c.Logit(),
    ]


def optimist(signal: str, has_habit: bool, capacity: int = 10_000) -> Agent:
    """The agent of the optimism experiment. Once it has found the goal, its group sets its weights.

    Its searches start from round numbers near the maximum for the authors' data, to save time.
    """
    scale = SCALES[signal]

    def build(
        alpha: Any = Free(0.001, 0.3, start=0.05),
        gamma_reward: float = 0.95,
        gamma_curiosity: Any = Free(0, 1, start=0.6),
        lambda_reward: Any = Free(0, 1, start=0.8),
        lambda_curiosity: Any = Free(0, 1, start=0.7),
        first_value: Any = Free(0, 20 * scale, start=scale),
        first_curiosity: Any = Free(-2 / scale, 2 / scale, start=0.5 / scale),
        later_curiosity: Any = Free(-2 / scale, 2 / scale, start=0.5 / scale, by="group"),
        beta: Any = Free(0, 40, start=10 if has_habit else 5, by="group"),
        bias_2: Any = Free(-2, 2, start=0),
        bias_3: Any = Free(-2, 2, start=0),
        habit_weight: Any = Free(0, 5, start=1),
        habit_alpha: Any = Free(0, 1, start=0.4),
    ) -> list[Stage]:
        learner = partial(c.NaiveQ, alpha=alpha)
        return [
            c.CountModel(capacity=capacity),
            SIGNALS[signal](),
            learner(reward="reward", values="of_reward", gamma=gamma_reward, lambda_=lambda_reward),
            learner(
                reward="curiosity",
                values="of_curiosity",
                gamma=gamma_curiosity,
                lambda_=lambda_curiosity,
                optimism=first_value,
            ),
            c.Habit(alpha=habit_alpha),
            c.ValueSum(
                first="of_reward",
                first_weight=beta,
                second="of_curiosity",
                second_weight=lambda episode: later_curiosity if episode else first_curiosity,
                values="learned",
            ),
            c.ValueSum(
                first="learned", second="habit", second_weight=habit_weight, values="habitual"
            ),
            c.ActionBias(unbiased="habitual", favoured=1, bias=bias_2, values="half_biased"),
            c.ActionBias(unbiased="half_biased", favoured=2, bias=bias_3),
            c.Logit(),
        ]

    fixed = {} if has_habit else {"habit_weight": 0.0, "habit_alpha": 0.0}
    about = f"Seeks reward and {signal.replace('-', ' ')}{', with a habit' * has_habit}."
    return Agent(build, about, ["curiosity"], lambda sizes: fixed)
