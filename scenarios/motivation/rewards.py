"""Two spaces of reward functions for Singh's Q-learner, and the rewards to compare in them."""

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
        lambda: [c.HungryThirsty()], "One of twelve worlds a run. Fitness is the steps spent fed."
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
    """1 at every step, so that its weight is a flat cost or wage."""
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
    """What is paid at most steps matters even when small, so it is searched by its cube root."""

    def quantile(self, shares: np.ndarray) -> np.ndarray:
        return self.at((2 * shares - 1) ** 3)


@dataclass(frozen=True)
class Space:
    """`build` takes the factors, and its defaults are fitness. `known` are rewards in the space."""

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
    """The graph that a search runs."""
    return [*DOMAINS[domain].build(), *SPACES[over].build(**weights), Return()]


def comparison(over: str, **learned: float) -> Comparison:
    """The `learned` reward beside the known ones."""
    space = SPACES[over]
    rewards = {"fitness": ("fitness itself", {}), **space.known}
    rewards["learned"] = "what the search found", learned
    return Comparison(
        name="reward_search",
        title="A search for the best reward",
        source=f"scenarios.motivation.rewards:over_{over}",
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


# Where replays find the graphs. They bring their own weights.
over_conditions, over_signals = (partial(comparison, over) for over in SPACES)


def _findings(results: Results) -> list[str]:
    cases = {case.agent: case for case in results.cases}
    means = {name: results.estimate(case, "return") for name, case in cases.items()}
    learned, fitness, flat = means["learned"], means["fitness"], means["flat-cost"]
    # A ratio says nothing unless its divisor is known to be above zero.
    ratio = f", {number(learned.mean / fitness.mean, 3)} times as much" if fitness.low > 0 else ""
    found = [
        f"On fresh runs, a learner rewarded with fitness itself gets {fitness}. With the learned "
        f"reward it gets {learned}{ratio}."
    ]
    if fitness.mean < flat.mean and flat.differs(fitness):
        gives = "at least as much fitness as the learned reward"
        if flat.mean < learned.mean:
            gives = f"{(flat.mean - fitness.mean) / (learned.mean - fitness.mean):.0%} of the gain"
        found.append(f"A flat cost, which makes untried actions look best, gives {gives}.")
    weights = (f"{name} {number(value, 3)}" for name, value in cases["learned"].settings.items())
    return [*found, f"The learned reward: {listed(weights)}."]
