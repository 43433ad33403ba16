"""The domain of Ady and Pilarski's Figure 1(a)."""

from math import sin

from streams import Random, Stage, memory, option, parameter, part, reads, size, writes


class CuriosityBandit(Stage):
    """One state and three actions: 0 pays U(-1, 1), 1 pays sin(c₁ n), and 2 pays nothing."""

    frequency: float = parameter(0.001)
    advance: str = option("always", choices=("always", "when_taken"))
    states: int = size(1)
    actions: int = size(3)
    action: int = reads()
    reward: float = writes()
    next_state: int = writes()
    pulls: float = memory()
    random: Random = part()

    def step(self) -> None:
        if self.advance == "always":
            wave = sin(self.frequency * (self.t + 1))
        else:
            self.pulls += self.action == 1
            wave = sin(self.frequency * self.pulls)
        noise = 2 * self.random.uniform() - 1
        self.reward = noise if self.action == 0 else wave if self.action == 1 else 0.0
        self.next_state = 0
