"""Refuses arithmetic whose result depends on whether a number is NumPy's or Python's.

numba has one type for both. Yet `True + True` is 2 in Python and True in NumPy, and a `uint8` plus
an integer is a `uint8` only if the integer is Python's. So each value is traced to its sources:
NumPy, or one of the function's arguments, which is then looked at in each call.
"""

import inspect
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numba import types

from streams.compiler.lanes import MethodType, PartType, Refusal
from streams.compiler.operation import Operation

_NUMPY = "NumPy itself"
Sources = frozenset[str]


class Listed(np.ndarray):
    """A long list, which is compiled as an array though its numbers are Python's."""


@dataclass
class _Summary:
    """The sources of a function's result, and the arguments that must not be NumPy's."""

    result: set[str] = field(default_factory=set)
    refusals: dict[str, tuple[str, Any]] = field(default_factory=dict)


_summaries: WeakKeyDictionary[Any, _Summary] = WeakKeyDictionary()


def check_provenance(function: Any, assignments: list[Any], results: list[str], kinds: Any) -> None:
    tracer = _Tracer(_summaries.setdefault(function, _Summary()), kinds)
    before = None
    while before != tracer.sources:  # a loop can carry a value back to an earlier line
        before = dict(tracer.sources)
        for each in assignments:
            tracer.sources[each.target.name] = tracer.of(each.target) | tracer.trace(each.value)
            held = kinds[each.target.name]
            if getattr(getattr(held, "whole", held), "traits", {}).get("local"):
                tracer.sources[each.target.name] |= {_NUMPY}
    for name in results:
        tracer.summary.result |= tracer.sources[name]


class _Tracer:
    def __init__(self, summary: _Summary, kinds: Any) -> None:
        self.summary, self.kinds = summary, kinds
        self.sources: dict[str, Sources] = {}

    def of(self, *variables: Any) -> Sources:
        return frozenset().union(*(self.sources.get(each.name, ()) for each in variables))

    def trace(self, value: Any) -> Sources:
        form, operation = type(value).__name__, getattr(value, "op", None)
        if form == "Arg":
            return frozenset([value.name])
        if form == "Var":
            return self.of(value)
        if not operation:
            return _of_constant(value.value)
        if operation == "call":
            return self._called(value)
        if operation == "getattr":
            return self._attribute(value.value, value.attr)
        if operation in ("getitem", "static_getitem"):
            return self.of(value.value)
        return frozenset() if operation == "unary" else self.of(*value.list_vars())

    def _attribute(self, variable: Any, name: str) -> Sources:
        owner = self.kinds[variable.name]
        if isinstance(owner, types.Module):
            return _of_constant(getattr(owner.pymod, name))
        if not isinstance(owner, PartType):
            return frozenset() if name in ("shape", "size", "ndim") else self.of(variable)
        member = owner.member(owner, name)
        assert member is not None
        if member.getter:
            return frozenset(_summary(member.getter).result & {_NUMPY})
        return _of_constant(member.constant)

    def _called(self, call: Any) -> Sources:
        called, given = self.kinds[call.func.name], self.of(*call.list_vars())
        if isinstance(called, Operation):
            operands = [self.kinds[each.name] for each in call.args]
            for at, fault in called.ambiguities(operands):
                self._forbid(self.of(call.args[at]), (fault, call.loc))
            return {"python": frozenset(), "numpy": frozenset([_NUMPY])}.get(called.gives, given)
        if not isinstance(called, MethodType | types.Dispatcher):
            original = getattr(called, "typing_key", None)
            if any(original is each for each in (bool, len, range)):
                return frozenset()
            is_numpys = (getattr(original, "__module__", None) or "").startswith("numpy")
            return given | {_NUMPY} if is_numpys else given
        is_method = isinstance(called, MethodType)
        function = called.function if is_method else called
        names = list(inspect.signature(function.dispatcher.py_func).parameters)[is_method:]
        passed = {n: self.of(each) for n, each in (*zip(names, call.args, strict=False), *call.kws)}
        if call.vararg or len(call.args) > len(names):
            passed = dict.fromkeys(names, given)
        summary, passed[_NUMPY] = _summary(function), frozenset([_NUMPY])
        for name, refusal in list(summary.refusals.items()):
            self._forbid(passed.get(name, frozenset()), refusal)
        return frozenset().union(*(passed.get(name, ()) for name in summary.result))

    def _forbid(self, sources: Sources, refusal: tuple[str, Any]) -> None:
        if _NUMPY in sources:
            raise Refusal(*refusal)
        self.summary.refusals |= dict.fromkeys(sources, refusal)


def _summary(function: Any) -> _Summary:
    return _summaries.get(function.dispatcher.py_func, _Summary())


def _of_constant(value: Any) -> Sources:
    if isinstance(value, tuple):
        return frozenset().union(*map(_of_constant, value))
    is_numpys = isinstance(value, np.ndarray | np.generic) and not isinstance(value, Listed)
    return frozenset([_NUMPY] * is_numpys)
