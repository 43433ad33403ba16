"""What can go wrong with a graph, and how a wrong name is answered."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class GraphError(ValueError):
    """A setting is out of range, or the stages do not fit together."""


class SettingError(GraphError):
    """A setting was given a `value` that it cannot take.

    The message is the setting's `label` and then the `complaint`, as in "Autostep: alpha" and
    "must be above 0, not 0.0."
    """

    def __init__(self, label: str, complaint: str, value: Any) -> None:
        super().__init__(label, complaint, value)
        self.label, self.complaint, self.value = label, complaint, value

    def __str__(self) -> str:
        return f"{self.label} {self.complaint}"


class CompileError(GraphError):
    """A stage uses Python that cannot be compiled."""


class RunError(RuntimeError):
    """Runs diverged, raised or indexed outside a table. `failures` maps their ids to reasons."""

    def __init__(self, message: str, failures: dict[int, str] | None = None) -> None:
        super().__init__(message)
        self.failures = failures or {}


def refuse_old_rx(given: Any) -> None:
    """Refuses an operator, Observable or scheduler from RxPY 3 or earlier."""
    modules = (getattr(each, "__module__", None) for each in (given, *type(given).__mro__))
    if any(str(module).partition(".")[0] == "rx" for module in modules):
        raise GraphError(
            f"{given!r:.80} comes from the old package rx. RxPY is called reactivex from version 4 "
            "on: write `import reactivex` and `from reactivex import operators as ops`."
        )


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists them.

    >>> suggest("Epsilom", ["alpha", "epsilon"])
    "Did you mean 'epsilon'?"
    """
    names = {each.lower(): each for each in known}
    if nearest := get_close_matches(name.lower(), names, n=1):
        return f"Did you mean {names[nearest[0]]!r}?"
    endings = [each for key, each in names.items() if key.endswith(f".{name.lower()}")]
    if endings:
        return f"Did you mean {' or '.join(map(repr, endings[:4]))}?"
    listed = [each for each in names.values() if "." not in each] or list(names.values())
    if not listed:
        return "There are none."
    return f"The choices are {', '.join(listed[:24])}{', ...' * (len(listed) > 24)}."
