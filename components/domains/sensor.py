"""Something to predict in a world that pays little or nothing."""

from streams import Random, Stage, Table, memory, part, reads, writes


class Sensor(Stage):
    """Something to predict in a world that pays little or nothing.

        sensation = look(s'), where each look ~ U(-1, 1), once a run

    Put it after the domain, and give a predictor `reward="sensation"`.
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
