"""How long a run took to find a sparse reward."""

from streams import Stage, reads, writes


class FirstReward(Stage):
    """The number of steps up to the first positive reward.

        first_reward = 1 + min {t : reward(t) > 0}

    `found` says whether there has been a positive reward yet. While `found` is false,
    `first_reward` is the number of steps so far, and so underestimates the true time.
    """

    reward: float = reads()
    first_reward: int = writes()
    found: bool = writes()

    def step(self) -> None:
        self.first_reward += not self.found
        self.found |= self.reward > 0
