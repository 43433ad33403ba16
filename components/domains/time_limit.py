"""Ends episodes that go on too long."""

from streams import Stage, memory, parameter, writes


class TimeLimit(Stage):
    """Cuts episodes short. Put it right after the domain.

        truncated = the episode has lasted `steps` steps

    A truncated episode has not reached a terminal state, so learners still bootstrap from its last
    state.
    """

    steps: int = parameter(100, low=1)
    truncated: bool = writes()
    age: int = memory()

    def reset(self) -> None:
        self.age = 0

    def step(self) -> None:
        self.age += 1
        self.truncated = self.age >= self.steps
