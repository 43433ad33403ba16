"""The novelty of all states at once."""

import numpy as np

from streams import Stage, Table, memory, reads, writes


class StateNovelty(Stage):
    """The present novelty of every state, which a `StatePlanner` can plan on.

        N(s) = -ln((1 + C(s)) / (K + ΣC)), for K states;  curiosity = N(s')

    Xu et al., 2021. C counts the visits so far, with this one and each episode's first state.
    `state_novelty` is N. A state grows more novel while the agent is elsewhere, so a step takes
    time in proportion to K. For N(s') alone, `Novelty` is quicker.
    """

    next_state: int = reads()
    curiosity: float = writes()
    state_novelty: Table = writes("states")
    visits: Table = memory("states")

    def reset(self) -> None:
        self.step()

    def step(self) -> None:
        self.visits[self.next_state] += 1
        self.state_novelty = -np.log((1 + self.visits) / (len(self.visits) + self.visits.sum()))
        self.curiosity = self.state_novelty[self.next_state]
