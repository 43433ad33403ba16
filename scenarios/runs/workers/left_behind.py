"""Checks the variables that cannot be sent to a worker, which makes them by importing their module.

A script may have changed such a variable after the import. So the worker compares its own value
with a digest of the script's.
"""

import random
import sys
from collections import deque
from dataclasses import dataclass
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from scenarios.command import UsageError
from scenarios.runs.users_code import is_users
from streams import fingerprint

_CODE = partial, FunctionType, MethodType, ModuleType, type
_OPEN = list, tuple, set, dict, deque, np.ndarray, *_CODE


@dataclass(frozen=True)
class LeftBehind:
    """A variable of a module or a class, and why it cannot be sent."""

    owner: Any
    name: str
    cause: str
    digest: str

    def require_same(self) -> None:
        if self.name not in vars(self.owner) or digest(vars(self.owner)[self.name]) != self.digest:
            raise UsageError(
                f"{self.owner.__name__}.{self.name} cannot be sent to other processes "
                f"({self.cause}), and importing its module there gives it another value. Make it "
                "inside the function, or use --workers 1."
            )


def digest(value: Any) -> str:
    """A digest of the value's content, which is the same in every process."""
    return fingerprint(value, seen_as=_content)


def _content(thing: Any) -> Any:
    """What stands for a library's object, which may hold addresses or hide its state."""
    if isinstance(thing, _OPEN) or is_users(sys.modules.get(type(thing).__module__)):
        return thing
    if isinstance(thing, np.random.Generator):
        return thing.bit_generator.state
    if isinstance(thing, random.Random | np.random.RandomState):
        return thing.__getstate__()
    if (torch := sys.modules.get("torch")) and isinstance(thing, torch.Tensor):
        return thing.detach().cpu().double().numpy()
    if not unfit(thing, limit=None):
        return thing
    members = getattr(thing, "__dict__", {})
    public = {n: each for n, each in members.items() if n[0] != "_" and not callable(each)}
    names = [getattr(thing, each, None) for each in ("name", "_name", "filename")]
    return type(thing).__name__, public, [each for each in names if isinstance(each, str)]


class _Scale:
    """A file that only counts the bytes written to it, and raises beyond a limit."""

    def __init__(self, limit: int | None) -> None:
        self._limit, self._size = limit, 0

    def write(self, content: Any) -> None:
        self._size += memoryview(content).nbytes
        if self._limit and self._size > self._limit:
            raise OverflowError(f"it takes over {self._limit / 2**20:g} MiB")


def unfit(value: Any, limit: int | None) -> str:
    """Why the value cannot be pickled in so many bytes, or "" if it can."""
    try:
        cloudpickle.dump(value, _Scale(limit))
    except Exception as error:  # a lock, an open file or the like
        return str(error) or type(error).__name__
    return ""
