"""Policies that give each action a score from its own record, and take the highest."""

from math import inf

from components.policies.policy import Policy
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

    def step(self) -> None:
        values, tries = self.values[self.next_state], self.tries[self.next_state]
        for action in range(len(values)):
            self.scores[action] = self.score(values[action], tries[action])
        self.next_action = any_best(self.scores, self.random)
