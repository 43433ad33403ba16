"""Packs a recipe for another process, so that it computes there what it would compute here.

A worker imports the user's modules from their source, which travels in the parcel. It then sets
their variables to this process's values, since a script may have changed them after the import.
"""

import ast
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from importlib import import_module
from importlib.machinery import ModuleSpec
from inspect import unwrap
from io import BytesIO
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any
from uuid import uuid4

import cloudpickle
import numpy as np

from scenarios.command import UsageError
from scenarios.runs.recipe import InputFile, Recipe
from scenarios.runs.users_code import UsersCode, is_users
from scenarios.runs.workers.left_behind import LeftBehind, digest, unfit

# A larger variable is not sent, but left behind.
MAX_VARIABLE_BYTES = 2**28
_THIS_PROCESS = uuid4()
_DATA = (int, float, str, list, tuple, dict, set, np.ndarray, np.generic, Path, type(None))


@dataclass(frozen=True)
class _Source:
    text: bytes
    file: str | None
    submodules_in: list[str] | None


class Parcel:
    """A recipe, with the user's modules, the files that it reads and the libraries' settings."""

    def __init__(self, recipe: Recipe, folder: Path) -> None:
        self._sender = _THIS_PROCESS
        self._sources = _sources()
        code, variables, left = UsersCode(recipe), [], []
        for module in _reached(code.module_names, self._sources):
            for owner, name, value in _variables(module):
                if not (cause := unfit((owner, name, value), MAX_VARIABLE_BYTES)):
                    variables.append((owner, name, value))
                elif name in code.names - code.assigned:  # and not a cache that the runs fill
                    left.append(LeftBehind(owner, name, cause, digest(value)))
        pickler = _Pickler(content := BytesIO(), folder)
        try:
            pickler.dump((recipe, variables, left, _library_settings()))
        except Exception as error:
            raise UsageError(
                f"the study cannot be sent to other processes ({error}). "
                "Make that object inside the function, or use --workers 1."
            ) from None
        self._content, self._files = content.getvalue(), pickler.files

    def open(self, folder: Path, inputs: Path) -> Recipe:
        """The recipe, saving in ``folder``. Input files that are missing here go in ``inputs``."""
        is_elsewhere = self._sender != _THIS_PROCESS  # a Dask worker may be one of our threads
        if is_elsewhere:
            _IMPORTER.serve(self._sources)

        def place(key: str) -> Path | str:
            if key == "folder":
                return folder
            copy = inputs / str(list(self._files).index(key)) / Path(key).name
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(self._files[key])
            return str(copy)

        class Unpickler(pickle.Unpickler):
            persistent_load = staticmethod(place)

        recipe, variables, left, settings = Unpickler(BytesIO(self._content)).load()
        if is_elsewhere:
            for owner, name, value in variables:
                setattr(owner, name, value)
            _apply(settings)
            for variable in left:
                variable.require_same()
        return recipe


class _Pickler(cloudpickle.Pickler):
    """Pickles input files and the results folder as placeholders, which the worker fills in."""

    def __init__(self, file: BytesIO, folder: Path) -> None:
        super().__init__(file)
        self._folder, self.files = folder, dict[str, bytes]()

    def persistent_id(self, thing: Any) -> str | None:
        if type(thing) is InputFile:
            path = str(Path(thing).absolute())
            self.files[path] = Path(path).read_bytes()
            return path
        return "folder" if type(thing) is type(self._folder) and thing == self._folder else None


def _sources() -> dict[str, _Source]:
    """The source of the user's loaded modules, except scripts, which cloudpickle sends itself."""
    found = {}
    for name, module in list(sys.modules.items()):
        if is_users(module) and module.__name__ == name and not name.startswith("__"):
            with suppress(OSError, KeyError, TypeError):  # it has no file
                file, within = vars(module)["__file__"], vars(module).get("__path__")
                found[name] = _Source(Path(file).read_bytes(), file, within and list(within))
    for name in list(found):
        while name := name.rpartition(".")[0]:  # a package need not have an __init__.py
            within = getattr(sys.modules.get(name), "__path__", [])
            found.setdefault(name, _Source(b"", None, list(within)))
    return found


