"""The running mean and variance of a series, by Welford's method. Give each one value a step."""

from math import sqrt

from streams import Part, memory


class RunningMean(Part):
    """The `mean` of the values so far."""

    mean: float = memory()

    def update_mean(self, value: float) -> float:
        """Add the value to the mean, and return its deviation from the previous mean."""
        deviation = value - self.mean
        self.mean += deviation * (1 / (self.t + 1))
        return deviation


class RunningVariance(RunningMean):
    """The `mean` and the sample `variance` of the values so far."""

    variance: float = memory()

    def update_variance(self, value: float) -> None:
        n = self.t + 1
        kept, weight = ((n - 2) / (n - 1), 1 / n) if n > 1 else (0.0, 0.0)
        self.variance = kept * self.variance + weight * self.update_mean(value) ** 2


class RunningScore(RunningMean):
    """Turns each value into its z-score among the values so far."""

    squares: float = memory()

    def z_score(self, value: float) -> float:
        deviation = self.update_mean(value)
        self.squares += deviation * (value - self.mean)
        variance = 1 / (self.t + 1) * self.squares
        return (value - self.mean) / sqrt(variance) if self.squares > 0 else 0.0
