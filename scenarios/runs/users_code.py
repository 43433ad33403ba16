"""Finds the user's own code that a study uses, and computes a digest of that code.

The digest is only a first guard against mixing two studies, because no digest can cover all that
Python code may depend on. `checking` is the second guard. The digest covers only what the user has
written, and no value that a program has computed. It is therefore the same in every process, and
after an upgrade of any library.
"""

import ast
import dis
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from hashlib import sha256
from importlib import import_module
from importlib.util import find_spec, resolve_name
from inspect import unwrap
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from scenarios.command import PACKAGES, STANDARD_LIBRARY
from scenarios.command.source import Definition

# A larger container is taken to hold data, and is not searched for code.
_MOST_ITEMS = 10_000
_SCALARS = (int, float, str, type(None))


def is_users(module: Any) -> bool:
    """Whether a module is the user's own, as opposed to Python's, a library's or this project's."""
    return isinstance(module, ModuleType) and _is_users(vars(module))


def _is_users(namespace: dict[str, Any]) -> bool:
    # One of our commands is called __main__ while it runs, but its spec keeps its own name.
    name = str(getattr(namespace.get("__spec__"), "name", namespace.get("__name__")))
    if name.partition(".")[0] in PACKAGES:
        return False
    file = namespace.get("__file__")
    return _is_users_file(file) if file else namespace.get("__spec__") is None


@cache
def _is_users_file(file: str) -> bool:
    path = Path(file)
    is_installed = {"site-packages", "dist-packages"} & set(path.parts)
    is_pythons = path.is_relative_to(STANDARD_LIBRARY)
    return path.suffix == ".py" and not (is_installed or is_pythons)


