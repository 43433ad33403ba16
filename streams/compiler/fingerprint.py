"""Names code by its content: the bytecode, and every function and constant that it reaches."""

import inspect
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from enum import Enum
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from streams.fields import Field, Role
from streams.parts import Part

_PLAIN = (bool, int, float, complex, str, bytes, range, type(None), type(...), np.generic, Enum)
_FIXED = ("numpy", "numba", "scipy", "pandas", "reactivex", "torch")


def fingerprint(*things: Any) -> str:
    """A digest of functions, stages or stage classes. Parameter values are left out."""
    digest = sha256()
    for token in _tokens(things, {}, frozenset()):
        digest.update(token if isinstance(token, bytes) else token.encode())
        digest.update(b"\0")
    return digest.hexdigest()[:32]


def names_in(code: CodeType) -> frozenset[str]:
    """The global and attribute names that the code, or any nested in it, may look up."""
    nested = (names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return frozenset(code.co_names).union(*nested)


def unwrapped(thing: Any) -> Any:
    """The Python function inside one that a user has decorated with numba."""
    return getattr(thing, "py_func", thing) if type(thing).__module__.startswith("numba") else thing


@cache
def is_library(module: str | None) -> bool:
    """Whether the module is Python's own or a numerical library's, which no user edits."""
    top = (module or "").partition(".")[0]
    if top in _FIXED or top in sys.builtin_module_names:
        return True
    file = getattr(sys.modules.get(top), "__file__", None)
    inside = bool(file) and Path(str(file)).is_relative_to(sysconfig.get_path("stdlib"))
    return top in sys.stdlib_module_names and (inside or sys.platform == "win32")


def _tokens(thing: Any, seen: dict[Any, Any], names: frozenset[str]) -> Iterator[str | bytes]:
    """`names` are the attributes that the code at hand might take from a module."""
    thing = unwrapped(thing)
    if isinstance(thing, _PLAIN):
        yield repr(thing)
    elif isinstance(thing, np.ndarray):
        yield f"{thing.dtype} {thing.shape}"
        yield repr(thing.tolist()) if thing.dtype.hasobject else thing.tobytes()
    elif isinstance(thing, frozenset | set):
        yield repr(sorted(map(repr, thing)))
    elif (mark := (id(thing), names if isinstance(thing, ModuleType) else None)) in seen:
        yield f"again {seen[mark][0]}"
    else:
        if not isinstance(thing, tuple):  # whether equal tuples are one object is an accident
            seen[mark] = len(seen), thing
        if isinstance(thing, FunctionType):
            names = names_in(thing.__code__)
        label, contents = _opened(thing, names)
        yield f"{label} {len(contents)}"
        for each in contents:
            yield from _tokens(each, seen, names)


def _opened(thing: Any, names: frozenset[str]) -> tuple[str, list[Any]]:
    """What the thing is, and the things that decide how it behaves."""
    if isinstance(thing, tuple | list):
        return f"sequence {getattr(thing, '_fields', '')}", list(thing)
    if isinstance(thing, Mapping):
        return "mapping", list(thing.items())
    if isinstance(thing, CodeType):
        arguments = thing.co_argcount, thing.co_kwonlyargcount, thing.co_varnames
        return "code", [
            thing.co_code,
            thing.co_exceptiontable,
            thing.co_consts,
            thing.co_names,
            arguments,
        ]
    if isinstance(thing, Field):
        default = None if thing.role is Role.PARAMETER else thing.default
        return f"{thing.role} {thing.dimensions} {thing.port} {thing.delayed}", [
            thing.kind,
            default,
        ]
    if isinstance(thing, Part):
        values = (Role.PARAMETER, Role.DATA)
        settings = {k: v for k, v in thing._settings.items() if thing._fields[k].role not in values}
        return f"stage {getattr(thing, 'name', '')}", [type(thing), settings]
    if isinstance(thing, property):
        return "property", [thing.fget]
    if isinstance(thing, staticmethod | classmethod):
        return type(thing).__name__, [thing.__func__]
    if isinstance(thing, partial):
        return "partial", [thing.func, thing.args, thing.keywords]
    if inspect.ismethod(thing):
        return "method", [thing.__func__, thing.__self__]
    if isinstance(thing, ModuleType):
        used = [] if is_library(thing.__name__) else sorted(names & vars(thing).keys())
        return f"module {thing.__name__}", [(name, vars(thing)[name]) for name in used]
    module = getattr(thing, "__module__", None)
    if (isinstance(thing, type) or callable(thing)) and _is_opaque(thing, module):
        return f"{module}.{getattr(thing, '__name__', type(thing).__name__)}", []
    if isinstance(thing, FunctionType):
        used = sorted(names & thing.__globals__.keys())
        reached = [(name, thing.__globals__[name]) for name in used]
        cells = [_contents(cell) for cell in thing.__closure__ or ()]
        return "function", [
            thing.__code__,
            thing.__defaults__,
            thing.__kwdefaults__,
            reached,
            cells,
        ]
    if isinstance(thing, type):
        members = [
            (name, member)
            for name, member in sorted(vars(thing).items())
            if name in ("__init__", "__call__") or not (name.startswith("__") or name in _DERIVED)
        ]
        return "class", [members, thing.__bases__]
    if _is_opaque(type(thing), type(thing).__module__):
        return f"instance of {type(thing).__name__}", []
    return "instance", [type(thing), getattr(thing, "__dict__", None)]


_DERIVED = ("_fields", "_abc_impl")


def _is_opaque(thing: Any, module: str | None) -> bool:
    """Libraries and the engine's plumbing are known by name; their versions are keyed elsewhere."""
    if isinstance(thing, np.ufunc):
        return True
    if isinstance(thing, FunctionType):
        module = thing.__globals__.get("__name__")
    steps_run_here = (
        "streams.randomness",
        "streams.feedback",
        "streams.formula",
        "streams.sources",
    )
    engine = (module or "").startswith("streams.") and module not in steps_run_here
    return is_library(module) or (engine and _is_importable(thing))


def _is_importable(thing: Any) -> bool:
    return getattr(sys.modules[thing.__module__], getattr(thing, "__name__", ""), None) is thing


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # a variable of the enclosing function that is not yet assigned
        return None
