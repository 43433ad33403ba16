"""Compiled code on disk, named by a digest of all that went into it."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

from platformdirs import user_cache_path


@cache
def _toolchain() -> bytes:
    engine = [path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
    versions = [sys.version, *map(version, ["numba", "llvmlite", "numpy"])]
    return sha256(b"".join(engine) + repr(versions).encode()).digest()


def cache_folder() -> Path:
    return Path(os.environ.get("CURIOSITY_CACHE") or user_cache_path("curiosity-streams"))


def cached(key: str, build: Callable[[], bytes]) -> bytes:
    """The stored result of `build`. A damaged or unwritable cache costs only a compilation."""
    folder = cache_folder()
    name = sha256(_toolchain() + key.encode()).hexdigest()[:40]
    path = folder / name
    with suppress(OSError):
        stored = path.read_bytes()
        if sha256(name.encode() + stored[32:]).digest() == stored[:32]:
            return stored[32:]
    built = build()
    draft = path.with_suffix(f".{uuid4().hex}")
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        try:
            draft.write_bytes(sha256(name.encode() + built).digest() + built)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return built
