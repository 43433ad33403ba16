"""Names of domains and agents, with their arguments and settings: ``gym:Taxi-v3:steps=500``."""

import inspect
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from math import isfinite
from typing import Any, Generic, TypeVar

from scenarios.command import UsageError
from scenarios.comparison.definition import Agent, Build, Domain

Entry = TypeVar("Entry", Domain, Agent)
CONTEXT = ("domain", "steps", "folder")


@dataclass(frozen=True)
class Named(Generic[Entry]):
    """A declared ``entry``, as a name calls it up. ``given`` are the settings in the name."""

    base: str
    entry: Entry
    arguments: tuple[str, ...]
    given: Mapping[str, Any]

    def __str__(self) -> str:
        settings = ",".join(f"{name}={_typed(value)}" for name, value in self.given.items())
        return f"{self.base}:{settings}" if settings else self.base

    @property
    def defaults(self) -> dict[str, Any]:
        return settings_of(self.entry.build) | self._passed_on

    @property
    def _passed_on(self) -> dict[str, Any]:
        """A function that takes ``**keywords`` gets whatever other settings the name has."""
        takes = _arguments(self.entry.build)
        if not any(each.kind is each.VAR_KEYWORD for each in takes.values()):
            return {}
        return {k: v for k, v in self.given.items() if k not in takes and k not in CONTEXT}

    def stages(self, settings: Mapping[str, Any], **context: Any) -> list[Any]:
        own = {name: settings[name] for name in self.defaults if name in settings}
        return built(
            partial(self.entry.build, **self._passed_on), *self.arguments, **own, **context
        )


def look_up(kind: str, name: str, declared: Mapping[str, Entry]) -> Named[Entry]:
    base, *listed = re.split(r":(?=\w+=)", name.strip(), maxsplit=1)
    given = dict(assignment(each) for text in listed for each in re.split(r",(?=\s*\w+=)", text))
    family, _, argument = base.partition(":")
    for key, entry in declared.items():
        if key.partition(":")[0].lower() == family.lower() and (":" in key) == bool(argument):
            spelled = f"{key.partition(':')[0]}:{argument}" if argument else key
            return Named(spelled, entry, (argument,) if argument else (), given)
    raise UsageError(f"unknown {kind} {base!r}. The choices are {', '.join(declared)}.")


def assignment(text: str) -> tuple[str, Any]:
    """The two sides of ``NAME=VALUE``."""
    name, _, value = (side.strip() for side in text.partition("="))
    if not (name and value):
        raise UsageError(f"a setting is written NAME=VALUE, not {text!r}")
    return name.replace("-", "_"), parsed(value)


def parsed(text: str) -> Any:
    """A number, true or false if the text is one, and otherwise the text."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower(), text)


def like(default: Any, name: str, value: Any) -> Any:
    """The value as the type of the setting's default, so that 1 and 1.0 are one study."""
    value = value.item() if hasattr(value, "item") else value
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if is_number and not abs(value) < 2**63:
        raise UsageError(f"{name} must be finite and below 2^63, not {value!r:.30}")
    if isinstance(default, bool):
        if value not in (True, False):
            raise UsageError(f"{name} must be true or false, not {value!r}")
        return bool(value)
    if isinstance(default, int | float):
        if not is_number:
            raise UsageError(f"{name} must be a number, not {value!r}")
        return int(value) if isinstance(default, int) and value == int(value) else float(value)
    return value


def settings_of(build: Build) -> dict[str, Any]:
    """The function's arguments whose defaults are plain values."""
    return {
        name: each.default
        for name, each in _arguments(build).items()
        if name not in CONTEXT
        and isinstance(each.default, int | float | str | None)
        and not (isinstance(each.default, float) and not isfinite(each.default))
    }


def built(build: Build, *arguments: str, **keywords: Any) -> list[Any]:
    """The stages from a function, which gets only the keywords that it names."""
    takes = _arguments(build)
    return list(build(*arguments, **{k: v for k, v in keywords.items() if k in takes}))


def _arguments(build: Build) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(build).parameters


def _typed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
