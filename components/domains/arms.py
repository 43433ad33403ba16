"""Sources of reward for a `Bandit`."""

from collections.abc import Callable

from streams import Part, Random, library_sin, memory, option, parameter, part


class Arm(Part):
    """The base of a `Bandit`'s arms, each of which is one action's reward.

    A subclass defines `pay`, which returns the reward. `pay` is called at every step, so that an
    arm can change while it is not chosen. Its result is used only if the arm was `pulled`.
    """

    def pay(self, pulled: bool) -> float:
        raise NotImplementedError


class Noise(Arm):
    """An arm of uniform noise.

        r ~ U(low, high)

    Ady and Pilarski's random action.
    """

    low: float = parameter(-1.0)
    high: float = parameter(1.0)
    random: Random = part()

    def pay(self, pulled: bool) -> float:
        return self.low + (self.high - self.low) * self.random.uniform()


class Sine(Arm):
    """An arm that rises and falls.

        r = sin(frequency × n)

    Ady and Pilarski's periodic action. n is the number of the step, counted from 1. With
    `advance="when_taken"`, n is the number of times that the arm has been pulled.
    """

    frequency: float = parameter(0.001)
    advance: str = option("always", choices=("always", "when_taken"))
    pulls: float = memory()

    def pay(self, pulled: bool) -> float:
        if self.advance == "always":
            return library_sin(self.frequency * (self.t + 1))
        self.pulls += pulled
        return library_sin(self.frequency * self.pulls)


class Constant(Arm):
    """An arm that never changes.

        r = value

    Ady and Pilarski's constant action.
    """

    value: float = parameter(0.0)

    def pay(self, pulled: bool) -> float:
        return self.value


class RandomWalk(Arm):
    """An arm that drifts.

        r ← r + N(0, sigma²), kept within ±bound

    The reward starts at 0, and moves at every step, whether or not the arm is pulled.
    """

    sigma: float = parameter(0.1, low=0)
    bound: float = parameter(50.0, low=0)
    level: float = memory()
    random: Random = part()

    def pay(self, pulled: bool) -> float:
        moved = self.level + self.sigma * self.random.normal()
        self.level = max(-self.bound, min(self.bound, moved))
        return self.level


class Function(Arm):
    """An arm that pays `function(t)`. The function is compiled, as a stage's `step` is."""

    function: Callable[[int], float] = option()

    def pay(self, pulled: bool) -> float:
        return self.function(self.t)
