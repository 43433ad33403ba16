"""What all policies share."""

from typing import Any, Self

import numpy as np

from components.features.action_values import reading_weights
from components.policies.probabilities import with_probabilities
from streams import Neighbours, Random, Stage, Table, part, reads, writes


class Policy(Stage):
    """The base of stages that choose `next_action` for `next_state`.

    A subclass supplies `step`, which is also called before each episode's first step. If the
    learner has features, `values[next_state]` is still the value of each action.

    A subclass may supply `probability(action)` too, or instead of `step`. If a stage or a log then
    asks for them, the policy also writes the `probability` and `log_probability` with which it
    chose `action`, and the table of `probabilities` for `next_state`. After a recording, whose
    actions are given, it writes these and does not call `step`.
    """

    follows_recordings = True
    next_state: int = reads()
    next_action: int = writes()
    random: Random = part()

    def among(self, neighbours: Neighbours) -> Self:
        policy, draws = self, overrides(self, "probability", ("step", "tabulate"))
        if overrides(self, "probability", ("tabulate",)) and not Policy.lacks_probabilities(self):
            policy = self.redeclared(tabulate=Policy.tabulate, lacks_probabilities=_no_reason)
        return reading_weights(with_probabilities(policy, neighbours, draws), neighbours)

    def reset(self) -> None:
        self.step()

    def probability(self, action: int) -> float:
        """The probability of choosing the action in `next_state`."""
        raise NotImplementedError

    def tabulate(self, probabilities: Table, logs: Table) -> None:
        """Fills in every action's probability, and its logarithm."""
        for action in range(len(probabilities)):
            probabilities[action] = self.probability(action)
            logs[action] = np.log(probabilities[action])
        if abs(probabilities.sum() - 1) > 1e-6:
            raise ValueError("The probabilities of the actions must add up to 1.")

    def lacks_probabilities(self) -> str | None:
        """The reason, if the policy cannot tell how likely its choices are."""
        if overrides(self, "step", ("probability", "tabulate")):
            return "it has its own `step`, but no method probability(action) to go with that"
        return None


def _no_reason(policy: Policy) -> None:
    return None


def overrides(policy: Any, method: str, partners: tuple[str, ...]) -> bool:
    """Whether a subclass has replaced the method, but none of those that must agree with it."""
    for owner in type(policy).__mro__:
        methods = {name for name, member in vars(owner).items() if callable(member)}
        if methods.intersection(partners):
            return False
        if method in methods:
            return True
    return False