class UsersCode:
    """The user's functions, classes and modules that can be reached from some objects."""

    def __init__(self, *roots: Any) -> None:
        self.module_names: set[str] = set()
        self.names: set[str] = set()
        """The variables and attributes that the code mentions."""
        self.assigned: set[str] = set()
        """The global variables to which, or to whose items, the code assigns."""
        self._texts: set[str] = set()
        self._sources: dict[str | None, list[ast.stmt]] = {}
        seen, pending = dict[int, Any](), list(roots)
        while pending:
            thing = pending.pop()
            if type(thing) not in _SCALARS and id(thing) not in seen:
                seen[id(thing)] = thing
                with suppress(Exception):  # any object may refuse to be looked at
                    pending.extend(self._contents(thing))

    @property
    def digest(self) -> str:
        """A short hash of the user's code, or "" if none of the code is the user's."""
        text = ascii(sorted(self._texts))
        return sha256(text.encode()).hexdigest()[:16] if self._texts else ""

    def _contents(self, thing: Any) -> Iterator[Any]:
        kind = type(thing)
        if issubclass(kind, list | tuple | set | frozenset | dict):
            if len(thing) <= _MOST_ITEMS:
                yield from thing.values() if issubclass(kind, dict) else thing
        elif kind is FunctionType:
            yield from self._function(thing)
        elif kind is MethodType:
            yield from (thing.__func__, thing.__self__)
        elif kind is partial:
            yield from (thing.func, thing.args, thing.keywords)
            namespace = getattr(unwrap(thing.func), "__globals__", {})
            self._arguments(namespace, [*enumerate(thing.args), *thing.keywords.items()])
        elif kind is property:
            yield thing.fget
        elif issubclass(kind, type):
            module = sys.modules.get(thing.__module__)
            if is_users(module) or vars(module).get(thing.__name__) is not thing:
                self.module_names.add(thing.__module__)
                yield from (thing.__bases__, dict(vars(thing)))
        elif issubclass(kind, ModuleType):
            self.module_names.add(thing.__name__)
        elif not issubclass(kind, Definition):
            yield kind
            is_ours = kind.__module__.partition(".")[0] in PACKAGES
            if is_ours or kind is SimpleNamespace or is_users(sys.modules.get(kind.__module__)):
                yield vars(thing)
            else:  # a library's wrapper around a function, such as functools.cache
                yield from (getattr(thing, name, None) for name in ("__wrapped__", "func"))

    def _function(self, function: FunctionType) -> Iterator[Any]:
        code, namespace = function.__code__, function.__globals__
        held = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not yet assigned
                held[name] = cell.cell_contents
        defaults: list[tuple[Any, Any]] = [*enumerate(function.__defaults__ or ())]
        defaults += (function.__kwdefaults__ or {}).items()
        yield from (held, defaults, vars(function))
        if not _is_users(namespace):
            return
        self._texts.add(_bytecode(code))
        self._arguments(namespace, [*held.items(), *defaults])
        names = {name for each in _nested(code) for name in each.co_names}
        self.names |= names
        self.names |= {c for each in _nested(code) for c in each.co_consts if type(c) is str}
        self.assigned.update(*map(_assigned, _nested(code)))
        namespaces = [namespace, *map(vars, _imported(code, namespace.get("__package__")))]
        for each in namespaces:  # which grows, so that `config.models.build` is followed
            self.module_names.add(each["__name__"])
            for name in names & each.keys():
                yield each[name]
                if not issubclass(type(each[name]), Definition):
                    self._assignments(each, name)
                if is_users(each[name]) and not any(vars(each[name]) is n for n in namespaces):
                    namespaces.append(vars(each[name]))

    def _assignments(self, namespace: dict[str, Any], name: str) -> None:
        """Add to the digest the top-level lines that assign to a global variable."""
        for line in self._source(namespace):
            if isinstance(line, ast.Assign | ast.AnnAssign):
                targets = line.targets if isinstance(line, ast.Assign) else [line.target]
                if any(getattr(n, "id", "") == name for t in targets for n in ast.walk(t)):
                    self._texts.add(ast.unparse(line))

    def _arguments(self, namespace: dict[str, Any], values: list[tuple[Any, Any]]) -> None:
        """Add to the digest a function's bound values, such as its defaults and its closure.

        A value is added only if the user's file has it as a literal, and never rebinds its name.
        """
        values = [(name, value) for name, value in values if type(value) in _SCALARS]
        if not (values and _is_users(namespace)):
            return
        nodes = [node for line in self._source(namespace) for node in ast.walk(line)]
        written = {repr(node.value) for node in nodes if isinstance(node, ast.Constant)}
        rebound = {name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names}
        self._texts |= {
            f"{name} is {value!r}"
            for name, value in values
            if name not in rebound and repr(value).removeprefix("-") in written
        }

    def _source(self, namespace: dict[str, Any]) -> list[ast.stmt]:
        file = namespace.get("__file__")
        if file not in self._sources:
            self._sources[file] = []
            with suppress(OSError, SyntaxError, TypeError):  # a notebook has no file
                self._sources[file] = ast.parse(Path(file).read_bytes()).body  # type: ignore[arg-type]
        return self._sources[file]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _assigned(code: CodeType) -> Iterator[str]:
    """The globals in `x = ...` and in `x[...] = ...`. The latter starts where the name does."""
    steps = [(each, each.positions and each.positions[::2]) for each in dis.get_instructions(code)]
    stores = {place for each, place in steps if each.opname == "STORE_SUBSCR"}
    for each, place in steps:
        if each.opname == "STORE_GLOBAL" or (each.opname == "LOAD_GLOBAL" and place in stores):
            yield each.argval


def _bytecode(thing: Any) -> str:
    """The bytecode and constants of some code as text, without line numbers."""
    if isinstance(thing, CodeType):
        return _bytecode((thing.co_code, thing.co_names, thing.co_varnames, thing.co_consts))
    if isinstance(thing, tuple | frozenset):
        items = [_bytecode(each) for each in thing]
        return repr(items if isinstance(thing, tuple) else sorted(items))
    return repr(thing)


def _imported(code: CodeType, package: str | None) -> Iterator[ModuleType]:
    """The user's modules that a function imports when it is called."""
    for each in _nested(code):
        steps = [step for step in dis.get_instructions(each) if step.opname != "EXTENDED_ARG"]
        for at, step in enumerate(steps):
            if step.opname != "IMPORT_NAME":
                continue
            with suppress(Exception):  # the run itself will report an import that fails
                name = resolve_name("." * steps[at - 2].argval + step.argval, package)
                top = name.partition(".")[0]
                spec = None if top in PACKAGES else find_spec(top)
                if spec and (spec.origin is None or _is_users_file(spec.origin)):
                    module = import_module(name)
                    __import__(name, fromlist=steps[at - 1].argval or ())  # and its submodules
                    yield module
