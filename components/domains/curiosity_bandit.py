"""The domain of Ady and Pilarski's Figure 1(a)."""

from typing import Any

from numpy.typing import ArrayLike

from components.domains.arms import Constant, Noise, Sine
from components.domains.bandit import Bandit


class CuriosityBandit(Bandit):
    """One state and three actions: 0 pays U(-1, 1), 1 pays sin(0.001 (t + 1)), and 2 pays 0.

    With `advance="when_taken"` the sine moves on only when its action is taken.
    """

    def __init__(
        self, *, frequency: ArrayLike = 0.001, advance: str = "always", **settings: Any
    ) -> None:
        self.sine = Sine(frequency=frequency, advance=advance)
        super().__init__(Noise(), self.sine, Constant(), **settings)
