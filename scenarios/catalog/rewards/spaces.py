"""The reward functions that `reward_search` searches, and those that it compares its find with.

*Fitness* is what the designer wants, such as steps spent fed. The *reward* is what the Q-learner is
given to learn from. Singh and colleagues showed that the best reward need not be fitness itself.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import components as c
from scenarios.command.settings import settings_of
from scenarios.comparison import Agent, Comparison, Curve, Domain, Measure
from scenarios.comparison.results import Results
from scenarios.report.wording import listed, number
from scenarios.study import Linear
from sinks import Return
from streams import Stage, formula

DOMAINS = {
    "hungry-thirsty": Domain(
        lambda: [c.HungryThirsty()],
        "Each run draws one of twelve worlds. Fitness is the steps spent fed.",
    ),
    "tv-maze": Domain(lambda: [c.TVMaze()], "Fitness is the number of times at the goal."),
    "four-rooms-goal": Domain(
        lambda: [c.FourRooms(goal=True)], "Fitness is the number of times at the far corner."
    ),
}


def _learning(*reward: Stage) -> list[Stage]:
    return [c.EpsilonGreedy(epsilon=0.1), *reward, c.JitteredQ(reward="drive", gamma=0.99)]


def by_condition(
    hungry_thirsty: Any = 0.0,
    hungry_quenched: Any = 0.0,
    fed_thirsty: Any = 1.0,
    fed_quenched: Any = 1.0,
) -> list[Stage]:
    return _learning(c.ConditionReward(**locals()))


@formula
def living() -> float:
    """A signal that is always 1, so that its weight is a constant reward for each step."""
    return 1.0


def by_signal(
    flat: Any = 0.0, novelty: Any = 0.0, surprise: Any = 0.0, information_gain: Any = 0.0
) -> list[Stage]:
    weights = {"living": flat, "novelty": novelty, "surprise": surprise, "gain": information_gain}
    return _learning(
        c.CountModel(),
        living(),
        c.Novelty(form="inverse", curiosity="novelty"),
        c.Surprise(curiosity="surprise"),
        c.InformationGain(curiosity="gain"),
        *c.weighted_sum(weights),
    )


class Frequent(Linear):
    """A factor for a reward that is paid on most steps.

    Even a small reward of this kind matters, so the search moves along the reward's cube root,
    which gives more room to values near zero.
    """

    def quantile(self, shares: np.ndarray) -> np.ndarray:
        return self.at((2 * shares - 1) ** 3)


@dataclass(frozen=True)
class Space:
    """A family of reward functions.

    `build` makes an agent from the reward's weights, and with its defaults the reward is fitness.
    `known` has the description and weights of each reward to compare with. `search_runs` is the
    search's default budget.
    """

    build: Callable[..., list[Stage]]
    known: Mapping[str, tuple[str, Mapping[str, float]]]
    search_runs: int

    @property
    def factors(self) -> list[Linear]:
        names = settings_of(self.build)
        return [(Linear if name.startswith("fed") else Frequent)(name, -1, 1) for name in names]


SPACES = {
    "conditions": Space(
        by_condition,
        {
            "flat-cost": (
                "1 when fed, and otherwise -0.03",
                {"hungry_thirsty": -0.03, "hungry_quenched": -0.03},
            ),
            "singh": (
                "the best reward that Singh and colleagues found",
                {"hungry_thirsty": -0.05, "hungry_quenched": -0.01, "fed_quenched": 0.5},
            ),
        },
        10_000,
    ),
    "signals": Space(
        by_signal,
        {"flat-cost": ("fitness, less 0.03 at every step", {"flat": -0.03})},
        1500,
    ),
}


def lifetime(domain: str, over: str, **weights: Any) -> list[Stage]:
    """The stages of one run of the search, in which an agent lives with these reward weights."""
    return [*DOMAINS[domain].build(), *SPACES[over].build(**weights), Return()]


def comparison(over: str, **learned: float) -> Comparison:
    """The comparison of the `learned` reward with fitness and with the known rewards."""
    space = SPACES[over]
    rewards = {"fitness": ("fitness itself", {}), **space.known}
    rewards["learned"] = "what the search found", learned
    return Comparison(
        name="reward_search",
        title="A search for the best reward",
        source=f"scenarios.catalog.rewards.spaces:over_{over}",
        domains=DOMAINS,
        agents={
            name: Agent(partial(space.build, **weights), about)
            for name, (about, weights) in rewards.items()
        },
        sinks=lambda: [Return()],
        measures=[Measure("return", label="fitness")],
        curves=[Curve("fitness", "return", label="fitness per step", per_step=True)],
        findings=_findings,
    )


# A replay finds its comparison by one of these names, and supplies the saved weights itself.
over_conditions, over_signals = (partial(comparison, over) for over in SPACES)


def _findings(results: Results) -> list[str]:
    cases = {case.agent: case for case in results.cases}
    learned, fitness, flat = (
        results.estimate(cases[name], "return") for name in ("learned", "fitness", "flat-cost")
    )
    pairs = results.pairs(results.cases, "return")

    def beats(one: str, other: str) -> bool:
        return pairs.above(cases[one].key, cases[other].key)

    verdict = "That is not clearly more."
    if beats("learned", "fitness"):
        # A ratio means nothing unless its divisor is known to be above zero.
        ratio = number(learned.mean / fitness.mean, 3) if fitness.low > 0 else ""
        verdict = f"That is {ratio} times as much." if ratio else "That is clearly more."
    found = [
        f"On fresh runs, which the search never saw, an agent rewarded with fitness itself gets a "
        f"fitness of {fitness}. With the learned reward it gets {learned}. {verdict}"
    ]
    if beats("flat-cost", "fitness"):
        gives = "a fitness that these runs cannot tell from the learned reward's"
        if beats("flat-cost", "learned"):
            gives = "clearly more fitness than the learned reward"
        elif beats("learned", "flat-cost"):
            gives = f"{(flat.mean - fitness.mean) / (learned.mean - fitness.mean):.0%} of the gain"
        found.append(
            f"A flat cost for each step makes untried actions look best. It gives {gives}."
        )
    return [*found, learned_reward(results)]


def learned_reward(results: Results) -> str:
    """A sentence that gives the weights which the search found."""
    settings = next(case.settings for case in results.cases if case.agent == "learned")
    return f"The learned reward: {listed(f'{k} {number(v, 3)}' for k, v in settings.items())}."
