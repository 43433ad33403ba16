"""Makes a policy tell how likely its choices are, in a graph that has a use for that.

The policy fills in its table where it would choose, and looks the `action` up a step later. So
the numbers are the same whether it has drawn that action itself, or a recording has given it.
"""

from collections.abc import Callable
from functools import cache
from math import inf
from typing import Any

import numpy as np

from streams import (
    Declared,
    GraphError,
    Neighbours,
    Random,
    Role,
    Table,
    Tap,
    declarations,
    memory,
    reads,
    writes,
)

FIELDS = {"probability", "log_probability", "probabilities"}
Hook = Callable[[Any], None]


def with_probabilities(policy: Any, neighbours: Neighbours, draws: bool) -> Any:
    """The policy for this graph. One that `draws` has no `step`, and chooses from its table."""
    chosen = policy.next_action
    unwritten = {n for n in FIELDS if not (neighbours.has(n) or neighbours.has(f"next_{n}"))}
    is_recorded = neighbours.is_recorded(chosen)
    is_asked = chosen == "next_action" and bool(unwritten & _asked(neighbours))
    if not (is_recorded or is_asked or draws):
        return policy
    if reason := policy.lacks_probabilities():
        use = "score recorded choices" if is_recorded else "give its choice probabilities"
        raise GraphError(f"{policy.name} cannot {use}, as {reason}.")
    members = _outputs(unwritten if is_recorded or is_asked else set()) | {
        "taken": (int, reads(field=chosen.removeprefix("next_"))),
        "log_chances": (Table, memory("actions", initial=-inf)),
    }
    if is_recorded:
        return policy.redeclared(**members, **_recorded(policy))
    return policy.redeclared(**members, step=_telling(_draw if draws else type(policy).step))


def share_among_best(scores: Table, epsilon: float, probabilities: Table, logs: Table) -> None:
    """All actions share the probability `epsilon`, and those with the highest score the rest."""
    best, ties = scores.max(), 0
    for action in range(len(scores)):
        ties += scores[action] == best
    for action in range(len(scores)):
        greedy = (1 - epsilon) / ties if scores[action] == best else 0.0
        probabilities[action] = epsilon / len(scores) + greedy
        logs[action] = np.log(probabilities[action])


def any_by_weight(weights: Table, random: Random) -> int:
    """An index, each with a probability in proportion to its weight."""
    drawn = weights.sum() * random.uniform()
    chosen, passed = 0, 0.0
    for index in range(len(weights) - 1):
        passed += weights[index]
        chosen += passed <= drawn
    return chosen


def _read_by(operator: Any) -> set[str]:
    if isinstance(operator, Tap):
        return FIELDS.intersection(operator.fields or ())
    declared = declarations(operator) if isinstance(operator, Declared) else {}
    return FIELDS & {getattr(operator, n) for n, f in declared.items() if f.role is Role.READS}


def _asked(neighbours: Neighbours) -> set[str]:
    """The fields that the graph still reads once each reader has suited itself to it."""
    asked = set()
    for at, each in enumerate(neighbours.operators):
        if _read_by(each):
            is_other_stage = isinstance(each, Declared) and at != neighbours.position
            reader = neighbours.suited_at(at) if is_other_stage else each
            asked |= _read_by(reader)
    return asked


def _outputs(public: set[str]) -> dict[str, Any]:
    def output(field: str, *dimensions: str, initial: float = 0.0) -> Any:
        if field in public:
            return writes(*dimensions, field=field, initial=initial)
        return memory(*dimensions, initial=initial)

    return {
        "chances": (Table, output("probabilities", "actions")),
        "chance": (float, output("probability")),
        "log_chance": (float, output("log_probability", initial=-inf)),
    }


def _recorded(policy: Any) -> dict[str, Any]:
    return {
        "next_action": (int, memory()),
        "present_state": (int, reads(field=policy.next_state.removeprefix("next_"))),
        "coming_state": (int, reads(field=policy.next_state)),
        "expected_state": (int, memory()),
        "follow": _follow,
        "step": _telling(_follow),
        "reset": _forgetting(type(policy).reset),
    }


@cache
def _telling(choose: Hook) -> Hook:
    def step(self: Any) -> None:
        self.chance, self.log_chance = self.chances[self.taken], self.log_chances[self.taken]
        self.tabulate(self.chances, self.log_chances)
        choose(self)

    return step


@cache
def _forgetting(begin: Hook) -> Hook:
    def reset(self: Any) -> None:
        self.expected_state = self.present_state
        begin(self)

    return reset


def _draw(self: Any) -> None:
    self.next_action = any_by_weight(self.chances, self.random)


def _follow(self: Any) -> None:
    if self.present_state != self.expected_state:
        raise ValueError("This row's state is not the last row's next_state. End an episode there.")
    self.expected_state = self.coming_state
