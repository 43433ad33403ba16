"""The learner of bandit problems."""

from streams import Stage, Table, parameter, reads, writes


class SampleAverage(Stage):
    """Each action's mean reward so far.

        n ← n + 1;  Q ← Q + (r - Q) / n

    Sutton and Barto, 2018, section 2.4. `tries` is n. Put it before the policy, which then chooses
    with the latest reward counted. `optimism` is the value of an action until its first try.
    """

    optimism: float = parameter(0.0)
    state: int = reads()
    action: int = reads()
    reward: float = reads()
    values: Table = writes("states", "actions")
    tries: Table[int] = writes("states", "actions")

    def start(self) -> None:
        if self.optimism:  # zeros that are never written cost no memory
            self.values.fill(self.optimism)

    def step(self) -> None:
        tries = self.tries[self.state, self.action] + 1
        value = self.values[self.state, self.action] if tries > 1 else 0.0
        self.tries[self.state, self.action] = tries
        self.values[self.state, self.action] = value + (self.reward - value) / tries
