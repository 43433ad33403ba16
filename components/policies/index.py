"""Policies that give each action a score from its own record, and take the highest."""

from inspect import getmembers, isfunction
from math import inf

from components.policies.policy import Policy
from components.policies.probabilities import share_among_best
from streams import Table, any_best, memory, reads


class IndexPolicy(Policy):
    """The base of policies that score each action by its own record.

        a' = argmax score(Q(s', a), n(s', a))

    A subclass supplies `score`. `values` are the mean rewards Q, and `tries` their counts n.
    """

    values: Table = reads("states", "actions")
    tries: Table[int] = reads("states", "actions")
    scores: Table = memory("actions", initial=inf)

    def score(self, mean: float, tries: int) -> float:
        raise NotImplementedError

    def score_all(self) -> None:
        values, tries = self.values[self.next_state], self.tries[self.next_state]
        for action in range(len(values)):
            self.scores[action] = self.score(values[action], tries[action])

    def step(self) -> None:
        self.score_all()
        self.next_action = any_best(self.scores, self.random)

    def tabulate(self, probabilities: Table, logs: Table) -> None:
        self.score_all()
        share_among_best(self.scores, 0.0, probabilities, logs)

    def lacks_probabilities(self) -> str | None:
        methods = getmembers(type(self), isfunction)
        draws = any("random" in f.__code__.co_names for name, f in methods if name != "step")
        if draws and type(self).tabulate is IndexPolicy.tabulate:
            return "it draws its scores, and the chance that one is the highest has no closed form"
        return super().lacks_probabilities()
