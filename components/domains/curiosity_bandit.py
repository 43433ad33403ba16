"""The domain of Ady and Pilarski's Figure 1(a)."""

from typing import Any

from numpy.typing import ArrayLike

from components.domains.arms import Constant, Noise, Sine
from components.domains.bandit import Bandit


class CuriosityBandit(Bandit):
    """One state and three arms: noise, a slow wave and a constant.

        r(0) ~ U(-1, 1), r(1) = sin(frequency × (t + 1)), r(2) = 0

    Ady and Pilarski, Figure 1(a), where `frequency` is 0.001. With `advance="when_taken"` the sine
    moves on only when its action is taken.
    """

    def __init__(
        self, *, frequency: ArrayLike = 0.001, advance: str = "always", **settings: Any
    ) -> None:
        super().__init__(
            Noise(), Sine(frequency=frequency, advance=advance), Constant(), **settings
        )

    @property
    def sine(self) -> Sine:
        """The arm that pays the wave."""
        arms: Any = self.arms
        return arms.right.left.arm
