"""A task from a study of human exploration, in which a purely random region distracts people."""

from streams import Random, Stage, memory, part, reads, size, writes

FORK, FIRST_STOCHASTIC, STOCHASTIC_STATES, GOAL = 3, 8, 50, 58
DRAWN = -1
"""In `MOVES`, this stands for a random stochastic state other than the current one."""
MOVES = (
    (6, 1, 0),
    (2, 1, 7),
    (6, 2, 3),
    (DRAWN, 4, 6),
    (4, 7, 5),
    (7, 5, GOAL),
    (0, 6, 7),
    (7, 0, 6),
    (DRAWN, DRAWN, FORK),
)
"""Where each action leads from states 0 to 7, and in the last row from any stochastic state."""
OUTCOMES = (
    3 * (GOAL + 1) + (STOCHASTIC_STATES - 1) + 2 * STOCHASTIC_STATES * (STOCHASTIC_STATES - 2)
)
"""The different transitions: one for each pair, and more for the door and the random moves."""


class OptimismTask(Stage):
    """A path of six states to a goal, with two traps, and a side door to 50 stochastic states.

    Modirshanechi et al., 2025, whose states and actions are numbered from 1. Here states 0 to 5 are
    the path, 6 and 7 the traps, 8 to 57 the stochastic part, and 58 the goal, which pays 1.
    An episode begins in state 0 or 1. On the path, one action advances, one stays and one leads to
    a trap. In state 3 the door takes the place of staying, and it is whichever action the agent
    first takes there. In the stochastic part, two actions lead to a random state of that part, and
    the third leads back to state 3.
    """

    states: int = size(GOAL + 1)
    actions: int = size(3)
    outcomes: int = size(OUTCOMES)
    state: int = reads()
    action: int = reads()
    reward: float = writes()
    next_state: int = writes()
    terminated: bool = writes()
    door: int = memory(initial=-1)
    """The action that leads from state 3 into the stochastic part, or -1 until one is taken."""
    random: Random = part()

    def reset(self) -> None:
        self.next_state = self.random.integer(2)

    def step(self) -> None:
        if not 0 <= self.action < 3:
            raise IndexError("There is no such action.")
        action = self.swapped_action() if self.state == FORK else self.action
        target = MOVES[min(self.state, FIRST_STOCHASTIC)][action]
        self.next_state = self.other_stochastic_state() if target == DRAWN else target
        self.terminated = self.next_state == GOAL
        self.reward = 1.0 if self.terminated else 0.0

    def swapped_action(self) -> int:
        """The action to look up in `MOVES`. The first one tried in state 3 swaps with action 0."""
        if self.door < 0:
            self.door = self.action
        if self.action == self.door:
            return 0
        return self.door if self.action == 0 else self.action

    def other_stochastic_state(self) -> int:
        if self.state < FIRST_STOCHASTIC:
            return FIRST_STOCHASTIC + self.random.integer(STOCHASTIC_STATES)
        drawn = FIRST_STOCHASTIC + self.random.integer(STOCHASTIC_STATES - 1)
        return drawn + (drawn >= self.state)
