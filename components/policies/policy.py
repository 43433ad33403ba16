"""What all policies share."""

from math import inf
from typing import Self

from components.features.action_values import reading_weights
from streams import Neighbours, Random, Stage, Table, part, reads, writes

FEW_ACTIONS = 16
"""Among so few, counting is quicker than searching, as it has no turn to guess."""


class Policy(Stage):
    """The base of stages that choose `next_action` for `next_state`.

    A subclass supplies `step`, which is also called before each episode's first step. If the
    learner has features, `values[next_state]` is still the value of each action.
    """

    next_state: int = reads()
    next_action: int = writes()
    random: Random = part()

    def among(self, neighbours: Neighbours) -> Self:
        return reading_weights(self, neighbours)

    def reset(self) -> None:
        self.step()


def any_best(scores: Table, random: Random, explore: bool) -> int:
    """One of the actions with the highest score, or to `explore`, one of all; equally likely."""
    if len(scores) <= FEW_ACTIONS:
        best = scores.max()
        return _any_at_least(-inf if explore else best, scores, random)
    if explore:
        return random.integer(len(scores))
    best, chosen, ties = scores[0], 0, 1
    for action in range(1, len(scores)):
        if scores[action] > best:
            best, chosen, ties = scores[action], action, 1
        elif scores[action] == best:
            ties += 1
    return _any_at_least(best, scores, random) if ties > 1 else chosen


def _any_at_least(floor: float, scores: Table, random: Random) -> int:
    eligible = 0
    for action in range(len(scores)):
        eligible += scores[action] >= floor
    rank = random.integer(eligible)
    chosen, passed = 0, 0
    for action in range(len(scores) - 1):
        passed += scores[action] >= floor
        chosen += passed <= rank
    return chosen
