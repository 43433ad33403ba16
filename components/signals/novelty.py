"""State novelty."""

from math import log

from streams import Stage, option, reads, size, writes


class Novelty(Stage):
    """How rare the state just reached is, by the counts of a `CountModel`.

        curiosity = -ln((1 + C(s')) / (1 + K + ΣC)), for K states    with form="log"
        curiosity = 1 / (1 + C(s'))                                  with form="inverse"

    Modirshanechi, 2023.
    """

    form: str = option("log", choices=("log", "inverse"))
    states: int = size()
    state_count: float = reads()
    total_count: float = reads()
    curiosity: float = writes()

    def step(self) -> None:
        if self.form == "log":
            self.curiosity = log((1 + self.states + self.total_count) / (1 + self.state_count))
        else:
            self.curiosity = 1 / (1 + self.state_count)
