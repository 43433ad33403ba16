"""Finds the names that a class's methods mention, and so the settings that they may use."""

from collections.abc import Iterator
from inspect import isfunction, unwrap
from types import CodeType
from typing import Any


def used_from(kind: type, *hooks: str) -> set[str]:
    """The names that these methods use, themselves or through other methods and their modules."""
    used, seen = set(hooks), set[Any]()
    waiting = [method for hook in hooks for method in _methods(kind, hook)]
    while waiting:
        if (function := waiting.pop()) in seen:
            continue
        seen.add(function)
        for name in set(_names(function.__code__)):
            used.add(name)
            waiting += _methods(kind, name)
            helper = function.__globals__.get(name)
            if isfunction(helper) and helper.__globals__ is function.__globals__:
                waiting.append(helper)
            elif type(helper) is tuple:  # of names, perhaps, for `getattr`
                used |= {each for each in helper if type(each) is str}
    return used


def _methods(kind: type, name: str) -> list[Any]:
    members = (vars(base)[name] for base in kind.__mro__ if name in vars(base))
    methods = (getattr(member, "fget", member) for member in members)
    return [unwrap(each) for each in methods if isfunction(each) and isfunction(unwrap(each))]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    if code.co_name == "__init__":  # its arguments are named after the settings
        yield from code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
        elif type(constant) is str:
            yield constant
        elif type(constant) is tuple:
            yield from (each for each in constant if type(each) is str)
