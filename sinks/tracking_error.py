"""How good a bandit's predictions are, those of the arms that it neglects included."""

from math import sqrt

from streams import Stage, Table, reads, writes


class TrackingError(Stage):
    """`tracking_error` sums over steps the RMS, over arms, of `predictions` less `means`."""

    predictions: Table = reads("states", "actions")
    means: Table = reads("actions")
    tracking_error: float = writes()

    def step(self) -> None:
        squares = 0.0
        for arm in range(len(self.means)):
            squares += (self.predictions[0, arm] - self.means[arm]) ** 2
        self.tracking_error += sqrt(squares / len(self.means))
