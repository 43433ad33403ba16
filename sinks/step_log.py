"""A line for each run and step: JSON, readable columns, or the events of structlog."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import numpy as np

from sinks.columns import column_names, matrices
from sinks.files import FileLog, FilePath
from sinks.lines import Render, flat_rows, line_writer, opened, pieces, plain
from streams import Block, FirstStep, GraphError, Write, suggest


class LogSteps(FileLog):
    """A log with a line for each chosen step and run, as JSON Lines or as readable columns.

    If the application has configured structlog, and you give neither `to` nor `format`, each row
    is sent to structlog as the event `"step"`, at level info.

    - `to`: a path, whose file is replaced, or an open file. The default is standard output.
    - `format`: `"json"` or `"console"`. The default is `"console"` on a terminal, else `"json"`.
    """

    def __init__(
        self, to: FilePath | IO[Any] | None = None, *, format: str | None = None, **chosen: Any
    ) -> None:
        super().__init__(to, **chosen)
        if format not in (None, *FORMATS):
            raise GraphError(f"There is no log format {format!r}. {suggest(str(format), FORMATS)}")
        self.format = format

    @contextmanager
    def open(self, start: FirstStep | None = None) -> Iterator[Write]:
        import structlog

        if self.path is None and self.format is None and structlog.is_configured():
            yield partial(_forward, structlog.get_logger("curiosity_streams").bind())
            return
        with opened(self.path) as file:
            format = self.format or ("console" if file.isatty() else "json")
            yield line_writer(file, FORMATS[format], start)


def _events(block: Block, entries: Callable[[np.ndarray], Any]) -> Iterator[dict[str, Any]]:
    names, columns = list(block), [entries(plain(column)) for column in block.values()]
    return (dict(zip(names, row)) for row in zip(*columns))  # noqa: B905


def _forward(logger: Any, block: Block) -> None:
    """Send each row to structlog as Python values.

    A renderer would turn NumPy's values into text.
    """
    if "event" in block:
        raise GraphError("structlog keeps the name 'event' for itself. Rename that field.")
    for piece in pieces(block):
        for event in _events(piece, np.ndarray.tolist):
            logger.info("step", **event)


def _json(first: Block) -> tuple[bytes, Render]:
    import orjson
    from structlog.processors import JSONRenderer

    line: Any = JSONRenderer(
        orjson.dumps, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    )

    def entries(column: np.ndarray) -> Any:
        """orjson can write an array directly, but would give a float32 too few digits that way."""
        is_table = column.ndim > 1 and (column.dtype == float or column.dtype.kind in "biu")
        return np.ascontiguousarray(column) if is_table else column.tolist()

    def render(block: Block) -> bytes:
        return b"".join([line(None, "info", event) for event in _events(block, entries)])

    return b"", render


def _console(first: Block) -> tuple[bytes, Render]:
    """The format of aligned columns under one header. Floats get five significant digits."""
    floats = [matrix.dtype.kind == "f" for matrix in matrices(first) for _ in matrix.T]
    header, cells = [], []
    for name, is_float in zip(column_names(first), floats, strict=True):
        header.append(name.rjust(11 if is_float else 7 if name == "t" else 5))
        cells.append(f"%{len(header[-1])}{'.5g' if is_float else 's'}")
    line = " ".join(cells) + "\n"

    def render(block: Block) -> bytes:
        return "".join([line % tuple(row) for row in flat_rows(matrices(block))]).encode()

    return (" ".join(header) + "\n").encode(), render


FORMATS = {"json": _json, "console": _console}
