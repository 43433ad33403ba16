"""A line for each run and step, through structlog."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import numpy as np

from sinks.columns import flattened
from sinks.files import FilePath, LineFile
from streams import GraphError, Tap
from streams.errors import suggest
from streams.tap import Block, Write

FORMATS = ("json", "console")
CELLS = 20_000
"""Numbers rendered between writes: few enough to stay in the processor's cache."""


class LogSteps(Tap):
    """Logs each chosen step of each chosen run, as JSON Lines or as readable columns.

    `to` is a path or an open file; by default, standard output. `format` defaults to `"console"`
    on a terminal and to `"json"` elsewhere. With neither given, in an application that has
    configured structlog, each row goes to that set-up as the event `"step"`, at level info.
    JSON has no NaN or infinity, so these are the strings "NaN", "Infinity" and "-Infinity".
    """

    def __init__(
        self, to: FilePath | IO[Any] | None = None, *, format: str | None = None, **chosen: Any
    ) -> None:
        super().__init__(**chosen)
        if format not in (None, *FORMATS):
            raise GraphError(f"There is no log format {format!r}. {suggest(str(format), FORMATS)}")
        self.to, self.format = to, format

    @contextmanager
    def open(self) -> Iterator[Write]:
        import structlog

        if self.to is None and self.format is None and structlog.is_configured():
            yield _forwarding(structlog.get_logger("curiosity_streams").bind())
            return
        with ExitStack() as files:
            file: Any = self.to or sys.stdout
            if not hasattr(file, "write"):
                file = files.enter_context(LineFile(file))
            console = self.format == "console" or (self.format is None and file.isatty())
            render = _Columns() if console else _json_lines()
            is_text = hasattr(file, "encoding")

            def write(block: Block) -> None:
                for piece in _pieces(block):
                    lines = render(piece)
                    file.write(lines.decode() if is_text else lines)
                file.flush()

            yield write


def _pieces(block: Block) -> Iterator[Block]:
    rows = max(1, CELLS // sum(column[0].size for column in block.values()))
    for first in range(0, len(block["t"]), rows):
        yield {name: column[first : first + rows] for name, column in block.items()}


def _rows(block: Block) -> Iterator[dict[str, Any]]:
    """Plain Python values, which every renderer takes; NumPy's would come out as text."""
    names = list(block)
    return (dict(zip(names, row)) for row in zip(*map(_plain, block.values())))  # noqa: B905


def _plain(column: np.ndarray) -> list[Any]:
    if column.dtype.kind != "f" or np.isfinite(column).all():
        return column.tolist()
    values = column.astype(object)
    values[np.isnan(column)] = "NaN"
    values[column == np.inf], values[column == -np.inf] = "Infinity", "-Infinity"
    return values.tolist()


def _forwarding(logger: Any) -> Write:
    def write(block: Block) -> None:
        for piece in _pieces(block):
            for row in _rows(piece):
                logger.info("step", **row)

    return write


def _json_lines() -> Callable[[Block], bytes]:
    import orjson
    from structlog.processors import JSONRenderer

    render: Any = JSONRenderer(orjson.dumps)
    return lambda block: b"\n".join([render(None, "info", row) for row in _rows(block)]) + b"\n"


class _Columns:
    """Aligned columns under one header, drawn by structlog's console renderer."""

    def __init__(self) -> None:
        self._render: Any = None

    def __call__(self, block: Block) -> bytes:
        from structlog.dev import Column, ConsoleRenderer

        block = flattened(block)
        rows = list(_rows(block))
        if self._render is None:
            columns = [Column(name, _cell(name, column)) for name, column in block.items()]
            self._render = ConsoleRenderer(columns=[*columns, Column("", lambda key, value: "")])
            rows.insert(0, {name: name for name in block})
        return "".join(f"{self._render(None, 'info', row)}\n" for row in rows).encode()


def _cell(name: str, column: np.ndarray) -> Any:
    width = max(len(name), 11 if column.dtype.kind == "f" else 7 if name == "t" else 5)
    return lambda key, value: (f"{value:.5g}" if type(value) is float else str(value)).rjust(width)
