"""How long a sparse reward took to find."""

from streams import Stage, reads, writes


class FirstReward(Stage):
    """`first_reward` counts the steps up to the first positive reward; until `found`, all steps."""

    reward: float = reads()
    first_reward: int = writes()
    found: bool = writes()

    def step(self) -> None:
        self.first_reward += not self.found
        self.found |= self.reward > 0
