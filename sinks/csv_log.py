"""Steps as a CSV file."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sinks.columns import flattened
from sinks.files import FilePath, LineFile
from streams import Tap
from streams.tap import Block, Write

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_text(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


class LogCSV(Tap):
    """Writes a row for each chosen step and run to the file at `path`. Floats are exact."""

    def __init__(self, path: FilePath, **chosen: Any) -> None:
        super().__init__(**chosen)
        self.path = path

    @contextmanager
    def open(self) -> Iterator[Write]:
        import pyarrow as pa
        from pyarrow import csv

        first = True

        def write(block: Block) -> None:
            nonlocal first
            table = pa.table({as_text(name): column for name, column in flattened(block).items()})
            text = pa.BufferOutputStream()
            csv.write_csv(table, text, csv.WriteOptions(include_header=first))
            first = False
            file.write(text.getvalue())

        with LineFile(self.path) as file:
            yield write
