"""How well an agent predicts a bandit's arms, including the arms that it seldom pulls."""

from math import sqrt

from streams import Stage, Table, reads, writes


class TrackingError(Stage):
    """The error of a bandit's predictions for all its arms, summed over the steps so far.

    tracking_error = Σ √(mean over arms a of (predictions(a) − means(a))²)
    """

    predictions: Table = reads("states", "actions")
    means: Table = reads("actions")
    tracking_error: float = writes()

    def step(self) -> None:
        squares = 0.0
        for arm in range(len(self.means)):
            squares += (self.predictions[0, arm] - self.means[arm]) ** 2
        self.tracking_error += sqrt(squares / len(self.means))
