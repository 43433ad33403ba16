"""Names code by its content: the bytecode, and every function and value that it reaches."""

import dis
import inspect
import random
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from functools import cache, cached_property
from hashlib import sha256
from importlib import import_module
from importlib.util import resolve_name
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from streams.compiler.origins import OURS, installed, is_library, known_by_name
from streams.fields import Field, Role
from streams.parts import Part

Names = frozenset[str] | None
"""The attributes that the code at hand might take from a module; None if that is not known."""

_PLAIN = (bool, int, float, complex, str, bytes, range, type(None), type(...), np.generic, Enum)
_ANY = "*"
_WIRING = ("__init__", "__repr__")
_HOOKS = ("start", "reset", "step")
_DERIVED = ("_fields", "_roles", "_defaults", "_abc_impl", "__annotate_func__")


def fingerprint(
    *things: Any,
    visit: Callable[[Any], None] | None = None,
    seen_as: Callable[[Any], Any] | None = None,
    compiled: bool = False,
) -> str:
    """A digest of functions, stages or stage classes. Parameter values are left out.

    `visit` is called with everything that is looked into, and `seen_as` gives what is to stand for
    it. For code that is to be `compiled`, a part's method counts only if it is a hook, or if some
    code that counts has its name.
    """
    digest, seen = sha256(), dict[Any, Any]()
    pending: list[tuple[Any, Names]] = [(things, None)]
    used, waiting = set(_HOOKS), list[tuple[type, str, Any]]()
    while pending or (pending := _now_used(waiting, used)):
        thing, names = pending.pop()
        thing = unwrapped(thing)
        if seen_as and not isinstance(thing, _PLAIN):
            thing = seen_as(thing)
        mark = id(thing), names if isinstance(thing, ModuleType) else None
        if isinstance(thing, _PLAIN):
            label = repr(thing)
        elif mark in seen:
            label = f"again {seen[mark][0]}"
        else:
            if not isinstance(thing, tuple | np.ndarray | np.dtype):  # shared only by accident
                seen[mark] = len(seen), thing
            if isinstance(thing, FunctionType):
                used |= (names := names_in(thing.__code__))
            elif not isinstance(thing, ModuleType):
                names = None
            if visit:
                visit(thing)
            label, contents = _opened(thing, names)
            if compiled and label == "class" and issubclass(thing, Part):
                members = contents[0]
                methods = [name for name in members if _is_method(name, members[name])]
                waiting += [(thing, name, members.pop(name)) for name in methods]
            elif compiled and not contents:
                used |= _names_behind(thing, label)
            label += f" {len(contents)}"
            pending += [(each, names) for each in contents]
        digest.update(label.encode(errors="surrogatepass") + b"\0")
    return digest.hexdigest()[:32]


def _is_method(name: str, member: Any) -> bool:
    """Whether the member is a function that compiled code can call only by its name."""
    is_operator = name.startswith("__") and name not in _WIRING
    return isinstance(member, FunctionType) and not is_operator


def _names_behind(thing: Any, label: str) -> set[str]:
    """The methods that something known only by its name may call. Another package may call any."""
    if isinstance(thing, type) and label.startswith("streams."):
        members = (each for base in thing.__mro__ for each in vars(base).values())
        methods = [m for m in members if isinstance(m, FunctionType) and m.__name__ not in _WIRING]
        return set().union(*(names_in(method.__code__) for method in methods))
    module = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", "")
    is_code = isinstance(thing, type | FunctionType | ModuleType)
    is_foreign = is_code and not is_library(module) and module.partition(".")[0] not in OURS
    return {_ANY} if is_foreign else set()


def _now_used(waiting: list[tuple[type, str, Any]], used: set[str]) -> list[tuple[Any, Names]]:
    """Takes out of `waiting` the methods whose names have turned up."""
    found = [(each, None) for each in waiting if each[1] in used or _ANY in used]
    waiting[:] = [each for each in waiting if each[1] not in used and _ANY not in used]
    return [*found]


