"""SurNoR, Xu et al.'s (2021) model of how surprise, novelty and reward guide people."""

from functools import partial
from inspect import signature
from math import log
from typing import Any

import components as c
from scenarios.fitting import Free
from streams import Stage, memory, parameter, reads, size, writes


class Modulation(Stage):
    """SurNoR's step size, which rises with surprise, and its weights in each episode.

        step_size = alpha + alpha_surprise × forgetting, and at most 1

    The first block has `block_episodes` episodes, and settings that end in 1 or 2 belong to that
    block. Novelty counts only in a block's first episode, while the goal is being sought. The
    model-free share of the values is `free_1` or `free_2` then, and `free_later` afterwards.
    """

    alpha: float = parameter(0.1, above=0, high=1)
    alpha_surprise: float = parameter(0.0, low=0)
    beta_1: float = parameter(1.0, low=0)
    beta_2: float = parameter(1.0, low=0)
    novelty_1: float = parameter(0.0)
    novelty_2: float = parameter(0.0)
    free_1: float = parameter(0.5, low=0, high=1)
    free_2: float = parameter(0.5, low=0, high=1)
    free_later: float = parameter(0.5, low=0, high=1)
    free_scale: float = parameter(1.0, low=0)
    gamma_novelty: float = parameter(0.9, low=0, below=1)
    block_episodes: int = parameter(5, low=1)
    states: int = size()
    forgetting: float = reads()
    step_size: float = writes()
    novelty_weight: float = writes()
    free_weight: float = writes()
    based_weight: float = writes()
    first_novelty_value: float = writes()
    """The value of having, for ever, the mean novelty of the states after one visit."""
    never: bool = writes()
    """Stands in for `terminated`, as SurNoR learns as if the goal had a future."""
    episodes: int = memory()

    def start(self) -> None:
        novelty = log(self.states + 1) - log(2) / self.states
        self.first_novelty_value = novelty / (1 - self.gamma_novelty)

    def reset(self) -> None:
        if self.episodes < self.block_episodes:
            beta, novelty, free = self.beta_1, self.novelty_1, self.free_1
        else:
            beta, novelty, free = self.beta_2, self.novelty_2, self.free_2
        if self.episodes % self.block_episodes > 0:
            novelty, free = 0.0, self.free_later
        self.novelty_weight = novelty
        self.free_weight = beta * free * self.free_scale
        self.based_weight = beta * (1 - free)
        self.episodes += 1

    def step(self) -> None:
        self.step_size = min(1.0, self.alpha + self.alpha_surprise * self.forgetting)


def surnor(
    p_change: Any = Free(0.0001, 0.9, "log", start=0.015),
    prior: Any = Free(1e-13, 1, "log", start=1e-12),
    alpha: Any = Free(0, 1, start=0.06),
    alpha_surprise: Any = Free(0, 1, start=0.6),
    gamma_reward: Any = Free(0, 0.99, start=0.93),
    gamma_novelty: Any = Free(0, 0.99, start=0.85),
    lambda_reward: Any = Free(0, 1, start=0.99),
    lambda_novelty: Any = Free(0, 1, start=0.8),
    optimism: Any = Free(0, 30, start=6.75),
    beta_1: Any = Free(0, 30, start=11.7),
    beta_2: Any = Free(0, 30, start=2.9),
    novelty_1: Any = Free(0, 1, start=0.105),
    novelty_2: Any = Free(0, 1, start=0.16),
    free_1: Any = Free(0, 1, start=0.35),
    free_2: Any = Free(0, 1, start=0.25),
    free_later: Any = Free(0, 1, start=0.9),
    free_scale: Any = Free(0, 10, start=2.6),
    backups: int = 0,
    block_episodes: int = 5,
) -> list[Stage]:
    """SurNoR mixes four tables of values: model-free and model-based, of reward and of novelty."""
    modulation = Modulation(
        alpha=alpha,
        alpha_surprise=alpha_surprise,
        beta_1=beta_1,
        beta_2=beta_2,
        novelty_1=novelty_1,
        novelty_2=novelty_2,
        free_1=free_1,
        free_2=free_2,
        free_later=free_later,
        free_scale=free_scale,
        gamma_novelty=gamma_novelty,
        block_episodes=block_episodes,
    )
    free = partial(c.NaiveQ, alpha="step_size", terminated="never")
    based = partial(c.StatePlanner, backups=backups)
    with_novelty = partial(c.ValueSum, second_weight="novelty_weight")
    return [
        c.ChangeModel(volatility=p_change / (1 - p_change), prior=prior),
        c.StateNovelty(),
        c.StateRewards(),
        modulation,
        free(values="free_reward", reward="reward", gamma=gamma_reward, lambda_=lambda_reward),
        free(values="free_novelty", gamma=gamma_novelty, lambda_=lambda_novelty, optimism=optimism),
        based(values="based_reward", gamma=gamma_reward),
        based(
            values="based_novelty",
            state_rewards="state_novelty",
            gamma=gamma_novelty,
            optimism="first_novelty_value",
        ),
        with_novelty(values="free", first="free_reward", second="free_novelty"),
        with_novelty(values="based", first="based_reward", second="based_novelty"),
        c.ValueSum(
            first="free", first_weight="free_weight", second="based", second_weight="based_weight"
        ),
        c.Logit(),
    ]


PUBLISHED = {
    name: argument.default.start
    for name, argument in signature(surnor).parameters.items()
    if isinstance(argument.default, Free)
}
"""The authors' fit to all twelve of their people, from which a search starts."""
