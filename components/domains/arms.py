"""Sources of reward for a `Bandit`."""

from collections.abc import Callable
from math import sin

from streams import Part, Random, memory, option, parameter, part


class Arm(Part):
    """One action's reward. `pay` is called at every step, whether or not the arm is `pulled`."""

    def pay(self, pulled: bool) -> float:
        raise NotImplementedError


class Noise(Arm):
    """Uniform noise between `low` and `high`."""

    low: float = parameter(-1.0)
    high: float = parameter(1.0)
    random: Random = part()

    def pay(self, pulled: bool) -> float:
        return self.low + (self.high - self.low) * self.random.uniform()


class Sine(Arm):
    """sin(frequency × n), where n counts steps from 1, or with `advance="when_taken"`, pulls."""

    frequency: float = parameter(0.001)
    advance: str = option("always", choices=("always", "when_taken"))
    pulls: float = memory()

    def pay(self, pulled: bool) -> float:
        if self.advance == "always":
            return sin(self.frequency * (self.t + 1))
        self.pulls += pulled
        return sin(self.frequency * self.pulls)


class Constant(Arm):
    """Always `value`."""

    value: float = parameter(0.0)

    def pay(self, pulled: bool) -> float:
        return self.value


class RandomWalk(Arm):
    """Starts at 0, moves by N(0, sigma²) at every step, and stays within ±`bound`."""

    sigma: float = parameter(0.1, low=0)
    bound: float = parameter(50.0, low=0)
    level: float = memory()
    random: Random = part()

    def pay(self, pulled: bool) -> float:
        moved = self.level + self.sigma * self.random.normal()
        self.level = max(-self.bound, min(self.bound, moved))
        return self.level


class Function(Arm):
    """`function(t)`, for any function that a stage could call."""

    function: Callable[[int], float] = option()

    def pay(self, pulled: bool) -> float:
        return self.function(self.t)
