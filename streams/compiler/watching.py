"""Tells quickly whether anything that a fingerprint covers has been changed or replaced."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain
from operator import attrgetter, is_
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from streams.compiler.fingerprint import fingerprint, globals_in, imports_in
from streams.compiler.origins import is_library, known_by_name
from streams.fields import Field

_METHODS = (property, cached_property, MethodType, staticmethod, classmethod)
_FIXED = (tuple, frozenset, CodeType, Field, *_METHODS)
_OF_FUNCTION = attrgetter("__code__", "__defaults__", "__kwdefaults__")


class Watch:
    """Remembers which object lay in each place that the fingerprint of `things` looked at."""

    def __init__(self, *things: Any) -> None:
        self._containers: list[Iterable[Any]] = []
        self._functions: list[FunctionType] = []
        self._classes: list[type] = []
        self._scopes: list[dict[str, Any]] = []
        self._names: list[str] = []
        self._arrays: list[np.ndarray] = []
        self._others: list[Any] = []
        """Things whose content only a new fingerprint can tell."""
        fingerprint(*things, visit=self._add, compiled=True)
        self._objects, self._contents = self._present_objects(), self._present_contents()

    def holds(self) -> bool:
        """Whether the fingerprint is certain to be the same as it was."""
        objects = self._present_objects()
        return (
            len(objects) == len(self._objects)
            and all(map(is_, objects, self._objects))
            and self._present_contents() == self._contents
        )

    def _add(self, thing: Any) -> None:
        if isinstance(thing, _FIXED):
            return
        if isinstance(thing, type | FunctionType) and known_by_name(thing):
            return
        if isinstance(thing, type):
            self._classes.append(thing)
            self._add_members(vars(thing))
        elif isinstance(thing, FunctionType):
            self._functions.append(thing)
            for name in globals_in(thing.__code__):
                self._scopes.append(thing.__globals__)
                self._names.append(name)
            self._containers += map(_Cell, thing.__closure__ or ())
            self._others += [thing] if imports_in(thing.__code__) else []
        elif isinstance(thing, ModuleType):
            self._add_members({} if is_library(thing.__name__) else vars(thing))
        elif type(thing) is dict:
            self._add_members(thing)
        elif type(thing) in (list, set):
            self._containers.append(thing)
        elif type(thing) is np.ndarray and not thing.dtype.hasobject:
            self._arrays.append(thing)
        elif not (callable(thing) and known_by_name(thing)):
            self._others.append(thing)

    def _add_members(self, members: Mapping[str, Any]) -> None:
        self._containers += members.keys(), members.values()  # views, which follow their mapping

    def _present_objects(self) -> list[Any]:
        return [
            *chain.from_iterable(self._containers),
            *chain.from_iterable(map(_OF_FUNCTION, self._functions)),
            *map(attrgetter("__bases__"), self._classes),
            *map(dict.get, self._scopes, self._names),
        ]

    def _present_contents(self) -> list[Any]:
        arrays = [(each.dtype, each.shape, each.tobytes()) for each in self._arrays]
        return [arrays, [*map(len, self._containers)], self._others and fingerprint(self._others)]  # type: ignore[arg-type]


class _Cell:
    """A variable of an enclosing function, as a container that is empty until it is assigned."""

    def __init__(self, cell: Any) -> None:
        self._cell = cell

    def __iter__(self) -> Any:
        try:
            return iter([self._cell.cell_contents])
        except ValueError:
            return iter(())

    def __len__(self) -> int:
        return 1
