"""What can go wrong with a graph, and how a wrong name is answered."""

from collections.abc import Iterable
from difflib import get_close_matches


class GraphError(ValueError):
    """A setting is out of range, or the stages do not fit together."""


class CompileError(GraphError):
    """A stage uses Python that cannot be compiled."""


class RunError(RuntimeError):
    """Runs diverged, raised or indexed outside a table. `failures` maps their ids to reasons."""

    def __init__(self, message: str, failures: dict[int, str] | None = None) -> None:
        super().__init__(message)
        self.failures = failures or {}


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
