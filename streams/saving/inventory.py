"""What a graph has that must be saved, and what it has that cannot be."""

from collections.abc import Iterator
from functools import cache
from inspect import getclosurevars, isfunction
from typing import Any

import numpy as np

from streams.errors import GraphError
from streams.fields import Role
from streams.graph.binding import Binding
from streams.graph.drivers import Driver
from streams.graph.episodes import EpisodeCount, EpisodeTally, RunEnd
from streams.graph.wiring import Wiring, is_compiled, is_python
from streams.mentions import used_from
from streams.numerics.randomness import Random

MEMORYLESS_OPERATORS = ("map", "do_action", "do", "filter", "take_while")


def owned_fields(stage: Binding) -> list[str]:
    return [slot.key for slot in stage.slots() if slot.writable]


def stateful_stages(wiring: Wiring) -> dict[str, list[str]]:
    """The stages that a resumed loop cannot start afresh, each with the fields that it owns."""
    return {
        stage.key: owned_fields(stage)
        for position, stage in wiring.bindings()
        if position >= wiring.carried and stage.part.needs_every_step  # type: ignore[attr-defined]
        if not isinstance(stage.part, Driver | EpisodeCount | EpisodeTally | RunEnd)
    }


def required_stages(wiring: Wiring) -> dict[str, list[str]]:
    """The stateful stages that a saved loop and a resumed one must have in common."""
    optional = [stage.key for _, stage in wiring.bindings() if hasattr(stage.part, "serves_a_log")]
    return {key: names for key, names in stateful_stages(wiring).items() if key not in optional}


def random_streams(stage: Binding) -> Iterator[Binding]:
    parts = (each for each in stage.walk() if isinstance(each, Binding))
    return (each for each in parts if isinstance(each.part, Random))


def first_settings(wiring: Wiring, runs: int) -> dict[str, np.ndarray]:
    """Each run's values of the parameters that only a compiled stage's `start` uses."""
    return {
        slot.key: np.broadcast_to(slot.value, runs)
        for _, stage in wiring.bindings()
        if is_compiled(stage)
        for name, slot in stage.members.items()
        if not isinstance(slot, Binding) and slot.role is Role.PARAMETER
        if name in _used_only_by_start(type(stage.part))  # type: ignore[arg-type]
    }


@cache
def _used_only_by_start(kind: type) -> set[str]:
    return used_from(kind, "start") - used_from(kind, "reset", "step")


def require_memoryless_operators(wiring: Wiring) -> None:
    """An Rx operator such as `scan` hides its state, where nothing can save or restore it."""
    for position, node in enumerate(wiring.nodes):
        if is_python(node) and (name := rx_name(node)) not in MEMORYLESS_OPERATORS:
            raise GraphError(
                f"The Rx operator {name} at position {wiring.place_of(position) + 1} of the loop "
                "may keep a state, which cannot be saved or resumed. Write it as a stage, or move "
                "it to .pipe(...) after the loop."
            )


def rx_name(operator: Any) -> str:
    """RxPY's operators are closures around a function with the operator's name."""
    if not isfunction(operator):
        return type(operator).__name__
    if not str(operator.__module__).startswith("reactivex."):
        return repr(operator.__qualname__)
    inner = getclosurevars(operator).nonlocals.get("fun", operator)
    return inner.__qualname__.partition(".")[0].strip("_")
