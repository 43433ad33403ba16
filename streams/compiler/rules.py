"""Wraps a stage's plain methods, and all that they call, as numba functions, here called rules."""

import builtins
from collections.abc import Mapping
from enum import Enum
from numbers import Integral
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

from streams.compiler.arrays.constants import frozen, integer_list
from streams.compiler.fingerprint import fingerprint, globals_in, names_in, unwrapped
from streams.compiler.guards import EXACT, GuardedLowering
from streams.compiler.internals import (
    CompilerBase,
    DefaultPassBuilder,
    LiteralUnroll,
    NativeLowering,
    NopythonTypeInference,
)
from streams.compiler.origins import is_library
from streams.compiler.provenance import Listed
from streams.compiler.refusals import Refuse
from streams.compiler.rewriting import RULES, Rewrite

PYTHON_ONLY = ("print", "breakpoint", "input", "open")
LONG_LIST = 100
"""numba's time grows with the square of a tuple's length, so a longer list becomes an array."""
_UNCHECKED = (
    "streams.compiler.arithmetic",
    "streams.compiler.trigonometry",
    "streams.numerics.vector_math",
    "streams.numerics.randomness",
)
"""These modules are written for numba's own arithmetic, and have the guards that they need."""


class PythonOnly:
    """Stands in for a builtin that needs the interpreter, so that numba points at its use."""


class LongList:
    """Stands in for a long list that no array can hold, so that numba points at its use."""


class _Compiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(Rewrite, LiteralUnroll)
        pipeline.add_pass_after(Refuse, NopythonTypeInference)
        pipeline.passes = [
            (GuardedLowering if each is NativeLowering else each, description)
            for each, description in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


_rule = numba.njit(
    error_model="numpy",
    boundscheck=True,
    forceinline=True,
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
    _nrt=False,
    pipeline_class=_Compiler,
)


class Rules:
    """Makes and keeps the rule of each function.

    `substitutes` maps a library's function, such as `math.sqrt`, to the code that replaces it.
    """

    def __init__(self, substitutes: Mapping[Any, Any]) -> None:
        self._substitutes = {id(original): other for original, other in substitutes.items()}
        self._rules: dict[Any, Any] = {}
        self.files: set[str] = set()
        """The source files of the user's functions, to which an error message can point."""

    def substitute(self, original: Any) -> Any:
        """What is called in place of a library's function or class, or None."""
        other = self._substitutes.get(id(original))
        return self.of(other) if isinstance(other, FunctionType) else other

    def adopted(self, function: Any) -> Any:
        """Makes a rule of a function that numba has already wrapped, such as a nested one."""
        is_rule = function._compiler.pipeline_class is _Compiler
        return function if is_rule else _rule(function.py_func)

    def of(self, thing: Any) -> Any:
        """Converts a global for compiled code: a function to a rule, and a list to a tuple."""
        if type(thing) in (list, tuple):
            size = _cells(thing)
            if size > LONG_LIST and (array := _as_array(thing)) is not None:
                return array
            if type(thing) is list and thing and all(isinstance(n, Integral) for n in thing):
                return integer_list(len(thing))(*thing)
            if _is_ragged(thing):
                return tuple(thing)
            return tuple(map(self.of, thing)) if size <= 10 * LONG_LIST else LongList()
        if type(thing) is np.ndarray:
            return frozen(thing)
        function = unwrapped(thing)
        is_engines = getattr(function, "__module__", None) in _UNCHECKED
        if id(thing) in self._substitutes and not isinstance(thing, type):
            return self.substitute(thing)
        if not isinstance(function, FunctionType) or is_library(
            function.__globals__.get("__name__")
        ):
            return function
        code = function.__code__
        key = (
            function if is_engines else fingerprint(function),
            code.co_filename,
            code.co_firstlineno,
        )
        if key not in self._rules:
            names, used = names_in(code), globals_in(code)
            scope: dict[str, Any] = {"__name__": function.__module__, "__builtins__": builtins}
            scope[RULES] = None if is_engines else self
            cells = tuple(CellType() for _ in function.__closure__ or ())
            defaults = function.__defaults__ and tuple(map(self.of, function.__defaults__))
            twin = FunctionType(code, scope, function.__name__, defaults, cells)
            twin.__kwdefaults__ = function.__kwdefaults__
            self._rules[key] = _rule(twin)
            if not (function.__module__ or "").startswith("streams."):
                self.files.add(code.co_filename)
            known = vars(builtins) | dict.fromkeys(PYTHON_ONLY, PythonOnly()) | function.__globals__
            reached = self._unchecked if is_engines else self._reached
            for name in used & known.keys():
                scope[name] = reached(known[name], names)
            for cell, original in zip(cells, function.__closure__ or (), strict=True):
                cell.cell_contents = reached(original.cell_contents, names)
        return self._rules[key]

    def _unchecked(self, thing: Any, names: frozenset[str]) -> Any:
        """The engine's own code keeps the libraries' functions."""
        module = (
            thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", "")
        )
        return self._reached(thing, names) if module in _UNCHECKED else thing

    def _reached(self, thing: Any, names: frozenset[str]) -> Any:
        """Like `of`. A module or a class is replaced by a module with only the `names` used."""
        if isinstance(thing, ModuleType):
            substituted = any(id(vars(thing).get(name)) in self._substitutes for name in names)
            opened = substituted or not is_library(thing.__name__)
        else:
            opened = isinstance(thing, type) and not is_library(thing.__module__)
            opened = opened and not issubclass(thing, Enum | tuple)
        if not opened:
            return self.of(thing)
        module = ModuleType(thing.__name__)
        for name in names.intersection(dir(thing)):
            setattr(module, name, self._reached(getattr(thing, name), names - {name}))
        return module


def _cells(thing: Any) -> int:
    return sum(map(_cells, thing)) if type(thing) in (list, tuple) else 1


def _is_ragged(items: Any) -> bool:
    """Whether the items are arrays that differ only in length. As tables they would differ in
    type too, and then no loop or computed index could go through them."""
    if not all(isinstance(each, np.ndarray) for each in items):
        return False
    return len({(a.dtype, a.ndim) for a in items}) == 1 < len({a.shape for a in items})


def _as_array(items: Any) -> np.ndarray | None:
    """A list of numbers, or of equal rows of them, as an array if that changes no value."""
    cells = np.array(items, object)
    kinds = set(map(type, cells.flat))
    if len(kinds) == 1 and issubclass(*kinds, np.number | np.bool_):  # type: ignore[call-arg]
        return np.array(items)
    if not all(issubclass(kind, int | float) for kind in kinds):
        return None
    array = np.array(items)
    is_exact = array.dtype.kind in "bi" or (
        array.dtype.kind == "f" and all(abs(n) <= EXACT for n in cells.flat if isinstance(n, int))
    )
    return array.view(Listed) if is_exact else None
