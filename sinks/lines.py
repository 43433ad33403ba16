"""Code shared by the logs that write a line of text for each row: CSV, JSON and the console."""

import re
import sys
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import numpy as np

from sinks.columns import width
from sinks.files import FilePath, LogFile, claimed, other_columns
from streams import Block, FirstStep, Write

Render = Callable[[Block], bytes]
Format = Callable[[Block], tuple[bytes, Render]]
"""A function that takes the first block, and returns the header and a `Render` for all blocks."""

_STEP = re.compile(rb"\D*(\d+)\D+(\d+).*\n")
"""In every format, the first two numbers of a line are its run and its step."""
CELLS = 20_000
"""How many numbers are rendered for each write. So few of them stay in the processor's cache."""


@contextmanager
def opened(to: FilePath | IO[Any] | None) -> Iterator[Any]:
    """Yield a file to write to. `to` is a path, an open file, or None for standard output."""
    with ExitStack() as files:
        file: Any = sys.stdout if to is None else to
        if not hasattr(file, "write"):
            files.enter_context(claimed(file))
            file = files.enter_context(LogFile(file))
        yield file


def line_writer(file: Any, format: Format, start: FirstStep | None = None) -> Write:
    """A function that writes each block of rows to `file`, in the given format.

    The function flushes after every block, so the file is complete between the events of a live
    source. The file keeps the lines that it has for the steps before `start`.
    """
    is_text, render = hasattr(file, "encoding"), None

    def write(block: Block) -> None:
        nonlocal render
        header = b""
        if render is None:
            header, render = format(block)
            if start and (kept := _bytes_before(file.name, header, start)):
                file.kept, header = kept, b""
        for piece in pieces(block):
            lines, header = header + render(piece), b""
            file.write(lines.decode() if is_text else lines)
        file.flush()

    return write


def _bytes_before(path: str, header: bytes, start: FirstStep) -> int:
    """How many bytes of a log to keep: its header, and its whole lines for steps before `start`."""
    with open(path, "rb") as file:
        if not header.startswith(file.read(len(header))):
            raise other_columns(path)

        def next_line_is_late(offset: int) -> bool:
            file.seek(max(offset - 1, 0))
            file.readline(-1 if offset else 0)
            found = _STEP.match(file.readline())
            return found is None or int(found[2]) >= start(int(found[1]))

        offsets = range(len(header), file.seek(0, 2) + 1)
        if (place := bisect_left(offsets, True, key=next_line_is_late)) == 0:
            return 0
        file.seek(offsets[place] - 1)
        file.readline()
        return file.tell()


def pieces(block: Block) -> Iterator[Block]:
    if len(block["t"]) == 1:
        yield block
        return
    rows = max(1, CELLS // width(block))
    for first in range(0, len(block["t"]), rows):
        yield {name: column[first : first + rows] for name, column in block.items()}


def flat_rows(fields: Iterable[np.ndarray]) -> list[list[Any]]:
    """Join the fields' matrices side by side, and return each row as a list of Python values."""
    return np.concatenate([*fields], axis=1, dtype=object).tolist()


def plain(array: np.ndarray) -> np.ndarray:
    """The array, with text in place of what JSON cannot hold: times, NaN and infinity."""
    if array.dtype.kind in "Mm":
        return array.astype(str)
    if array.dtype.kind != "f" or np.count_nonzero(np.isfinite(array)) == array.size:
        return array
    values = array.astype(object)
    values[np.isnan(array)] = "NaN"
    values[array == np.inf], values[array == -np.inf] = "Infinity", "-Infinity"
    return values
