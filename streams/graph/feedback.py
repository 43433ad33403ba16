"""How a loop closes: the field `x` takes the value that `next_x` had a step earlier."""

from functools import cache
from typing import Any

from streams.fields import reads, writes
from streams.graph.binding import Slot
from streams.stage import BatchStage, Declared, Stage

ENDINGS = ("terminated", "truncated")
"""When either field is true, the run's next step begins a new episode."""


def _copy(self: Any) -> None:
    self.now = self.upcoming


@cache
def _carrier(compiled: bool, kind: Any, shape: tuple[int, ...]) -> type[Declared]:
    body = {
        "__annotations__": {"now": kind, "upcoming": kind},
        "upcoming": reads(*shape, delayed=True),
        "now": writes(*shape),
        "step": _copy,
    }
    return type("Carry", (Stage if compiled else BatchStage,), body)


def carry(upcoming: Slot, compiled: bool) -> Declared:
    """A stage that begins each step by copying the field `next_x`, here `upcoming`, to `x`."""
    carrier = _carrier(compiled, upcoming.kind, upcoming.shape)
    return carrier(now=upcoming.key.removeprefix("next_"), upcoming=upcoming.key)
