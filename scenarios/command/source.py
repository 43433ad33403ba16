"""Records where a study or comparison was defined, and loads it from there again for a replay."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

from scenarios import require_own_packages
from scenarios.command import UsageError, unknown
from scenarios.command.blame import users_code

_MODULE, _OURS = "__study__", "scenarios."
_NAMES = ("study", "comparison")
_is_reading = ContextVar("is_reading", default=False)


class AboutToRun(BaseException):
    """Ends the reading of a file where it would start the runs of its argument."""


def defining_code() -> str | None:
    """Where the `Definition` that is being constructed was written, as its `source`."""
    frame = sys._getframe(2)
    spec, file = frame.f_globals.get("__spec__"), frame.f_globals.get("__file__")
    if spec and spec.name.startswith(_OURS):
        return f"{spec.name}:{frame.f_code.co_name}"
    return file and str(Path(file).resolve())


@dataclass(frozen=True, kw_only=True)
class Definition(ABC):
    """The base class of `Study` and `Comparison`."""

    # Where a replay can find this definition: a file, or "scenarios.module:function".
    source: str | None = field(default_factory=defining_code)
    # The first part of the results folder's name. By default it is the name of the `scenarios`
    # module in `source`, or else `kind`.
    name: str = ""
    kind: ClassVar[str]

    @property
    def command(self) -> str:
        module = (self.source or "").partition(":")[0]
        return self.name or (module.split(".")[-1] if module.startswith(_OURS) else self.kind)

    @abstractmethod
    def rebuilt(self, settings: Mapping[str, Any], job: Any) -> tuple[Any, dict[str, Any]]:
        """The recipe and settings of a saved ``job``. ``settings`` comes from its study.json."""

    @abstractmethod
    def code(self, settings: Mapping[str, Any]) -> str:
        """The digest of the user's code that makes the runs. ``settings`` comes from study.json."""

    def _stop_if_only_read(self) -> None:
        if _is_reading.get():
            raise AboutToRun(self)


def _is(kind: str, thing: Any) -> bool:
    return isinstance(thing, Definition) and kind in (each.__name__ for each in type(thing).__mro__)


def executed(file: Path, name: str) -> tuple[dict[str, Any], list[Any]]:
    """Execute a file as the module ``name``, up to any call of ``run``.

    Return the module's globals, and a list with the study that it was about to run, if any.
    """
    import cloudpickle

    if not file.is_file():
        raise UsageError(f"there is no file {file}")
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(file.resolve())
    cloudpickle.register_pickle_by_value(module)  # no other process could import it
    sys.path.insert(0, str(file.resolve().parent))  # as `python FILE` does
    token = _is_reading.set(True)
    try:
        with users_code():
            require_own_packages()
            exec(compile(file.read_bytes(), module.__file__, "exec"), vars(module))
    except AboutToRun as stop:
        return vars(module), list(stop.args)
    finally:
        _is_reading.reset(token)
    return vars(module), []


def named_in(file: Path, name: str) -> Any:
    """The object with this name in a user's file. The file is executed again only if it changes."""
    names = _names_in(file.resolve(), file.read_bytes() if file.is_file() else None)
    if name not in names:
        raise unknown(f"name in {file},", name, [n for n, v in names.items() if callable(v)])
    return names[name]


@cache
def _names_in(file: Path, content: bytes | None) -> dict[str, Any]:
    return executed(file, f"__{file.stem.replace('.', '_')}_file__")[0]


def defined_in(file: Path, kind: str) -> list[Any]:
    """Execute a file, up to any call of ``run``, and return its definitions, the likeliest first.

    ``kind`` is "Study" or "Comparison". The likeliest definition is the one named ``study`` or
    ``comparison``, or else the one that the file runs. A function with either name may also return
    the definition.
    """
    names, likely = executed(file, _MODULE)
    found = {name: value for name, value in names.items() if _is(kind, value)}
    likely = [each for each in (*map(names.get, _NAMES), *likely) if _is(kind, each)]
    if not (likely or found):
        with users_code():
            made = [names[name]() for name in _NAMES if callable(names.get(name))]
        likely = [each for each in made if _is(kind, each)]
    if not (likely or found):
        raise UsageError(
            f"{file} defines no {kind} at its top level; add: {kind.lower()} = {kind}(...)"
        )
    if len(found) > 1 and not likely:
        name = kind.lower()
        raise UsageError(f"{file} defines {', '.join(found)}; name one of them {name!r}")
    return [*likely, *found.values()]


def defined_at(source: str, kind: str) -> list[Any]:
    """Load the definitions at a `Definition.source`. A file may hold more than one."""
    module, _, function = source.partition(":")
    if not module.startswith(_OURS):
        return defined_in(Path(source), kind)
    found = None
    with suppress(ModuleNotFoundError):
        found = getattr(import_module(module), function, None)
    with users_code():
        found = found and found()
    if not _is(kind, found):
        raise UsageError(f"this release has no {kind} at {source!r}")
    return [found]
