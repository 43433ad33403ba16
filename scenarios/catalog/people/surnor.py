"""SurNoR, Xu et al.'s (2021) model of how surprise, novelty and reward guide people."""

from math import log
from typing import Any

import components as c
from streams import Stage, memory, parameter, reads, size, writes

PUBLISHED = {
    "p_change": 0.015,
    "prior": 1e-12,
    "gamma_reward": 0.93,
    "gamma_novelty": 0.85,
    "lambda_reward": 0.99,
    "lambda_novelty": 0.8,
    "optimism": 6.75,
    "alpha": 0.06,
    "alpha_surprise": 0.6,
    "beta_1": 11.7,
    "beta_2": 2.9,
    "novelty_1": 0.105,
    "novelty_2": 0.16,
    "free_1": 0.35,
    "free_2": 0.25,
    "free_later": 0.9,
    "free_scale": 2.6,
}
"""The authors' fit to all twelve of their people."""


class Modulation(Stage):
    """SurNoR's step size, which rises with surprise, and its weights in each part of the experiment.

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


def surnor(backups: int = 0, **settings: Any) -> list[Stage]:
    """SurNoR's stages, with the published value of any setting that is not given.

    It mixes four tables of values: model-free and model-based, each of reward and of novelty.
    """
    rest = PUBLISHED | settings
    p_change = rest.pop("p_change")
    model = c.ChangeModel(volatility=p_change / (1 - p_change), prior=rest.pop("prior"))
    of_reward = {"gamma": rest.pop("gamma_reward")}
    of_novelty = {"gamma": rest["gamma_novelty"]}
    free = {"alpha": "step_size", "terminated": "never"}
    learners = [
        c.NaiveQ(
            reward="reward",
            values="free_reward",
            lambda_=rest.pop("lambda_reward"),
            **of_reward | free,
        ),
        c.NaiveQ(
            values="free_novelty",
            lambda_=rest.pop("lambda_novelty"),
            optimism=rest.pop("optimism"),
            **of_novelty | free,
        ),
        c.StatePlanner(values="based_reward", backups=backups, **of_reward),
        c.StatePlanner(
            state_rewards="state_novelty",
            values="based_novelty",
            optimism="first_novelty_value",
            backups=backups,
            **of_novelty,
        ),
    ]
    sums = [
        c.ValueSum(
            first=f"{kind}_reward",
            second=f"{kind}_novelty",
            second_weight="novelty_weight",
            values=kind,
        )
        for kind in ("free", "based")
    ]
    mixture = c.ValueSum(
        first="free", first_weight="free_weight", second="based", second_weight="based_weight"
    )
    signals = [model, c.StateNovelty(), c.StateRewards(), Modulation(**rest)]
    return [*signals, *learners, *sums, mixture, c.Logit()]
