"""Steps as a Parquet file."""

import atexit
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from sinks.columns import Gatherer, column_names, matrices
from sinks.files import FileLog, FilePath, claimed, is_special, other_columns
from sinks.growing_parquet import GrowingParquet
from streams import Block, FirstStep, GraphError, Write, uninterrupted

ROW_GROUP = 50_000
PATIENCE = 2.0
"""Rows wait for their group to fill for so many seconds, or for 1% of the time so far."""


class LogParquet(FileLog):
    """A log in a Parquet file, with a row for each chosen step and run.

    The file can be read after an error, Ctrl-C or a kill.

    - `path`: the file. An existing file is replaced, unless a resumed loop continues it.
    """

    _writer: "_Writer | None" = None

    @contextmanager
    def open(self, start: FirstStep | None = None) -> Iterator[Write]:
        if is_special(self.path):
            raise GraphError(f"{self.path} is not a regular file, which a Parquet log needs.")
        with claimed(self.path), ExitStack() as closing:
            self._writer = writer = _Writer(self.path)
            closing.callback(setattr, self, "_writer", None)
            closing.callback(writer.close)
            if start:
                writer.keep_rows(start)
            closing.callback(writer.flush)
            # A program may end while it is still subscribed to a live source.
            closing.callback(atexit.unregister, atexit.register(closing.close))
            yield writer.add

    def flush(self) -> None:
        if self._writer:
            self._writer.flush()


class _Writer:
    """Writes to `PATH.draft` until there are new rows, and from then on to `PATH` itself."""

    def __init__(self, path: FilePath) -> None:
        self._name, self._path = os.fspath(path), Path(path).resolve()
        self._draft: Path | None = Path(f"{self._path}.draft")
        self._file = GrowingParquet(self._draft)
        self._gatherer = Gatherer(self._add_group, ROW_GROUP)
        self._schema: Any = None
        self._began = self._committed = monotonic()

    def keep_rows(self, start: FirstStep) -> None:
        """Copy the rows for the steps before `start` from the existing file."""
        from pyarrow.parquet import ParquetFile

        with ParquetFile(self._path) as earlier:
            for rows in earlier.iter_batches(ROW_GROUP):
                runs, places = np.unique(rows["run"].to_numpy(), return_inverse=True)
                starts = np.array([start(run) for run in runs.tolist()])[places]
                if (wanted := rows["t"].to_numpy() < starts).any():
                    columns = (each.to_numpy(zero_copy_only=False) for each in rows.filter(wanted))
                    block = dict(zip(rows.schema.names, columns, strict=True))
                    self._add_group(block, is_new=False)

    def add(self, block: Block) -> None:
        self._gatherer.add(block)
        if (now := monotonic()) - self._committed > max(PATIENCE, (now - self._began) / 100):
            self.flush()

    def flush(self) -> None:
        with uninterrupted():
            self._gatherer.flush()
            self._commit()

    def _add_group(self, block: Block, is_new: bool = True) -> None:
        import pyarrow as pa

        names = column_names(block)
        columns = [each for matrix in matrices(block) for each in np.ascontiguousarray(matrix.T)]
        table = pa.table(columns, names)
        self._schema = self._schema or table.schema
        if names != self._schema.names:
            raise other_columns(self._path)
        for field, first in zip(table.schema, self._schema, strict=True):
            if field.type != first.type:
                raise GraphError(
                    f"{self._name} holds {field.name} as {first.type}, so it cannot take "
                    f"{field.type}. Give the field one type at every step."
                )
        self._file.add(table)
        if self._file.is_due:
            self._commit(is_new)

    def _commit(self, is_new: bool = True) -> None:
        try:
            self._file.commit()
            if is_new and self._draft and not self._file.is_empty:
                self._file.rename(self._path)
                self._draft = None
        except OSError as error:
            raise OSError(error.errno, error.strerror, self._name) from None
        self._committed = monotonic()

    def close(self) -> None:
        self._file.close()
        if self._draft:
            self._draft.unlink(missing_ok=True)
