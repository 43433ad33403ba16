"""Steps as a Parquet file."""

import atexit
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from sinks.columns import Gatherer, column_names, matrices
from sinks.files import FileLog, FilePath, LogFile, claimed, is_special, other_columns
from streams import Block, FirstStep, GraphError, Write

ROW_GROUP = 50_000
INDEX_BYTES = 512
"""An upper bound on the index's size for one column of one row group, without the column's name."""


class LogParquet(FileLog):
    """A log in a Parquet file, with a row for each chosen step and run.

    A Parquet file cannot be read until its index has been written, at the very end. The log
    therefore writes to `PATH.draft`, and renames that file to `PATH` when the stream ends, even if
    it ends with an error or Ctrl-C.

    - `path`: the file. An existing file is replaced, unless a resumed loop continues it.
    """

    @contextmanager
    def open(self, start: FirstStep | None = None) -> Iterator[Write]:
        if is_special(self.path):
            raise GraphError(f"{self.path} is not a regular file, which a Parquet log needs.")
        with claimed(self.path), ExitStack() as closing:
            draft = _Draft(self.path)
            closing.callback(draft.close)
            if start:
                draft.keep_rows(start)
            gatherer = Gatherer(draft.write, ROW_GROUP)
            closing.callback(gatherer.flush)
            # A program may end while it is still subscribed to a live source.
            closing.callback(atexit.unregister, atexit.register(closing.close))
            yield gatherer.add


class _Draft:
    """A Parquet file that is being written, and that can be finished even if the disk fills up.

    Before each group of rows is written, disk space is reserved for that group and for the index.
    """

    def __init__(self, path: FilePath) -> None:
        import pyarrow as pa

        self._path = Path(path).resolve()
        self._draft = Path(f"{self._path}.draft")
        self._file = pa.OSFile(str(self._draft), "w")
        # `_spare` reserves space by filling the file with zeros ahead of Arrow's position. Arrow
        # writes through a file object of its own: with a Python file, a Ctrl-C during a write would
        # leave Arrow unable to write the index.
        self._spare = LogFile(self._draft)
        self._spare.name = os.fspath(path)  # for its errors
        self._writer: Any = None
        self._index = 4096

    def keep_rows(self, start: FirstStep) -> None:
        """Copy the rows for the steps before `start` from the existing file."""
        from pyarrow.parquet import ParquetFile

        with ParquetFile(self._path) as earlier:
            for rows in earlier.iter_batches(ROW_GROUP):
                runs, places = np.unique(rows["run"].to_numpy(), return_inverse=True)
                starts = np.array([start(run) for run in runs.tolist()])[places]
                if (wanted := rows["t"].to_numpy() < starts).any():
                    columns = (each.to_numpy(zero_copy_only=False) for each in rows.filter(wanted))
                    self.write(dict(zip(rows.schema.names, columns, strict=True)))

    def write(self, block: Block) -> None:
        import pyarrow as pa
        from pyarrow.parquet import ParquetWriter

        names = column_names(block)
        columns = [each for matrix in matrices(block) for each in np.ascontiguousarray(matrix.T)]
        table = pa.table(columns, names)
        if self._writer and self._writer.schema.names != names:
            raise other_columns(self._path)
        entry = sum(INDEX_BYTES + 4 * len(name.encode()) for name in names)
        self._index += entry
        needed = self._index + 2 * entry + table.nbytes + 4 * table.num_rows * len(names)
        self._spare.write(bytes(max(0, self._file.tell() + needed - self._spare.tell())))
        if self._writer is None:
            # Dictionary encoding saves space only for integers, because floats seldom repeat.
            whole = [field.name for field in table.schema if pa.types.is_integer(field.type)]
            self._writer = ParquetWriter(self._file, table.schema, use_dictionary=whole)
        self._writer.write_table(table, row_group_size=table.num_rows)

    def close(self) -> None:
        with self._spare, self._file:
            if self._writer:
                self._writer.close()
            self._spare.truncate(self._file.tell())
        if self._writer:
            self._draft.replace(self._path)
        else:
            self._draft.unlink()
