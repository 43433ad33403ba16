"""Reads settings, which are the keyword arguments of a function that makes stages."""

import re
from collections.abc import Callable
from inspect import signature
from math import isfinite
from typing import Any

from scenarios.command import UsageError

# Arguments that a comparison fills in, and so are not settings.
CONTEXT = ("domain", "steps", "folder")


def assignment(text: str) -> tuple[str, Any]:
    """Split ``NAME=VALUE`` into the name and the parsed value."""
    name, _, value = (side.strip() for side in text.partition("="))
    if not (name and value):
        raise UsageError(f"a setting is written NAME=VALUE, not {text!r}")
    return name.replace("-", "_"), parsed(value)


def name_and_settings(text: str) -> tuple[str, dict[str, Any]]:
    """The two parts of ``NAME:SETTING=VALUE,...``."""
    base, *listed = re.split(r":(?=\w+=)", text.strip(), maxsplit=1)
    pairs = (each for part in listed for each in re.split(r",(?=\s*\w+=)", part))
    return base, dict(map(assignment, pairs))


def parsed(text: str) -> Any:
    """The text as a number or a boolean, if it spells one. Otherwise the text itself."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower(), text)


def like(default: Any, name: str, value: Any) -> Any:
    """Convert a value to the type of the setting's default, so that 1 and 1.0 give one study."""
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


def settings_of(build: Callable[..., Any]) -> dict[str, Any]:
    """The function's settings and their defaults: its arguments that default to a plain value."""
    return {
        name: each.default
        for name, each in signature(build).parameters.items()
        if name not in CONTEXT
        and isinstance(each.default, int | float | str | None)
        and not (isinstance(each.default, float) and not isfinite(each.default))
    }


def built(build: Callable[..., Any], *arguments: Any, **keywords: Any) -> list[Any]:
    """Call a function that makes one or more stages, passing only the keywords that it names."""
    takes = signature(build).parameters
    made = build(*arguments, **{k: v for k, v in keywords.items() if k in takes})
    return [made] if callable(made) else list(made)
