"""Steps as a CSV file."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from sinks.columns import column_names, matrices
from sinks.files import FileLog
from sinks.lines import Render, flat_rows, line_writer, opened, plain
from streams import Block, FirstStep, Write

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_text(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


class LogCSV(FileLog):
    """A log in a CSV file, with a row for each chosen step and run.

    Floats are written with all their digits. A field that is a table gets a column for each cell.

    - `path`: the file. An existing file is replaced, unless a resumed loop continues it.
    """

    @contextmanager
    def open(self, start: FirstStep | None = None) -> Iterator[Write]:
        with opened(self.path) as file:
            yield line_writer(file, _csv, start)


def _quoted(cell: object) -> str:
    return '"' + str(as_text(cell)).replace('"', '""') + '"'


def _csv(first: Block) -> tuple[bytes, Render]:
    """The header line, and a function that renders a block of rows as CSV.

    A CSV row of numbers is a JSON array without its brackets, so orjson writes the rows. That is as
    fast as Arrow's CSV writer, and costs less for each call.
    """
    from orjson import Fragment, dumps

    text = np.frompyfunc(lambda cell: Fragment(_quoted(cell)), 1, 1)

    def render(block: Block) -> bytes:
        fields = (plain(m) if m.dtype.kind in "biuf" else text(plain(m)) for m in matrices(block))
        return b"\n".join([dumps(row)[1:-1] for row in flat_rows(fields)]) + b"\n"

    return (",".join(map(_quoted, column_names(first))) + "\n").encode(), render
