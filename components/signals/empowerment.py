"""Empowerment."""

from typing import Any

from components.models.channel import Channel
from components.models.counts import Counts
from streams import Stage, Table, memory, parameter, part, reads, writes


class Empowerment(Stage):
    """The bits of control that the next actions give, in a `CountModel`'s world.

        curiosity = max I(A₁ … Aₙ; Sₙ | s'), over distributions of sequences of n actions

    Klyubin, Polani and Nehaniv, 2005. n is the `horizon`, 2 unless given, and the result is at most
    `tolerance` bits too low. A state's is worked out again once its visits have grown by the
    fraction `refresh`; 0 is at every visit.
    """

    refresh: float = parameter(0.25, low=0, high=1)
    tolerance: float = parameter(0.01, low=1e-9)
    next_state: int = reads()
    state_count: float = reads()
    counts: Counts = reads()
    curiosity: float = writes()
    channel: Channel = part()
    bits: Table = memory("states")
    visits_since: Table[int] = memory("states")

    def __init__(self, *, horizon: int = 2, **settings: Any) -> None:
        super().__init__(channel=Channel(horizon=horizon), **settings)

    def step(self) -> None:
        state = self.next_state
        self.visits_since[state] += 1
        if self.visits_since[state] > self.refresh * self.state_count:
            self.channel.connect(self.counts, state)
            self.bits[state], self.visits_since[state] = self.channel.capacity(self.tolerance), 0
        self.curiosity = self.bits[state]
