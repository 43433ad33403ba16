"""What file logs share: one log for each file, resuming, and whole lines when the disk fills."""

import io
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from streams import FirstStep, GraphError, Tap, Write

FilePath = str | os.PathLike[str]

_claimed: set[Path] = set()


def is_special(path: FilePath) -> bool:
    """Whether the path names something other than a regular file: a device, a pipe or a folder."""
    return os.path.exists(path) and not os.path.isfile(path)


@contextmanager
def claimed(path: FilePath) -> Iterator[None]:
    """Create the file's folder, and refuse any other log that opens the same file meanwhile."""
    place = Path(path).resolve()
    if place in _claimed and not is_special(path):
        raise GraphError(f"Two logs would write {path} at once. Give each its own file.")
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    try:
        _claimed.add(place)
        yield
    finally:
        _claimed.discard(place)


class FileLog(Tap):
    """A log in a file. A resumed loop continues the file, if the saved loop was writing to it."""

    def __init__(self, path: Any, **chosen: Any) -> None:
        super().__init__(**chosen)
        self.path = path

    def open(self, start: FirstStep | None = None) -> AbstractContextManager[Write]:
        """Open the log. The file keeps the rows that it has for the steps before `start`."""
        raise NotImplementedError

    def state_dict(self) -> str | None:
        is_file = isinstance(self.path, str | os.PathLike) and not is_special(self.path)
        return os.path.realpath(self.path) if is_file else None

    def reopen(self, start: FirstStep, states: list[Any]) -> AbstractContextManager[Write]:
        path = self.state_dict()
        return self.open(start if path and path in states and os.path.exists(path) else None)


def other_columns(path: FilePath) -> GraphError:
    return GraphError(
        f"{path} has the saved loop's rows, with other columns than this log's. Log the same "
        "fields, or name another file."
    )


class LogFile(io.FileIO):
    """An unbuffered file whose errors include its name.

    The file's old content stays until the first write. If a write fails, the incomplete last line
    is removed.
    """

    def __init__(self, path: FilePath) -> None:
        super().__init__(os.fspath(path), "a")
        self._is_old = not is_special(path)
        self.kept = 0
        """The first write keeps this many bytes of the old content, and discards the rest."""

    def write(self, content: Any) -> int:
        written = 0
        try:
            if self._is_old:
                self._is_old = False
                self.truncate(self.seek(self.kept))
            while written < len(content):
                written += os.write(self.fileno(), content[written:])
        except OSError as error:
            begun = written - content.rfind(b"\n", 0, written) - 1
            with suppress(OSError):  # a device or a pipe cannot be cut
                self.truncate(self.seek(-begun, os.SEEK_END))
            raise OSError(error.errno, error.strerror, self.name) from None
        return written
