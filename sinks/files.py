"""Files that stay readable when the disk fills up."""

import io
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from streams import GraphError

FilePath = str | os.PathLike[str]


class LogFile(io.FileIO):
    """An unbuffered file, made with its folder, whose errors name it."""

    _taken: ClassVar[dict[Path, "LogFile"]] = {}

    def __init__(self, path: FilePath) -> None:
        self._path = Path(path).resolve()
        if self._path.is_file() and self._path in self._taken:
            raise GraphError(f"Two logs would write {path} at once. Give each its own file.")
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        super().__init__(os.fspath(path), "w")
        self._taken[self._path] = self

    def write(self, content: Any) -> int:
        whole = rest = memoryview(content).cast("B")
        try:
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            raise OSError(error.errno, error.strerror, self.name) from None
        return len(whole)

    def close(self) -> None:
        if self._taken.get(self._path) is self:
            del self._taken[self._path]
        super().close()


class LineFile(LogFile):
    """Takes whole lines. If a write fails, the file is cut back to its last whole line."""

    def write(self, content: Any) -> int:
        began = self.tell() if self.seekable() else 0
        try:
            return super().write(content)
        except OSError:
            with suppress(OSError):  # a device or a pipe cannot be cut
                self.truncate(began + bytes(content)[: self.tell() - began].rfind(b"\n") + 1)
            raise
