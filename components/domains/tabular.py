"""Any finite Markov decision process."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from components.domains.lottery import Lottery
from components.domains.outcomes import Outcomes
from streams import GraphError, Random, Stage, Table, data, option, part, reads, size, writes


class TabularMDP(Stage):
    """Any finite Markov decision process.

        s' ~ P(· | s, a), and r = R(s, a, s')

    Give the probabilities `transitions[s, a, s']`, and either `rewards[s, a]` or
    `rewards[s, a, s']`. `start` is the first state, or a probability for each state. `terminal`
    lists the states that end an episode.

    For a large world, give its `Outcomes` instead, or give matrices, which may be sparse: a list
    with one matrix for each action, or a single matrix with a row for each state-action pair.
    """

    states: int = size()
    actions: int = size()
    outcomes: int = size()
    """The number of possible transitions. A `CountModel` uses it to size its tables."""
    successor: Table[int] = data("outcomes")
    payoff: Table = data("outcomes")
    ending: Table[bool] = data("outcomes")
    moves: Lottery = part()
    origins: int = option()
    origin: Table[int] = data("origins")
    starts: Lottery = part()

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
        lengths, origin = np.bincount(table.pair), np.flatnonzero(table.start)
        starts = Lottery(table.start[origin], np.array([len(origin)]))
        super().__init__(
            states=table.states,
            actions=table.actions,
            outcomes=len(table.pair),
            successor=table.next_state,
            payoff=table.reward,
            ending=table.terminated,
            # A deterministic world never draws a move, so any small table will do.
            moves=Lottery(table.probability, lengths) if lengths.max() > 1 else starts,
            origins=len(origin),
            origin=origin,
            starts=starts,
            **settings,
        )

    def __repr__(self) -> str:
        """The table is shown by its size, in place of the settings that were made from it."""
        size = f"<{self.states} states, {self.actions} actions>"
        return super().__repr__().replace(f"origins={self.origins}", size)

    @cached_property
    def reachable(self) -> np.ndarray:
        """The states that some policy can visit."""
        return self.table.reachable()

    def reset(self) -> None:
        self.next_state = self.origin[self.starts.draw(0, self.random.uniform())]

    def step(self) -> None:
        outcome = pair = self.state * self.actions + self.action
        if self.outcomes > self.states * self.actions:  # else nothing is left to chance
            outcome = self.moves.draw(pair, self.random.uniform())
        self.next_state = self.successor[outcome]
        self.reward = self.payoff[outcome]
        self.terminated = self.ending[outcome]
        if not 0 <= self.action < self.actions:
            raise IndexError("There is no such action.")
