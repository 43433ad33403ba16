"""Something to predict in a world that pays little or nothing."""

from streams import Random, Stage, Table, memory, part, reads, writes


class Sensor(Stage):
    """Gives each state a fixed random number, for a predictor to learn where rewards are rare.

        sensation = look(s'), where each state's look is drawn from U(-1, 1) when the run starts

    Put this stage after the domain, and give a predictor `reward="sensation"`.
    """

    next_state: int = reads()
    sensation: float = writes()
    looks: Table = memory("states")
    random: Random = part()

    def start(self) -> None:
        for state in range(len(self.looks)):
            self.looks[state] = 2 * self.random.uniform() - 1

    def step(self) -> None:
        self.sensation = self.looks[self.next_state]
