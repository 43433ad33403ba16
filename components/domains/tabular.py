"""Any finite Markov decision process."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from components.domains.outcomes import Outcomes
from streams import GraphError, Random, Stage, Table, data, option, part, reads, size, writes


class TabularMDP(Stage):
    """Draws `next_state` from P(· | state, action), in time logarithmic in the row's outcomes.

    Give it `transitions[s, a, s']` and `rewards[s, a]` or `rewards[s, a, s']`, with a `start`
    state or distribution and a list of `terminal` states; or for a large world, its `Outcomes`.
    """

    states: int = size()
    actions: int = size()
    outcomes: int = size()
    """No run can see more different transitions than this, which sizes a count model."""
    edges: int = option()
    origins: int = option()
    first: Table[int] = data("edges")
    """Pair p has the outcomes from first[p] up to first[p + 1]."""
    cumulative: Table = data("outcomes")
    successor: Table[int] = data("outcomes")
    payoff: Table = data("outcomes")
    ending: Table[bool] = data("outcomes")
    origin: Table[int] = data("origins")
    origin_cumulative: Table = data("origins")

    state: int = reads()
    action: int = reads()
    reward: float = writes()
    next_state: int = writes()
    terminated: bool = writes()
    random: Random = part()

    def __init__(
        self,
        transitions: ArrayLike | Outcomes,
        rewards: ArrayLike | None = None,
        *,
        start: ArrayLike | None = None,
        terminal: ArrayLike | None = None,
        **settings: Any,
    ) -> None:
        given = {"rewards": rewards, "start": start, "terminal": terminal}
        extras: Any = {name: value for name, value in given.items() if value is not None}
        if not isinstance(transitions, Outcomes):
            if rewards is None:
                raise GraphError("A TabularMDP needs rewards as well as transitions.")
            transitions = Outcomes.from_arrays(transitions, **extras)
        elif extras:
            raise GraphError(f"Give {' and '.join(extras)} to Outcomes, not beside them.")
        self.table = table = transitions
        first = np.searchsorted(table.pair, np.arange(table.states * table.actions + 1))
        running = np.concatenate([[0], table.probability.cumsum()])
        origin = np.flatnonzero(table.start)
        super().__init__(
            states=table.states,
            actions=table.actions,
            outcomes=len(table.pair),
            edges=len(first),
            origins=len(origin),
            first=first,
            cumulative=running[1:] - running[first[table.pair]],
            successor=table.next_state,
            payoff=table.reward,
            ending=table.terminated,
            origin=origin,
            origin_cumulative=table.start[origin].cumsum(),
            **settings,
        )

    @cached_property
    def reachable(self) -> np.ndarray:
        """The states that some policy can visit."""
        return self.table.reachable()

    def reset(self) -> None:
        self.next_state = self.origin[self.draw(self.origin_cumulative, 0, self.origins)]

    def step(self) -> None:
        outcome = pair = self.state * self.actions + self.action
        if self.outcomes > self.states * self.actions:  # else nothing is left to chance
            outcome = self.draw(self.cumulative, self.first[pair], self.first[pair + 1])
        self.next_state = self.successor[outcome]
        self.reward = self.payoff[outcome]
        self.terminated = self.ending[outcome]
        if not 0 <= self.action < self.actions:
            raise IndexError("There is no such action.")

    def draw(self, cumulative: Table, first: int, stop: int) -> int:
        """Bisects for the first entry whose cumulative probability passes a uniform number."""
        number, count = self.random.uniform(), stop - first
        while count > 1:
            half = count >> 1
            first += half * (cumulative[first + half - 1] <= number)
            count -= half
        return first
