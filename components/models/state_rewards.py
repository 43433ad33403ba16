"""A model of the rewards."""

from streams import Stage, Table, memory, reads, writes


class StateRewards(Stage):
    """The mean reward so far for arriving in each state, which a `StatePlanner` plans on.

        n(s') ← n(s') + 1;  R(s') ← R(s') + (r - R(s')) / n(s')

    Sutton and Barto, 2018, section 2.4. A state that has not been reached has R = 0.
    """

    reward: float = reads()
    next_state: int = reads()
    state_rewards: Table = writes("states")
    arrivals: Table[int] = memory("states")

    def step(self) -> None:
        s = self.next_state
        self.arrivals[s] += 1
        self.state_rewards[s] += (self.reward - self.state_rewards[s]) / self.arrivals[s]
