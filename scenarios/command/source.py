"""What a study and a comparison share: the code that defined them, and finding them there again."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from scenarios import require_own_packages
from scenarios.command import UsageError
from scenarios.command.blame import users_code

if TYPE_CHECKING:
    from scenarios.study.jobs import Jobs
    from scenarios.study.recipes import Graph

_MODULE, _OURS = "__study__", "scenarios."
_NAMES = ("study", "comparison")
_is_reading = ContextVar("is_reading", default=False)


class _AboutToRun(BaseException):
    """Ends the reading of a file where it would start the runs of its argument."""


def _defining_code() -> str | None:
    frame = sys._getframe(2)  # beyond this and the dataclass's __init__
    spec, file = frame.f_globals.get("__spec__"), frame.f_globals.get("__file__")
    if spec and spec.name.startswith(_OURS):
        return f"{spec.name}:{frame.f_code.co_name}"
    return file and str(Path(file).resolve())


@dataclass(frozen=True, kw_only=True)
class Definition(ABC):
    """A `Study` or a `Comparison`."""

    # Where a replay finds it again: a file, or "scenarios.module:function".
    source: str | None = field(default_factory=_defining_code)
    # What its results folder is named after. By default that module, or else its kind.
    name: str = ""
    kind: ClassVar[str]

    @property
    def command(self) -> str:
        module = (self.source or "").partition(":")[0]
        return self.name or (module.split(".")[-1] if module.startswith(_OURS) else self.kind)

    @abstractmethod
    def rebuilt(self, settings: Mapping[str, Any], job: Jobs) -> tuple[Graph, dict[str, Any]]:
        """A saved run's graph and settings. ``settings`` are those of its study.json."""

    @abstractmethod
    def code(self, settings: Mapping[str, Any]) -> str:
        """The digest of the user's code that makes the runs of a study.json's ``settings``."""

    def _stop_if_only_read(self) -> None:
        if _is_reading.get():
            raise _AboutToRun(self)


Kind = TypeVar("Kind", bound=Definition)


def defined_in(file: Path, kind: type[Kind]) -> list[Kind]:
    """Execute a file, up to any call of ``run``, and give its definitions, the likeliest first.

    That is the one named ``study`` or ``comparison``, or else the one that the file runs. Either
    name may also be a function that returns it.
    """
    import cloudpickle

    if not file.is_file():
        raise UsageError(f"there is no file {file}")
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = str(file.resolve())
    cloudpickle.register_pickle_by_value(module)  # no other process could import it
    sys.path.insert(0, str(file.resolve().parent))  # as `python FILE` does
    names, likely = vars(module), list[Any]()
    token = _is_reading.set(True)
    try:
        with users_code():
            require_own_packages()
            exec(compile(file.read_bytes(), module.__file__, "exec"), names)
    except _AboutToRun as stop:
        likely += stop.args
    finally:
        _is_reading.reset(token)
    found = {name: value for name, value in names.items() if isinstance(value, kind)}
    likely = [each for each in (*map(names.get, _NAMES), *likely) if isinstance(each, kind)]
    if not (likely or found):
        with users_code():
            made = [names[name]() for name in _NAMES if callable(names.get(name))]
        likely = [each for each in made if isinstance(each, kind)]
    if not (likely or found):
        what = kind.__name__
        raise UsageError(
            f"{file} defines no {what} at its top level; add: {what.lower()} = {what}(...)"
        )
    if len(found) > 1 and not likely:
        name = kind.__name__.lower()
        raise UsageError(f"{file} defines {', '.join(found)}; name one of them {name!r}")
    return [*likely, *found.values()]


def defined_at(source: str, kind: type[Kind]) -> list[Kind]:
    """The definitions that a `Definition.source` may mean."""
    module, _, function = source.partition(":")
    if not module.startswith(_OURS):
        return defined_in(Path(source), kind)
    found = None
    with suppress(ModuleNotFoundError):
        found = getattr(import_module(module), function, None)
    with users_code():
        found = found and found()
    if not isinstance(found, kind):
        raise UsageError(f"this release has no {kind.__name__} at {source!r}")
    return [found]
