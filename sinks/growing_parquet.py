"""A Parquet file that can be read at every moment while it grows, and so also after a kill.

A Parquet file is its groups of rows, then an index of them, and then a tail of eight bytes that
tells where the index begins. Arrow writes the index only as it closes a file. So here Arrow makes a
file in memory for each group, and then joins the indexes of those files.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

MAGIC = b"PAR1"
_FILLER = memoryview(bytes(2**24))


class GrowingParquet:
    """`add` takes a group of rows, and `commit` puts the groups so far in the file."""

    def __init__(self, path: Path) -> None:
        self._file = open(path, "wb", buffering=0)  # noqa: SIM115
        self._end, self._index = 0, b""
        """Where the committed groups end, and the index that follows them."""
        self._waiting: list[tuple[bytes, bytes]] = []
        """The bytes of each group that is not yet in the file, and that group's own index."""
        self._size = len(MAGIC)

    @property
    def is_empty(self) -> bool:
        return not self._end

    @property
    def is_due(self) -> bool:
        """Whether the waiting groups are large enough to be worth writing the index again."""
        return self._size - self._end > 8 * len(self._index)

    def add(self, table: Any) -> None:
        rows, index = _group_at(self._size, table)
        self._waiting, self._size = [*self._waiting, (rows, index)], self._size + len(rows)

    def commit(self) -> None:
        """Before and after each write, the file ends in a tail that points at a whole index."""
        if not self._waiting:
            return
        groups, indexes = zip(*self._waiting, strict=True)
        old = self._index
        index = _joined([old, *indexes] if old else indexes)
        size = self._size + len(index) + 8
        try:
            if old:  # Move it out of the way. An aligned tail lies in one page, so is never torn.
                tail = (size + len(old) + 7) // 8 * 8
                self._write(tail, _tail(tail - self._end))
                self._write(tail - len(old), old)
                self._write(tail, _tail(len(old)))
            self._write(self._end, b"" if old else MAGIC, *groups, index, _tail(len(index)))
            self._file.truncate(size)
        except BaseException:
            with suppress(OSError):  # the file can be read even so
                self._write(self._end, old, _tail(len(old)) if old else b"")
                self._file.truncate()
            raise
        self._end, self._index, self._waiting = self._size, index, []

    def _write(self, place: int, *pieces: bytes) -> None:
        self._file.seek(place)
        for piece in pieces:
            while piece:
                piece = piece[os.write(self._file.fileno(), piece) :]

    def rename(self, path: Path) -> None:
        self._file.close()  # Windows renames no open file
        os.replace(self._file.name, path)
        self._file = open(path, "r+b", buffering=0)  # noqa: SIM115

    def close(self) -> None:
        self._file.close()


def _tail(distance: int) -> bytes:
    return distance.to_bytes(4, "little") + MAGIC


def _group_at(place: int, table: Any) -> tuple[Any, bytes]:
    """The bytes of the table as a group of rows, and its index if it lies there in a file."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    # Dictionary encoding saves space only for integers, because floats seldom repeat.
    whole = [field.name for field in table.schema if pa.types.is_integer(field.type)]
    file = pa.PythonFile(kept := _Forgetful(), "w")
    with ParquetWriter(file, table.schema, use_dictionary=whole) as writer:
        while file.tell() < place:  # Arrow takes a group's place from the bytes written so far
            file.write(_FILLER[: place - file.tell()])
        kept.is_keeping = True
        writer.write_table(table, table.num_rows)
    content = kept.getbuffer()
    end = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    return content[:end], bytes(content[end:-8])


class _Forgetful(BytesIO):
    """A file in memory that drops all that it is given until it `is_keeping`."""

    is_keeping = False

    def write(self, content: Any) -> int:
        return super().write(content) if self.is_keeping else len(content)


def _joined(indexes: Sequence[bytes]) -> bytes:
    from pyarrow.parquet import read_metadata

    first, *others = (read_metadata(BytesIO(MAGIC + each + _tail(len(each)))) for each in indexes)
    for other in others:
        first.append_row_groups(other)
    first.write_metadata_file(file := BytesIO())
    return file.getvalue()[len(MAGIC) : -8]
