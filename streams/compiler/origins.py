"""Where code comes from, and so whether its name can stand for its content."""

import os
import sys
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from streams.parts import is_part

OURS = ("streams", "components", "sinks", "scenarios")
_NUMERICAL = ("numpy", "numba", "scipy", "pandas", "reactivex", "torch")


@cache
def is_library(module: str | None) -> bool:
    """Whether the module is Python's own or a numerical library's, which no user edits."""
    top = (module or "").partition(".")[0]
    if top in _NUMERICAL or top in sys.builtin_module_names:
        return True
    file = _file(top)
    inside = sys.platform == "win32" or file.is_relative_to(Path(os.__file__).parent)
    return top in sys.stdlib_module_names and (inside or file.name == "frozen")


def known_by_name(thing: Any) -> str | None:
    """The name that stands for a library's function or class in a digest. None for a user's."""
    module = getattr(thing, "__module__", None) or ""
    if isinstance(thing, FunctionType):
        module = thing.__globals__.get("__name__") or ""
    name = getattr(thing, "__name__", type(thing).__name__)
    if is_library(module) or isinstance(thing, np.ufunc):
        return f"{module}.{name}"
    if getattr(sys.modules.get(module), name, None) is not thing:
        return None  # made at run time, so its name says nothing
    package = module.partition(".")[0]
    if package == "streams":
        return None if module == "streams.numerics.randomness" else f"{module}.{name}"
    if package in OURS or is_part(thing) or not installed(package):
        return None
    return f"{module}.{name} {installed(package)}"


@cache
def installed(package: str) -> str | None:
    """A digest of the source of a package in site-packages."""
    file = _file(package)
    if not {"site-packages", "dist-packages"} & set(file.parts):
        return None
    files = sorted(file.parent.rglob("*.py")) if file.stem == "__init__" else [file]
    return sha256(b"".join(each.read_bytes() for each in files)).hexdigest()


def _file(package: str) -> Path:
    """Where a top-level module lies, found without importing it."""
    if package in sys.modules:
        return Path(getattr(sys.modules[package], "__file__", None) or "")
    spec = find_spec(package) if package.isidentifier() else None
    return Path((spec and spec.origin) or "")
