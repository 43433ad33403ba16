"""Model-based control that knows the rewards, and learns only where actions lead."""

from typing import Any

import numpy as np

from components.domains.tabular import TabularMDP
from components.dynamic_programming import table_of
from components.learners.planner import Planner
from streams import Table, data, parameter


class InformedPlanner(Planner):
    """A `Planner` that is told the rewards of a `domain`, and learns only where actions lead.

        R̂(s, a) = Σ P̂(s' | s, a) R(s, a, s')

    Kolter and Ng, 2009. P̂ includes the `prior`, and what cannot happen pays 0.
    """

    prior: float = parameter(1.0, above=0)
    prior_reward: Table = data("states", "actions")
    """R̂ before the first try, when all successors are equally likely."""

    def __init__(self, domain: TabularMDP, **settings: Any) -> None:
        table = table_of(domain)
        _, transition = np.unique(table.pair * table.states + table.next_state, return_inverse=True)
        chance = np.bincount(transition, table.probability)[transition]
        prior_reward = table.expectation(table.reward / chance) / table.states
        super().__init__(prior_reward=prior_reward, **settings)

    def start(self) -> None:
        Planner.start(self)
        for state in range(len(self.values)):
            for action in range(self.values.shape[1]):
                self.mean_reward[state, action] = self.prior_reward[state, action]
                self.values[state, action] += self.prior_reward[state, action]
            self.review(state)

    def reward_samples(self, tries: float) -> float:
        return tries + self.prior * len(self.values)