@cache
def names_in(code: CodeType) -> frozenset[str]:
    """The global and attribute names that the code, or any nested in it, may look up."""
    nested = (names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return frozenset(code.co_names).union(*nested)


@cache
def globals_in(code: CodeType) -> frozenset[str]:
    """The global names that the code, or any nested in it, may look up."""
    nested = (globals_in(each) for each in code.co_consts if isinstance(each, CodeType))
    loads = (
        each for each in dis.get_instructions(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")
    )
    return frozenset(each.argval for each in loads).union(*nested)


def unwrapped(thing: Any) -> Any:
    """The Python function inside one that a user has decorated with numba."""
    is_numbas = str(type(thing).__module__).startswith("numba")  # not always text in a C extension
    return getattr(thing, "py_func", thing) if is_numbas else thing


def _opened(thing: Any, names: Names) -> tuple[str, list[Any]]:
    """A label for the thing, and a list of the other things on which its behaviour depends."""
    if isinstance(thing, np.ndarray):
        cells = thing.tolist() if thing.dtype.hasobject else sha256(thing.tobytes()).digest()
        return f"{thing.dtype} {thing.shape}", [cells]
    if isinstance(thing, frozenset | set):
        return "set", sorted(thing, key=repr)
    if isinstance(thing, tuple | list):
        return f"sequence {getattr(thing, '_fields', '')}", list(thing)
    if isinstance(thing, Mapping):
        return "mapping", list(thing.items())
    if isinstance(thing, CodeType):
        return _code(thing), []
    if isinstance(thing, Field):
        label = f"{thing.role} {thing.dimensions} {thing.port} {thing.delayed}"
        return label, [thing.kind, None if thing.role is Role.PARAMETER else thing.default]
    if isinstance(thing, Part):
        values = (Role.PARAMETER, Role.DATA)
        settings = {k: v for k, v in thing._settings.items() if thing._fields[k].role not in values}
        return f"stage {getattr(thing, 'name', '')}", [type(thing), settings]
    if isinstance(thing, property):
        return "property", [thing.fget]
    if isinstance(thing, cached_property):
        return "cached property", [thing.func]
    if inspect.ismethod(thing):
        return "method", [thing.__func__, thing.__self__]
    if isinstance(thing, ModuleType):
        return _module(thing, names)
    if not isinstance(thing, FunctionType | type) and hasattr(thing, "__wrapped__"):
        return type(thing).__name__, [thing.__wrapped__]  # staticmethod, functools.cache, ...
    # Not `inspect.isroutine`, which also holds for a partial and whatever else has a `__get__`.
    is_named = isinstance(thing, type | np.ufunc | FunctionType | BuiltinFunctionType)
    if is_named and (known := known_by_name(thing)):
        return known, []
    if isinstance(thing, FunctionType):
        used = sorted(globals_in(thing.__code__) & thing.__globals__.keys())
        reached = [each for name in used for each in (name, thing.__globals__[name])]
        reached += map(_contents, thing.__closure__ or ())
        reached += _imported(thing.__code__, thing.__globals__.get("__package__"))
        return "function", [thing.__code__, thing.__defaults__, thing.__kwdefaults__, *reached]
    if isinstance(thing, type):
        members = {
            name: member
            for name, member in sorted(vars(thing).items())
            if name not in _DERIVED and (inspect.isfunction(member) or not name.startswith("__"))
        }
        return "class", [members, thing.__bases__]
    return "instance", [type(thing), *_state(thing)]


@cache
def _code(code: CodeType) -> str:
    """A digest of the bytecode alone. Bytecode never changes, so the digest can be kept."""
    shape = code.co_argcount, code.co_kwonlyargcount, code.co_varnames
    return fingerprint(shape, code.co_code, code.co_exceptiontable, code.co_consts, code.co_names)


def _module(module: ModuleType, names: Names) -> tuple[str, list[Any]]:
    name, members = module.__name__, vars(module)
    digest = (
        not is_library(name)
        and name.partition(".")[0] not in OURS
        and installed(name.partition(".")[0])
    )
    if is_library(name) or (digest and names is None):
        return f"module {name} {digest}", []
    # Constants count whether named or not, since the module may be handed to another function.
    used = [
        key
        for key in sorted(members)
        if not key.startswith("__")
        if names is None or key in names or (isinstance(members[key], _PLAIN) and not digest)
    ]
    return f"module {name}", [each for key in used for each in (key, members[key])]


def _imported(code: CodeType, package: str | None) -> Iterator[Any]:
    """The user's modules that the code imports as it runs, and digests of installed ones."""
    for name, level in imports_in(code):
        try:
            name = resolve_name("." * level + name, package)
            top = name.partition(".")[0]
            if not (top in OURS or is_library(top)):
                yield installed(top) or import_module(name)
        except ImportError:
            yield name


@cache
def imports_in(code: CodeType) -> list[tuple[str, int]]:
    """The name and the level of each module that the code imports as it runs."""
    steps = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    found = [
        (s.argval, steps[at - 2].argval) for at, s in enumerate(steps) if s.opname == "IMPORT_NAME"
    ]
    return found + [
        each for c in code.co_consts if isinstance(c, CodeType) for each in imports_in(c)
    ]


def _state(thing: Any) -> list[Any]:
    """What pickle would save. A generator's state differs in every process, and says nothing."""
    if isinstance(thing, random.Random | np.random.RandomState | np.random.Generator):
        return []
    try:
        reduced = thing.__reduce_ex__(4)
    except Exception:  # a lock, an open file, or whatever else refuses
        return [] if known_by_name(type(thing)) else [getattr(thing, "__dict__", None)]
    if isinstance(reduced, str):
        return [reduced]
    return [list(each) if isinstance(each, Iterator) else each for each in reduced]


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # a variable of the enclosing function that is not yet assigned
        return None
