"""Stages that use what they have learned, and learn no more."""

from copy import copy
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

from streams.errors import GraphError
from streams.fields import Role, memory
from streams.graph.binding import Binding, Slot, bind
from streams.numerics.randomness import Random
from streams.stage import Declared, Stage

S = TypeVar("S", bound=Declared)


def frozen(stage: S, *, idle: bool = False) -> S:
    """A copy of the stage whose tables and memory keep the values with which its loop begins.

    The numbers that the stage writes, such as `td_error`, are still worked out at every step,
    unless the stage is `idle`. A stage with a method `without_learning` is frozen by that method.
    """
    if hasattr(stage, "without_learning") and not idle:
        return stage.without_learning()
    if not isinstance(stage, Declared if idle else Stage):
        raise GraphError(
            f"{getattr(stage, 'name', stage)!s:.60} cannot be frozen. Give frozen one compiled "
            "stage, or a batch stage with a method without_learning."
        )
    other: Any = copy(stage)
    other._idles = idle
    return other


class Hold(Stage):
    """Follows a frozen stage, and puts back the `kept` values of one of its fields."""

    needs_every_step = False
    cells: Any
    kept: Any

    def reset(self) -> None:
        self.step()


def with_holds(node: Any) -> list[Any]:
    """The nodes that stand for this one: itself, unless it is a frozen stage."""
    if not isinstance(node, Binding) or "_idles" not in vars(node.part):
        return [node]
    owned = [slot for slot in node.slots() if slot.writable]
    numbers = [slot for slot in owned if slot.role is Role.WRITES and not slot.shape]
    if vars(node.part)["_idles"] or not numbers:  # with no numbers to write, a step only learns
        kind: Any = type(node.part)
        idle: Any = object.__new__(_idle(kind))
        vars(idle).update(vars(node.part))
        return [replace(node, part=idle)]
    parts = (each for each in node.walk() if isinstance(each, Binding))
    drawn = [slot for each in parts if isinstance(each.part, Random) for slot in each.slots()]
    return [node, *(_hold(slot) for slot in owned if slot not in (*numbers, *drawn))]


def _hold(slot: Slot) -> Binding:
    hold = bind(f"Hold[{slot.key}]", _holder(slot.kind, slot.shape)(), {})
    hold.members["cells"] = replace(slot, role=Role.WRITES)
    hold.members["kept"] = replace(slot, key=f"{hold.key}.kept", role=Role.MEMORY)
    return hold


def _nothing(self: Any) -> None:
    pass


def _put_back(self: Any) -> None:
    self.cells = self.kept


def _put_back_cells(self: Any) -> None:
    for cell in range(len(self.cells.flat)):
        self.cells.flat[cell] = self.kept.flat[cell]


@cache
def _idle(kind: type) -> type:
    return type(kind.__name__, (kind,), {"step": _nothing, "reset": Stage.reset})


@cache
def _holder(kind: Any, shape: tuple[int, ...]) -> type[Hold]:
    body = {
        "__annotations__": {"cells": kind, "kept": kind},
        "cells": memory(*shape),
        "kept": memory(*shape),
        "step": _put_back_cells if shape else _put_back,
    }
    return type("Hold", (Hold,), body)
