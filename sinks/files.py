"""Files that stay readable when the disk fills up."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from streams import GraphError

FilePath = str | os.PathLike[str]

_claimed: set[Path] = set()


def is_special(path: FilePath) -> bool:
    """Whether a device, a pipe or a folder is there."""
    return os.path.exists(path) and not os.path.isfile(path)


@contextmanager
def claimed(path: FilePath) -> Iterator[None]:
    """Makes the file's folder, and keeps other logs from the file."""
    place = Path(path).resolve()
    if place in _claimed and not is_special(path):
        raise GraphError(f"Two logs would write {path} at once. Give each its own file.")
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    try:
        _claimed.add(place)
        yield
    finally:
        _claimed.discard(place)


class LogFile(io.FileIO):
    """An unbuffered file, whose errors name it. What it held before stays until the first write.

    If a write fails, the line that it had begun is taken back.
    """

    def __init__(self, path: FilePath) -> None:
        super().__init__(os.fspath(path), "a")
        self._is_old = not is_special(path)

    def write(self, content: Any) -> int:
        written = 0
        try:
            if self._is_old:
                self._is_old = False
                self.truncate(self.seek(0))
            while written < len(content):
                written += os.write(self.fileno(), content[written:])
        except OSError as error:
            begun = written - content.rfind(b"\n", 0, written) - 1
            with suppress(OSError):  # a device or a pipe cannot be cut
                self.truncate(self.seek(-begun, os.SEEK_END))
            raise OSError(error.errno, error.strerror, self.name) from None
        return written
