"""A bandit whose arms the user lists."""

from collections.abc import Callable, Sequence
from typing import Any

from components.domains.arms import Arm, Function
from streams import GraphError, Part, Stage, option, part, reads, size, writes

MAX_ARMS = 256


class Arms(Part):
    """Arms of unlike kinds, as a tree of parts."""

    def pay(self, action: int) -> float:
        raise NotImplementedError


class Leaf(Arms):
    arm: Arm = part()

    def pay(self, action: int) -> float:
        return self.arm.pay(action == 0)

    def __repr__(self) -> str:
        return repr(self.arm)


class Fork(Arms):
    split: int = option()
    left: Arms = part()
    right: Arms = part()

    def pay(self, action: int) -> float:
        left, right = self.left.pay(action), self.right.pay(action - self.split)
        return left if action < self.split else right

    def __repr__(self) -> str:
        return f"{self.left!r}, {self.right!r}"


class Bandit(Stage):
    """One state, and an action for each arm: `Bandit(Noise(), Constant(value=1), my_function)`.

    An arm is an `Arm`, or a function of the step t. There can be up to 256.
    """

    states: int = size(1)
    actions: int = size()
    action: int = reads()
    reward: float = writes()
    next_state: int = writes()
    arms: Arms = part()

    def __init__(self, *arms: Arm | Callable[[int], float], **settings: Any) -> None:
        if not 0 < len(arms) <= MAX_ARMS:
            raise GraphError(f"A Bandit takes 1 to {MAX_ARMS} arms, not {len(arms)}.")
        super().__init__(arms=_tree(arms), actions=len(arms), **settings)

    def step(self) -> None:
        self.reward = self.arms.pay(self.action)
        self.next_state = 0
        if not 0 <= self.action < self.actions:
            raise IndexError("There is no such arm.")


def _tree(arms: Sequence[Any]) -> Arms:
    if half := len(arms) // 2:
        return Fork(split=half, left=_tree(arms[:half]), right=_tree(arms[half:]))
    (arm,) = arms
    if isinstance(arm, type) or not (isinstance(arm, Arm) or callable(arm)):
        raise GraphError(f"An arm is an Arm, such as Noise(), or a function of t; not {arm!r}.")
    return Leaf(arm=arm if isinstance(arm, Arm) else Function(function=arm))
