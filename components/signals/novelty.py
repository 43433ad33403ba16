"""State novelty."""

from math import log
from typing import Self

from components.features.counts import FeatureCounts
from streams import GraphError, Neighbours, Stage, option, reads, size, writes


class Novelty(Stage):
    """How rare the state just reached is, by the counts of a `CountModel`.

        curiosity = -ln((1 + C(s')) / (1 + K + ΣC)), for K states    with form="log"
        curiosity = 1 / (1 + C(s'))                                  with form="inverse"

    Modirshanechi, 2023. With a tile coder, C(s') is the mean count of the active tiles, and K is
    the number of tiles in a tiling.
    """

    form: str = option("log", choices=("log", "inverse"))
    states: int = size()
    state_count: float = reads()
    total_count: float = reads()
    curiosity: float = writes()

    def among(self, neighbours: Neighbours) -> Self:
        counter = neighbours.suited(str(self.state_count))
        if isinstance(counter, FeatureCounts):
            return self.redeclared(states=(int, option(counter.states)))
        if not neighbours.has(str(self.state_count)) and neighbours.has("next_features"):
            raise GraphError(f"{self.name} needs the features' counts. Put CountModel() before it.")
        return self

    def step(self) -> None:
        if self.form == "log":
            self.curiosity = log((1 + self.states + self.total_count) / (1 + self.state_count))
        else:
            self.curiosity = 1 / (1 + self.state_count)
