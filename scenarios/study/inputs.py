"""The data files that a study's runs read. They decide its results, as its code does."""

import os
import site
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from time import sleep, time
from typing import Any

from platformdirs import user_cache_dir

from scenarios.command import UsageError
from scenarios.folder import Folder, file_digest
from scenarios.study.store import Store
from streams.compiler.cache import cache_folder

_CODE = (".py", ".pyc")
_SYSTEM = ("/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share")
# Files are stamped by a coarse clock, which lags by up to one tick.
_TICK_SECONDS = 0.016


@dataclass(eq=False)
class Opened:
    """Paths as the runs spelled them, since a relative one means another file elsewhere."""

    read: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    since: float = field(default_factory=lambda: time() - _TICK_SECONDS)


_watching: list[Opened] = []


@contextmanager
def watching_files() -> Iterator[Opened]:
    """The files that Python opens, in any thread, during the block."""
    _install_hook()
    _watching.append(opened := Opened())
    try:
        yield opened
    finally:
        _watching.remove(opened)


@cache
def _install_hook() -> None:
    """Once, since an audit hook cannot be removed."""
    installed = (*site.getsitepackages(), site.getusersitepackages(), os.path.dirname(os.__file__))
    folders = (*_SYSTEM, *installed, user_cache_dir())
    libraries = tuple(os.path.join(os.path.abspath(folder), "") for folder in folders)

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not _watching or isinstance(arguments[0], int):
            return
        path, writes = os.fsdecode(arguments[0]), arguments[2] & (os.O_WRONLY | os.O_RDWR)
        compiled = cache_folder()
        is_code = path.endswith(_CODE) or path in sys.path
        if is_code or path.startswith((*libraries, os.path.join(compiled, ""))):
            return
        for opened in _watching:
            if writes:
                opened.written.add(path)
            elif path not in opened.read and _was_there(path, opened.since):
                opened.read.add(path)

    sys.addaudithook(hook)


def _was_there(path: str, since: float) -> bool:
    """False for what a run has had another program write. A missing file's absence is an input."""
    if not os.path.exists(path):
        return True
    return os.path.isfile(path) and not since <= os.path.getmtime(path) <= time()


class Inputs:
    """Keeps the ``inputs`` of a folder's study.json: each file's digest, by its path."""

    def __init__(self, store: Store) -> None:
        self._folder = Folder(store.folder) if store.record else None
        self._home = store.folder.resolve()
        self._digests: dict[str, str | None] = dict(store.record.get("inputs") or {})
        self._stamps: dict[str, object] = {}
        self._written: set[str] = set()
        sleep(_TICK_SECONDS)  # or data that was saved just now would pass for a run's output

    def add(self, opened: Opened) -> None:
        """Note what a batch opened, before it is saved. It is refused if its data has changed."""
        self._written |= opened.written
        digests = {path: d for path, d in self._digests.items() if path not in self._written}
        for path in sorted(opened.read - self._written):
            stamp = os.path.exists(path) and os.path.getmtime(path)
            if stamp == self._stamps.get(path) or Path(path).resolve().is_relative_to(self._home):
                continue
            self._stamps[path], now = stamp, file_digest(path)
            if digests.setdefault(path, now) != now:
                raise UsageError(f"{path} changed while the study's runs were reading it")
        if self._folder and digests != self._digests:
            self._folder.note(inputs=digests)
        self._digests = digests
