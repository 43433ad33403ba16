"""Learning from choices alone."""

from streams import Stage, Table, parameter, reads, writes


class Habit(Stage):
    """A moving average of the choices made in each state, whatever came of them.

        H(s, ·) ← (1 - α) H(s, ·);  H(s, a) ← H(s, a) + α

    Miller, Shenhav and Ludvig, 2019. It is also called a choice kernel. At α = 1 it marks the last
    choice, which models perseveration. Add `habit` to a learner's values with `ValueSum`.
    """

    alpha: float = parameter(0.1, low=0, high=1)
    state: int = reads()
    action: int = reads()
    habit: Table = writes("states", "actions")

    def step(self) -> None:
        self.habit[self.state] *= 1 - self.alpha
        self.habit[self.state, self.action] += self.alpha
