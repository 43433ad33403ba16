"""Names of domains and agents, with their arguments and settings: ``gym:Taxi-v3:steps=500``."""

import json
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property, partial
from inspect import signature
from pathlib import Path
from typing import Any, Generic, TypeVar

from scenarios.command import UsageError
from scenarios.command.blame import users_code
from scenarios.command.settings import CONTEXT, built, name_and_settings, settings_of
from scenarios.command.source import named_in
from scenarios.comparison.definition import Agent, Domain

Entry = TypeVar("Entry", Domain, Agent)


@dataclass(frozen=True)
class Named(Generic[Entry]):
    """A declared ``entry``, as a name calls it up. ``given`` are the settings in the name."""

    base: str
    entry: Entry
    arguments: tuple[str, ...]
    given: Mapping[str, Any]

    def __str__(self) -> str:
        return f"{self.base}:{spelled(self.given)}" if self.given else self.base

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """A function that takes ``**keywords`` also gets whatever other settings the name has."""
        if self.entry.defaults:
            return dict(self.entry.defaults)
        own = settings_of(self.entry.build)
        takes: Mapping[str, Any] = signature(self.entry.build).parameters
        if any(each.kind is each.VAR_KEYWORD for each in takes.values()):
            own |= {k: v for k, v in self.given.items() if k not in (*takes, *CONTEXT, "episodes")}
        return own

    def sample(self, settings: Mapping[str, Any], steps: int) -> list[Any] | None:
        """Stages to look at, but not to run. They are built once for the same settings.

        A setting that is at fault gives None here, and is reported when the case is built.
        """
        key = repr([steps, *(settings.get(name) for name in self.defaults)])
        if key not in self._samples:
            self._samples[key] = None
            with suppress(UsageError), users_code():
                self._samples[key] = self.stages(deepcopy(dict(settings)), steps=steps, folder=None)
        return self._samples[key]

    @cached_property
    def _samples(self) -> dict[str, list[Any] | None]:
        return {}

    def stages(self, settings: Mapping[str, Any], **context: Any) -> list[Any]:
        own = {name: settings[name] for name in self.defaults if name in settings}
        return built(partial(self.entry.build, **own), *self.arguments, **context)


def look_up(kind: str, name: str, declared: Mapping[str, Entry]) -> Named[Entry]:
    base, given = name_and_settings(name)
    family, _, argument = base.partition(":")
    for key, entry in declared.items():
        if key.partition(":")[0].lower() == family.lower() and (":" in key) == bool(argument):
            usual = f"{key.partition(':')[0]}:{argument}" if argument else key
            return Named(usual, entry, (argument,) if argument else (), given)
    file, _, function = base.rpartition(":")
    if file.endswith(".py"):
        return Named(base, as_entry(kind, named_in(Path(file), function)), (), given)
    if base.endswith(".py"):
        raise UsageError(f"name the function that makes the {kind}, as in {base}:FUNCTION")
    raise UsageError(f"unknown {kind} {base!r}. The choices are {', '.join(declared)}.")


def as_entry(kind: str, declared: Any) -> Any:
    """A `Domain` or an `Agent`, from itself or from a function that returns its stages."""
    entry = Domain if kind == "domain" else Agent
    if not (isinstance(declared, entry) or callable(declared)):
        raise UsageError(
            f"each {kind} must be a function that returns stages, not {declared!r:.60}"
        )
    return declared if isinstance(declared, entry) else entry(declared)


def plain_names(declared: Mapping[str, Any]) -> list[str]:
    """The names that need no argument."""
    return [name for name in declared if ":" not in name]


def spelled(settings: Mapping[str, Any]) -> str:
    """The settings as they are typed in a name."""
    return ",".join(f"{name}={_typed(value)}" for name, value in settings.items())


def _typed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
