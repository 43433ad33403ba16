"""Policies that give each action a score from its own record, and take the highest."""

from math import inf

from components.policies.policy import Policy, any_at_least
from streams import Table, memory, reads


class IndexPolicy(Policy):
    """A subclass supplies `score`. `values` are mean rewards, and `tries` count the samples."""

    values: Table = reads("states", "actions")
    tries: Table[int] = reads("states", "actions")
    scores: Table = memory("actions", initial=inf)

    def score(self, mean: float, tries: int) -> float:
        raise NotImplementedError

    def step(self) -> None:
        values, tries = self.values[self.next_state], self.tries[self.next_state]
        for action in range(len(values)):
            self.scores[action] = self.score(values[action], tries[action])
        self.next_action = any_at_least(self.scores.max(), self.scores, self.random)
