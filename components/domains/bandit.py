"""A bandit whose arms the user lists."""

from collections.abc import Callable, Sequence
from typing import Any

from components.domains.arms import Arm, Constant, Function, Noise, Sine
from streams import GraphError, Part, Stage, option, part, reads, size, writes

MAX_ARMS = 256
FEW_ARMS = 16
RESTING = (Constant, Function, Noise, Sine)
"""Arms that do not change between pulls. In a large bandit, only the pulled one is computed."""


class Arms(Part):
    """Several arms as a binary tree of parts, since compiled code cannot hold a mixed list."""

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
    resting: bool = option()
    left: Arms = part()
    right: Arms = part()

    def pay(self, action: int) -> float:
        is_left = action < self.split
        left = self.left.pay(action) if is_left or not self.resting else 0.0
        right = self.right.pay(action - self.split) if not is_left or not self.resting else 0.0
        return left if is_left else right

    def __repr__(self) -> str:
        return f"{self.left!r}, {self.right!r}"


class Bandit(Stage):
    """A bandit with the arms that you list: `Bandit(Noise(), Constant(value=1), my_function)`.

    It has one state, and an action for each arm. An arm is an `Arm`, or a function of the step t
    that returns the reward. There can be up to 256 arms.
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
        tree = _tree([*map(_arm, arms)], many=len(arms) > FEW_ARMS)
        super().__init__(arms=tree, actions=len(arms), **settings)

    def step(self) -> None:
        self.reward = self.arms.pay(self.action)
        self.next_state = 0
        if not 0 <= self.action < self.actions:
            raise IndexError("There is no such arm.")


def _arm(given: Any) -> Arm:
    if isinstance(given, type) or not (isinstance(given, Arm) or callable(given)):
        raise GraphError(f"An arm is an Arm, such as Noise(), or a function of t; not {given!r}.")
    return given if isinstance(given, Arm) else Function(function=given)


def _tree(arms: Sequence[Arm], many: bool) -> Arms:
    if not (half := len(arms) // 2):
        return Leaf(arm=arms[0])
    resting = many and all(type(arm) in RESTING for arm in arms)
    left, right = _tree(arms[:half], many), _tree(arms[half:], many)
    return Fork(split=half, resting=resting, left=left, right=right)
