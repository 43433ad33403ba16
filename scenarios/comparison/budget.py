"""A budget in episodes: the stage that ends a run, and what such a run measures."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from components import Policy, evaluate
from scenarios.comparison.definition import STEPS_PER_EPISODE, Curve, Measure
from scenarios.comparison.episodes import LATE_EPISODE_STEPS
from sinks import Return
from streams import Role, Stage, Step, declarations, parameter, reads, writes

GREEDY_EPISODES = 10

GREEDY = (
    Measure("greedy_return", label="return of a greedy episode"),
    Measure("greedy_terminated", label="share of greedy episodes that reach a terminal state"),
)
LATE_RETURN = Measure(
    "late_episode_return",
    "reward_so_far",
    label="return of a late episode",
    late=0.2,
    per="episodes_begun",
)
CAPPED = Measure("capped", label="share of runs that hit the cap on steps", best="low")
STEPS_TAKEN = Measure("steps_taken", "steps_so_far", label="number of steps", best="low")
BY_EPISODE = (
    Curve("episode_return", "reward_so_far", label="return of an episode", per="episodes_begun"),
    Curve("episode_steps", "steps_so_far", label="steps in an episode", per="episodes_begun"),
)


class EpisodeBudget(Stage):
    """Ends a run with its last episode, or when the graph asks for that by `own_end`."""

    episodes: int = parameter(1, low=1)
    reward: float = reads(default=0.0)
    episodes_ended: int = reads()
    steps_ended: int = reads()
    own_end: bool = reads(default=False)
    reward_so_far: float = writes()
    steps_so_far: int = writes()
    episodes_begun: int = writes()
    run_ended: bool = writes()
    capped: bool = writes()
    """If this is still true after the run's last step, the cap on steps stopped the run."""

    def step(self) -> None:
        self.reward_so_far += self.reward
        self.steps_so_far = self.t + 1
        self.episodes_begun = self.episodes_ended + (self.steps_ended < self.steps_so_far)
        self.run_ended = self.own_end or self.episodes_ended >= self.episodes
        self.capped = not self.run_ended


def with_budget(stages: Sequence[Any], episodes: int) -> list[Any]:
    """A field has one writer, so a stage that ends runs itself now does so through the budget."""

    def renamed(stage: Any) -> Any:
        for name, field in declarations(stage).items() if isinstance(stage, Stage) else ():
            if field.role is Role.WRITES and getattr(stage, name) == "run_ended":
                return stage.changed(**{name: "own_end"})
        return stage

    return [*map(renamed, stages), EpisodeBudget(episodes=episodes)]


def budget_measures(declared: Sequence[Measure], leading: int) -> list[Measure]:
    """The declared measures and the budget's own, which come after the ``leading`` ones."""
    # A run that is stuck in one episode must not be scored on the short ones before it.
    unfinished_too: dict[str, Any] = {"source": "steps_so_far", "per": "episodes_begun"}
    own = [replace(m, **unfinished_too) if _is_length(m) else m for m in declared]
    return [*own[:leading], LATE_RETURN, *GREEDY, *own[leading:], STEPS_TAKEN, CAPPED]


def _is_length(measure: Measure) -> bool:
    return (measure.source, measure.per) == (LATE_EPISODE_STEPS.source, LATE_EPISODE_STEPS.per)


def greedy_measures(last: Step, stages: Sequence[Any], allowance: int) -> dict[str, np.ndarray]:
    """How a copy of each trained agent does without exploring, in episodes of limited length.

    An agent that does not choose by its ``values`` has no greedy policy, and gets no measures.
    """
    if "values" not in last or not any(isinstance(each, Policy) for each in stages):
        return {}
    first = last.loop_seed * GREEDY_EPISODES
    length = {"episodes": 1, "steps": max(allowance, STEPS_PER_EPISODE)}
    returns, endings = [], []
    for seed in range(first, first + GREEDY_EPISODES):
        test = evaluate(last, stages, Return(), **length, seed=seed % 2**64, workers=1)
        returns.append(test.return_)
        endings.append(test.terminated if "terminated" in test else np.zeros(len(test.run)))
    means = (np.mean(each, axis=0) for each in (returns, endings))
    return {measure.name: mean for measure, mean in zip(GREEDY, means, strict=True)}
