"""The return."""

from streams import Stage, reads, writes


class Return(Stage):
    """The undiscounted sum of the rewards so far, over all episodes.

        return = Σ reward

    Ady and Pilarski, Eq. 1.
    """

    reward: float = reads()
    total: float = writes(field="return")

    def step(self) -> None:
        self.total += self.reward
