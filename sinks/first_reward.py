"""How long a sparse reward took to find."""

from streams import Stage, reads, writes


class FirstReward(Stage):
    """The number of steps up to the first positive reward.

        first_reward = 1 + min {t : reward(t) > 0}

    Until one is `found`, it is all the steps so far.
    """

    reward: float = reads()
    first_reward: int = writes()
    found: bool = writes()

    def step(self) -> None:
        self.first_reward += not self.found
        self.found |= self.reward > 0