def _reached(names: set[str], sources: dict[str, _Source]) -> list[ModuleType]:
    """The user's modules with these names, and the user's modules that those have imported."""
    modules = [sys.modules[name] for name in sorted(names & sources.keys() & sys.modules.keys())]
    for module in modules:  # which grows
        for value in list(vars(module).values()):
            if isinstance(value, ModuleType | FunctionType | type):
                name = value.__name__ if isinstance(value, ModuleType) else value.__module__
                if name in sources and sys.modules[name] not in modules:
                    modules.append(sys.modules[name])
    return modules


def _variables(owner: Any) -> Iterator[tuple[Any, str, Any]]:
    """The attributes of a module, and of the classes and functions that it defines."""
    is_module = isinstance(owner, ModuleType)
    home = owner.__name__ if is_module else owner.__module__
    prefix = "" if is_module else f"{owner.__qualname__}."
    for name, value in list(vars(owner).items()):
        is_code = isinstance(value, FunctionType | type)
        if is_code and (value.__module__, value.__qualname__) == (home, prefix + name):
            if isinstance(value, FunctionType):  # whose file may have been edited since
                parts = "__code__", "__defaults__", "__kwdefaults__"
                yield from ((value, part, getattr(value, part)) for part in parts)
                if isinstance(inner := unwrap(value), FunctionType) and inner is not value:
                    yield _Inner(value), "__code__", inner.__code__
            elif not issubclass(value, Enum):
                yield from _variables(value)
        elif (is_module and not name.startswith("__")) or (
            isinstance(value, (*_DATA, FunctionType)) and not name.startswith("_")
        ):
            yield owner, name, value


@dataclass(frozen=True)
class _Inner:
    """Arrives as the function inside a decorated one, which has no name of its own."""

    decorated: FunctionType

    def __reduce__(self) -> Any:
        return unwrap, (self.decorated,)


def _library_settings() -> dict[str, Any]:
    """The process-wide settings of libraries that scripts often change and results depend on."""
    settings: dict[str, Any] = {"numpy": np.geterr()}
    if (torch := sys.modules.get("torch")) and torch.get_default_dtype() != torch.float32:
        settings["torch"] = torch.get_default_dtype()
    if gymnasium := sys.modules.get("gymnasium"):
        makers = {id: spec.entry_point for id, spec in gymnasium.registry.items()}
        homes = {id: m.partition(":")[0] if isinstance(m, str) else "" for id, m in makers.items()}
        settings["gymnasium"] = {
            id: gymnasium.registry[id]
            for id, home in homes.items()
            if is_users(sys.modules.get(home or getattr(makers[id], "__module__", "")))
        }
    return settings


def _apply(settings: dict[str, Any]) -> None:
    np.seterr(**settings["numpy"])
    if "torch" in settings:
        import_module("torch").set_default_dtype(settings["torch"])
    if settings.get("gymnasium"):
        import_module("gymnasium").registry.update(settings["gymnasium"])


class _Importer:
    """Imports modules from the sources in a parcel."""

    def __init__(self) -> None:
        self._sources: dict[str, _Source] = {}

    def serve(self, sources: dict[str, _Source]) -> None:
        """Import from these sources from now on, and unload the modules of any earlier study."""
        for name in (*self._sources, *sources):
            sys.modules.pop(name, None)
        self._sources = sources
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not (source := self._sources.get(name)):
            return None
        spec = ModuleSpec(name, self, origin=source.file)  # type: ignore[arg-type]
        spec.submodule_search_locations, spec.has_location = source.submodules_in, bool(source.file)
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """Return None, so that Python creates the module in its usual way."""

    def exec_module(self, module: ModuleType) -> None:
        """Run the module, but skip any line that reads a missing file. The parcel has its value."""
        source = self._sources[module.__name__]
        tree = ast.parse(source.text)
        for at, line in enumerate(tree.body):
            if isinstance(line, ast.Assign | ast.AnnAssign | ast.With | ast.For):
                (guard,) = ast.parse("try: pass\nexcept (OSError, NameError): pass").body
                guard.body = [line]  # type: ignore[attr-defined]
                tree.body[at] = guard
        exec(compile(tree, source.file or module.__name__, "exec", dont_inherit=True), vars(module))


_IMPORTER = _Importer()
