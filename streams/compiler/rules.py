"""Makes numba functions of a stage's plain methods, and of all that they call."""

import builtins
from collections.abc import Mapping
from enum import Enum
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.typed_passes import NopythonTypeInference
from numba.core.untyped_passes import LiteralUnroll

from streams.compiler.assignments import CheckAssignments
from streams.compiler.fingerprint import fingerprint, globals_in, names_in, unwrapped
from streams.compiler.guards import ERROR_MODEL, AddGuards
from streams.compiler.origins import is_library

PYTHON_ONLY = ("print", "breakpoint", "input", "open")


class PythonOnly:
    """Stands in for a builtin that needs the interpreter, so that numba points at its use."""


class _Compiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(AddGuards, LiteralUnroll)
        pipeline.add_pass_after(CheckAssignments, NopythonTypeInference)
        pipeline.finalize()
        return [pipeline]


_rule = numba.njit(
    error_model=ERROR_MODEL,
    boundscheck=True,
    forceinline=True,
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
    _nrt=False,
    pipeline_class=_Compiler,
)


class Rules:
    """Each function's rule, made once. Calls to the keys of `substitutes` go to their values."""

    def __init__(self, substitutes: Mapping[Any, Any]) -> None:
        self._substitutes = {id(original): other for original, other in substitutes.items()}
        self._rules: dict[tuple[str, str, int], Any] = {}

    @property
    def files(self) -> set[str]:
        return {file for _, file, _ in self._rules}

    def of(self, thing: Any) -> Any:
        """The thing as compiled code can hold it: functions as rules, and lists as tuples."""
        if isinstance(thing, list):
            return tuple(map(self.of, thing))
        function = self._substitutes.get(id(thing), unwrapped(thing))
        if not isinstance(function, FunctionType) or is_library(
            function.__globals__.get("__name__")
        ):
            return function
        code = function.__code__
        key = fingerprint(function), code.co_filename, code.co_firstlineno
        if key not in self._rules:
            names, used = names_in(code), globals_in(code)
            scope: dict[str, Any] = {"__name__": function.__module__, "__builtins__": builtins}
            cells = tuple(CellType() for _ in function.__closure__ or ())
            twin = FunctionType(code, scope, function.__name__, function.__defaults__, cells)
            twin.__kwdefaults__ = function.__kwdefaults__
            self._rules[key] = _rule(twin)
            known = vars(builtins) | dict.fromkeys(PYTHON_ONLY, PythonOnly()) | function.__globals__
            for name in used & known.keys():
                scope[name] = self._reached(known[name], names)
            for cell, original in zip(cells, function.__closure__ or (), strict=True):
                cell.cell_contents = self._reached(original.cell_contents, names)
        return self._rules[key]

    def _reached(self, thing: Any, names: frozenset[str]) -> Any:
        """A module or a user's class becomes a module of just the named attributes, compiled."""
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
