"""Names code by its content: the bytecode, and every function and constant that it reaches."""

import dis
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
from streams.parts import Part, is_part

_PLAIN = (bool, int, float, complex, str, bytes, range, type(None), type(...), np.generic, Enum)
_DERIVED = ("_fields", "_abc_impl")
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


@cache
def globals_in(code: CodeType) -> frozenset[str]:
    """The global names alone."""
    nested = (globals_in(each) for each in code.co_consts if isinstance(each, CodeType))
    loads = (
        each for each in dis.get_instructions(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")
    )
    return frozenset(each.argval for each in loads).union(*nested)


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
    if callable(thing) and (known := _known_by_name(thing)):
        return known, []
    if isinstance(thing, FunctionType):
        used = sorted(globals_in(thing.__code__) & thing.__globals__.keys())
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
    if known := _known_by_name(type(thing)):
        return f"instance of {known}", []
    return "instance", [type(thing), getattr(thing, "__dict__", None)]


def _known_by_name(thing: Any) -> str | None:
    """A name that stands for the thing's content, where following it would have no end."""
    module = getattr(thing, "__module__", None) or ""
    if isinstance(thing, FunctionType):
        module = thing.__globals__.get("__name__") or ""
    name = getattr(thing, "__name__", type(thing).__name__)
    if is_library(module) or isinstance(thing, np.ufunc):
        return f"{module}.{name}"
    if getattr(sys.modules.get(module), name, None) is not thing:
        return None  # made at run time, so its name says nothing
    package = module.partition(".")[0]
    if package == "streams":
        return None if module == "streams.randomness" else f"{module}.{name}"
    is_ours = package in ("components", "sinks", "scenarios") or is_part(thing)
    return None if is_ours or not _installed(package) else f"{module}.{name} {_installed(package)}"


@cache
def _installed(package: str) -> str | None:
    """A digest of the source of a package in site-packages."""
    file = Path(getattr(sys.modules.get(package), "__file__", None) or "")
    if not {"site-packages", "dist-packages"} & set(file.parts):
        return None
    files = sorted(file.parent.rglob("*.py")) if file.stem == "__init__" else [file]
    return sha256(b"".join(each.read_bytes() for each in files)).hexdigest()


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # a variable of the enclosing function that is not yet assigned
        return None
