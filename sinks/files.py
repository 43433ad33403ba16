"""Files that stay readable when the disk fills up."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

FilePath = str | os.PathLike[str]


class _File(io.FileIO):
    """An unbuffered file, made with its folder, whose errors name it."""

    def __init__(self, path: FilePath) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        super().__init__(os.fspath(path), "w")

    def write(self, content: Any) -> int:
        whole = rest = memoryview(content).cast("B")
        try:
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            raise OSError(error.errno, error.strerror, self.name) from None
        return len(whole)


class LineFile(_File):
    """Takes whole lines. If a write fails, the file is cut back to its last whole line."""

    def write(self, content: Any) -> int:
        began = self.tell() if self.seekable() else 0
        try:
            return super().write(content)
        except OSError:
            with suppress(OSError):  # a device or a pipe cannot be cut
                self.truncate(began + bytes(content)[: self.tell() - began].rfind(b"\n") + 1)
            raise


class ReservedFile(_File):
    """A file that claims disk space ahead of need, for a format that ends with an index."""

    def reserve(self, size: int) -> None:
        """Makes sure that `size` more bytes can be written."""
        position = self.tell()
        try:
            missing = position + size - self.seek(0, os.SEEK_END)
            self.write(bytes(max(missing, 0)))
        finally:
            self.seek(position)


@contextmanager
def reserved(path: FilePath) -> Iterator[ReservedFile]:
    """A `ReservedFile` that gives back what it has not used."""
    with ReservedFile(path) as file:
        try:
            yield file
        finally:
            with suppress(OSError):
                file.truncate()
