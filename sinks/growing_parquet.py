"""A Parquet file that can be read at every moment while it grows, and so also after a kill.

A Parquet file is its groups of rows, then an index of them, and then a tail of eight bytes that
tells where the index begins. Arrow writes the index only as it closes a file. So here Arrow makes a
small file in memory for each group, and those are joined.
"""

import os
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

from sinks import thrift

MAGIC = b"PAR1"
# The numbers of the index's fields, from Parquet's specification.
_ROWS, _GROUPS = 3, 4
_COLUMNS, _GROUP_OFFSET, _ORDINAL = 1, 5, 7
_COLUMN_OFFSET, _DETAILS, _PAGE_OFFSETS = 2, 3, (9, 10, 11)


class GrowingParquet:
    """`add` takes a group of rows, and `commit` puts the groups so far in the file."""

    def __init__(self, path: Path) -> None:
        self._file = open(path, "wb", buffering=0)  # noqa: SIM115
        self._end, self._index = 0, b""
        """Where the committed groups end, and the index that follows them."""
        self._waiting, self._size = [MAGIC], len(MAGIC)
        self._groups: list[bytes] = []
        self._rows = 0

    @property
    def is_empty(self) -> bool:
        return not self._end

    @property
    def is_due(self) -> bool:
        """Whether the waiting groups are large enough to be worth writing the index again."""
        return self._size - self._end > 8 * len(self._index)

    def add(self, table: Any) -> None:
        import pyarrow as pa
        from pyarrow.parquet import write_table

        # Dictionary encoding saves space only for integers, because floats seldom repeat.
        whole = [field.name for field in table.schema if pa.types.is_integer(field.type)]
        sink = pa.BufferOutputStream()
        write_table(table, sink, table.num_rows, use_dictionary=whole, write_page_index=False)
        content = memoryview(sink.getvalue()).cast("B")
        end = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
        self._description = thrift.read(BytesIO(content[end:-8]))
        groups = self._description[_GROUPS][1][1]
        moved = [_moved(group, self._size - len(MAGIC)) for group in groups]
        rows: Any = content[len(MAGIC) : end]
        self._waiting, self._size, self._rows, self._groups = (
            [*self._waiting, rows],
            self._size + len(rows),
            self._rows + table.num_rows,
            self._groups + moved,
        )

    def commit(self) -> None:
        """Before and after each write, the file ends in a tail that points at a whole index."""
        if self._size in (self._end, len(MAGIC)):
            return
        news = {
            _ROWS: (thrift.I64, self._rows),
            _GROUPS: (thrift.LIST, (thrift.STRUCT, self._groups)),
        }
        index, old = thrift.written(self._description | news), self._index
        size = self._size + len(index) + 8
        try:
            if old:  # Move it out of the way. An aligned tail lies in one page, so is never torn.
                tail = (size + len(old) + 7) // 8 * 8
                self._write(tail, _tail(tail - self._end))
                self._write(tail - len(old), old)
                self._write(tail, _tail(len(old)))
            self._write(self._end, *self._waiting, index, _tail(len(index)))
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


def _moved(group: thrift.Struct, distance: int) -> bytes:
    """A group's entry in the index, once the group lies so many bytes further on."""

    def move(struct: thrift.Struct, *places: int) -> None:
        for place in places:
            if place in struct and struct[place][1]:
                struct[place] = thrift.I64, struct[place][1] + distance

    group.pop(_ORDINAL, None)
    move(group, _GROUP_OFFSET)
    for column in group[_COLUMNS][1][1]:
        move(column, _COLUMN_OFFSET)
        move(column[_DETAILS][1], *_PAGE_OFFSETS)
    return thrift.written(group)
