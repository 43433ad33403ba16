"""Notices a function that keeps a state of its own, inside an Rx operator of a loop.

Nothing can restore such a state. So all that the function can reach is compared with what it was
as the loop began, and the loop can be saved only if the two are equal.
"""

import random
from collections.abc import Iterator
from inspect import getclosurevars
from io import IOBase
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from streams.compiler.fingerprint import fingerprint, names_in
from streams.errors import GraphError
from streams.saving.inventory import rx_name


class HiddenState:
    """Watches the function of a `map`, `filter` or `take_while`. Others cannot change a step."""

    def __init__(self, operator: Any, place: int) -> None:
        self._name, self._place = rx_name(operator), place
        self._first: str | None = None
        self._has_changed = self._is_watching = False
        if self._name in ("map", "filter", "take_while"):
            self._given = getclosurevars(operator).nonlocals
            self._first, names = _digest(self._given)
            self._is_watching = self._name != "map" or "replace" in names

    def close(self) -> None:
        """Takes a last look. What the program changes after the loop has ended does not count."""
        self._look()
        self._is_watching = False

    def _look(self) -> None:
        if self._is_watching:
            self._has_changed = not self._first or self._first != _digest(self._given)[0]

    def require_none(self) -> None:
        self._look()
        if self._has_changed:
            raise GraphError(
                f"The function given to {self._name} at position {self._place} of the loop has a "
                "state, which cannot be saved: a variable, an iterator or a random generator that "
                "it uses has changed since the loop began. Write it as a stage. If it changes "
                "something only to keep a record, move that part to ops.do_action(...)."
            )


def _digest(given: Any) -> tuple[str | None, set[str]]:
    """A digest of all that the functions can reach, and the names in their code.

    There is no digest if they reach an iterator, since an iterator need not tell where it stands.
    """
    reached: list[Any] = []
    try:
        digest = fingerprint(given, visit=reached.append)
    except Exception:  # an object may refuse to be looked at, and that must not stop the loop
        return None, {"replace"}
    functions = [each for each in reached if isinstance(each, FunctionType)]
    names = {name for each in functions for name in names_in(each.__code__)}
    if any(isinstance(each, Iterator) and not isinstance(each, IOBase) for each in reached):
        return None, names
    states = [vars(each) for each in functions], [*_random_states(reached, names)]
    return fingerprint(digest, states), names


def _random_states(reached: list[Any], names: set[str]) -> Iterator[Any]:
    """What a fingerprint leaves out: the states of generators, the libraries' global ones too."""
    for each in reached:
        if isinstance(each, np.random.Generator):
            yield each.bit_generator.state
        elif isinstance(each, np.random.RandomState):
            yield each.get_state(legacy=False)
        elif each is np.random or (each is np and "random" in names):
            yield np.random.get_state(legacy=False)
        elif each is random or type(each) is random.Random:
            yield each.getstate()
        elif isinstance(each, ModuleType) and each.__name__ == "torch":
            yield each.get_rng_state().numpy()
